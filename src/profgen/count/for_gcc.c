#include "profgen/count/for_gcc.h"

#include "profile/encoding.h"
#include "profile/gcc_fold.h"

static void note_first_times(struct pg_profile *profile, const struct pg_symbolizer *symbolizer,
                             const struct pg_first_times *times)
{
    PG_EACH (first, &times->all) {
        uint32_t name = pg_function_name_at(&symbolizer->sources, (uint32_t)first->key);
        if (name)
            pg_gcc_note_time(&profile->gcc, name, first->value);
    }
}

static bool never_ran(struct pg_node *node, void *context)
{
    (void)context;
    return !node->total && !node->head;
}

/* Leaves `from` empty. */
static struct pg_error *move_folded(struct pg_profile *into, struct pg_profile *from, uint32_t version,
                                    bool hierarchical, unsigned threads)
{
    PG_AUTO_OUTLINE struct pg_outline outline = {0};
    PG_TRY(pg_outline_init(&outline, from, threads));
    pg_gcc_fold(into, &outline, version, hierarchical);
    into->kind = from->kind;
    pg_profile_deinit(from);
    return NULL;
}

struct pg_error *pg_fit_to_gcc(struct pg_profile *profile, const struct pg_symbolizer *symbolizer,
                               const struct pg_counters *counters, const struct pg_generate_options *options,
                               struct pg_producer producer)
{
    uint32_t version = pg_gcc_version(profile, options->gcov_version);

    /* The discriminators are those of the binary's compiler, whichever version is written. */
    uint32_t native = pg_producer_gcov_version(producer);
    bool hierarchical = (native ? native : version) >= PG_GCOV_WITH_FILES;
    note_first_times(profile, symbolizer, &counters->first_times);

    /* The namesakes of a sampled function have zero counts. gcc 16 needs those, or it gives them the other's counts,
     * but gcc 12 can take a function whose counts are all zero for hot. */
    if (version < PG_GCOV_WITH_FILES && !options->fill_zero_for_all)
        pg_node_prune(profile, &profile->root, never_ran, NULL);

    /* A profile cannot be moved, so the result is copied back. Folding it again changes nothing. */
    PG_AUTO_PROFILE struct pg_profile folded = {0};
    PG_TRY(move_folded(&folded, profile, version, hierarchical, options->threads));
    return move_folded(profile, &folded, version, false, options->threads);
}
