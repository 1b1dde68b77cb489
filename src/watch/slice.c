#include "watch/slice.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/lock.h"
#include "record/hardware/hardware.h"
#include "record/result.h"
#include "record/software/permission.h"

static struct pg_error *create_sampler(struct pg_slice *slice, enum pg_watch_method method, double rate,
                                       struct pg_workload *workload, struct pg_feed *feed)
{
    pg_data_file_init_stream(&slice->file, pg_feed_take, feed);
    slice->options = (struct pg_record_options){.overhead = 100 * rate};
    if (method != PG_WATCH_HARDWARE)
        return pg_software_create(&slice->options, workload, &slice->file, &slice->sampler);
    slice->options.period = pg_hardware_period_for(slice->options.overhead);
    return pg_hardware_create(&slice->options, workload, &slice->file, &slice->sampler);
}

static struct pg_error *try_method(enum pg_watch_method method)
{
    struct pg_thread_status status = {0};
    pg_thread_status_read(getpid(), getpid(), &status);
    PG_CLEANUP(pg_workload_deinit) struct pg_workload workload = {0};
    pg_workload_select(&workload, &(pg_processes){&(struct pg_process){getpid(), status.birth}, 1, 1});
    PG_CLEANUP(pg_slice_deinit) struct pg_slice slice = {0};
    return create_sampler(&slice, method, 0.01, &workload, NULL);
}

struct pg_error *pg_slice_probe(enum pg_watch_method *ret, struct pg_error **ret_reason)
{
    *ret_reason = try_method(PG_WATCH_HARDWARE);
    *ret = *ret_reason ? PG_WATCH_TICKS : PG_WATCH_HARDWARE;
    return *ret_reason ? try_method(PG_WATCH_TICKS) : NULL;
}

/* The hardware sampler reads no memory, so Yama does not concern it. It needs the permission that `exe` does. */
struct pg_error *pg_slice_check_permission(enum pg_watch_method method, pid_t pid, bool is_child)
{
    char link[32], byte;
    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    if (method == PG_WATCH_HARDWARE && (readlink(link, &byte, 1) > 0 || errno != EACCES))
        return NULL;
    return pg_tracing_check(pid, is_child);
}

struct pg_error *pg_slice_begin(struct pg_slice *slice, enum pg_watch_method method, double rate,
                                struct pg_workload *workload, struct pg_feed *feed)
{
    struct pg_error *error = create_sampler(slice, method, rate, workload, feed);
    if (!error && workload->is_selection && !pg_workload_is_intact(workload))
        error = pg_error_new(PG_ERROR_NOT_FOUND, "another process has taken the id of a thread that ended");
    if (error) {
        pg_slice_deinit(slice);
        return error;
    }
    pg_feed_begin(feed, &slice->sampler->attr);
    slice->sampler->start(slice->sampler);
    slice->started_at = pg_now();
    slice->counted = slice->sampler->cost(slice->sampler);
    return NULL;
}

/* The sampler's estimate of a context switch holds for a slow clock. A slice's fast clock makes the kernel program the
 * CPU's timer at each switch, which costs about half as much again. */
struct pg_sampler_cost pg_slice_new_cost(struct pg_slice *slice)
{
    struct pg_sampler_cost before = slice->counted, now = slice->counted = slice->sampler->cost(slice->sampler);
    uint64_t total = now.total - before.total, by_rate = PG_MIN(now.by_rate - before.by_rate, total);
    return (struct pg_sampler_cost){total + (total - by_rate) / 2, by_rate};
}

bool pg_slice_has_lost_records(struct pg_slice *slice)
{
    PG_HOLD_LOCK(&slice->file.lock);
    return slice->file.lost;
}

void pg_slice_end(struct pg_slice *slice, pg_warnings *warnings)
{
    PG_CLEANUP(pg_record_result_deinit) struct pg_record_stats stats = {0};
    slice->sampler->release(slice->sampler);
    slice->sampler->finish(slice->sampler, &stats);
    pg_data_file_end_round(&slice->file);
    pg_slice_deinit(slice);
    PG_EACH (warning, &stats.warnings)
        pg_warnings_add(warnings, pg_error_copy(*warning));
}

void pg_slice_deinit(struct pg_slice *slice)
{
    if (slice->sampler)
        slice->sampler->destroy(slice->sampler);
    pg_data_file_deinit(&slice->file);
    *slice = (struct pg_slice){0};
}
