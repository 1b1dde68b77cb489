#include "record/command.h"

#include <errno.h>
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

/* As execvp searches. NULL if there is none. */
static char *find_program(const char *name)
{
    if (strchr(name, '/'))
        return pg_format("%s", name);
    const char *folders = getenv("PATH");
    for (folders = folders ? folders : "/bin:/usr/bin";; folders++) {
        int size = (int)strcspn(folders, ":");
        char *path = pg_format("%.*s/%s", size ? size : 1, size ? folders : ".", name);
        if (is_program(path))
            return path;
        free(path);
        if (!*(folders += size))
            return NULL;
    }
}

static _Noreturn void wait_and_exec(int start_socket, const char *path, const char *const *words,
                                    const struct pg_inherited_signals *signals)
{
    char go;
    if (read(start_socket, &go, 1) == 1) {
        sigaction(SIGCHLD, &signals->child_action, NULL);
        sigprocmask(SIG_SETMASK, &signals->mask, NULL);
        execvp(path, (char *const *)words);
        int number = errno;
        send(start_socket, &number, sizeof number, MSG_NOSIGNAL);
    }
    _exit(127);
}

struct pg_error *pg_command_prepare(struct pg_command *command, const char *const *words,
                                    const struct pg_inherited_signals *signals)
{
    *command = (struct pg_command){.path = find_program(words[0])};
    if (!command->path) {
        PG_AUTO_FREE char *quoted = pg_shell_word(words[0]);
        return pg_error_new(PG_ERROR_SYSTEM, "%s: command not found\nfor a program in this folder, write ./%s",
                            words[0], quoted);
    }
    int ends[2];
    if (access(command->path, X_OK) != 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return pg_error_system(errno, "run", words[0]);
    pid_t pid = fork();
    int number = errno;
    close(ends[pid > 0]);
    if (pid == 0)
        wait_and_exec(ends[1], command->path, words, signals);
    if (pid < 0) {
        close(ends[1]);
        return pg_error_system(number, "run", words[0]);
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
    send(command->start_socket, "", 1, MSG_NOSIGNAL);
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
}
