#include "tool.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

void pg_hook_fail(const char *what)
{
    fprintf(stderr, "profgen: cannot %s: %s\n", what, strerror(errno));
    _exit(1);
}

bool pg_hook_load_settings(struct pg_hook_tool *tool)
{
    const char *variable = getenv(PG_HOOK_VARIABLE);
    if (!variable)
        return false;
    char path[64], wanted[128];
    struct stat facts;
    snprintf(path, sizeof path, "%.*s", (int)strcspn(variable, " "), variable);
    if (!pg_hook_stat(path, &facts))
        return false;
    snprintf(wanted, sizeof wanted, "%s %ju:%ju", path, (uintmax_t)facts.st_dev, (uintmax_t)facts.st_ino);
    return strcmp(variable, wanted) == 0 && pg_hook_argv_load(path, &tool->settings);
}

/* glibc passes the argv to constructors, but musl does not. */
bool pg_hook_tool_open(struct pg_hook_tool *tool)
{
    if (!pg_hook_load_settings(tool))
        return false;
    if (!pg_hook_argv_load("/proc/self/cmdline", &tool->given) ||
        !pg_hook_argv_expand(tool->given.items, tool->syntax, &tool->expanded))
        pg_hook_fail("read the arguments of a build tool");
    return tool->expanded.count > 0;
}

void pg_hook_tool_close(struct pg_hook_tool *tool)
{
    pg_hook_argv_deinit(&tool->given);
    pg_hook_argv_deinit(&tool->expanded);
    pg_hook_argv_deinit(&tool->settings);
}

const char *pg_hook_setting(const struct pg_hook_tool *tool, enum pg_hook_setting kind)
{
    for (char **setting = tool->settings.items; *setting; setting++)
        if (**setting == (char)kind)
            return *setting + 1;
    return NULL;
}

char **pg_hook_settings(const struct pg_hook_tool *tool, enum pg_hook_setting kind)
{
    char **all = (char **)calloc(tool->settings.count + 2, sizeof *all), **end = all;
    if (!all)
        pg_hook_fail("read the settings of the build");
    for (char **setting = tool->settings.items; *setting; setting++)
        if (**setting == (char)kind)
            *end++ = *setting + 1;
    return all;
}

bool pg_hook_absolute_path(const char *path, char ret[PATH_MAX])
{
    char directory[PATH_MAX] = "";
    return (*path == '/' || getcwd(directory, sizeof directory)) &&
           snprintf(ret, PATH_MAX, "%s%s%s", directory, *directory ? "/" : "", path) < PATH_MAX;
}

/* A file without a name, which the programs that this process starts inherit. */
static int create_file(char path[32])
{
    int file = (int)syscall(SYS_memfd_create, "profgen", 0);
    if (file < 0)
        pg_hook_fail("create a file in memory");
    snprintf(path, 32, "/proc/self/fd/%d", file);
    return file;
}

char **pg_hook_tool_argv(struct pg_hook_tool *tool)
{
    if (!tool->is_edited)
        return tool->given.items;
    if (!tool->expanded.used_response_file)
        return tool->expanded.items;
    static char argument[33] = "@", *argv[] = {NULL, argument, NULL};
    create_file(argument + 1);
    FILE *out = fopen(argument + 1, "w");
    if (out)
        pg_hook_write_response(tool->expanded.items + 1, tool->syntax, out);
    if (!out || fclose(out) != 0)
        pg_hook_fail("write a response file");
    argv[0] = tool->given.items[0];
    return argv;
}

void pg_hook_exec(const char *program, char **argv)
{
    execvp(program, argv);
    fprintf(stderr, "profgen: cannot start %s: %s\n", program, strerror(errno));
    _exit(127);
}

int pg_hook_run(const char *program, char **argv, struct pg_hook_argv *output)
{
    char path[32];
    int file = output ? create_file(path) : -1, status = 0;

    /* If the build ignores SIGCHLD, the child's status would be lost. */
    void (*disposition)(int) = signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child == 0) {
        int nowhere = output ? open("/dev/null", O_WRONLY | O_CLOEXEC) : -1;
        if (nowhere >= 0) {
            dup2(file, STDOUT_FILENO);
            dup2(nowhere, STDERR_FILENO);
        }
        execvp(program, argv);
        _exit(127);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0 || (output && !pg_hook_argv_load(path, output)))
        pg_hook_fail("run a build tool");
    signal(SIGCHLD, disposition);
    if (file >= 0)
        close(file);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
