/* profgen record: branch samples of a command or a running process. */
#include "record/record.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/overwrite.h"
#include "binary/binary.h"
#include "messages.h"
#include "options.h"
#include "record/summary.h"

enum { MAX_FREQUENCY = 1000000 };

struct request {
    struct pg_record_options options;
    const char *sampler, *profile;
    uint64_t pid;
    bool has_frequency, has_duration;
};

static struct pg_error *choose_sampler(struct request *request)
{
    static const char *const names[] = {"auto", "hardware", "software"};
    size_t kind = 0;
    while (kind < PG_LENGTH(names) && strcmp(names[kind], request->sampler) != 0)
        kind++;
    if (kind == PG_LENGTH(names))
        return pg_error_new(PG_ERROR_USAGE, "--sampler needs auto, hardware or software, not \"%s\"", request->sampler);
    request->options.sampler = (enum pg_sampler_kind)kind;
    return kind == PG_SAMPLER_SOFTWARE && request->options.event
               ? pg_error_new(PG_ERROR_USAGE, "the software sampler has no --event")
               : NULL;
}

static struct pg_error *complete(struct request *request, texts *command)
{
    struct pg_record_options *options = &request->options;
    if (!command->count == !request->pid)
        return pg_error_new(PG_ERROR_USAGE,
                            "give either a command or -p PID\nfor example: profgen record -- ./app ARGUMENTS");
    if (request->pid > INT32_MAX)
        return pg_error_new(PG_ERROR_USAGE, "there is no process %" PRIu64, request->pid);
    if (request->has_frequency && (!options->frequency || options->frequency > MAX_FREQUENCY))
        return pg_error_new(PG_ERROR_USAGE, "-F needs a number from 1 to %d", MAX_FREQUENCY);
    if (request->has_duration && options->duration <= 0)
        return pg_error_new(PG_ERROR_USAGE, "--duration needs a positive number of seconds");
    if (strcmp(options->output, "-") == 0)
        return pg_error_new(PG_ERROR_USAGE, "-o needs a file, since standard output is the program's");
    options->pid = (pid_t)request->pid;
    pg_vec_push(command, NULL);
    options->command = request->pid ? NULL : command->items;
    return choose_sampler(request);
}

/* Before the recording, which may take long. */
static struct pg_error *check_convertible(const char *path)
{
    struct pg_binary *binary;
    struct pg_error *error = pg_binary_open(path, NULL, &binary);
    if (error) {
        struct pg_error *advice = pg_error_new(PG_ERROR_USAGE,
                                               "%s\n--profile is for the command's own binary; record without it, then "
                                               "convert with --perfdata and --binary",
                                               pg_error_message(error));
        return pg_error_first(advice, error);
    }
    error = pg_binary_need_debug(binary);
    pg_binary_close(binary);
    return error;
}

static struct pg_error *record(const struct request *request, struct pg_recorder *recorder, int *wait_status)
{
    if (request->profile)
        PG_TRY(check_convertible(pg_recorder_binary(recorder)));
    pg_overwrite_note_input(pg_recorder_binary(recorder));
    const char *outputs[] = {request->options.output, request->profile};
    PG_TRY(pg_overwrite_check(outputs, PG_LENGTH(outputs)));
    say_opening(recorder);
    struct pg_record_stats stats;
    struct pg_error *error = pg_recorder_run(recorder, &stats);
    *wait_status = pg_recorder_wait(recorder);
    if (!error)
        say_summary(&stats, request->options.output);
    return error;
}

static struct pg_error *convert(const struct request *request, char *binary, int *status)
{
    PG_AUTO_FREE char *recording = pg_format("--perfdata=%s", request->options.output);
    PG_AUTO_FREE char *output = pg_format("--output=%s", request->profile);
    return convert_command.run((char *[]){recording, binary, output, NULL}, status);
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
    struct request request = {.options.output = "perf.data", .sampler = "auto"};
    const struct option options[] = {
        OPTION("o output", &request.options.output),
        OPTION("g", &request.options.stacks),
        OPTION_NOTED("F", &request.options.frequency, &request.has_frequency),
        OPTION("p pid", &request.pid),
        OPTION_NOTED("duration", &request.options.duration, &request.has_duration),
        OPTION("sampler", &request.sampler),
        OPTION("event", &request.options.event),
        OPTION("profile", &request.profile),
    };
    AUTO_COMMAND_LINE struct command_line line = {.operand_ends_options = true};
    PG_TRY(parse_options(&line, words, &record_command, options, PG_LENGTH(options)));
    PG_TRY(complete(&request, &line.operands));

    struct pg_recorder *recorder;
    int wait_status = 0;
    PG_TRY(pg_recorder_create(&request.options, &recorder));
    PG_AUTO_FREE char *binary = pg_format("--binary=%s", pg_recorder_binary(recorder));
    struct pg_error *error = record(&request, recorder, &wait_status);
    pg_recorder_destroy(recorder);
    PG_TRY(error);
    if (request.profile)
        PG_TRY(convert(&request, binary, status));
    if (WIFSIGNALED(wait_status))
        die_by(WTERMSIG(wait_status));
    *status = WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : PG_MAX(WEXITSTATUS(wait_status), *status);
    return NULL;
}

const struct command record_command = {
    "record",
    "Usage: profgen record [OPTIONS] -- COMMAND...\n"
    "       profgen record [OPTIONS] -p PID [--duration=SECONDS]\n"
    "\n"
    "Records the taken branches of a program, its threads and its children as perf.data.\n"
    "The exit status is the command's.\n"
    "\n"
    "  -o, --output=FILE    the recording (default: perf.data)\n"
    "  --profile=FILE       also convert the recording for the program's own binary\n"
    "  -g                   record call stacks, for a context-sensitive profile\n"
    "  -F HZ                samples per CPU second (default: 4000 in hardware, up to 1000 in software)\n"
    "  -p, --pid=PID        record a running process until it ends, or until a signal such as Ctrl-C\n"
    "  --duration=SECONDS   stop recording after this time\n"
    "  --sampler=KIND       hardware, software, or auto (default): hardware where it works\n"
    "  --event=NAME         the hardware event, as a libpfm4 name or a raw code such as r20c4\n",
    run};
