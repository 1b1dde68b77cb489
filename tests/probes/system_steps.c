/* With fixtures/convert/faults.c preloaded, this makes one allocation after another fail in the functions that open
 * files and start processes. It reports each run that leaves memory, a descriptor or a child behind, and prints how
 * many runs failed. Without the fixture it runs each step once. */
#include <sys/wait.h>
#include <unistd.h>

#include "descriptors.h"
#include "os/input.h"
#include "os/job.h"
#include "record/data_file.h"
#include "record/record.h"
#include "record/workload.h"

long fault_restart(long number) __attribute__((weak));
long fault_allocated(void) __attribute__((weak));

static struct pg_error *read_proc(void *unused)
{
    (void)unused;
    PG_AUTO_FREE pg_u32s numbers = {0};
    PG_AUTO_FREE pg_pids pids = {0};
    pg_online_cpus(&numbers);
    PG_AUTO_FREE pg_u32s threads = {0};
    pg_proc_list(getpid(), &threads);
    pg_pids_add_descendants(&pids);
    return NULL;
}

static struct pg_error *write_and_read(void *unused)
{
    (void)unused;
    PG_AUTO_FREE pg_buffer bytes = {0};
    PG_TRY(pg_output_write("link", pg_str_of("bytes")));
    return pg_input_load("link", &bytes);
}

static struct pg_error *run_job(void *unused)
{
    (void)unused;
    PG_CLEANUP(pg_jobs_end) struct pg_jobs jobs = {0};
    pg_jobs_begin(&jobs);
    PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = (const char *const[]){"true", NULL},
                                                   .separates_errors = true};
    return pg_job_run(&jobs, &job, "true");
}

static struct pg_error *write_recording(void *unused)
{
    (void)unused;
    PG_CLEANUP(pg_data_file_deinit) struct pg_data_file file = {0};
    PG_TRY(pg_data_file_init(&file, "link"));
    pg_data_file_add_process(&file, getpid());
    struct perf_event_attr attr = pg_data_file_layout(false);
    return pg_data_file_finish(&file, &attr);
}

/* Most machines refuse the event, but only after all else has been prepared. */
static struct pg_error *prepare_recorder(void *unused)
{
    (void)unused;
    struct pg_record_options options = {.output = "link",
                                        .command = (const char *const[]){"true", NULL},
                                        .until_stable.goal = 1,
                                        .sampler = PG_SAMPLER_HARDWARE,
                                        .event = "r20c4"};
    struct pg_recorder *recorder = NULL;
    struct pg_error *error = pg_recorder_create(&options, &recorder);
    pg_recorder_destroy(recorder);
    return error;
}

static long fail_each(size_t step, pg_task *task)
{
    long failures = 0;
    for (long number = 0, made = 1; number < made; number++) {
        long blocks = fault_allocated();
        int descriptors = count_descriptors();
        fault_restart(number);
        struct pg_error *error = pg_guard(task, NULL);
        made = fault_restart(-1);
        made += made > number; /* the fault was injected, so there may be more allocations */
        failures += error != NULL;
        pg_error_destroy(error);
        if (fault_allocated() != blocks || count_descriptors() != descriptors || waitpid(-1, NULL, WNOHANG) >= 0)
            fprintf(stderr, "allocation %ld of step %zu leaks %ld blocks and %d descriptors, or a child\n", number,
                    step, fault_allocated() - blocks, count_descriptors() - descriptors);
    }
    return failures;
}

int main(void)
{
    pg_task *const steps[] = {read_proc, write_and_read, run_job, write_recording, prepare_recorder};
    for (size_t i = 0; i < PG_LENGTH(steps); i++) {
        pg_error_destroy(pg_guard(steps[i], NULL)); /* libc keeps some of what it allocates on first use */
        if (fault_restart && fault_allocated)
            printf("%ld\n", fail_each(i, steps[i]));
    }
    return 0;
}
