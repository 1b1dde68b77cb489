/* Compares a vector parser of branch entries with the portable one. */
#pragma once

#include <inttypes.h>

#include "base/buffer.h"
#include "perf/script/entries.h"
#include "test.h"

typedef const char *entries_parser(const char *line, struct pg_batch *batch);

/* Returns the length of the line, which is followed by room to read ahead. */
static inline size_t write_line(pg_buffer *text, uint64_t *seed, uint32_t max_digits)
{
    uint32_t count = 1 + random_below(seed, 40), digits = 1 + random_below(seed, max_digits);
    text->count = 0;
    for (uint32_t i = 0; i < 2 * count; i++) {
        digits = random_below(seed, 20) ? digits : 1 + random_below(seed, max_digits);
        pg_buffer_printf(text, "%#" PRIx64 "/", (random_next(seed) | UINT64_C(1) << 60) >> (64 - 4 * digits));
        if (i % 2)
            pg_buffer_printf(text, "%c/-/-/%u  ", "PM-"[random_below(seed, 3)], random_below(seed, 200));
    }
    size_t length = text->count;
    for (int i = 0; i < 256; i++)
        pg_vec_push(text, '\n');
    return length;
}

/* It must accept every sound line, and may accept a damaged one only with the portable parser's result. */
static inline void compare_with_portable(entries_parser *parse, uint32_t max_digits)
{
    static const char damage[] = " \t/(0x9:`afgAFWNpq!\xe1\xb0";
    PG_AUTO_FREE pg_buffer text = {0};
    for (uint64_t seed = 1, round = 0; round < 6000; round++) {
        size_t length = write_line(&text, &seed, max_digits);
        if (round % 4)
            text.items[1 + random_below(&seed, (uint32_t)length - 1)] = damage[random_below(&seed, sizeof damage)];
        PG_CLEANUP(pg_batch_deinit) struct pg_batch got = {0};
        PG_CLEANUP(pg_batch_deinit) struct pg_batch want = {0};
        const char *next = parse(text.items, &got);
        if (!next && round % 4) {
            assert_int_equal(got.branches.count, 0);
            continue;
        }
        assert_ptr_equal(next, text.items + length + 1);
        assert_true(pg_script_entries((struct pg_str){text.items, length}, &(struct pg_recording_options){0}, &want));
        assert_int_equal(got.branches.count, want.branches.count);
        assert_memory_equal(got.branches.items, want.branches.items, want.branches.count * sizeof(struct pg_branch));
        assert_memory_equal(got.predictions, want.predictions, want.branches.count);
    }
}
