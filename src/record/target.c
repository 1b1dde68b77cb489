#include "record/target.h"

#include <errno.h>
#include <limits.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/procfs.h"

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

static _Noreturn void become_command(int gate, const char *path, const char *const *command, const sigset_t *mask,
                                     const struct sigaction *child_action)
{
    char go;
    if (read(gate, &go, 1) == 1) {
        sigaction(SIGCHLD, child_action, NULL);
        sigprocmask(SIG_SETMASK, mask, NULL);
        execvp(path, (char *const *)command);
        int number = errno;
        send(gate, &number, sizeof number, MSG_NOSIGNAL);
    }
    _exit(127);
}

struct pg_error *pg_target_prepare(struct pg_target *target, const char *const *command, const sigset_t *mask,
                                   const struct sigaction *child_action)
{
    *target = (struct pg_target){.binary = find_program(command[0]), .is_child = true, .gate = -1};
    if (!target->binary)
        return pg_error_new(PG_ERROR_SYSTEM, "%s: command not found\nfor a program in this folder, write ./%s",
                            command[0], command[0]);
    int ends[2];
    if (access(target->binary, X_OK) != 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return pg_error_system(errno, "run", command[0]);
    pid_t pid = fork();
    int number = errno;
    close(ends[pid > 0]);
    if (pid == 0)
        become_command(ends[1], target->binary, command, mask, child_action);
    if (pid < 0) {
        close(ends[1]);
        return pg_error_system(number, "run", command[0]);
    }
    target->pid = pid;
    target->gate = ends[0];
    return NULL;
}

struct pg_error *pg_target_attach(struct pg_target *target, pid_t pid)
{
    *target = (struct pg_target){.pid = (pid_t)pg_proc_number(pid, "Tgid"), .gate = -1};
    if (!target->pid)
        return pg_error_new(PG_ERROR_SYSTEM, "there is no process %d", pid);
    if (pg_target_has_ended(target))
        return pg_error_new(PG_ERROR_SYSTEM, "process %d has ended", pid);

    /* The link serves when the file is deleted, or under another root. */
    char path[PATH_MAX] = {0};
    struct stat running, named;
    PG_AUTO_FREE char *link = pg_format("/proc/%d/exe", target->pid);
    bool same = readlink(link, path, sizeof path - 1) > 0 && stat(link, &running) == 0 && stat(path, &named) == 0 &&
                running.st_dev == named.st_dev && running.st_ino == named.st_ino;
    target->binary = pg_format("%s", same ? path : link);
    return NULL;
}

static void close_gate(struct pg_target *target)
{
    close(target->gate);
    target->gate = -1;
}

struct pg_error *pg_target_start(struct pg_target *target)
{
    if (!target->is_child)
        return NULL;
    int number = 0;
    send(target->gate, "", 1, MSG_NOSIGNAL);
    bool failed = recv(target->gate, &number, sizeof number, MSG_WAITALL) == sizeof number;
    close_gate(target);
    return failed ? pg_error_system(number, "run", target->binary) : NULL;
}

void pg_target_note(struct pg_target *target, pid_t pid, int status)
{
    if (pid == target->pid && !WIFSTOPPED(status)) {
        target->ended = true;
        target->status = target->is_child ? status : 0;
    }
}

void pg_target_reap(struct pg_target *target)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
        pg_target_note(target, pid, status);
        if (WIFSTOPPED(status))
            ptrace(PTRACE_DETACH, pid, NULL, (long)(status >> 16 ? 0 : WSTOPSIG(status)));
    }
}

bool pg_target_has_ended(struct pg_target *target)
{
    if (target->is_child || target->ended)
        return target->ended;
    PG_AUTO_FREE pg_buffer scratch = {0};
    struct pg_thread_status status;
    target->ended = !pg_thread_status_read(target->pid, target->pid, &scratch, &status) ||
                    (status.state == 'Z' && pg_proc_number(target->pid, "Threads") <= 1);
    return target->ended;
}

void pg_target_deinit(struct pg_target *target)
{
    if (target->is_child && target->gate >= 0) {
        close_gate(target);
        waitpid(target->pid, NULL, 0);
    }
    free(target->binary);
}
