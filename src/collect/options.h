/* Which samples a collection counts, and against which binaries. */
#pragma once

#include "binary/block_map.h"
#include "perf/samples.h"
#include "unwind/transitions.h"

struct pg_collection_options {
    struct pg_recording_options recording;
    struct pg_binary_options binary;
    bool all_binaries;                    /* add each mapped file that has debug information */
    bool (*is_local)(struct pg_str path); /* NULL, or tells those of them that debuginfod is not asked about */
    bool kernel;          /* take a binary of fixed addresses for the kernel, even if they are not a kernel's */
    bool ignore_build_id; /* a mapping with a binary's name counts even if it is of another build */
    const char *prefix;   /* NULL, or the build id that stands before the only binary's addresses in text */
    bool ignore_stacks;   /* count without contexts */
    bool ignore_periods;  /* count every sample as one */
    bool several_recordings;
    bool joins_rare_counts; /* if a recording has any; see rare_join.h */

    /* As in pg_generate_options. They decide where functions begin and end, and so which call stacks are trusted. */
    bool dwarf_correlation, functions_from_symbols;

    /* Whether the counters get the time at which each function was first sampled. */
    bool keep_first_times;         /* always, and no stack is looked at; needs `ignore_stacks` */
    bool keep_first_times_if_flat; /* only if the recordings have no stacks, so that no count changes */

    /* For a layout of code, which needs `ignore_stacks`. Symbols then do in place of debug information. */
    enum pg_layout_use layout;

    /* These may be NULL. They are called one at a time. */
    void *context;
    void (*progress)(void *context, uint64_t done, uint64_t size);
    void (*mapped)(void *context, const struct pg_binary *binary, const struct pg_mapping *mapping);
};

/* Whether a binary that the user did not name has what it takes to be converted. */
static inline bool pg_is_convertible(const struct pg_binary *binary, const struct pg_collection_options *options)
{
    if (options->layout == PG_LAYOUT_FROM_COUNTERS)
        return pg_has_block_map(binary) && binary->symbols.complete;
    return options->layout ? pg_elf_has_symbol_table(binary->elf) : binary->debug_elf != NULL;
}
