/* Turns a stop of a thread into samples. */
#pragma once

#include "record/software/code_map.h"

struct pg_bursts {
    struct pg_emulator *emulator;
    struct pg_data_file *file;
    bool stacks;
    uint64_t windows, branches; /* seen so far */
    double countdown;           /* of branches until the next burst */
    unsigned short seed[3];
};

/* Runs the emulator, which was started on a thread of this map. It gives one burst on average. */
void pg_bursts_take(struct pg_bursts *bursts, struct pg_code_map *map, struct pg_record_source origin);
