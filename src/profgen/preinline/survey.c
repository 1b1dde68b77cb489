#include "profgen/preinline/survey.h"

#include "profgen/parts.h"

enum { NAMES_PER_TASK = 64, PREFETCH_DISTANCE = 4 };

struct survey_worker {
    PG_OWN_CACHE_LINES;
    pg_keyeds calls;
    uint32_t *last_call; /* by the caller's name: the index in `calls` of its latest entry, if it has one */
    pg_keyeds by_depth;
};

struct context_survey_job {
    struct pg_context_survey *survey;
    const struct pg_profile *profile;
    const struct pg_context_list *list;
    struct pg_profile merged; /* the sum of each function's contexts, which the summary counts as one */
    struct pg_node **merged_nodes;
    struct pg_profile_parts parts;
    PG_VEC(struct survey_worker) workers;
};

uint64_t pg_call_count(const struct pg_profile *profile, const struct pg_node *callee)
{
    const struct pg_call *call = pg_node_find_call(callee->parent, callee->site, callee->name);
    uint64_t entries = pg_node_entry_count(profile, callee);
    return call ? PG_MAX(call->count, entries) : entries;
}

static void add_call(const struct context_survey_job *job, struct survey_worker *worker, const struct pg_node *node)
{
    uint64_t key = pg_pack(node->parent->name, node->name);
    uint32_t *at = &worker->last_call[node->parent->name];
    if (*at >= worker->calls.count || worker->calls.items[*at].key != key) {
        *at = (uint32_t)worker->calls.count;
        pg_vec_push(&worker->calls, (struct pg_keyed){key, 0});
    }
    if (node->has_samples && node->parent->has_samples)
        pg_count_add(&worker->calls.items[*at].value, pg_call_count(job->profile, node));
}

/* A function's nodes lie all over the memory, and each leads to others, so they are fetched in three stages. */
static void prefetch_ahead(const struct context_survey_job *job, const uint32_t *position)
{
    struct pg_node *const *nodes = job->list->nodes;
    const struct pg_node *far = nodes[position[(size_t)3 * PREFETCH_DISTANCE]],
                         *middle = nodes[position[(size_t)2 * PREFETCH_DISTANCE]],
                         *near = nodes[position[PREFETCH_DISTANCE]];
    __builtin_prefetch(far);
    __builtin_prefetch(&far->lines);
    __builtin_prefetch(middle->lines.items);
    __builtin_prefetch(middle->parent);
    __builtin_prefetch(&middle->parent->calls);
    __builtin_prefetch(near->parent->calls.items);
}

static void survey_function(const struct context_survey_job *job, unsigned number, uint32_t name,
                            const uint32_t *task_end)
{
    struct survey_worker *worker = &job->workers.items[number];
    struct pg_profile *part = pg_profile_part(&job->parts, number);
    struct pg_group positions = pg_group_of(&job->survey->by_name, name);
    worker->by_depth.count = 0;
    PG_EACH (position, &positions) {
        if (task_end - position > (ptrdiff_t)3 * PREFETCH_DISTANCE)
            prefetch_ahead(job, position);
        const struct pg_node *node = job->list->nodes[*position];
        add_call(job, worker, node);
        if (!node->has_samples)
            continue;
        if (!job->merged_nodes[name])
            job->merged_nodes[name] = pg_node_create(part, name);
        pg_node_add_lines(part, job->merged_nodes[name], node, 1);
        pg_vec_push(&worker->by_depth, (struct pg_keyed){job->list->depths[*position], *position});
    }
    pg_sort_keyed(worker->by_depth.items, worker->by_depth.count);
    for (size_t i = 0; i < worker->by_depth.count; i++)
        positions.items[i] = (uint32_t)worker->by_depth.items[i].value;
    job->survey->sampled_counts[name] = (uint32_t)worker->by_depth.count;
}

static void survey_functions(void *context, unsigned worker, size_t first, size_t end)
{
    const struct context_survey_job *job = context;
    const struct pg_groups *by_name = &job->survey->by_name;
    if (!job->workers.items[worker].last_call)
        job->workers.items[worker].last_call = pg_alloc(by_name->key_count, sizeof(uint32_t));
    for (size_t name = first; name < end; name++)
        survey_function(job, worker, (uint32_t)name, by_name->members + by_name->starts[end]);
}

static void context_survey_job_deinit(struct context_survey_job *job)
{
    pg_profile_parts_deinit(&job->parts);
    pg_profile_deinit(&job->merged);
    free((void *)job->merged_nodes);
    PG_EACH (worker, &job->workers) {
        free(worker->calls.items);
        free(worker->last_call);
        free(worker->by_depth.items);
    }
    free(job->workers.items);
}

void pg_survey_contexts(struct pg_context_survey *survey, struct pg_profile *profile,
                        const struct pg_context_list *list, unsigned threads)
{
    size_t name_count = profile->names.all.count;
    PG_CLEANUP(context_survey_job_deinit) struct context_survey_job job = {
        .survey = survey, .profile = profile, .list = list};
    pg_groups_init(&survey->by_name, list->names, list->count, name_count);
    survey->sampled_counts = pg_alloc(name_count, sizeof *survey->sampled_counts);
    job.merged_nodes = (struct pg_node **)pg_alloc(name_count, sizeof *job.merged_nodes);
    pg_vec_extend(&job.workers, threads);
    pg_profile_parts_init(&job.parts, &job.merged, threads);
    pg_for_slices(threads, name_count, NAMES_PER_TASK, survey_functions, &job);

    PG_EACH (worker, &job.workers)
        pg_vec_append(&survey->calls, worker->calls.items, worker->calls.count);
    for (size_t name = 0; name < name_count; name++)
        survey->context_count += survey->sampled_counts[name];
    pg_profile_attach_top(&job.merged, job.merged_nodes, name_count);
    pg_summary_of(&job.merged, threads, &survey->summary);
}

void pg_context_survey_deinit(struct pg_context_survey *survey)
{
    pg_groups_deinit(&survey->by_name);
    free(survey->sampled_counts);
    free(survey->calls.items);
}
