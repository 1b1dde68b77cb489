/* profgen record: branch samples of a command or of running processes. */
#include "record/record.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/overwrite.h"
#include "convert/run.h"
#include "messages.h"
#include "record/arguments.h"
#include "record/summary.h"

static void release_stats(struct pg_record_stats *stats)
{
    pg_warnings_deinit(&stats->warnings);
}

static struct pg_error *check_convertible(const char *path)
{
    struct pg_binary *binary;
    PG_TRY(pg_binary_open(path, NULL, &binary));
    struct pg_error *error = pg_binary_need_debug(binary);
    pg_binary_close(binary);
    return error;
}

/* The profile is made before the command has ended, if the recording ends first. */
static struct pg_error *record(struct record_arguments *arguments, struct pg_recorder *recorder)
{
    struct settings *conversion = &arguments->conversion;
    pg_overwrite_note_input(pg_recorder_binary(recorder));
    const char *outputs[] = {arguments->options.output, arguments->profile};
    PG_TRY(pg_overwrite_check(outputs, PG_LENGTH(outputs)));
    if (arguments->profile) {
        if (!conversion->binaries.count)
            pg_vec_push(&conversion->binaries, pg_recorder_binary(recorder));
        pg_vec_push(&conversion->recordings, arguments->options.output);
        conversion->request.output = arguments->profile;
        PG_TRY(settings_complete(conversion));
        PG_TRY(check_convertible(conversion->binaries.items[0]));
    }
    say_opening(recorder);
    PG_CLEANUP(release_stats) struct pg_record_stats stats = {0};
    PG_TRY(pg_recorder_run(recorder, &stats));
    say_summary(&stats, arguments->options.output);
    return arguments->profile ? run_conversion(conversion) : NULL;
}

/* So that a shell sees what it would see without us. A core of ours would only replace the program's. */
static void die_by(int number)
{
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    raise(number);
}

static struct pg_error *run(char **words, int *status)
{
    PG_CLEANUP(record_arguments_deinit) struct record_arguments arguments = {0};
    PG_TRY(record_arguments_read(&arguments, words, &record_command));
    struct pg_recorder *recorder;
    PG_TRY(pg_recorder_create(&arguments.options, &recorder));

    /* An error is shown at once, although the command may run on for long. */
    struct pg_error *error = record(&arguments, recorder);
    *status = error ? 1 : 0;
    if (error)
        say_error(error);
    int ending = pg_recorder_wait(recorder);
    pg_recorder_destroy(recorder);
    if (*status)
        return NULL;
    if (WIFSIGNALED(ending))
        die_by(WTERMSIG(ending));
    *status = WIFSIGNALED(ending) ? 128 + WTERMSIG(ending) : WEXITSTATUS(ending);
    return NULL;
}

const struct command record_command = {
    "record",
    "Usage: profgen record [OPTIONS] -- COMMAND...\n"
    "       profgen record [OPTIONS] -p PID,... [-- LOAD COMMAND...]\n"
    "\n"
    "Records the taken branches of a program, its threads and its children as perf.data.\n"
    "The exit status is the command's.\n"
    "\n"
    "What to record:\n"
    "  -p, --pid=PID,...    running processes, until they end, Ctrl-C, or the end of a load command\n"
    "  -g                   call stacks too, for a context-sensitive profile\n"
    "  --delay=SECONDS      start after this time, to skip a warm-up\n"
    "  --duration=SECONDS   stop after this time; until then, follow a command that becomes a daemon\n"
    "\n"
    "Output:\n"
    "  -o, --output=FILE    the recording (default: perf.data)\n"
    "  --profile=FILE       also convert it\n"
    "\n"
    "Sampling:\n"
    "  --sampler=KIND       hardware, software, or auto (default): hardware where it works\n"
    "  -F HZ                samples per CPU second (default in software: up to 1000)\n"
    "  -c PERIOD            in hardware, taken branches between samples (default: 100003)\n"
    "  --event=NAME         the hardware event, as a libpfm4 name or a raw code such as r20c4\n",
    run};
