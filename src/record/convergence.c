#include "record/convergence.h"

#include <linux/perf_event.h>
#include <math.h>
#include <stdatomic.h>

#include "base/cursor.h"
#include "base/vec.h"

enum {
    SLOT_BITS = 17,
    SLOTS = 1 << SLOT_BITS,
    FIRST_SNAPSHOT = 500, /* samples; so no recording ends with fewer than twice as many */
    SNAPSHOTS_PER_DOUBLING = 4,
    MAPPING_PATH_OFFSET = 72,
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
    uint64_t sample_type;

    /* Rising, and without overlaps. All processes share the list, since their random addresses seldom meet. */
    PG_VEC(struct address_range) own_code;

    uint64_t samples, next_snapshot_at;
    unsigned snapshot_count;
    struct branch_counts now, snapshots[SNAPSHOTS_PER_DOUBLING]; /* the next one replaces that of half the samples */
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
    if (convergence)
        free(convergence->own_code.items);
    free(convergence);
}

void pg_convergence_set_layout(struct pg_convergence *convergence, uint64_t sample_type)
{
    convergence->sample_type = sample_type;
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

static void add_mapping(struct pg_convergence *convergence, struct pg_str record)
{
    struct pg_str path = pg_str_at(record, MAPPING_PATH_OFFSET);
    if (!pg_str_starts(path, "/") || pg_str_starts(path, "//anon") || convergence->options.is_system_file(path))
        return;
    struct pg_cursor in = pg_cursor_at(record, sizeof(struct perf_event_header) + 2 * sizeof(uint32_t));
    struct address_range added = {.start = pg_cursor_u64(&in)};
    added.end = added.start + pg_cursor_u64(&in);

    /* It absorbs the ranges from `first` up to `last`. */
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
static void add_branch(struct pg_convergence *convergence, uint64_t from, uint64_t to)
{
    uint64_t length = to - from + INT32_MAX <= UINT32_MAX ? to - from : from & PAGE_MASK;
    size_t slot = ((length << 12 | (to & PAGE_MASK)) * 0x9e3779b97f4a7c15) >> (64 - SLOT_BITS);
    size_t at = first_range_ending_after(convergence, to);
    bool is_own = at < convergence->own_code.count && convergence->own_code.items[at].start <= to;
    (is_own ? convergence->now.own : convergence->now.other)[slot]++;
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

static void add_sample(struct pg_convergence *convergence, struct pg_str record)
{
    const uint64_t single_words = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                  PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
                                  PERF_SAMPLE_PERIOD;
    size_t leading_words = (size_t)__builtin_popcountll(convergence->sample_type & single_words);
    struct pg_cursor in = pg_cursor_at(record, sizeof(struct perf_event_header) + leading_words * sizeof(uint64_t));
    if (convergence->sample_type & PERF_SAMPLE_CALLCHAIN)
        pg_cursor_skip(&in, pg_cursor_u64(&in) * sizeof(uint64_t));
    uint64_t count = pg_cursor_u64(&in);
    for (count = PG_MIN(count, record.size / sizeof(struct perf_branch_entry)); count; count--) {
        uint64_t from = pg_cursor_u64(&in), to = pg_cursor_u64(&in);
        pg_cursor_skip(&in, sizeof(uint64_t)); /* the flags */
        add_branch(convergence, from, to);
    }
    if (++convergence->samples == convergence->next_snapshot_at)
        take_snapshot(convergence);
}

void pg_convergence_observe(void *context, struct pg_str record)
{
    struct pg_convergence *convergence = context;
    struct pg_cursor in = pg_cursor_at(record, 0);
    uint32_t type = pg_cursor_u32(&in);
    if (type == PERF_RECORD_MMAP2)
        add_mapping(convergence, record);
    else if (type == PERF_RECORD_SAMPLE && convergence->agreement < convergence->options.goal)
        add_sample(convergence, record);
}
