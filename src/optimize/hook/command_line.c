#include "command_line.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LLVM_BITCODE_MAGIC "BC\xc0\xde"

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool pg_hook_is_one_of(const char *argument, const char *list)
{
    size_t size = strlen(argument);
    for (const char *at = list; size && (at = strstr(at, argument)); at++)
        if ((at == list || at[-1] == ' ') && (at[size] == ' ' || !at[size]))
            return true;
    return false;
}

static bool has_extension(const char *argument, const char *list)
{
    const char *dot = strrchr(argument, '.');
    return *argument != '-' && dot && pg_hook_is_one_of(dot + 1, list);
}

const char *pg_hook_tool_name(const char *path, char buffer[PATH_MAX])
{
    const char *slash = strrchr(path, '/');
    snprintf(buffer, PATH_MAX, "%s", slash ? slash + 1 : path);
    for (char *dash; (dash = strrchr(buffer, '-')); *dash = '\0')
        if (dash[1] < '0' || dash[1] > '9')
            return dash + 1;
    return buffer;
}

static bool is_source(const char *argument)
{
    return has_extension(argument, "c cc cp cpp cxx c++ C CPP cppm i ii m mm f f90 F F90 rs");
}

static bool is_header(const char *argument)
{
    return has_extension(argument, "h hh hpp hxx H");
}

/* Builds give their object files many extensions, such as .lo, .os and .obj, so the contents decide for those. */
static bool is_object(const char *argument)
{
    if (has_extension(argument, "o a"))
        return true;
    struct stat facts;
    int file = *argument != '-' && stat(argument, &facts) == 0 && S_ISREG(facts.st_mode)
                   ? open(argument, O_RDONLY | O_CLOEXEC)
                   : -1;
    if (file < 0)
        return false;
    Elf64_Ehdr header;
    bool is_read = read(file, &header, sizeof header) == sizeof header;
    close(file);
    bool is_relocatable = is_read && memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_type == ET_REL;
    return is_relocatable || (is_read && memcmp(header.e_ident, LLVM_BITCODE_MAGIC, strlen(LLVM_BITCODE_MAGIC)) == 0);
}

/* autoconf, CMake and meson try the compiler on programs of their own. Those are not the project's sources, and the
 * answers should be the same in all builds. */
static bool is_configure_test(char **argv)
{
    for (; *argv; argv++)
        if (starts_with(*argv, "conftest."))
            return true;
    char directory[PATH_MAX];
    if (!getcwd(directory, sizeof directory))
        return false;
    const char *cmake = strstr(directory, "/CMakeFiles/");
    return strstr(directory, "/meson-private") ||
           (cmake && (strstr(cmake, "/CMakeScratch") || strstr(cmake, "/CMakeTmp") || strstr(cmake, "/CompilerId")));
}

struct pg_compiler_call pg_hook_read_call(char **argv)
{
    if (is_configure_test(argv))
        return (struct pg_compiler_call){.is_query = true};
    struct pg_compiler_call call = {0};
    for (; *argv; argv++) {
        const char *argument = *argv;
        if (pg_hook_is_one_of(argument, "-E -M -MM -fsyntax-only -cc1 -cc1as -###") || starts_with(argument, "--print"))
            return (struct pg_compiler_call){.is_query = true};
        call.makes_code |= is_source(argument) || is_header(argument) || is_object(argument) ||
                           starts_with(argument, "-l") || *argument == '@';
        if (starts_with(argument, "-O") || strstr(argument, "opt-level="))
            call.optimizes = argument[strlen(argument) - 1] != '0';
        if (pg_hook_is_one_of(argument, "-g -g1 -g2 -g3 -gfull -gmlt") || starts_with(argument, "-ggdb") ||
            starts_with(argument, "-gdwarf"))
            call.has_debug_info = true;
        if (pg_hook_is_one_of(argument, "-g0 -ggdb0"))
            call.has_debug_info = false;
    }
    return call;
}

bool pg_hook_links_statically(char **argv)
{
    bool is_static = false;
    for (; *argv; argv++) {
        if (pg_hook_is_one_of(*argv, "-c -S -r -shared -m32 -mx32 -nostdlib -nodefaultlibs -nolibc -nostartfiles"))
            return false;
        is_static |= pg_hook_is_one_of(*argv, "-static --static -static-pie");
    }
    return is_static;
}

void pg_hook_list_files(char **argv, enum pg_hook_entry source_kind, bool optimizes, pg_hook_visitor *visit,
                        void *context)
{
    for (; *argv; argv++) {
        const char *argument = *argv;
        if (argv[1] && pg_hook_is_one_of(argument, "-o -MF -MT -MQ -include --extern")) {
            const char *value = *++argv, *crate = strchr(value, '=');
            if (strcmp(argument, "-o") == 0)
                visit(context, PG_HOOK_OUTPUT, value);
            else if (strcmp(argument, "--extern") == 0 && crate && has_extension(crate + 1, "rlib rmeta"))
                visit(context, PG_HOOK_CRATE, crate + 1);
        } else if (has_extension(argument, "s S") || is_header(argument)) {
            visit(context, PG_HOOK_OTHER_INPUT, argument);
        } else if (is_object(argument)) {
            visit(context, PG_HOOK_OBJECT, argument);
        } else if (is_source(argument)) {
            visit(context, source_kind, argument);
            if (!optimizes)
                visit(context, PG_HOOK_UNOPTIMIZED, argument);
        }
    }
}

void pg_hook_list_archived(char **argv, pg_hook_visitor *visit, void *context)
{
    if (is_configure_test(argv))
        return;
    for (; *argv; argv++)
        if (is_object(*argv) && !has_extension(*argv, "a"))
            visit(context, PG_HOOK_OBJECT, *argv);
}

static bool makes_linker_strip(const char *option)
{
    return pg_hook_is_one_of(option, "-s -S --strip-all --strip-debug");
}

/* Takes the options that strip out of an argument such as "-Wl,-O1,-s", in place. Returns whether any option remains.
 */
static bool keep_other_linker_options(char *argument)
{
    char *start = argument + strlen("-Wl"), *end = start, *rest = start + 1;
    for (char *option; (option = strsep(&rest, ","));) {
        if (makes_linker_strip(option))
            continue;
        size_t size = strlen(option);
        *end++ = ',';
        memmove(end, option, size);
        end += size;
    }
    *end = '\0';
    return end != start;
}

/* How many arguments at the start must be left out, because they ask for nothing but stripping. */
static int count_stripping_arguments(char **argv)
{
    if (strcmp(*argv, "-Xlinker") == 0 && argv[1] && makes_linker_strip(argv[1]))
        return 2;
    return strcmp(*argv, "-s") == 0 || (starts_with(*argv, "-Wl,") && !keep_other_linker_options(*argv));
}

char **pg_hook_add_flags(char **argv, char *flags, bool has_debug_info, bool keep_symbols)
{
    size_t count = 0;
    while (argv[count])
        count++;
    char **all = (char **)calloc(count + strlen(flags) + 1, sizeof *all), **end = all;
    if (!all)
        return NULL;
    while (*argv && strcmp(*argv, "--") != 0) {
        int left_out = keep_symbols ? count_stripping_arguments(argv) : 0;
        if (left_out)
            argv += left_out;
        else
            *end++ = *argv++;
    }

    /* -gline-tables-only would lower the level of debug information that the project asks for. */
    for (char *flag; (flag = strsep(&flags, "\n"));)
        if (*flag && !(has_debug_info && strcmp(flag, "-gline-tables-only") == 0))
            *end++ = flag;
    while (*argv)
        *end++ = *argv++;
    return all;
}

bool pg_hook_strips_in_place(char **argv)
{
    for (; *argv; argv++)
        if (starts_with(*argv, "-o") || pg_hook_is_one_of(*argv, "-V --version --help"))
            return false;
    return true;
}
