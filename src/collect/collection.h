/* Counts the samples of any number of recordings against any number of binaries, in one pass. */
#pragma once

#include "base/names.h"
#include "base/warnings.h"
#include "collect/copies.h"
#include "collect/match.h"
#include "collect/sampled_files.h"
#include "unwind/unwinder.h"

enum { PG_MAX_TARGETS = 16384 };

struct pg_collection_options {
    struct pg_recording_options recording;
    struct pg_binary_options binary;
    bool all_binaries; /* adds each mapped file that has debug information */
    bool kernel, ignore_build_id, ignore_stacks;
    bool dwarf_correlation, functions_from_symbols;
    bool for_gcc;    /* with ignore_stacks: no sample is dropped because of its stack, and first times are kept */
    bool read_ahead; /* the debug information of sampled code will be needed */

    /* These may be NULL. They are called one at a time. */
    void *context;
    void (*progress)(void *context, uint64_t done, uint64_t size);
    void (*mapped)(void *context, const struct pg_binary *binary, const struct pg_mapping *mapping);
};

struct pg_target {
    struct pg_binary *binary;
    bool found; /* by all_binaries */
    bool has_probes;
    atomic_bool reading_ahead;

    /* A doubtful match counts apart from its principal, which takes the counts over if they fit its code. */
    struct pg_target *principal;
    enum pg_match doubt;
    bool rejected; /* its samples did not fit */

    uint32_t file;                           /* that of its first mapping, or 0 if it has none */
    char *other_build_path, *other_build_id; /* of the first mapping that had its name but not its build id */
    struct pg_unwinder **unwinders;          /* one for each thread, or NULL */
    struct pg_unwind_stats stats;
    struct pg_counters counters;
};

struct pg_collection {
    struct pg_collection_options options;
    struct pg_target **targets; /* never moves, since threads read it while it grows */
    size_t target_count, given_count;
    struct pg_names files;  /* of each distinct mapping: its path, a NUL, and what else decides its match */
    pg_u32s target_of_file; /* plus one */
    pg_copies copies;
    char *inputs; /* names the recordings in messages */
    struct pg_recording_stats stats;
    _Atomic(uint64_t) samples;
    atomic_int stacks_seen; /* a bit for samples without stacks, and one for those with */
    atomic_bool offsets_seen;

    /* With all_binaries only: a tally for each thread, and once the collection is finished, their sum. */
    struct pg_file_tally *file_tallies;
    pg_sampled_files sampled_files;
};

void pg_collection_init(struct pg_collection *collection, const struct pg_collection_options *options);
void pg_collection_deinit(struct pg_collection *collection);

/* Add all binaries, read all recordings, then finish, which gives each principal target its counters, unsettled. */
struct pg_error *pg_collection_add_binary(struct pg_collection *collection, const char *path);
struct pg_error *pg_collection_read(struct pg_collection *collection, const char *path, pg_warnings *warnings);
struct pg_error *pg_collection_finish(struct pg_collection *collection);

/* Applies pg_binary_check_unchanged to every binary. Call it before you use a profile, or the error of making one. */
struct pg_error *pg_collection_check_unchanged(const struct pg_collection *collection, struct pg_error *error);

static inline bool pg_collection_has_stacks(const struct pg_collection *collection)
{
    return collection->stacks_seen & 2 && !collection->options.ignore_stacks;
}
