/* The code that a process has mapped: reported to the file as it changes, and used to unwind stacks. */
#pragma once

#include "record/data_file.h"
#include "record/software/emulator.h"

struct pg_code_span {
    uint64_t start, end, hash;
};

/* A zeroed one knows nothing yet. */
struct pg_code_map {
    PG_VEC(struct pg_code_span) spans;
    uint64_t image, mapped_size, trusted_until;
    pg_buffer maps;
    struct pg_stack_walker *walker;
};

void pg_code_map_deinit(struct pg_code_map *map);

/* Reads the mappings again if they may have changed. The thread is stopped. */
void pg_code_map_update(struct pg_code_map *map, struct pg_record_source origin, const struct pg_thread_status *status,
                        struct pg_data_file *file);

/* Whether every branch leads to code that is mapped. If not, the next update looks again. */
bool pg_code_map_covers(struct pg_code_map *map, const struct pg_burst *burst);

/* Sets the burst's frames to the emulator's call stack. */
void pg_code_map_unwind(struct pg_code_map *map, struct pg_emulator *emulator, struct pg_burst *burst);
