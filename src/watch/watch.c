#include "watch/watch.h"

#include <limits.h>
#include <unistd.h>

#include "record/relay.h"
#include "store/writer.h"
#include "watch/budget.h"
#include "watch/notices.h"
#include "watch/selection.h"
#include "watch/slice.h"

enum {
    /* Looks are rarer while a service runs steadily, and at least this many times as far apart as one takes. */
    LOOK_PERIOD = 200 * PG_MILLISECOND,
    STEADY_LOOK_PERIOD = PG_SECOND,
    STEADY_SECONDS = 10,
    LOOK_COST_FACTOR = 500,

    SECONDS_BETWEEN_ATTEMPTS = 10,

    /* A sampler hands its records over within this time. They are counted when they are this many, or every second. */
    RECORD_DELAY = 250 * PG_MILLISECOND,
    MAX_WAITING_BYTES = 4 << 20,

    /* A service that has just started is the likeliest to move to other CPUs or to change its user, after which it
     * must be attached to again. So the first slices are short. */
    FIRST_SLICE_SECONDS = 4,
    LAST_SLICE_SECONDS = 64,
    LEAST_SLICE_CPU_TIME = 200 * PG_MILLISECOND,
};

struct watcher {
    const struct pg_watch_options *options;
    struct pg_watch_result *result;
    struct pg_notices notices;
    struct pg_relay relay;
    struct pg_workload workload;
    struct pg_store_writer writer;
    struct pg_selection selection;
    struct pg_budget budget;
    struct pg_feed feed;
    struct pg_slice slice;
    enum pg_watch_method method;

    struct pg_look look;           /* the latest */
    pid_t newcomer;                /* that no slice has begun for yet, or 0 */
    uint64_t next_look, look_cost; /* the latter is that of the latest look */
    uint64_t changed_at;           /* when a look last found a newcomer, or no process */
    uint64_t slice_seconds;        /* the longest that a slice may last now */
    uint64_t next_attempt;         /* to begin a slice, after a failure; or 0 */
    uint64_t next_count, next_store;
    uint64_t interval_start; /* in seconds since 1970 */
    uint64_t own_time;       /* the CPU time of this thread that is accounted for */
};

/* The CPU time of this thread since the previous call. */
static uint64_t own_spent(struct watcher *watcher)
{
    uint64_t before = watcher->own_time;
    watcher->own_time = pg_own_cpu_time();
    return watcher->own_time - before;
}

static void spend(struct watcher *watcher, uint64_t by_rate, uint64_t fixed)
{
    pg_budget_spend(&watcher->budget, by_rate, fixed);
    watcher->result->cost += by_rate + fixed;
}

static void pay_for_sampling(struct watcher *watcher)
{
    struct pg_sampler_cost cost = pg_slice_new_cost(&watcher->slice);
    spend(watcher, cost.by_rate, cost.total - cost.by_rate + own_spent(watcher));
}

/* Looking goes on while the service is idle or absent, so it is not paid from the budget but has a limit of its own. */
static void look(struct watcher *watcher)
{
    uint64_t started = pg_own_cpu_time();
    size_t were_running = watcher->look.running;
    watcher->look = pg_selection_look(&watcher->selection);
    pg_budget_earn(&watcher->budget, watcher->look.cpu_time);
    watcher->result->cpu_time += watcher->look.cpu_time;
    if (watcher->look.newcomer || !watcher->look.running)
        watcher->changed_at = pg_now();
    if (watcher->look.newcomer && (!watcher->slice.sampler || watcher->look.has_uncovered)) {
        watcher->newcomer = watcher->look.newcomer;
        watcher->next_attempt = 0;
    }
    if (!watcher->look.running && (were_running || watcher->selection.looks == 1) && !watcher->options->command)
        pg_notices_note(&watcher->notices, "no selected process is running; waiting for one");
    uint64_t cost = pg_own_cpu_time() - started;
    uint64_t period = (pg_now() - watcher->changed_at) / PG_SECOND < STEADY_SECONDS ? LOOK_PERIOD : STEADY_LOOK_PERIOD;
    watcher->next_look = pg_now() + PG_MAX(period, LOOK_COST_FACTOR * PG_MIN(cost, watcher->look_cost));
    watcher->look_cost = cost;
    watcher->own_time += cost;
}

static bool is_excluded(const void *selection, int32_t pid)
{
    return pg_selection_excludes(selection, pid);
}

/* Call it just after a look, which tells whose samples count, and what they stand for. */
static void count_records(struct watcher *watcher, uint64_t until)
{
    pg_feed_count(&watcher->feed,
                  &(struct pg_feed_batch){until, pg_budget_weigh(&watcher->budget), is_excluded, &watcher->selection});
    watcher->next_count = pg_now() + PG_SECOND;
    spend(watcher, own_spent(watcher), 0);
}

static void end_slice(struct watcher *watcher)
{
    PG_CLEANUP(pg_warnings_deinit) pg_warnings warnings = {0};
    pay_for_sampling(watcher);
    uint64_t before = pg_clock_read(CLOCK_PROCESS_CPUTIME_ID);
    pg_slice_end(&watcher->slice, &warnings);
    own_spent(watcher);
    spend(watcher, pg_clock_read(CLOCK_PROCESS_CPUTIME_ID) - before, 0);
    look(watcher);
    count_records(watcher, UINT64_MAX);
    pg_budget_end_slice(&watcher->budget);
    pg_notices_warn(&watcher->notices, &warnings);
}

/* Makes the selected processes the workload, except for those that it is not allowed to sample. */
static void choose_workload(struct watcher *watcher, pg_warnings *warnings)
{
    PG_AUTO_FREE pg_processes processes = {0};
    pg_selection_cover(&watcher->selection, &processes);
    PG_EACH (process, &processes) {
        pg_vec_reserve(warnings, warnings->count + 1);
        struct pg_error *refusal = pg_slice_check_permission(watcher->method, process->pid, watcher->options->command);
        if (refusal) {
            pg_warnings_take(warnings, refusal);
            pg_selection_refuse(&watcher->selection, process->pid);
            process->pid = 0;
        }
    }
    PG_KEEP_IF(process, &processes, process->pid);
    pg_workload_select(&watcher->workload, &processes);
}

static void announce(struct watcher *watcher, pid_t pid)
{
    if (!pg_pids_contain(&watcher->workload.pids, pid) || watcher->workload.command.is_waiting)
        return;
    char path[PATH_MAX] = "";
    PG_AUTO_FREE char *link = pg_format("/proc/%d/exe", pid);
    bool has_path = readlink(link, path, sizeof path - 1) > 0;
    pg_notices_note(&watcher->notices, "sampling process %d%s%s", pid, has_path ? ", which runs " : "", path);
}

/* Call it just after a look. */
static struct pg_error *begin_slice(struct watcher *watcher)
{
    PG_CLEANUP(pg_warnings_deinit) pg_warnings warnings = {0};
    uint64_t before = pg_clock_read(CLOCK_PROCESS_CPUTIME_ID);
    if (watcher->method != PG_WATCH_AGENT)
        choose_workload(watcher, &warnings);
    pg_notices_warn(&watcher->notices, &warnings);
    struct pg_error *error = NULL;
    if (watcher->workload.pids.count)
        error =
            pg_slice_begin(&watcher->slice, watcher->method, watcher->budget.rate, &watcher->workload, &watcher->feed);
    uint64_t cost = pg_clock_read(CLOCK_PROCESS_CPUTIME_ID) - before;
    own_spent(watcher);
    if (!watcher->slice.sampler) {
        bool is_lasting = !pg_error_is(error, PG_ERROR_NOT_FOUND);
        watcher->next_attempt = pg_now() + (is_lasting ? SECONDS_BETWEEN_ATTEMPTS * (uint64_t)PG_SECOND : 0);
        return error;
    }
    pg_selection_attached(&watcher->selection);
    pg_budget_start_slice(&watcher->budget, cost);
    watcher->result->cost += cost;
    watcher->next_count = pg_now() + PG_SECOND;
    watcher->slice_seconds =
        watcher->newcomer ? FIRST_SLICE_SECONDS : PG_MIN(4 * watcher->slice_seconds, LAST_SLICE_SECONDS);
    announce(watcher, watcher->newcomer);
    watcher->newcomer = 0;
    watcher->next_attempt = 0;
    return NULL;
}

/* A process that has just ended is no cause for a warning. */
static void consider_slice(struct watcher *watcher)
{
    bool is_wanted = watcher->look.cpu_time || watcher->newcomer || watcher->next_attempt;
    if (!watcher->look.running || !is_wanted || pg_now() < watcher->next_attempt ||
        !pg_budget_may_start(&watcher->budget, watcher->newcomer))
        return;
    PG_CLEANUP(pg_warnings_deinit) pg_warnings warnings = {0};
    pg_vec_reserve(&warnings, 1);
    struct pg_error *error = begin_slice(watcher);
    if (error && !pg_error_is(error, PG_ERROR_NOT_FOUND) && pg_workload_is_running(&watcher->workload))
        pg_warnings_take(&warnings, error);
    else
        pg_error_destroy(error);
    pg_notices_warn(&watcher->notices, &warnings);
}

static bool must_end_slice(struct watcher *watcher)
{
    const struct pg_budget *budget = &watcher->budget;
    if (watcher->method == PG_WATCH_AGENT)
        return false;
    if (pg_budget_must_stop(budget) || !watcher->look.running || watcher->look.has_left_cgroup ||
        pg_slice_has_lost_records(&watcher->slice))
        return true;
    uint64_t seconds = (pg_now() - watcher->slice.started_at) / PG_SECOND;
    if (watcher->look.has_uncovered && (watcher->newcomer || seconds) && pg_budget_may_start(budget, watcher->newcomer))
        return true;
    return seconds >= LAST_SLICE_SECONDS ||
           (seconds >= watcher->slice_seconds && budget->slice_cpu_time >= (double)LEAST_SLICE_CPU_TIME);
}

static struct pg_error *store_interval(struct watcher *watcher)
{
    PG_CLEANUP(pg_warnings_deinit) pg_warnings warnings = {0};
    struct pg_interval *interval = &watcher->feed.interval;
    uint64_t start = watcher->interval_start, end = watcher->interval_start = (uint64_t)time(NULL);
    struct pg_sampler *sampler = watcher->slice.sampler;
    if (sampler && sampler->warn)
        sampler->warn(sampler, &warnings);
    if (interval->unidentified)
        pg_warn(&warnings, "the samples in a file are not stored, since it has no build id and cannot be read\n"
                           "link it with -Wl,--build-id");
    struct pg_error *error = pg_store_add(&watcher->writer, interval, start, end, &warnings);
    bool has_samples = interval->samples;
    watcher->result->samples += error ? 0 : interval->samples;
    watcher->result->intervals += !error && has_samples;
    pg_feed_next_interval(&watcher->feed);
    watcher->next_store = pg_now() + (uint64_t)(watcher->options->every * (double)PG_SECOND);
    uint64_t cost = own_spent(watcher);
    spend(watcher, has_samples ? cost : 0, 0);
    pg_notices_warn(&watcher->notices, &warnings);
    return error;
}

static void store_or_warn(struct watcher *watcher)
{
    PG_CLEANUP(pg_warnings_deinit) pg_warnings warnings = {0};
    pg_vec_reserve(&warnings, 1);
    struct pg_error *error = store_interval(watcher);
    if (error)
        pg_warnings_take(&warnings, error);
    pg_notices_warn(&watcher->notices, &warnings);
}

/* Does all that is due, and returns the time at which more is. */
static uint64_t work(struct watcher *watcher)
{
    uint64_t now = pg_now(), next = UINT64_MAX;
    struct pg_slice *slice = &watcher->slice;
    if (slice->sampler) {
        next = slice->sampler->work(slice->sampler);
        pay_for_sampling(watcher);
    } else {
        pg_workload_reap(&watcher->workload);
        own_spent(watcher);
    }
    bool must_store = now >= watcher->next_store, is_full = watcher->feed.waiting.count >= MAX_WAITING_BYTES;
    bool has_looked = now >= watcher->next_look || must_store || (is_full && slice->sampler);
    if (has_looked)
        look(watcher);
    if (slice->sampler && must_end_slice(watcher)) {
        end_slice(watcher);
        has_looked = true;
    } else if (slice->sampler && has_looked && (must_store || is_full || now >= watcher->next_count)) {
        count_records(watcher, now - RECORD_DELAY);
    }
    if (!slice->sampler && has_looked) {
        consider_slice(watcher);
        next = slice->sampler ? now : UINT64_MAX;
    }
    if (must_store)
        store_or_warn(watcher);
    return PG_MIN(next, PG_MIN(watcher->next_look, watcher->next_store));
}

/* A command may leave a daemon running, which is then watched too. One that forks and ends during the search hides its
 * child from that search, but not from a second one. */
static bool is_done(struct watcher *watcher)
{
    const struct pg_workload *workload = &watcher->workload;
    if (watcher->relay.is_interrupted || (watcher->relay.has_sigterm && !pg_command_is_running(&workload->command)))
        return true;
    if (!workload->command.has_ended)
        return false;
    PG_EACH (process, &watcher->selection.known)
        if (process->is_selected && !pg_process_has_ended(process->id.pid))
            return false;
    PG_AUTO_FREE pg_pids orphans = {0};
    for (int search = 0; search < 2 && !orphans.count; search++)
        pg_own_children(&workload->strangers, &orphans);
    return !orphans.count;
}

static void run(struct watcher *watcher)
{
    for (bool had_sigterm = false;;) {
        uint64_t next = work(watcher);
        if (is_done(watcher))
            return;
        pg_relay_sleep(&watcher->relay, &watcher->workload.command, watcher->slice.sampler, next);

        /* A command that is slow to end may be killed together with the watcher. */
        if (watcher->relay.has_sigterm && !had_sigterm && pg_command_is_running(&watcher->workload.command))
            watcher->next_store = 0;
        had_sigterm = watcher->relay.has_sigterm;
    }
}

/* The command is forked first, because a sampler raises limits that the command must not inherit. */
static struct pg_error *choose_method(struct watcher *watcher)
{
    const char *const *command = watcher->options->command;
    if (command)
        PG_TRY(pg_workload_add_command(&watcher->workload, command, &watcher->relay.saved));
    PG_CLEANUP(pg_error_destroy_variable) struct pg_error *reason = NULL;
    struct pg_error *refusal = pg_slice_probe(&watcher->method, &reason);
    if (refusal && !command)
        return refusal;
    if (refusal) {
        pg_error_destroy(refusal);
        watcher->method = PG_WATCH_AGENT;
    } else if (reason) {
        const char *text = pg_error_message(reason);
        pg_notices_note(&watcher->notices, "sampling in software: %.*s", (int)strcspn(text, "\n"), text);
    } else {
        pg_notices_note(&watcher->notices, "sampling with the CPU's branch records");
    }
    return NULL;
}

/* The command is sampled from its start, and does not run at all if it cannot be sampled. */
static struct pg_error *start_command(struct watcher *watcher)
{
    struct pg_command *command = &watcher->workload.command;
    PG_TRY(pg_slice_check_permission(watcher->method, command->pid, true));
    look(watcher);
    PG_TRY(begin_slice(watcher));
    if (watcher->method == PG_WATCH_AGENT)
        pg_notices_note(&watcher->notices, "sampling in software: %s", watcher->slice.sampler->method);
    return pg_command_start(command);
}

static struct pg_error *prepare(struct watcher *watcher)
{
    const struct pg_watch_options *options = watcher->options;
    PG_TRY(pg_relay_begin(&watcher->relay));

    /* A closed log and a limit on the size of files only make writes fail. os/mapped_file.c handles SIGBUS. */
    static const int handled[] = {SIGPIPE, SIGXFSZ, SIGBUS};
    for (size_t i = 0; i < PG_LENGTH(handled); i++)
        pg_signal_set_blocked(handled[i], false);
    PG_TRY(pg_workload_check_proc());
    PG_TRY(pg_store_writer_open(&watcher->writer, options->store, options->limits));
    pg_budget_init(&watcher->budget, options->overhead);
    watcher->selection = (struct pg_selection){options->criteria, &watcher->workload.strangers, .looks = 0};
    watcher->slice_seconds = FIRST_SLICE_SECONDS;
    watcher->interval_start = (uint64_t)time(NULL);
    watcher->next_store = pg_now() + (uint64_t)(options->every * (double)PG_SECOND);
    PG_TRY(choose_method(watcher));
    own_spent(watcher);
    return options->command ? start_command(watcher) : NULL;
}

static void watcher_deinit(struct watcher *watcher)
{
    pg_slice_deinit(&watcher->slice);
    pg_feed_deinit(&watcher->feed);
    pg_selection_deinit(&watcher->selection);
    pg_store_writer_deinit(&watcher->writer);
    pg_workload_deinit(&watcher->workload);
    pg_notices_deinit(&watcher->notices);
    pg_relay_end(&watcher->relay);
}

struct pg_error *pg_watch(const struct pg_watch_options *options, struct pg_watch_result *ret)
{
    PG_CLEANUP(watcher_deinit) struct watcher watcher = {options, ret,
                                                         .notices = {.note = options->note, .warn = options->warn}};
    PG_TRY(prepare(&watcher));
    run(&watcher);
    if (watcher.slice.sampler)
        end_slice(&watcher);
    ret->status = watcher.relay.has_sigterm ? 0 : watcher.workload.command.status;
    return store_interval(&watcher);
}
