/* The place in the source of each instruction, in a profile's terms. */
#pragma once

#include "base/names.h"
#include "binary/binary.h"
#include "counters/frames.h"
#include "profgen/coverage.h"
#include "profgen/gcc_names.h"

/* Code with one place, up to `end`. */
struct pg_source {
    struct pg_place place;
    uint32_t end;
    uint32_t callers_end; /* up to here the callers stay the same */
};

struct pg_sources {
    struct pg_binary *binary;
    struct pg_names *names;
    struct pg_frames *frames;
    PG_VEC(struct pg_source) all;
    uint32_t *index; /* for each pc; 0 until asked for */
    struct pg_table names_by_address;
    struct pg_gcc_namer gcc; /* names the functions if its profile is set */
    struct pg_error *error;  /* the first; the code concerned has no place */
};

void pg_sources_init(struct pg_sources *sources, struct pg_binary *binary, struct pg_names *names,
                     struct pg_frames *frames);
void pg_sources_deinit(struct pg_sources *sources);

void pg_sources_load(struct pg_sources *sources, uint32_t pc);

/* pc must lie in the text. */
static inline struct pg_source pg_source_at(struct pg_sources *sources, uint32_t pc)
{
    if (!sources->index[pc])
        pg_sources_load(sources, pc);
    return sources->all.items[sources->index[pc]];
}

/* The name of the function whose code lies at pc, whatever is inlined there; or 0. */
uint32_t pg_sources_function_at(struct pg_sources *sources, uint32_t pc);

/* The instructions at the front of a run that share a place. */
struct pg_piece {
    struct pg_place place;
    uint64_t instructions, bytes;
};

/* `run` starts at an instruction, and does so again afterwards. */
static inline struct pg_piece pg_sources_take(struct pg_sources *sources, struct pg_run *run)
{
    const struct pg_code *code = &sources->binary->code;
    struct pg_source source = pg_source_at(sources, run->start);
    struct pg_piece piece = {source.place, 0, 0};
    for (uint32_t end = PG_MIN(source.end, run->end); run->start < end; piece.instructions++) {
        uint32_t size = pg_code_size(code, run->start);
        piece.bytes += size;
        run->start += size;
        if (run->start < run->end && !pg_code_size(code, run->start))
            run->start = pg_code_search(code, run->start);
    }
    return piece;
}
