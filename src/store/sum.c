#include "store/sum.h"

#include "base/sort.h"

static void widen_span(struct pg_build_sum *sum, uint64_t first, uint64_t last)
{
    sum->first = sum->samples ? PG_MIN(sum->first, first) : first;
    sum->last = PG_MAX(sum->last, last);
}

void pg_build_sum_note(struct pg_build_sum *sum, uint64_t start, uint64_t end, struct pg_periods periods,
                       uint64_t weight)
{
    widen_span(sum, start, end);
    pg_count_add(&sum->samples, periods.samples);
    sum->top_weight = PG_MAX(sum->top_weight, weight);
    pg_wide_add(&sum->weighted_samples, (pg_wide)periods.samples * weight);
    pg_wide_add(&sum->weighted_events, (pg_wide)periods.events * weight);
}

/* It is exact for a count that is a multiple of the full weight. */
static inline pg_wide weighed(pg_wide count, uint64_t weight)
{
    return count / PG_FULL_WEIGHT * weight + count % PG_FULL_WEIGHT * weight / PG_FULL_WEIGHT;
}

void pg_build_sum_add(struct pg_build_sum *to, const struct pg_build_sum *from, uint64_t weight)
{
    if (!from->samples)
        return;
    PG_EACH (path, &from->paths)
        pg_sorted_strings_add(&to->paths, pg_str_of(*path));
    PG_EACH (host, &from->hosts)
        pg_sorted_strings_add(&to->hosts, pg_str_of(*host));
    widen_span(to, from->first, from->last);
    pg_count_add(&to->intervals, from->intervals);
    pg_count_add(&to->recordings, from->recordings);
    pg_count_add(&to->samples, from->samples);
    pg_count_add(&to->from_the_future, from->from_the_future);
    uint64_t top_weight = PG_MAX((uint64_t)weighed(from->top_weight, weight), 1);
    to->top_weight = PG_MAX(to->top_weight, top_weight);
    pg_wide_add(&to->weighted_samples, weighed(from->weighted_samples, weight));
    pg_wide_add(&to->weighted_events, weighed(from->weighted_events, weight));
    for (size_t list = 0; list < PG_STORED_LISTS; list++)
        PG_EACH (entry, &from->lists[list].all)
            pg_wide_tally_add(&to->lists[list], entry->key, weighed(entry->count, weight));
}

static inline pg_wide rank_of(struct pg_tally_key key)
{
    return (pg_wide)pg_pack(key.from, key.to) << 32 | key.end;
}

PG_DEFINE_SORT_BY(sort_entries, struct pg_wide_entry, rank_of(a->key) < rank_of(b->key))

void pg_build_sum_seal(struct pg_build_sum *sum)
{
    for (struct pg_wide_tally *list = sum->lists; list < sum->lists + PG_STORED_LISTS; list++) {
        pg_table_deinit(&list->indexes);
        list->indexes = (struct pg_table){0};
        sort_entries(list->all.items, list->all.count);
    }
}

void pg_build_sum_deinit(struct pg_build_sum *sum)
{
    free(sum->name);
    pg_sorted_strings_deinit(&sum->paths);
    pg_sorted_strings_deinit(&sum->hosts);
    for (size_t list = 0; list < PG_STORED_LISTS; list++) {
        free(sum->lists[list].all.items);
        pg_table_deinit(&sum->lists[list].indexes);
    }
    *sum = (struct pg_build_sum){0};
}

pg_wide pg_build_sum_divisor(const struct pg_build_sum *sum)
{
    /* This is half of the limit in counters/periods.c. */
    enum { EVENT_BITS = 56 };
    return PG_MAX((pg_wide)sum->top_weight, (sum->weighted_events >> EVENT_BITS) + 1);
}

uint64_t pg_wide_divided(pg_wide count, pg_wide divisor)
{
    pg_wide quotient = count / divisor, remainder = count % divisor;
    return quotient >= UINT64_MAX ? UINT64_MAX : (uint64_t)quotient + (remainder >= divisor - remainder);
}

struct pg_periods pg_build_sum_periods(const struct pg_build_sum *sum)
{
    uint64_t events = PG_MAX(pg_wide_divided(sum->weighted_events, pg_build_sum_divisor(sum)), 1);
    uint64_t samples = PG_MAX(pg_wide_divided(sum->weighted_samples, sum->top_weight), 1);
    return (struct pg_periods){PG_MIN(samples, events), events, 1};
}

static int compare_with(const struct pg_build_sum *sum, const char *name, uint64_t reference)
{
    return strcmp(sum->name, name) ?: PG_COMPARE(sum->reference, reference);
}

struct pg_build_sum *pg_build_sum_named(pg_build_sums *sums, const char *name, uint64_t reference)
{
    size_t at;
    PG_PARTITION(at, sums->count, compare_with(&sums->items[at], name, reference) < 0);
    if (at == sums->count || compare_with(&sums->items[at], name, reference) != 0) {
        pg_vec_insert(sums, at, (struct pg_build_sum){.reference = reference});
        sums->items[at].name = pg_format("%s", name);
    }
    return &sums->items[at];
}

void pg_build_sums_deinit(pg_build_sums *sums)
{
    PG_EACH (sum, sums)
        pg_build_sum_deinit(sum);
    free(sums->items);
}
