/* The binaries that a collection counts samples against. */
#pragma once

#include "collect/addresses.h"
#include "collect/match.h"
#include "collect/options.h"
#include "collect/stability.h"
#include "unwind/single_branches.h"
#include "unwind/unwinder.h"

enum { PG_MAX_TRACKED = 16384 };

enum { PG_WITH_PERIOD, PG_WITHOUT_PERIOD, PG_PERIOD_KINDS };

/* What one thread has counted for a binary. Samples with a period count in events, and those without one in samples
 * (see counters/periods.h), so a thread has one of these for each kind. */
struct pg_thread_counts {
    struct pg_unwinder *unwinder; /* NULL until the thread meets a branch stack of the binary */
    struct pg_target_sums loop_excess;
    struct pg_single_branches single_branches; /* of the recording that is being read */
    uint64_t single_samples;
    struct pg_address_counts addresses;

    bool has_samples;
    struct pg_periods periods, access_periods;
    struct pg_walk_stats spot_checks; /* of the recording that is being read, if there are several */
};

/* A binary, and what was counted for it.
 *
 * A mapping whose match with a binary is uncertain gets a trial: a second entry that shares the binary and counts that
 * mapping's samples apart. At the end, the trial's counts go to the binary's own entry if they fit its code. */
struct pg_tracked {
    struct pg_binary *binary;
    struct pg_binary_identity identity; /* not of a trial */
    bool found;                         /* it was not given, but found through `all_binaries` */
    bool has_probes;
    pg_vtables vtables; /* not of a trial; empty until data accesses are read */

    struct pg_tracked *trial_of; /* the binary's own entry, or NULL if this is it */
    enum pg_match trial_match;   /* the uncertain match that started the trial */
    bool trial_failed;
    bool trial_has_no_branches; /* its samples are addresses, which may fit any code */

    uint64_t bias;                           /* of its latest mapping */
    uint32_t file;                           /* the mapped file that it was first matched with, or 0 */
    char *other_build_path, *other_build_id; /* of the first mapping that had its name but not its build id */

    _Atomic(struct pg_unwinding *) unwindings[PG_PERIOD_KINDS]; /* each is NULL until a thread needs it */
    struct pg_thread_counts *by_thread;                         /* by pg_tracked_slot */
    uint64_t used_so_far; /* samples of the recordings that have been read whole */
    struct {
        struct pg_counters counters;
        struct pg_walk_stats walk;
    } of_single_branches[PG_PERIOD_KINDS];

    /* Once the collection finishes, these have all samples of a binary's own entry and of the trials that pass. */
    struct pg_periods periods, access_periods;
    bool has_samples_without_period;
    struct pg_ledger samples;
    struct pg_unwind_stats stats;
    struct pg_counters counters;
    struct pg_target_sums loop_excess;   /* see stability.h */
    struct pg_address_samples addresses; /* of its own entry and its trials, until counters are inferred from them */
    struct pg_stability address_stability;
    bool is_rescaled;                      /* for counts of rare code, so its counters no longer tell of samples */
    struct pg_stability sampled_stability; /* as it was before that */
    struct pg_tally vtable_loads;          /* `from` is the instruction, and `to` an index of `vtables` */
};

/* An entry's index is the `binary` of its images. The given binaries come first. */
struct pg_tracked_list {
    struct pg_tracked **items; /* never moves, since threads read it while it grows */
    size_t count, given_count;
    unsigned threads;

    /* In text without mappings, a plain address is that of the only binary. But if the text has build ids before some
     * addresses, a plain one is that of the program. Where these differ, plain addresses count for this trial, which is
     * judged once it is known whether there are such prefixes. It may be NULL. */
    struct pg_tracked *without_prefix;
    atomic_bool seen_prefix;
};

static inline size_t pg_period_kind(uint64_t period)
{
    return period ? PG_WITH_PERIOD : PG_WITHOUT_PERIOD;
}

static inline size_t pg_tracked_slot(unsigned thread, uint64_t period)
{
    return (size_t)thread * PG_PERIOD_KINDS + pg_period_kind(period);
}

static inline size_t pg_tracked_slot_count(const struct pg_tracked_list *list)
{
    return (size_t)list->threads * PG_PERIOD_KINDS;
}

void pg_tracked_list_init(struct pg_tracked_list *list, unsigned threads);
void pg_tracked_list_deinit(struct pg_tracked_list *list);

/* Appends an entry for *binary. It takes the binary and sets the pointer to NULL, unless the list is full. */
struct pg_error *pg_tracked_add(struct pg_tracked_list *list, struct pg_binary **binary, bool is_kernel);

/* Appends a trial of an entry that is not one itself. */
struct pg_error *pg_tracked_add_trial(struct pg_tracked_list *list, struct pg_tracked *own, enum pg_match match);

/* Before each recording: adds the trial `without_prefix`, if it is needed and missing. A binary whose prefix the user
 * has given counts as a library. */
struct pg_error *pg_tracked_list_prepare_for_prefixes(struct pg_tracked_list *list, bool prefix_is_given);

/* After each recording: counts its samples of single branches, which takes knowing all of them. */
void pg_tracked_list_count_single_branches(struct pg_tracked_list *list, struct pg_single_branch_forms forms,
                                           bool for_layout);
