/* A binary for an invented machine, so that the unwinder's tests can spell out any code. Each character is one byte:
 * n is a plain instruction, b a conditional branch, i an indirect jump, j a jump, c a call and r a return. An
 * upper-case letter is the same with two bytes, the second of which is written as a dot. */
#pragma once

#include <ctype.h>

#include "binary/binary.h"
#include "test.h"

enum { TOY_BASE = 0x400000 };

static inline struct pg_instruction toy_decode(struct pg_str bytes)
{
    static const char letters[] = "?nbijcr";
    const char *letter = strchr(letters, tolower(bytes.data[0]));
    return (struct pg_instruction){isupper(bytes.data[0]) ? 2 : 1, letter ? (enum pg_flow)(letter - letters) : 0};
}

/* The top byte of a return address is a tag. */
static inline void toy_strip(const uint64_t *frames, size_t count, uint64_t known, uint64_t *ret)
{
    (void)known;
    for (size_t i = 0; i < count; i++)
        ret[i] = frames[i] & UINT64_MAX >> 8;
}

/* Only a return is an unsafe leaf. */
static const struct pg_arch toy_arch = {
    .name = "toy",
    .decode = toy_decode,
    .unsafe_until_return = 1,
    .strip_return_addresses = toy_strip,
};

/* The text must outlive the binary. */
static inline struct pg_binary toy_binary(const char *text)
{
    static const pg_ranges no_data;
    uint32_t size = (uint32_t)strlen(text);
    struct pg_binary binary = {
        .text = {TOY_BASE, size},
        .code = {.arch = &toy_arch,
                 .data = &no_data,
                 .size = size,
                 .marks = pg_sparse_alloc(size),
                 .removed_callee = PG_EXTERNAL},
    };
    pg_vec_push(&binary.code.ranges, (struct pg_symbol_range){0, size, pg_str_of(text)});
    return binary;
}

static inline void toy_binary_deinit(struct pg_binary *binary)
{
    pg_code_deinit(&binary->code);
}
