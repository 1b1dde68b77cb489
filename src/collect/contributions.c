#include "collect/contributions.h"

#include <inttypes.h>

/* Hardware garbles a few branches, but in another build most miss the binary's branch instructions. */
enum { LEAST_MISPLACED = 5, BRANCHES_PER_MISPLACED = 20 };

static struct pg_error *take_contribution(struct pg_tracked *tracked, size_t slots, struct pg_contribution *ret)
{
    uint64_t used = tracked->stats.used;
    for (struct pg_thread_counts *counts = tracked->by_thread; counts < tracked->by_thread + slots; counts++) {
        if (counts->unwinder) {
            PG_TRY(pg_unwinder_flush(counts->unwinder));
            pg_count_add(&used, pg_unwinder_stats(counts->unwinder)->used);
        }
        pg_count_add(&used, counts->addresses.stats.used);
        pg_walk_stats_add(&ret->spot_checks, &counts->spot_checks);
        counts->spot_checks = (struct pg_walk_stats){0};
    }
    ret->used = used == UINT64_MAX ? used : used - tracked->used_so_far;
    tracked->used_so_far = used;
    return NULL;
}

struct pg_error *pg_contributors_add(pg_contributors *contributors, struct pg_tracked_list *list, const char *name,
                                     uint64_t samples)
{
    pg_vec_push(contributors, (struct pg_contributor){.samples = samples});
    struct pg_contributor *contributor = &pg_vec_last(contributors);
    contributor->name = pg_format("%s", name);
    for (size_t i = 0; i < list->count; i++) {
        struct pg_contribution contribution = {.entry = i};
        PG_TRY(take_contribution(list->items[i], pg_tracked_slot_count(list), &contribution));
        if (contribution.used)
            pg_vec_push(&contributor->contributions, contribution);
    }
    return NULL;
}

static bool contributed(const struct pg_contributor *contributor, const struct pg_tracked_list *list)
{
    PG_EACH (contribution, &contributor->contributions)
        if (!list->items[contribution->entry]->trial_failed)
            return true;
    return false;
}

static struct pg_error *check_build(const struct pg_contributor *contributor, const struct pg_tracked_list *list)
{
    PG_EACH (contribution, &contributor->contributions) {
        const struct pg_tracked *tracked = list->items[contribution->entry];
        struct pg_walk_stats checks = contribution->spot_checks;
        if (tracked->trial_failed || (tracked->trial_of ?: tracked)->identity.runs_in_kernel ||
            checks.misplaced < LEAST_MISPLACED || checks.misplaced <= checks.branches / BRANCHES_PER_MISPLACED)
            continue;
        return pg_error_hinted(
            PG_ERROR_BAD_INPUT, PG_HINT_IGNORE_BUILD_ID,
            "%s: %.0f%% of its samples in %s do not fit that binary's instructions\nit is a "
            "recording of another build; leave it out, or convert it with the binary that was running",
            contributor->name, 100 * (double)checks.misplaced / (double)checks.branches, tracked->binary->elf->path);
    }
    return NULL;
}

struct pg_error *pg_contributors_review(const pg_contributors *contributors, const struct pg_tracked_list *list,
                                        bool trust_builds, pg_warnings *warnings)
{
    bool any = false;
    PG_EACH (contributor, contributors)
        any = any || contributed(contributor, list);
    if (!any || contributors->count == 1)
        return NULL;
    PG_EACH (contributor, contributors) {
        if (!trust_builds)
            PG_TRY(check_build(contributor, list));
        if (contributed(contributor, list))
            continue;
        if (contributor->samples)
            pg_warn(warnings,
                    "%s adds nothing: none of its %" PRIu64
                    " samples counts for a binary\nconvert it alone to learn why, or leave it out",
                    contributor->name, contributor->samples);
        else
            pg_warn(warnings,
                    "%s adds nothing: it has no usable sample\nconvert it alone to learn why, or leave it out",
                    contributor->name);
    }
    return NULL;
}

void pg_contributors_deinit(pg_contributors *contributors)
{
    PG_EACH (contributor, contributors) {
        free(contributor->name);
        free(contributor->contributions.items);
    }
    free(contributors->items);
}
