/* ring OUTPUT PID|COMMAND...: drives the hardware sampler with the CPU clock, which every machine has. */
#include <stdio.h>
#include <unistd.h>

#include "record/sampler.h"

enum { FREQUENCY = 10000, ATTACHED_TIME = 300 * PG_MILLISECOND, STACK_BYTES = 1000 };

static struct pg_error *record(char **words, struct pg_workload *workload, struct pg_data_file *file)
{
    uint64_t pid = 0, end = pg_now() + ATTACHED_TIME;
    PG_TRY(pg_str_to_decimal(pg_str_of(words[1]), &pid)
               ? pg_workload_add_process(workload, (pid_t)pid)
               : pg_workload_add_command(workload, (const char *const *)words + 1, &(struct pg_inherited_signals){0}));
    PG_TRY(pg_data_file_init(file, words[0]));

    /* A copy of the stack makes samples as large as those with branches, so that the ring wraps around. */
    struct perf_event_attr attr = pg_data_file_layout(true);
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_CPU_CLOCK;
    attr.sample_freq = FREQUENCY;
    attr.sample_type ^= PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_STACK_USER;
    attr.sample_stack_user = STACK_BYTES;
    attr.branch_sample_type = 0;
    struct pg_sampler *sampler;
    PG_TRY(pg_hardware_create(&attr, workload, file, &sampler));
    struct pg_error *error = pg_command_start(&workload->command);
    for (; !error && !pg_workload_has_ended(workload) && (!pid || pg_now() < end); usleep(5000))
        sampler->work(sampler);
    sampler->finish(sampler, &(struct pg_record_stats){0});
    attr = sampler->attr;
    sampler->destroy(sampler);
    printf("%llu\n", (unsigned long long)file->samples);
    return error ? error : pg_data_file_finish(file, &attr);
}

int main(int argc, char **argv)
{
    struct pg_workload workload = {0};
    struct pg_data_file file = {0};
    struct pg_error *error =
        argc > 2 ? record(argv + 1, &workload, &file) : pg_error_new(PG_ERROR_BAD_INPUT, "too few arguments");
    if (error)
        fprintf(stderr, "%s\n", pg_error_message(error));
    pg_error_destroy(error);
    pg_data_file_deinit(&file);
    pg_workload_deinit(&workload);
    return error != NULL;
}
