/* Chooses the command. Without a command's name, profgen converts, as llvm-profgen does. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/heap_tuning.h"
#include "command.h"
#include "messages.h"
#include "os/output.h"
#include "os/overwrite.h"

static const struct command *const commands[] = {&convert_command, &record_command,   &check_command,  &merge_command,
                                                 &show_command,    &overlap_command,  &report_command, &memprof_command,
                                                 &compare_command, &optimize_command, &build_command,  &flags_command,
                                                 &refresh_command, &watch_command};

struct invocation {
    char **argv;
    int status;
};

/* Makes the write fail instead. Unlike an ignored signal, a handled one is not passed on to a recorded program. */
static void survive(int number)
{
    (void)number;
}

/* No file is half written at any moment at which a signal can arrive. */
static void interrupted(int number)
{
    static const char message[] = "profgen: interrupted\n";
    ssize_t ignored = write(STDERR_FILENO, message, sizeof message - 1);
    (void)ignored;
    signal(number, SIG_DFL);
    raise(number);
}

static void handle_unless_ignored(int number, void (*handler)(int))
{
    if (signal(number, handler) == SIG_IGN)
        signal(number, SIG_IGN);
}

static struct pg_error *start(const struct command *command, char **argv, int *status)
{
    /* Both suit only a run that ends. Over weeks, the note of each opened file would add up, and the watcher writes
     * nothing but a store's own files. */
    if (command != &watch_command) {
        pg_tune_heap();
        pg_overwrite_protect_inputs();
    }
    handle_unless_ignored(SIGPIPE, survive);
    handle_unless_ignored(SIGXFSZ, survive);
    if (command != &record_command && command != &watch_command) {
        handle_unless_ignored(SIGINT, interrupted);
        handle_unless_ignored(SIGTERM, interrupted);
    }
    return command->run(argv, status);
}

static struct pg_error *dispatch(void *context)
{
    struct invocation *invocation = context;
    char **argv = invocation->argv;
    const char *first = *argv ? *argv : "";
    if (strcmp(first, "help") == 0)
        return pg_output_write("-", pg_str_of(convert_command.help));
    for (size_t i = 0; i < PG_LENGTH(commands); i++)
        if (strcmp(first, commands[i]->name) == 0)
            return start(commands[i], argv + 1, &invocation->status);
    if (!*first || *first == '-' || *first == '@')
        return start(&convert_command, argv, &invocation->status);
    return pg_error_new(PG_ERROR_USAGE, "unknown command \"%s\"\n--help lists the commands", first);
}

int main(int argc, char **argv)
{
    static char line[BUFSIZ];
    setvbuf(stderr, line, _IOLBF, sizeof line);

    struct invocation invocation = {argv + (argc > 0), 0};
    struct pg_error *error = pg_guard(dispatch, &invocation);
    if (!error)
        return invocation.status;
    say_error(error);
    return 1;
}
