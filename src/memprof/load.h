/* Gathers raw and indexed files into one heap profile. */
#pragma once

#include "memprof/symbolizer.h"

struct pg_heap_loader {
    struct pg_heap heap;
    struct pg_heap_symbolizer symbolizer;
    bool for_display;
    pg_raw_segments segments; /* of all raw profiles */
    size_t raw_profiles, indexed_profiles;
};

/* For display, histograms are kept and an input may lack fields. The loader may not move afterwards. */
void pg_heap_loader_init(struct pg_heap_loader *loader, bool full_schema, bool for_display);
void pg_heap_loader_deinit(struct pg_heap_loader *loader);

/* Add the binaries to the symbolizer first. */
struct pg_error *pg_heap_loader_add(struct pg_heap_loader *loader, const char *path);

/* Checks that every binary was of use, and that none has changed since it was opened. */
struct pg_error *pg_heap_loader_finish(struct pg_heap_loader *loader);

#define PG_MEMPROF_FLAGS "-gmlt -fdebug-info-for-profiling"
