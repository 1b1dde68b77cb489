/* Code addresses as 32-bit distances, called pcs, from the start of the binary's first executable page. */
#pragma once

#include <stdint.h>

/* Stands for every address that is not one of the binary's instructions. */
#define PG_EXTERNAL UINT32_MAX

/* Leaves room for other special values above every pc. */
#define PG_MAX_TEXT_SIZE (UINT32_MAX - 0xffff)

struct pg_text {
    uint64_t base;
    uint32_t size;
};

static inline uint32_t pg_text_pc(struct pg_text text, uint64_t address)
{
    return address - text.base < text.size ? (uint32_t)(address - text.base) : PG_EXTERNAL;
}
