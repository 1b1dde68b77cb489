#include "profgen/context/refiling.h"

#include "base/assert.h"
#include "base/phases.h"

enum { STACKS_PER_TASK = 256 };

struct refiling_job {
    struct pg_counters *counters;
    const struct pg_refiling *refiling;
    uint32_t *preorder; /* in this order, each stack shares most of its calls with the one before it */
    PG_VEC(struct pg_refiler) refilers;
};

/* Returns the length of the path that stands for the stack. */
static size_t go_to_stack(const struct refiling_job *job, struct pg_refiler *refiler, uint32_t stack)
{
    const struct pg_trie *stacks = &job->counters->contexts;
    size_t kept = refiler->path_lengths.count = pg_trie_follow(stacks, stack, &refiler->stacks);
    size_t length = kept ? refiler->path_lengths.items[kept - 1] : PG_EMPTY_PATH;
    for (size_t i = kept; i < refiler->stacks.count; i++) {
        struct pg_trie_node call = stacks->nodes.items[refiler->stacks.items[i]];
        uint32_t previous = call.parent ? stacks->nodes.items[call.parent].label : PG_EXTERNAL;
        length = job->refiling->add_call(job->refiling->context, refiler, length, previous, call.label);
        pg_vec_push(&refiler->path_lengths, (uint32_t)length);
    }
    return length;
}

static void refile_slice(void *context, unsigned worker, size_t first, size_t end)
{
    const struct refiling_job *job = context;
    const struct pg_refiling *refiling = job->refiling;
    struct pg_refiler *refiler = &job->refilers.items[worker];
    refiler->worker = worker;
    if (!refiler->path.steps.count)
        pg_context_path_init(&refiler->path, &job->counters->named_contexts, refiling->limits,
                             refiling->whole_discriminators);
    for (const uint32_t *stack = job->preorder + first; stack < job->preorder + end; stack++)
        if (pg_counters_used(job->counters, *stack))
            refiling->refile(refiling->context, refiler, go_to_stack(job, refiler, *stack), *stack);
}

static void refiling_job_deinit(struct refiling_job *job)
{
    free(job->preorder);
    PG_EACH (refiler, &job->refilers) {
        pg_context_path_deinit(&refiler->path);
        pg_counter_set_deinit(&refiler->ranges);
        pg_counter_set_deinit(&refiler->branches);
        free(refiler->stacks.items);
        free(refiler->path_lengths.items);
    }
    free(job->refilers.items);
}

void pg_refile_counters(struct pg_counters *counters, const struct pg_refiling *refiling)
{
    PG_ASSERT(counters->kind == PG_CONTEXTS_OF_CALLS);
    pg_phase("name_contexts");
    PG_CLEANUP(refiling_job_deinit) struct refiling_job job = {.counters = counters, .refiling = refiling};
    job.preorder = pg_trie_preorder(&counters->contexts);
    pg_vec_extend(&job.refilers, refiling->threads);
    pg_for_slices(refiling->threads, pg_trie_size(&counters->contexts), STACKS_PER_TASK, refile_slice, &job);

    pg_phase("sum_counters");
    counters->kind = PG_CONTEXTS_OF_FRAMES;
    pg_trie_deinit(&counters->contexts);
    pg_counter_set_clear(&counters->ranges);
    pg_counter_set_clear(&counters->branches);
    PG_EACH (refiler, &job.refilers) {
        pg_counter_set_take(&counters->ranges, &refiler->ranges, NULL);
        pg_counter_set_take(&counters->branches, &refiler->branches, NULL);
    }
    pg_counters_sum(counters, refiling->threads);
    pg_phase("count_profile");
}
