#include "record/convergence.h"

#include <math.h>
#include <stdatomic.h>

#include "perf/data/decode.h"

enum {
    SLOT_BITS = 17,
    SLOTS = 1 << SLOT_BITS,
    FIRST_SNAPSHOT = 500, /* windows; so no recording ends with fewer than twice as many */
    SNAPSHOTS_PER_DOUBLING = 4,
    PAGE_MASK = 0xfff,
};

/* Own code with a smaller share of the branches would take too long to judge. */
static const double least_own_share = 0.01;

/* How often branches were taken, by a hash of the branch. */
struct branch_counts {
    uint64_t own[SLOTS], other[SLOTS];
};

struct address_range {
    uint64_t start, end;
};

struct pg_convergence {
    struct pg_convergence_options options;
    struct pg_catalog catalog;
    struct pg_chunk decoded; /* the latest record */

    /* Rising, and without overlaps. All processes share the list, since their random addresses seldom meet. */
    PG_VEC(struct address_range) own_code;

    uint64_t windows, window_time, next_snapshot_at; /* the time is that of the latest window */
    unsigned snapshot_count;
    struct branch_counts now, snapshots[SNAPSHOTS_PER_DOUBLING]; /* the next one replaces that of half the windows */
    _Atomic(double) agreement;
};

struct pg_convergence *pg_convergence_create(struct pg_convergence_options options)
{
    struct pg_convergence *convergence = pg_alloc(1, sizeof *convergence);
    convergence->options = options;
    convergence->next_snapshot_at = FIRST_SNAPSHOT;
    return convergence;
}

void pg_convergence_destroy(struct pg_convergence *convergence)
{
    if (!convergence)
        return;
    pg_catalog_deinit(&convergence->catalog);
    pg_chunk_deinit(&convergence->decoded);
    free(convergence->own_code.items);
    free(convergence);
}

void pg_convergence_set_event(struct pg_convergence *convergence, const struct perf_event_attr *attr)
{
    pg_catalog_add_attr(&convergence->catalog, (struct pg_str){(const char *)attr, sizeof *attr}, pg_str_of(""));
    convergence->catalog.attrs.items->chosen = true;
}

double pg_convergence_agreement(const struct pg_convergence *convergence)
{
    return convergence->agreement;
}

static size_t first_range_ending_after(const struct pg_convergence *convergence, uint64_t address)
{
    size_t at;
    PG_PARTITION(at, convergence->own_code.count, convergence->own_code.items[at].end <= address);
    return at;
}

static void add_mapping(struct pg_convergence *convergence, const struct pg_process_event *mapping)
{
    struct pg_str path = mapping->path;
    if (!pg_str_starts(path, "/") || pg_str_starts(path, "//anon") || convergence->options.is_system_file(path))
        return;
    struct address_range added = {mapping->start, mapping->start + mapping->size};

    /* The new range absorbs the ranges from `first` up to `last`. */
    size_t count = convergence->own_code.count, first = first_range_ending_after(convergence, added.start),
           last = first;
    pg_vec_reserve(&convergence->own_code, count + 1);
    struct address_range *ranges = convergence->own_code.items;
    for (; last < count && ranges[last].start < added.end; last++)
        added = (struct address_range){PG_MIN(added.start, ranges[last].start), PG_MAX(added.end, ranges[last].end)};
    memmove(ranges + first + 1, ranges + last, (count - last) * sizeof *ranges);
    ranges[first] = added;
    convergence->own_code.count = first + 1 + count - last;
}

/* The hash is the same wherever the code was loaded: it uses the offsets into the pages, and the branch's length unless
 * that spans the gap between a program and its libraries. */
static void add_branch(struct pg_convergence *convergence, uint64_t from, uint64_t to, uint64_t weight)
{
    uint64_t length = to - from + INT32_MAX <= UINT32_MAX ? to - from : from & PAGE_MASK;
    size_t slot = ((length << 12 | (to & PAGE_MASK)) * 0x9e3779b97f4a7c15) >> (64 - SLOT_BITS);
    size_t at = first_range_ending_after(convergence, to);
    bool is_own = at < convergence->own_code.count && convergence->own_code.items[at].start <= to;
    (is_own ? convergence->now.own : convergence->now.other)[slot] += weight;
}

static double sum_of(const uint64_t *counts)
{
    uint64_t sum = 0;
    for (size_t slot = 0; slot < SLOTS; slot++)
        sum += counts[slot];
    return (double)sum;
}

/* `all` includes `earlier`. */
static double agreement_of(const uint64_t *earlier, const uint64_t *all)
{
    double earlier_sum = sum_of(earlier), later_sum = sum_of(all) - earlier_sum, common = 0;
    for (size_t slot = 0; slot < SLOTS && earlier_sum > 0 && later_sum > 0; slot++)
        if (earlier[slot])
            common += fmin((double)earlier[slot] / earlier_sum, (double)(all[slot] - earlier[slot]) / later_sum);
    return common;
}

static void take_snapshot(struct pg_convergence *convergence)
{
    const struct branch_counts *now = &convergence->now;
    struct branch_counts *half = &convergence->snapshots[convergence->snapshot_count % SNAPSHOTS_PER_DOUBLING];
    if (convergence->snapshot_count >= SNAPSHOTS_PER_DOUBLING) {
        bool has_own = sum_of(now->own) >= least_own_share * sum_of(now->other);
        convergence->agreement = has_own ? agreement_of(half->own, now->own) : agreement_of(half->other, now->other);
    }
    *half = *now;
    convergence->snapshot_count++;
    convergence->next_snapshot_at =
        (uint64_t)((double)FIRST_SNAPSHOT * exp2(convergence->snapshot_count / (double)SNAPSHOTS_PER_DOUBLING));
}

static void add_sample(struct pg_convergence *convergence, const struct pg_data_record *record)
{
    struct pg_chunk *decoded = &convergence->decoded;
    decoded->batch.samples.count = decoded->batch.branches.count = decoded->batch.frames.count =
        decoded->details.count = 0;
    pg_data_sample(&convergence->catalog, record, decoded);
    PG_EACH (sample, &decoded->batch.samples) {
        PG_EACH (branch, &decoded->batch.branches)
            add_branch(convergence, branch->from, branch->to, sample->period ?: 1);
        bool starts_window = !sample->time || sample->time != convergence->window_time;
        convergence->window_time = sample->time;
        if (starts_window && ++convergence->windows == convergence->next_snapshot_at)
            take_snapshot(convergence);
    }
}

void pg_convergence_observe(struct pg_convergence *convergence, const struct pg_data_record *record)
{
    if (record->type == PERF_RECORD_MMAP2) {
        convergence->decoded.events.count = 0;
        pg_data_event(&convergence->catalog, record, &convergence->decoded.events);
        PG_EACH (mapping, &convergence->decoded.events)
            add_mapping(convergence, mapping);
    } else if (record->type == PERF_RECORD_SAMPLE && convergence->agreement < convergence->options.goal) {
        add_sample(convergence, record);
    }
}
