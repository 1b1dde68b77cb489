/* The library that profgen preloads into every process of a build. In a compiler, it logs the files and starts the
 * compiler again with more flags, before its main function runs. It also logs what ar archives, and can
 * keep strip from working. In any other process it does nothing.
 *
 * Variables such as CFLAGS would not do: many makefiles set them, CMake and meson read them only once, and RUSTFLAGS
 * replaces a project's own flags. Wrappers on the PATH would stay behind in the build's cached configuration.
 *
 * The hook uses only the C library, and shares no code with the rest of profgen. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command_line.h"

struct compiler {
    const char *names, *flags_variable;
    enum pg_hook_entry source_entry;
};

static const struct compiler compilers[] = {
    {"clang clang++", PG_HOOK_CLANG_FLAGS, PG_HOOK_CLANG_SOURCE},
    {"gcc g++ cc c++ gfortran", PG_HOOK_GCC_FLAGS, PG_HOOK_GCC_SOURCE},
    {"rustc", PG_HOOK_RUSTC_FLAGS, PG_HOOK_RUSTC_SOURCE},
};

/* One write for each entry keeps the entries of parallel compilers apart. */
static void log_file(void *log_path, enum pg_hook_entry kind, const char *path)
{
    char directory[PATH_MAX] = "", entry[2 * PATH_MAX];
    if (*path != '/' && !getcwd(directory, sizeof directory))
        return;
    int size = snprintf(entry, sizeof entry, "%c%s%s%s", kind, directory, *directory ? "/" : "", path);
    int log = size < (int)sizeof entry ? open(log_path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (log < 0)
        return;
    if (write(log, entry, (size_t)size + 1) < 0)
        perror("profgen: cannot log a file of the build");
    close(log);
}

static void hook_compiler(const char *program, const struct compiler *compiler, char **argv, char *log_path)
{
    struct pg_compiler_call call = pg_hook_read_call(argv + 1);
    if (!call.is_query)
        pg_hook_list_files(argv + 1, compiler->source_entry, call.optimizes, log_file, log_path);
    if (!call.makes_code)
        return;
    if (compiler->source_entry == PG_HOOK_RUSTC_SOURCE)
        log_file(log_path, PG_HOOK_RUSTC_PROGRAM, program);

    /* This keeps the hook out of the restarted compiler, and out of the programs that it runs. */
    unsetenv(PG_HOOK_LOG);
    bool keeps_symbols = getenv(PG_HOOK_KEEP_SYMBOLS) != NULL;
    const char *flags = getenv(compiler->flags_variable);
    const char *link_flags = pg_hook_links_statically(argv + 1) ? getenv(PG_HOOK_STATIC_LINK_FLAGS) : NULL;
    if (!flags || (!*flags && !keeps_symbols && !link_flags))
        return;
    char *own_flags;
    if (asprintf(&own_flags, "%s%s", flags, link_flags ? link_flags : "") < 0)
        own_flags = NULL;
    char **new_argv = own_flags ? pg_hook_add_flags(argv, own_flags, call.has_debug_info, keeps_symbols) : NULL;
    if (strncmp(flags, "-Z", 2) == 0 || strstr(flags, "\n-Z"))
        setenv("RUSTC_BOOTSTRAP", "1", 0);
    if (new_argv)
        execv(program, new_argv);
    perror("profgen: cannot start the compiler with more flags");
    _exit(1);
}

/* glibc passes the program's arguments to constructors. */
__attribute__((constructor)) static void hook(int argc, char **argv)
{
    char program[PATH_MAX] = "", buffer[PATH_MAX], log_path[PATH_MAX];
    const char *variable = getenv(PG_HOOK_LOG);
    if (argc < 1 || !variable || readlink("/proc/self/exe", program, sizeof program - 1) <= 0)
        return;
    snprintf(log_path, sizeof log_path, "%s", variable);

    /* llvm-strip is a link to llvm-objcopy, which goes by the name that it was started with. */
    const char *name = pg_hook_tool_name(argv[0], buffer);
    if (strcmp(name, "strip") == 0 && getenv(PG_HOOK_KEEP_SYMBOLS) && pg_hook_strips_in_place(argv + 1))
        _exit(0);
    if (strcmp(name, "ar") == 0)
        pg_hook_list_archived(argv + 1, log_file, log_path);
    name = pg_hook_tool_name(program, buffer);
    for (size_t i = 0; i < sizeof compilers / sizeof *compilers; i++)
        if (pg_hook_is_one_of(name, compilers[i].names))
            hook_compiler(program, &compilers[i], argv, log_path);
}
