#include "profgen/context/naming.h"

#include "profgen/context/recent_counters.h"
#include "profgen/context/refiling.h"
#include "profgen/count/accounting.h"

struct naming_worker {
    PG_OWN_CACHE_LINES;
    struct pg_source_cursor cursor;
    struct pg_ledger ledger;
    struct pg_recent_counters recent_ranges, recent_branches;
};

struct naming {
    const struct pg_counters *counters;
    const struct pg_code *code;
    uint32_t startup_call;
    PG_VEC(struct naming_worker) workers;
};

/* The work on one stack. */
struct stack_namer {
    struct pg_refiler *refiler;
    struct naming_worker *worker;
    const struct pg_code *code;
    size_t length; /* of the path that stands for the stack */
    bool stack_is_lost;
    const struct pg_inline_frame *last_frame;
    uint32_t last_context;
};

static uint32_t context_of(struct stack_namer *namer, const struct pg_inline_frame *frame)
{
    if (namer->stack_is_lost || !frame)
        return 0;
    if (frame != namer->last_frame)
        namer->last_context = pg_context_path_enter(&namer->refiler->path, namer->length, frame);
    namer->last_frame = frame;
    return namer->last_context;
}

/* Returns the first instruction after `start` that has other callers, or any pc after `last` if there is none. That
 * instruction's source replaces `source`, which is the one at `start`. */
static uint32_t end_of_piece(struct stack_namer *namer, uint32_t start, uint32_t last, struct pg_source *source)
{
    const struct pg_inline_frame *first = source->place.frame;
    uint32_t next;
    do {
        next = first ? source->end : start + 1;
        if (next <= last)
            next = pg_code_search(namer->code, next);
        if (next > last)
            break;
        *source = pg_source_at(&namer->worker->cursor, next);
    } while (first && source->place.frame && pg_same_callers(first, source->place.frame));
    return next;
}

/* As in llvm-profgen, a piece ends where the inlined callers change, and has the context of its first instruction. */
static void split_range(struct stack_namer *namer, const struct pg_counter *range)
{
    struct pg_source source = pg_source_at(&namer->worker->cursor, range->from);
    for (uint32_t start = range->from, next; start <= range->to; start = next) {
        const struct pg_inline_frame *frame = source.place.frame;
        uint32_t context = context_of(namer, frame);
        next = end_of_piece(namer, start, range->to, &source);
        uint32_t last = next > range->to ? range->to : pg_code_previous(namer->code, next);
        pg_recent_counters_add(&namer->worker->recent_ranges, &namer->refiler->ranges,
                               (struct pg_added_counter){{.from = start, .to = last, .count = range->count}, context});
        if (start == range->from)
            pg_account_range_by_lines(&namer->worker->ledger, range->count, frame, context);
    }
}

/* The call with which a dynamically linked program's entry point leaves the binary for the C library, or PG_EXTERNAL.
 * A stack on which the binary's own code follows that call has lost the frames between them, which happens when a
 * library without frame pointers calls back. llvm-profgen drops the ranges of such a stack, and so do we. */
static uint32_t find_startup_call(const struct pg_binary *binary)
{
    const struct pg_code *code = &binary->code;
    uint32_t pc = binary->elf->entry ? pg_text_pc(binary->text, binary->elf->entry) : PG_EXTERNAL;
    while (pg_code_flow(code, pc) == PG_FLOW_PLAIN)
        pc = pg_code_next(code, pc);
    bool leaves = pg_code_flow(code, pc) == PG_FLOW_CALL && !pg_code_flow(code, pg_code_call_target(code, pc));
    return leaves ? pc : PG_EXTERNAL;
}

/* Whether the last cut in the path is the startup call. */
static bool is_lost(const struct naming *naming, const struct pg_refiler *refiler, size_t length)
{
    uint32_t cut = refiler->path.steps.items[length - 1].last_cut;
    size_t at;
    PG_PARTITION(at, refiler->path_lengths.count, refiler->path_lengths.items[at] <= cut);
    return cut && naming->counters->contexts.nodes.items[refiler->stacks.items[at]].label == naming->startup_call;
}

static void name_stack(void *context, struct pg_refiler *refiler, size_t length, uint32_t stack)
{
    const struct naming *naming = context;
    struct stack_namer namer = {.refiler = refiler,
                                .worker = &naming->workers.items[refiler->worker],
                                .code = naming->code,
                                .length = length,
                                .stack_is_lost = is_lost(naming, refiler, length)};
    struct pg_counter_slice ranges = pg_counters_in(&naming->counters->ranges, stack);
    PG_EACH (range, &ranges)
        split_range(&namer, range);
    struct pg_counter_slice branches = pg_counters_in(&naming->counters->branches, stack);
    PG_EACH (branch, &branches) {
        const struct pg_inline_frame *frame = pg_source_at(&namer.worker->cursor, branch->from).place.frame;
        pg_recent_counters_add(&namer.worker->recent_branches, &refiler->branches,
                               (struct pg_added_counter){*branch, context_of(&namer, frame)});
    }
}

/* A caller without debug information cuts the context: the compiler could not match the frames above it. */
static size_t add_call_by_lines(void *context, struct pg_refiler *refiler, size_t length, uint32_t previous,
                                uint32_t pc)
{
    (void)previous;
    const struct naming *naming = context;
    struct pg_place call = pg_source_at(&naming->workers.items[refiler->worker].cursor, pc).place;
    return pg_context_path_add_call(&refiler->path, length, call);
}

static void naming_deinit(struct naming *naming)
{
    PG_EACH (worker, &naming->workers) {
        free(worker->recent_ranges.slots);
        free(worker->recent_branches.slots);
    }
    free(naming->workers.items);
}

void pg_name_contexts(struct pg_counters *counters, const struct pg_symbolizer *symbolizer,
                      struct pg_context_limits limits, unsigned threads, struct pg_ledger *ledger)
{
    PG_CLEANUP(naming_deinit) struct naming naming = {
        .counters = counters, .code = &symbolizer->binary->code, .startup_call = find_startup_call(symbolizer->binary)};
    pg_vec_extend(&naming.workers, threads);
    PG_EACH (worker, &naming.workers) {
        worker->cursor.index = &symbolizer->sources;
        worker->recent_ranges = pg_recent_counters_for(2 * counters->ranges.summed.count / threads);
        worker->recent_branches = pg_recent_counters_for(counters->branches.summed.count / threads);
    }
    struct pg_refiling refiling = {limits,    symbolizer->whole_discriminators, threads, &naming, add_call_by_lines,
                                   name_stack};
    pg_refile_counters(counters, &refiling);
    PG_EACH (worker, &naming.workers)
        pg_ledger_add(ledger, &worker->ledger);
}
