#include "os/job.h"

#include <unistd.h>

#include "os/process_tree.h"
#include "test.h"

TEST(a_job_has_its_own_session_environment_and_output)
{
    struct pg_jobs jobs = {0};
    setenv("KEPT", "old", 1);
    setenv("REPLACED", "old", 1);
    PG_CLEANUP(pg_job_deinit) struct pg_job job = {
        .argv = PG_SHELL_ARGV("cat; set -- $(cat /proc/$$/stat); test $6 = $$ && echo $KEPT $REPLACED; echo oh >&2"),
        .environment = (const char *const[]){"REPLACED=new", NULL},
        .separates_errors = true};
    pg_jobs_begin(&jobs);
    assert_ok(pg_job_run(&jobs, &job, "the job"));
    pg_jobs_end(&jobs);
    PG_AUTO_FREE pg_buffer output = {0};
    pg_job_put_output(&job, &output);
    assert_text(pg_buffer_str(&output), "old new\noh");
    assert_string_equal(getenv("REPLACED"), "old");
}

TEST(failures_name_their_cause)
{
    const struct {
        const char *const *argv;
        const char *message;
    } cases[] = {{PG_SHELL_ARGV("echo why; exit 3"), "the job ended with status 3\nwhy"},
                 {(const char *const[]){"no-such-program", NULL}, "no-such-program: command not found"},
                 {(const char *const[]){"/", NULL}, "Permission denied"}};
    struct pg_jobs jobs = {0};
    pg_jobs_begin(&jobs);
    for (size_t i = 0; i < PG_LENGTH(cases); i++) {
        PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = cases[i].argv};
        assert_fails(pg_job_run(&jobs, &job, "the job"), cases[i].message);
    }
    pg_jobs_end(&jobs);
}

static volatile sig_atomic_t received;

static void note_signal(int number)
{
    received = number;
}

TEST(an_ending_signal_reaches_the_job_first_and_the_caller_last)
{
    static const int numbers[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < PG_LENGTH(numbers); i++) {
        received = 0;
        signal(numbers[i], note_signal);
        PG_AUTO_FREE char *line = pg_format("ulimit -c 0; kill -%d $PPID; exec sleep 60", numbers[i]);
        PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = PG_SHELL_ARGV(line)};
        struct pg_jobs jobs = {0};
        pg_jobs_begin(&jobs);
        assert_fails(pg_job_run(&jobs, &job, "the job"), "interrupted");
        assert_int_equal(received, 0);
        pg_jobs_end(&jobs);
        assert_int_equal(received, numbers[i]);
        signal(numbers[i], SIG_DFL);
    }
}

static bool is_process(pid_t pid, int wanted)
{
    return pid == wanted;
}

TEST(the_process_tree_has_a_job_and_its_child)
{
    struct pg_jobs jobs = {0};
    struct pg_job job = {.argv = PG_SHELL_ARGV("sleep 60 & wait")};
    pg_jobs_begin(&jobs);
    assert_ok(pg_job_start(&jobs, &job));
    PG_AUTO_FREE pg_pids tree = {0};
    pg_own_children(&(pg_pids){0}, &tree);
    assert_true(tree.count == 1 && tree.items[0] == job.pid);
    while (tree.count < 2 && !pg_job_has_ended(&job))
        pg_pids_add_descendants(&tree);
    assert_int_equal(tree.count, 2);
    assert_true(pg_process_is_descendant(tree.items[1]) && !pg_process_is_descendant(getpid()));
    assert_int_equal(pg_visit_descendants(job.pid, is_process, tree.items[1]), 1);
    assert_int_equal(pg_visit_descendants(job.pid, is_process, job.pid), 0);
    assert_false(pg_process_has_ended(job.pid));
    pg_job_deinit(&job);
    assert_true(pg_process_has_ended(tree.items[0]));
    pg_jobs_end(&jobs);
}

TEST_MAIN(cmocka_unit_test(a_job_has_its_own_session_environment_and_output),
          cmocka_unit_test(failures_name_their_cause),
          cmocka_unit_test(an_ending_signal_reaches_the_job_first_and_the_caller_last),
          cmocka_unit_test(the_process_tree_has_a_job_and_its_child))
