/* Which code a process has mapped, as /proc tells. It is read once, checked where it is used, and read again when it
 * has changed. Only one thread may use a set of these maps at a time. */
#pragma once

#include "record/data_file.h"
#include "record/software/stack_walk.h"

struct pg_mapped_code {
    uint64_t start, end;
    uint64_t line_hash, path_hash; /* of its line in `maps`, and of its file's path; the latter is 0 without a file */
    uint64_t checked_at;           /* the time of the latest source for which it was found still to be mapped */
};

struct pg_code_map {
    pid_t pid;
    uint64_t image;                     /* changes with an exec, and when the id is reused */
    uint64_t read_at, reading_took;     /* in nanoseconds */
    PG_VEC(struct pg_mapped_code) code; /* by address */
    pg_buffer maps;                     /* the text of the file */
    struct pg_stack_walker *walker;     /* made when first needed */
};

/* The maps of the processes that were sampled last. Start from a zeroed one. */
struct pg_code_maps {
    PG_VEC(struct pg_code_map *) recent; /* newest first */
    struct pg_data_file *file;           /* if set, it is told of every exec and mapping that is found */
};

void pg_code_maps_deinit(struct pg_code_maps *maps);

/* Brings the map of the process up to date for the burst's addresses. False if a branch leads to no mapped code. */
bool pg_code_maps_cover(struct pg_code_maps *maps, struct pg_record_source source, const struct pg_burst *burst);

/* Sets the burst's frames to the call stack after its last branch, which is the emulator's latest. */
void pg_code_maps_walk_stack(struct pg_code_maps *maps, struct pg_record_source source, struct pg_emulator *emulator,
                             struct pg_burst *burst);
