/* Gathers raw and indexed files into one heap profile. */
#pragma once

#include "memprof/symbolizer.h"

struct pg_heap_loader {
    struct pg_heap heap;
    struct pg_heap_symbolizer symbolizer;
    bool for_display;
    bool finds_programs;      /* the program of each raw profile is looked for by its build id */
    const char *debug_root;   /* for that; NULL for the default */
    pg_raw_segments segments; /* of all raw profiles */
    size_t raw_profiles, indexed_profiles;
};

/* With `for_display`, histograms are kept, and an indexed input may lack fields of the schema. The loader points into
 * itself, so it may not be moved afterwards. */
void pg_heap_loader_init(struct pg_heap_loader *loader, bool full_schema, bool for_display);
void pg_heap_loader_deinit(struct pg_heap_loader *loader);

/* Adds a raw or an indexed file. A raw one needs its binaries to have been added to the symbolizer, or found. */
struct pg_error *pg_heap_loader_add(struct pg_heap_loader *loader, const char *path);

/* Checks that every binary was used, and that none has changed since it was opened. */
struct pg_error *pg_heap_loader_finish(struct pg_heap_loader *loader);

#define PG_MEMPROF_FLAGS "-gmlt -fdebug-info-for-profiling"
