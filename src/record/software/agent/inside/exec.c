#include "record/software/agent/inside/exec.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/software/agent/inside/next.h"
#include "record/software/agent/inside/process.h"
#include "record/software/agent/target.h"
#include "record/software/agent/text.h"

/* All of this lies on the stack, which may be small. A shell's command must stay below the kernel's limit for one
 * argument even if each of its characters needs quoting. */
enum { MAX_VARIABLES = 2048, MAX_PRELOADS_SIZE = 4096, MAX_PROGRAM_PATH = 512, MAX_COMMAND = 30000 };

/* One call of any function that runs a program. */
struct launch {
    int (*run)(const struct launch *launch, char *const *environment); /* returns an errno value, or 0 */
    int directory;
    const char *path;
    bool searches_path;
    char *const *argv;
    int flags;

    /* For posix_spawn. */
    pid_t *ret_pid;
    const posix_spawn_file_actions_t *file_actions;
    const posix_spawnattr_t *attributes;
};

/* The value of the variable's last entry, which is the one that the dynamic linker takes. */
static const char *find_variable(char *const *environment, const char *name_and_equals)
{
    const char *found = NULL;
    for (const char *value; environment && *environment; environment++)
        if ((value = pg_text_after(*environment, name_and_equals)))
            found = value;
    return found;
}

static size_t count_words(char *const *words)
{
    size_t count = 0;
    while (words && words[count])
        count++;
    return count;
}

/* Looks where execvp will. */
static enum pg_absence inspect_in_path(const char *name)
{
    const char *directories = find_variable(environ, "PATH=");
    size_t name_size = pg_text_size(name);
    char path[MAX_PROGRAM_PATH];
    for (directories = directories ? directories : "/bin:/usr/bin";; directories++) {
        size_t size = 0;
        for (; *directories && *directories != ':'; directories++, size++)
            if (size < sizeof path)
                path[size] = *directories;
        if (size + name_size + 2 > sizeof path)
            return PG_ABSENCE_ENVIRONMENT;
        pg_text_put(pg_text_put(path + size, size ? "/" : ""), name);
        struct stat status = {0};
        if (PG_CALL(SYS_newfstatat, AT_FDCWD, path, &status, 0) == 0 && S_ISREG(status.st_mode) &&
            status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH))
            return pg_target_inspect(&pg_self.setting.library, AT_FDCWD, path);
        if (!*directories)
            return PG_ABSENCE_NO_PROGRAM;
    }
}

static bool has_slash(const char *path)
{
    while (*path && *path != '/')
        path++;
    return *path;
}

static enum pg_absence find_obstacle(const struct launch *launch, char *const *environment)
{
    if (!pg_self.follows_execs)
        return PG_ABSENCE_SECCOMP;
    enum pg_absence absence = launch->searches_path && !has_slash(launch->path)
                                  ? inspect_in_path(launch->path)
                                  : pg_target_inspect(&pg_self.setting.library, launch->directory, launch->path);
    if (absence)
        return absence;
    struct pg_task_facts facts = pg_task_facts_read(0);
    if (facts.filters > pg_self.known_filters)
        return PG_ABSENCE_SECCOMP;
    if (facts.tracer)
        return PG_ABSENCE_TRACED;
    struct shmid_ds segment = {0};
    if (PG_CALL(SYS_shmctl, pg_self.setting.segment, IPC_STAT, &segment) != 0 ||
        segment.shm_segsz != sizeof *pg_self.channel)
        return PG_ABSENCE_ISOLATED;

    /* With the last two variables, the dynamic linker prints what it loads. */
    const char *preloads = find_variable(environment, "LD_PRELOAD=");
    if (count_words(environment) > MAX_VARIABLES || (preloads && pg_text_size(preloads) > MAX_PRELOADS_SIZE) ||
        find_variable(environment, PG_AGENT_VARIABLE "=") || find_variable(environment, "LD_TRACE_LOADED_OBJECTS=") ||
        find_variable(environment, "LD_DEBUG="))
        return PG_ABSENCE_ENVIRONMENT;
    return PG_ABSENCE_NONE;
}

static bool takes_agent(const struct launch *launch, char *const *environment)
{
    if (!launch->path || !pg_work_begin())
        return false;
    enum pg_absence absence = pg_recorder_is_alive() ? find_obstacle(launch, environment) : PG_ABSENCE_NO_PROGRAM;
    pg_absence_note(pg_self.channel, absence,
                    *launch->path || !launch->argv || !*launch->argv ? launch->path : *launch->argv);
    pg_work_end();
    return !absence;
}

static char *put_setting(char *out)
{
    struct pg_agent_setting setting = pg_self.setting;
    setting.known_filters = pg_self.known_filters;
    return pg_agent_setting_put(out, &setting);
}

/* The program's own LD_PRELOAD stays where it is, and a second entry that overrides it is added. */
static int run_with_agent(const struct launch *launch, char *const *environment)
{
    const char *preloads = find_variable(environment, "LD_PRELOAD=");
    preloads = preloads ? preloads : "";
    size_t count = count_words(environment);
    char *extended[count + 3], setting[PG_AGENT_SETTING_SIZE];
    char preload[sizeof "LD_PRELOAD=:" + pg_text_size(preloads) + PG_AGENT_PATH_SIZE];
    pg_text_put(pg_text_put(pg_text_put(pg_text_put(preload, "LD_PRELOAD="), preloads), ":"),
                pg_self.setting.library.path);
    put_setting(setting);
    for (size_t i = 0; i < count; i++)
        extended[i] = environment[i];
    extended[count] = preload;
    extended[count + 1] = setting;
    extended[count + 2] = NULL;
    return launch->run(launch, extended);
}

static int run_program(const struct launch *launch, char *const *environment)
{
    int failure = takes_agent(launch, environment) ? run_with_agent(launch, environment) : E2BIG;
    return failure == E2BIG ? launch->run(launch, environment) : failure;
}

static int exec_program(const struct launch *launch, char *const *environment)
{
    errno = run_program(launch, environment);
    return -1;
}

static int run_exec(const struct launch *launch, char *const *environment)
{
    (launch->searches_path ? PG_NEXT(execvpe, execvpe) : PG_NEXT(execve, execve))(launch->path, launch->argv,
                                                                                  environment);
    return errno;
}

static int exec_path(const char *path, bool searches_path, char *const *argv, char *const *environment)
{
    return exec_program(&(struct launch){run_exec, AT_FDCWD, path, searches_path, .argv = argv}, environment);
}

int pg_exec(const char *path, char *const *argv, char *const *environment)
{
    return exec_path(path, false, argv, environment);
}
PG_WRAP(execve, pg_exec);

static int wrap_execv(const char *path, char *const *argv)
{
    return exec_path(path, false, argv, environ);
}
PG_WRAP(execv, wrap_execv);

static int wrap_execvpe(const char *name, char *const *argv, char *const *environment)
{
    return exec_path(name, true, argv, environment);
}
PG_WRAP(execvpe, wrap_execvpe);

static int wrap_execvp(const char *name, char *const *argv)
{
    return exec_path(name, true, argv, environ);
}
PG_WRAP(execvp, wrap_execvp);

enum list_form { LIST_ALONE, LIST_WITH_SEARCH, LIST_WITH_ENVIRONMENT };

static int exec_list(const char *path, enum list_form form, const char *first, va_list rest)
{
    size_t count = 0;
    va_list counted;
    va_copy(counted, rest);
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char *argv[count + 1];
    argv[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        argv[i] = va_arg(rest, char *);
    return exec_path(path, form == LIST_WITH_SEARCH, argv,
                     form == LIST_WITH_ENVIRONMENT ? va_arg(rest, char **) : environ);
}

#define DEFINE_LIST_WRAPPER(name, form)                                                                                \
    static int wrap_##name(const char *path, const char *first, ...)                                                   \
    {                                                                                                                  \
        va_list rest;                                                                                                  \
        va_start(rest, first);                                                                                         \
        int result = exec_list(path, form, first, rest);                                                               \
        va_end(rest);                                                                                                  \
        return result;                                                                                                 \
    }                                                                                                                  \
    PG_WRAP(name, wrap_##name)

DEFINE_LIST_WRAPPER(execl, LIST_ALONE);
DEFINE_LIST_WRAPPER(execlp, LIST_WITH_SEARCH);
DEFINE_LIST_WRAPPER(execle, LIST_WITH_ENVIRONMENT);

static int run_fexecve(const struct launch *launch, char *const *environment)
{
    PG_NEXT(fexecve, fexecve)(launch->directory, launch->argv, environment);
    return errno;
}

static int wrap_fexecve(int fd, char *const *argv, char *const *environment)
{
    return exec_program(&(struct launch){run_fexecve, fd, environment ? "" : NULL, .argv = argv}, environment);
}
PG_WRAP(fexecve, wrap_fexecve);

static int run_execveat(const struct launch *launch, char *const *environment)
{
    return (int)-PG_CALL(SYS_execveat, launch->directory, launch->path, launch->argv, environment, launch->flags);
}

int pg_exec_at(int directory, const char *path, char *const *argv, char *const *environment, int flags)
{
    return exec_program(&(struct launch){run_execveat, directory, path, .argv = argv, .flags = flags}, environment);
}
PG_WRAP(execveat, pg_exec_at);

static int run_spawn(const struct launch *launch, char *const *environment)
{
    return (launch->searches_path ? PG_NEXT(posix_spawnp, posix_spawnp) : PG_NEXT(posix_spawn, posix_spawn))(
        launch->ret_pid, launch->path, launch->file_actions, launch->attributes, launch->argv, environment);
}

static int wrap_posix_spawn(pid_t *ret, const char *path, const posix_spawn_file_actions_t *file_actions,
                            const posix_spawnattr_t *attributes, char *const *argv, char *const *environment)
{
    return run_program(&(struct launch){run_spawn, AT_FDCWD, path, false, argv, 0, ret, file_actions, attributes},
                       environment);
}
PG_WRAP(posix_spawn, wrap_posix_spawn);

static int wrap_posix_spawnp(pid_t *ret, const char *name, const posix_spawn_file_actions_t *file_actions,
                             const posix_spawnattr_t *attributes, char *const *argv, char *const *environment)
{
    return run_program(&(struct launch){run_spawn, AT_FDCWD, name, true, argv, 0, ret, file_actions, attributes},
                       environment);
}
PG_WRAP(posix_spawnp, wrap_posix_spawnp);

/* system and popen pass the process's own environment to a shell, and other threads would see a change to that. So
 * their shell is told to set the variables and to become a second shell, which runs the command. Returns NULL to leave
 * the command as it is. The caller frees the result. */
static char *command_with_agent(const char *command)
{
    if (!command || !takes_agent(&(struct launch){.directory = AT_FDCWD, .path = "/bin/sh"}, environ))
        return NULL;
    size_t size = pg_text_size(command);
    char *text = size > MAX_COMMAND || *command == '-' || find_variable(environ, "LD_PRELOAD=")
                     ? NULL
                     : malloc(4 * size + 2 * PG_AGENT_SETTING_SIZE);
    if (!text) {
        if (pg_work_begin()) {
            pg_absence_note(pg_self.channel, PG_ABSENCE_ENVIRONMENT, "sh");
            pg_work_end();
        }
        return NULL;
    }
    char *end = pg_text_put(pg_text_put(pg_text_put(text, "export LD_PRELOAD="), pg_self.setting.library.path), " ");
    end = pg_text_put(put_setting(end), "; exec /bin/sh -c '");
    for (; *command; command++)
        end = pg_text_put(end, *command == '\'' ? "'\\''" : (char[]){*command, '\0'});
    pg_text_put(end, "' sh");
    return text;
}

static int wrap_system(const char *command)
{
    char *changed = command_with_agent(command);
    int status = PG_NEXT(system, wrap_system)(changed ? changed : command);
    free(changed);
    return status;
}
PG_WRAP(system, wrap_system);

static FILE *wrap_popen(const char *command, const char *mode)
{
    char *changed = command_with_agent(command);
    FILE *stream = PG_NEXT(popen, wrap_popen)(changed ? changed : command, mode);
    free(changed);
    return stream;
}
PG_WRAP(popen, wrap_popen);
