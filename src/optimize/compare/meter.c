#include "optimize/compare/meter.h"

#include <errno.h>
#include <glob.h>

#include "os/cleanup.h"
#include "os/command.h"
#include "os/input.h"
#include "os/mapped_file.h"
#include "os/perf_event.h"
#include "os/procfs.h"

enum { SHOWN_LOG_BYTES = 1000 };

const char *const pg_metric_names[] = {"wall", "cpu", "instructions"};

struct counter_reading {
    uint64_t count, time_enabled, time_running;
};

static struct pg_error *open_counter(struct pg_meter *meter, pid_t pid, uint64_t pmu_type)
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_HARDWARE,
                                   .config = pmu_type << PERF_PMU_TYPE_SHIFT | PERF_COUNT_HW_INSTRUCTIONS,
                                   .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
                                   .disabled = pid != 0,
                                   .enable_on_exec = pid != 0,
                                   .inherit = 1,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1};
    pg_vec_reserve(&meter->counters, meter->counters.count + 1);
    int fd = pg_perf_event_open(&attr, pid, (unsigned)-1);
    if (fd < 0)
        return pg_error_system(errno, "open", "the hardware counter of instructions");
    pg_vec_push(&meter->counters, fd);
    return NULL;
}

/* Counts the process's descendants from their first exec, or with a pid of 0 the calling thread from now on. On a
 * machine with several kinds of core, each kind has a PMU of its own, and an event counts only on one of them. */
static struct pg_error *open_counters(void *context, pid_t pid)
{
    PG_CLEANUP(globfree) glob_t pmus = {0};
    glob("/sys/bus/event_source/devices/*/cpus", 0, NULL, &pmus);
    if (pmus.gl_pathc < 2)
        return open_counter(context, pid, 0);
    PG_AUTO_FREE pg_buffer file = {0};
    for (size_t i = 0; i < pmus.gl_pathc; i++) {
        struct pg_str directory = pg_str_of(pmus.gl_pathv[i]);
        pg_str_eat_suffix(&directory, "/cpus");
        pg_proc_read(&file, "%.*s/type", PG_STR_ARGS(directory));
        struct pg_str text = pg_buffer_str(&file);
        uint64_t type;
        if (pg_str_eat_decimal(&text, &type))
            PG_TRY(open_counter(context, pid, type));
    }
    return NULL;
}

static struct pg_error *read_counters(const struct pg_meter *meter, double *ret)
{
    struct counter_reading total = {0}, reading;
    PG_EACH (fd, &meter->counters) {
        if (read(*fd, &reading, sizeof reading) != sizeof reading)
            return pg_error_system(errno, "read", "the hardware counter of instructions");
        total.count += reading.count;
        total.time_running += reading.time_running;
        total.time_enabled = PG_MAX(total.time_enabled, reading.time_enabled);
    }
    *ret = (double)total.count;
    if (total.count && (double)total.time_running >= 0.999 * (double)total.time_enabled)
        return NULL;
    return pg_error_new(PG_ERROR_SYSTEM, "the hardware counter of instructions missed a part of the run\n"
                                         "stop other programs that use the counters, or measure CPU time");
}

struct pg_error *pg_meter_choose_counter(bool *uses_cachegrind)
{
    /* Some virtual machines have counters that open and then count nothing. */
    PG_CLEANUP(pg_meter_deinit) struct pg_meter trial = {0};
    struct pg_error *error = open_counters(&trial, 0);
    uint64_t counted = 0;
    PG_EACH (fd, &trial.counters) {
        struct counter_reading reading;
        counted += read(*fd, &reading, sizeof reading) == sizeof reading ? reading.count : 0;
    }
    *uses_cachegrind = error || !counted;
    if (pg_error_is(error, PG_ERROR_NO_MEMORY))
        return error;
    pg_error_destroy(error);
    PG_AUTO_FREE char *valgrind = pg_find_program("valgrind");
    if (!*uses_cachegrind || valgrind)
        return NULL;
    return pg_error_new(PG_ERROR_NOT_FOUND,
                        "cannot count instructions: no hardware counter is available, and valgrind is not on the PATH\n"
                        "install valgrind, whose tool cachegrind counts them, or measure CPU time");
}

/* valgrind replaces %p with the process id, and %% with a percent sign. */
static char *file_option(const char *option, const char *directory, const char *suffix)
{
    PG_AUTO_FREE pg_buffer escaped = {0};
    for (; *directory; directory++)
        pg_buffer_printf(&escaped, *directory == '%' ? "%%%c" : "%c", *directory);
    return pg_format("%s=%.*s/%%p%s", option, PG_STR_ARGS(pg_buffer_str(&escaped)), suffix);
}

static struct pg_error *run_under_cachegrind(struct pg_meter *meter, struct pg_job *job)
{
    const char *variable = getenv("TMPDIR");
    PG_AUTO_FREE char *parent = pg_real_path(variable && *variable ? variable : P_tmpdir);
    PG_AUTO_FREE char *directory = pg_format("%s/profgen-cachegrind-XXXXXX", parent ?: P_tmpdir);
    if (!mkdtemp(directory))
        return pg_error_system(errno, "create", directory);
    meter->directory = directory;
    directory = NULL;
    meter->output_option = file_option("--cachegrind-out-file", meter->directory, ".out");
    meter->log_option = file_option("--log-file", meter->directory, ".log");
    const char *const words[] = {"valgrind",  "--tool=cachegrind",  "--cache-sim=no", "--trace-children=yes",
                                 "--vgdb=no", meter->output_option, meter->log_option};
    pg_vec_append(&meter->argv, words, PG_LENGTH(words));
    for (const char *const *word = job->argv; *word; word++)
        pg_vec_push(&meter->argv, *word);
    pg_vec_push(&meter->argv, NULL);
    job->argv = meter->argv.items;
    return NULL;
}

bool pg_cachegrind_total(struct pg_str text, uint64_t *ret)
{
    bool found = false;
    while (text.size) {
        struct pg_str line = pg_str_cut_line(&text);
        found = pg_str_eat(&line, "summary:") && pg_str_to_decimal(pg_str_cut_word(&line), ret);
    }
    return found;
}

static struct pg_error *explain_missing_count(const char *log_path)
{
    PG_AUTO_FREE pg_buffer log = {0};
    PG_TRY(pg_input_load(log_path, &log));
    struct pg_str end = pg_str_from(pg_buffer_str(&log), log.count - PG_MIN(log.count, SHOWN_LOG_BYTES));
    if (pg_str_find(end, "debuginfo reader"))
        return pg_error_new(
            PG_ERROR_UNSUPPORTED,
            "valgrind cannot read a program's debug information; release 3.19 fails on clang's DWARF 5\n"
            "compile with -gdwarf-4, install a later valgrind, or measure CPU time");
    return pg_error_new(PG_ERROR_SYSTEM,
                        "cachegrind left no count for a process, which was killed or which valgrind cannot run\n"
                        "measure CPU time instead; valgrind's log ends with:\n%.*s",
                        PG_STR_ARGS(pg_str_trim(end)));
}

/* Each process opens its log when it starts, and writes its counts when it ends. */
static struct pg_error *read_cachegrind(const struct pg_meter *meter, const struct pg_job *job, double *ret)
{
    PG_AUTO_CLOSEDIR DIR *files = opendir(meter->directory);
    *ret = 0;
    for (const struct dirent *entry; files && (entry = readdir(files));) {
        struct pg_str pid = pg_str_of(entry->d_name);
        if (!pg_str_eat_suffix(&pid, ".log"))
            continue;
        PG_AUTO_FREE char *log = pg_format("%s/%s", meter->directory, entry->d_name);
        PG_AUTO_FREE char *path = pg_format("%s/%.*s.out", meter->directory, PG_STR_ARGS(pid));
        PG_AUTO_FREE pg_buffer output = {0};
        if (access(path, F_OK) == 0)
            PG_TRY(pg_input_load(path, &output));
        uint64_t total;
        if (!pg_cachegrind_total(pg_buffer_str(&output), &total))
            return explain_missing_count(log);
        *ret += (double)total;
    }
    return *ret > 0 ? NULL : pg_job_failure(job, "cachegrind counted nothing, and");
}

struct pg_error *pg_meter_attach(struct pg_meter *meter, struct pg_job *job)
{
    if (meter->metric != PG_METRIC_INSTRUCTIONS)
        return NULL;
    if (meter->uses_cachegrind)
        return run_under_cachegrind(meter, job);
    job->before_start = open_counters;
    job->context = meter;
    return NULL;
}

struct pg_error *pg_meter_read(const struct pg_meter *meter, const struct pg_job *job, double *ret)
{
    if (meter->metric == PG_METRIC_INSTRUCTIONS)
        return meter->uses_cachegrind ? read_cachegrind(meter, job, ret) : read_counters(meter, ret);
    *ret = PG_MAX(meter->metric == PG_METRIC_CPU ? job->supervision->cpu_seconds : job->seconds, 1e-6);
    return NULL;
}

void pg_meter_deinit(struct pg_meter *meter)
{
    PG_EACH (fd, &meter->counters)
        close(*fd);
    if (meter->directory) {
        PG_AUTO_CLOSEDIR DIR *files = opendir(meter->directory);
        int fd = files ? dirfd(files) : -1;
        for (const struct dirent *entry; fd >= 0 && (entry = readdir(files));)
            unlinkat(fd, entry->d_name, 0);
        rmdir(meter->directory);
    }
    free(meter->counters.items);
    free(meter->directory);
    free(meter->output_option);
    free(meter->log_option);
    free((void *)meter->argv.items);
}
