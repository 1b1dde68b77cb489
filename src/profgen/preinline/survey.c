/* The pass follows the list, which is also the order of the nodes in memory. Going function by function would need no
 * partial sums, but takes several times as long, because it waits for memory at every node. */
#include "profgen/preinline/survey.h"

#include "profgen/parts.h"

enum { NODES_PER_TASK = 4096, NAMES_PER_TASK = 256, RECENT_CALL_BITS = 13 };

struct survey_worker {
    PG_OWN_CACHE_LINES;
    struct pg_counter_set calls;
    uint32_t *recent_calls; /* a cache from a caller and a callee to an index of the added calls */
    struct pg_node **sums;  /* by name: the sum of the function's contexts that this worker has seen */
    bool checksums_differ;
};

struct context_survey_job {
    struct pg_context_survey *survey;
    const struct pg_profile *profile;
    const struct pg_context_list *list;
    uint32_t *sampled_names;  /* by position; 0 for a node without samples */
    struct pg_profile summed; /* the sum of each function's contexts, which the summary counts as one */
    struct pg_node **sums;    /* its nodes, by name */
    struct pg_profile_parts parts;
    PG_VEC(struct survey_worker) workers;
};

uint64_t pg_call_count(const struct pg_profile *profile, const struct pg_node *callee)
{
    const struct pg_call *call = pg_node_find_call(callee->parent, callee->site, callee->name);
    uint64_t entries = pg_node_entry_count(profile, callee);
    return call ? PG_MAX(call->count, entries) : entries;
}

static void add_call(struct survey_worker *worker, uint32_t caller, uint32_t callee, uint64_t count)
{
    pg_added_counters *added = &worker->calls.added;
    uint32_t *at = &worker->recent_calls[pg_pack(caller, callee) * 0x9e3779b97f4a7c15 >> (64 - RECENT_CALL_BITS)];
    if (*at < added->count && added->items[*at].counter.from == caller && added->items[*at].counter.to == callee) {
        pg_count_add(&added->items[*at].counter.count, count);
    } else {
        *at = (uint32_t)added->count;
        pg_counter_add(&worker->calls, 0, caller, callee, count);
    }
}

static void add_lines(struct survey_worker *worker, struct pg_profile *part, struct pg_node *sum,
                      const struct pg_node *node)
{
    worker->checksums_differ |= sum->has_samples && sum->checksum != node->checksum;
    pg_node_add_lines(part, sum, node, 1);
}

static void survey_nodes(void *context, unsigned number, size_t first, size_t end)
{
    const struct context_survey_job *job = context;
    struct survey_worker *worker = &job->workers.items[number];
    struct pg_profile *part = pg_profile_part(&job->parts, number);
    if (!worker->sums) {
        worker->recent_calls = pg_alloc(1 << RECENT_CALL_BITS, sizeof *worker->recent_calls);
        worker->sums = (struct pg_node **)pg_alloc(job->profile->names.all.count, sizeof *worker->sums);
    }
    for (size_t position = first; position < end; position++) {
        const struct pg_node *node = job->list->nodes[position];
        bool both = node->has_samples && node->parent->has_samples;
        add_call(worker, node->parent->name, node->name, both ? pg_call_count(job->profile, node) : 0);
        job->sampled_names[position] = node->has_samples ? node->name : 0;
        if (!node->has_samples)
            continue;
        if (!worker->sums[node->name])
            worker->sums[node->name] = pg_node_create(part, node->name);
        add_lines(worker, part, worker->sums[node->name], node);
    }
}

static void sort_by_depth(const struct pg_context_list *list, struct pg_group positions, pg_keyeds *scratch)
{
    scratch->count = 0;
    PG_EACH (position, &positions)
        pg_vec_push(scratch, (struct pg_keyed){list->depths[*position], *position});
    pg_sort_keyed(scratch->items, scratch->count);
    for (size_t i = 0; i < scratch->count; i++)
        positions.items[i] = (uint32_t)scratch->items[i].value;
}

static void finish_functions(void *context, unsigned number, size_t first, size_t end)
{
    const struct context_survey_job *job = context;
    PG_AUTO_FREE pg_keyeds scratch = {0};
    for (size_t name = PG_MAX(first, 1); name < end; name++) {
        sort_by_depth(job->list, pg_group_of(&job->survey->by_name, name), &scratch);
        PG_EACH (worker, &job->workers) {
            struct pg_node *sum = worker->sums ? worker->sums[name] : NULL;
            if (sum && job->sums[name])
                add_lines(&job->workers.items[number], pg_profile_part(&job->parts, number), job->sums[name], sum);
            else if (sum)
                job->sums[name] = sum;
        }
    }
}

static void context_survey_job_deinit(struct context_survey_job *job)
{
    free(job->sampled_names);
    pg_profile_parts_deinit(&job->parts);
    pg_profile_deinit(&job->summed);
    free((void *)job->sums);
    PG_EACH (worker, &job->workers) {
        pg_counter_set_deinit(&worker->calls);
        free(worker->recent_calls);
        free((void *)worker->sums);
    }
    free(job->workers.items);
}

void pg_survey_contexts(struct pg_context_survey *survey, struct pg_profile *profile,
                        const struct pg_context_list *list, unsigned threads)
{
    size_t name_count = PG_MAX(profile->names.all.count, 1);
    PG_CLEANUP(context_survey_job_deinit) struct context_survey_job job = {
        .survey = survey, .profile = profile, .list = list};
    job.sampled_names = pg_realloc(NULL, list->count, sizeof *job.sampled_names);
    job.sums = (struct pg_node **)pg_alloc(name_count, sizeof *job.sums);
    pg_vec_extend(&job.workers, threads);
    pg_profile_parts_init(&job.parts, &job.summed, threads);
    pg_for_slices(threads, list->count, NODES_PER_TASK, survey_nodes, &job);
    pg_groups_init(&survey->by_name, job.sampled_names, list->count, name_count);
    survey->context_count = list->count - pg_group_of(&survey->by_name, 0).count;
    pg_for_slices(threads, name_count, NAMES_PER_TASK, finish_functions, &job);

    bool checksums_differ = false;
    PG_EACH (worker, &job.workers) {
        pg_counter_set_take(&survey->calls, &worker->calls, NULL);
        checksums_differ |= worker->checksums_differ;
    }
    pg_counter_set_sum(&survey->calls, 1, threads);

    /* Of contexts with different checksums the first counts, so the threads' sums of them are of no use. */
    pg_profile_attach_top(&job.summed, job.sums, name_count);
    pg_summary_of(checksums_differ ? profile : &job.summed, threads, &survey->summary);
}

void pg_context_survey_deinit(struct pg_context_survey *survey)
{
    pg_groups_deinit(&survey->by_name);
    pg_counter_set_deinit(&survey->calls);
}
