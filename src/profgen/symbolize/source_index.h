/* The place in the source of each instruction. symbolize/indexer.h builds the index once, for the code that is wanted.
 * No lookup writes to it, so any number of threads may share it. */
#pragma once

#include "base/arena.h"
#include "binary/code.h"
#include "binary/dwarf/ranges.h"
#include "profgen/symbolize/frames.h"

#define PG_NO_FRAME UINT32_MAX

/* A range of code that has one place. It starts where the row before it ends. */
struct pg_source_row {
    uint32_t end;
    uint32_t frame; /* an index of the body's frames, or PG_NO_FRAME */
    uint32_t line, discriminator;
};

/* Finds the row of each of 32 pcs: its index is `rows_before` plus the number of bits up to the pc's own, less one. */
struct pg_row_bitmap {
    uint32_t starts; /* a bit for each pc at which a row starts */
    uint32_t rows_before;
};

/* A row of gcc's line table: the start of a statement, or of the instructions that came from one place. */
struct pg_source_mark {
    uint32_t pc;
    uint32_t frame; /* an index of the body's frames, or PG_NO_FRAME */
    uint32_t discriminator;
    uint16_t line, column;
    bool is_statement;
};

/* One range of a function. */
struct pg_indexed_body {
    struct pg_range range;
    uint32_t frame_count;
    struct pg_inline_frame *frames; /* the function's own comes first, and callers precede what is inlined into them */
    const struct pg_source_row *rows;
    const struct pg_row_bitmap *bitmaps;
    struct {
        const struct pg_source_mark *items;
        size_t count;
    } marks; /* only for GCC's format; in the order of the line table */
};

/* A zeroed index is empty. */
struct pg_source_index {
    PG_VEC(struct pg_indexed_body) bodies; /* rising, without overlaps */
    pg_u32s buckets;                       /* for each multiple of 1 << shift, the first body that ends after it */
    unsigned shift;
    struct pg_arena arena;
};

/* Sorts the bodies that were added, and prepares the lookups. */
void pg_source_index_finish(struct pg_source_index *index);
void pg_source_index_deinit(struct pg_source_index *index);

/* NULL if the index has no body at pc. */
const struct pg_indexed_body *pg_indexed_body_at(const struct pg_source_index *index, uint32_t pc);

/* The name of the function whose code lies at pc, whatever is inlined there; or 0. */
uint32_t pg_function_name_at(const struct pg_source_index *index, uint32_t pc);

/* One thread's view of an index. It remembers the last body, since the next pc is usually in the same one. Set
 * `index`, and zero the rest. */
struct pg_source_cursor {
    const struct pg_source_index *index;
    const struct pg_indexed_body *body;
};

/* On a target without a popcount instruction, __builtin_popcount would be a library call. */
static inline uint32_t pg_count_bits(uint32_t bits)
{
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return ((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

struct pg_source {
    struct pg_place place;
    uint32_t end; /* the place holds at least up to here */
};

static inline struct pg_source pg_source_at(struct pg_source_cursor *cursor, uint32_t pc)
{
    const struct pg_indexed_body *body = cursor->body;
    if (!body || pc - body->range.start >= body->range.end - body->range.start) {
        body = cursor->body = pg_indexed_body_at(cursor->index, pc);
        if (!body)
            return (struct pg_source){.end = pc + 1};
    }
    uint32_t offset = pc - body->range.start;
    struct pg_row_bitmap bitmap = body->bitmaps[offset / 32];
    const struct pg_source_row *row =
        &body->rows[bitmap.rows_before + pg_count_bits(bitmap.starts << (31 - offset % 32)) - 1];
    return (struct pg_source){
        {row->frame == PG_NO_FRAME ? NULL : &body->frames[row->frame], pg_location_of(row->line, row->discriminator)},
        row->end};
}

/* Whether a place that the cursor has just given is in inlined code. It does not need to read the frame. */
static inline bool pg_is_inlined(const struct pg_source_cursor *cursor, struct pg_place place)
{
    return place.frame && place.frame != cursor->body->frames;
}

/* Successive instructions that share a place. */
struct pg_located_code {
    struct pg_place place;
    uint64_t instructions, bytes;
};

/* Removes such instructions from the front of a range that is not empty. The range must start at an instruction, and
 * does so again afterwards unless it has become empty. */
static inline struct pg_located_code pg_take_located_code(struct pg_source_cursor *cursor, const struct pg_code *code,
                                                          struct pg_range *range)
{
    struct pg_source source = pg_source_at(cursor, range->start);
    struct pg_located_code taken = {source.place, 0, 0};
    uint32_t pc = range->start, size = pg_code_size(code, pc);
    for (uint32_t end = PG_MIN(source.end, range->end); pc < end; taken.instructions++) {
        taken.bytes += size;
        pc += size;
        if (pc < range->end && !(size = pg_code_size(code, pc))) {
            pc = pg_code_search(code, pc);
            size = pg_code_size(code, pc);
        }
    }
    range->start = pc;
    return taken;
}
