#include "record/idle.h"

#include "os/clock.h"

struct idle_sampler {
    struct pg_sampler sampler;
    struct pg_workload *workload;
};

static void do_nothing(struct pg_sampler *sampler)
{
    (void)sampler;
}

static uint64_t reap(struct pg_sampler *sampler)
{
    pg_workload_reap(((struct idle_sampler *)sampler)->workload);
    return pg_now() + PG_SECOND;
}

static void add_no_figures(struct pg_sampler *sampler, struct pg_record_stats *stats)
{
    (void)sampler;
    (void)stats;
}

static void destroy(struct pg_sampler *sampler)
{
    free(sampler);
}

struct pg_sampler *pg_idle_sampler_create(struct pg_workload *workload)
{
    struct idle_sampler *idle = pg_alloc(1, sizeof *idle);
    idle->sampler = (struct pg_sampler){.attr = pg_data_file_layout(false),
                                        .descriptor = -1,
                                        .start = do_nothing,
                                        .work = reap,
                                        .release = do_nothing,
                                        .finish = add_no_figures,
                                        .destroy = destroy};
    idle->workload = workload;
    return &idle->sampler;
}
