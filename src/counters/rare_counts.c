#include "counters/rare_counts.h"

#include "base/cursor.h"
#include "counters/code_hash.h"

enum { RARE_COUNTS_VERSION = 1 };

void pg_rare_counts_deinit(pg_rare_counts *counts)
{
    PG_EACH (binary, counts) {
        PG_EACH (function, &binary->functions) {
            free(function->blocks.items);
            free(function->calls.items);
        }
        free(binary->functions.items);
    }
    free(counts->items);
}

static void put_counters(const pg_counter_list *counters, pg_buffer *out)
{
    pg_buffer_uleb(out, counters->count);
    PG_EACH (counter, counters) {
        pg_buffer_uleb(out, counter->to);
        pg_buffer_uleb(out, counter->from);
        pg_buffer_uleb(out, counter->count);
    }
}

void pg_rare_counts_encode(const pg_rare_counts *counts, pg_buffer *out)
{
    pg_buffer_uleb(out, RARE_COUNTS_VERSION);
    PG_EACH (binary, counts) {
        pg_buffer_uleb(out, binary->code_hash);
        pg_buffer_uleb(out, binary->weight);
        pg_buffer_uleb(out, binary->functions.count);
        PG_EACH (function, &binary->functions) {
            pg_buffer_uleb(out, function->range.start);
            pg_buffer_uleb(out, function->range.end);
            pg_buffer_uleb(out, function->sampled);
            put_counters(&function->blocks, out);
            put_counters(&function->calls, out);
        }
    }
}

/* A pc from `least` up to but not including `limit`. */
static uint32_t take_pc(struct pg_cursor *in, uint32_t least, uint32_t limit)
{
    uint64_t pc = pg_cursor_uleb(in);
    if (pc < least || pc >= limit)
        pg_cursor_fail(in);
    return (uint32_t)pc;
}

static void take_function(struct pg_cursor *in, uint32_t least, struct pg_rare_function *ret)
{
    uint32_t start = ret->range.start = take_pc(in, least, PG_MAX_TEXT_SIZE);
    uint32_t end = ret->range.end = take_pc(in, start + 1, PG_MAX_TEXT_SIZE);
    ret->sampled = pg_cursor_uleb(in);
    for (uint64_t left = pg_cursor_uleb(in); left && !in->failed; left--) {
        uint32_t last = take_pc(in, start, end);
        uint32_t first = take_pc(in, ret->blocks.count ? pg_vec_last(&ret->blocks).to + 1 : start, last + 1);
        pg_vec_push(&ret->blocks, (struct pg_counter){last, first, pg_cursor_uleb(in)});
    }
    for (uint64_t left = pg_cursor_uleb(in); left && !in->failed; left--) {
        uint32_t callee = take_pc(in, 0, PG_MAX_TEXT_SIZE), site = take_pc(in, start, end);
        pg_vec_push(&ret->calls, (struct pg_counter){callee, site, pg_cursor_uleb(in)});
    }
}

static void take_binary(struct pg_cursor *in, struct pg_rare_binary *ret)
{
    ret->code_hash = pg_cursor_uleb(in);
    ret->weight = pg_cursor_uleb(in);
    if (!ret->weight)
        pg_cursor_fail(in);
    for (uint64_t left = pg_cursor_uleb(in); left && !in->failed; left--) {
        uint32_t least = ret->functions.count ? pg_vec_last(&ret->functions).range.end : 0;
        pg_vec_push(&ret->functions, (struct pg_rare_function){0});
        take_function(in, least, &pg_vec_last(&ret->functions));
    }
}

struct pg_error *pg_rare_counts_decode(struct pg_str bytes, const char *name, pg_rare_counts *ret)
{
    struct pg_cursor in = pg_cursor_at(bytes, 0);
    if (pg_cursor_uleb(&in) != RARE_COUNTS_VERSION)
        return pg_error_new(PG_ERROR_UNSUPPORTED,
                            "%s: its counts of rare code are damaged, or from a later release\n"
                            "copy the file again, or convert it with the release that recorded it",
                            name);
    while (pg_cursor_left(&in)) {
        pg_vec_push(ret, (struct pg_rare_binary){0});
        take_binary(&in, &pg_vec_last(ret));
    }
    return in.failed
               ? pg_error_new(PG_ERROR_BAD_INPUT,
                              "%s: its counts of rare code are damaged\ncopy the file again, or record again", name)
               : NULL;
}

const struct pg_segment *pg_rare_code_segment(const struct pg_elf *elf)
{
    const struct pg_segment *found = NULL;
    PG_EACH (segment, &elf->segments) {
        if (segment->executable && found)
            return NULL;
        found = segment->executable ? segment : found;
    }
    return found && found->offset <= elf->image.size && found->size <= elf->image.size - found->offset ? found : NULL;
}

uint64_t pg_rare_code_hash(const struct pg_elf *elf)
{
    const struct pg_segment *segment = pg_rare_code_segment(elf);
    return segment ? pg_code_hash(elf->image.data + segment->offset, segment->size) : 0;
}
