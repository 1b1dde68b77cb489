#include "os/command.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/quote.h"

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *pg_find_program(const char *name)
{
    if (strchr(name, '/'))
        return pg_format("%s", name);
    const char *directories = getenv("PATH");
    for (directories = directories ? directories : "/bin:/usr/bin";; directories++) {
        int size = (int)strcspn(directories, ":");
        char *path = pg_format("%.*s/%s", size ? size : 1, size ? directories : ".", name);
        if (is_program(path))
            return path;
        free(path);
        if (!*(directories += size))
            return NULL;
    }
}

/* In the child. Returns false with errno set. */
static bool set_up(const struct pg_command_options *options)
{
    for (const char *const *variable = options->environment; variable && *variable; variable++)
        if (putenv((char *)*variable) != 0)
            return false;
    if ((options->output && dup2(fileno(options->output), STDOUT_FILENO) < 0) ||
        (options->errors && dup2(fileno(options->errors), STDERR_FILENO) < 0))
        return false;
    if (options->detached)
        close(STDIN_FILENO);
    return !options->detached || (setsid() >= 0 && open("/dev/null", O_RDONLY) == STDIN_FILENO);
}

/* In the child: the parent sends the size of the variables, and then those. False if the parent has given up. */
static bool wait_for_start(int start_socket, char **ret_variables, size_t *ret_size)
{
    if (recv(start_socket, ret_size, sizeof *ret_size, MSG_WAITALL) != sizeof *ret_size)
        return false;
    *ret_variables = malloc(*ret_size + 1);
    return *ret_variables &&
           (!*ret_size || recv(start_socket, *ret_variables, *ret_size, MSG_WAITALL) == (ssize_t)*ret_size);
}

static bool append_variables(char *variables, size_t size)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **all = (char **)calloc(count + size + 1, sizeof *all);
    if (!all)
        return false;
    for (size_t i = 0; i < count; i++)
        all[i] = environ[i];
    for (char *at = variables; at < variables + size; at += strlen(at) + 1)
        all[count++] = at;
    environ = all;
    return true;
}

static _Noreturn void wait_and_exec(int start_socket, const char *path, const struct pg_command_options *options)
{
    char *variables;
    size_t size;
    start_socket =
        start_socket > STDERR_FILENO ? start_socket : fcntl(start_socket, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (wait_for_start(start_socket, &variables, &size)) {
        if ((!options->supervision || pg_supervise(options->supervision)) && set_up(options) &&
            append_variables(variables, size)) {
            pg_signals_restore(options->signals);
            execvp(path, (char *const *)options->argv);
        }
        int number = errno;
        send(start_socket, &number, sizeof number, MSG_NOSIGNAL);
    }
    _exit(127);
}

struct pg_error *pg_command_prepare(struct pg_command *command, const struct pg_command_options *options)
{
    const char *name = options->argv[0];
    *command = (struct pg_command){.path = pg_find_program(name)};
    if (!command->path) {
        PG_AUTO_FREE char *quoted = pg_shell_word(name);
        return pg_error_new(PG_ERROR_SYSTEM, "%s: command not found\nfor a program in this folder, write ./%s", name,
                            quoted);
    }
    int ends[2];
    if (access(command->path, X_OK) != 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return pg_error_system(errno, "run", name);
    pid_t pid = fork();
    int number = errno;
    close(ends[pid > 0]);
    if (pid == 0)
        wait_and_exec(ends[1], command->path, options);
    if (pid < 0) {
        close(ends[1]);
        return pg_error_system(number, "run", name);
    }
    command->pid = pid;
    command->is_waiting = true;
    command->start_socket = ends[0];
    return NULL;
}

static void close_start_socket(struct pg_command *command)
{
    close(command->start_socket);
    command->is_waiting = false;
}

struct pg_error *pg_command_start(struct pg_command *command)
{
    if (!command->is_waiting)
        return NULL;
    int number = 0;
    const pg_buffer *variables = &command->appended_variables;
    send(command->start_socket, &variables->count, sizeof variables->count, MSG_NOSIGNAL);
    if (variables->count)
        send(command->start_socket, variables->items, variables->count, MSG_NOSIGNAL);
    bool failed = recv(command->start_socket, &number, sizeof number, MSG_WAITALL) == sizeof number;
    close_start_socket(command);
    return failed ? pg_error_system(number, "run", command->path) : NULL;
}

void pg_command_deinit(struct pg_command *command)
{
    if (command->is_waiting) {
        close_start_socket(command);
        waitpid(command->pid, NULL, 0);
    }
    free(command->path);
    free(command->appended_variables.items);
}
