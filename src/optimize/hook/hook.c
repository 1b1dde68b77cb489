/* The library that profgen preloads into every process of a build. In a compiler, it logs the files and starts the
 * compiler again with more flags, before its main function runs. It also logs what ar archives, and can
 * keep strip from working. In any other process it does nothing.
 *
 * Variables such as CFLAGS would not do: many makefiles set them, CMake and meson read them only once, and RUSTFLAGS
 * replaces a project's own flags. Wrappers on the PATH would stay behind in the build's cached configuration.
 *
 * This file uses only the C library, and shares no code with the rest of profgen. */
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol.h"

#define LLVM_BITCODE_MAGIC "BC\xc0\xde"

struct compiler {
    const char *names, *flags_variable;
    enum pg_hook_entry source_entry;
};

static const struct compiler compilers[] = {
    {"clang clang++", PG_HOOK_CLANG_FLAGS, PG_HOOK_CLANG_SOURCE},
    {"gcc g++ cc c++ gfortran", PG_HOOK_GCC_FLAGS, PG_HOOK_GCC_SOURCE},
    {"rustc", PG_HOOK_RUSTC_FLAGS, PG_HOOK_RUSTC_SOURCE},
};

/* What a compiler's command line asks for. */
struct compiler_call {
    bool is_query;   /* it only preprocesses, or asks about the compiler */
    bool makes_code; /* it compiles or links, and does not just assemble */
    bool optimizes, has_debug_info;
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The list has spaces between its words. */
static bool is_one_of(const char *word, const char *list)
{
    size_t size = strlen(word);
    for (const char *at = list; size && (at = strstr(at, word)); at++)
        if ((at == list || at[-1] == ' ') && (at[size] == ' ' || !at[size]))
            return true;
    return false;
}

static bool has_extension(const char *word, const char *list)
{
    const char *dot = strrchr(word, '.');
    return *word != '-' && dot && is_one_of(dot + 1, list);
}

/* The name of a tool without its folder, target and version: "gcc" for /usr/bin/TARGET-linux-gnu-gcc-12. */
static const char *tool_name(const char *path, char buffer[PATH_MAX])
{
    const char *slash = strrchr(path, '/');
    snprintf(buffer, PATH_MAX, "%s", slash ? slash + 1 : path);
    for (char *dash; (dash = strrchr(buffer, '-')); *dash = '\0')
        if (dash[1] < '0' || dash[1] > '9')
            return dash + 1;
    return buffer;
}

/* One write for each entry keeps the entries of parallel compilers apart. */
static void log_file(int log, enum pg_hook_entry kind, const char *path)
{
    char folder[PATH_MAX] = "", entry[2 * PATH_MAX];
    if (*path != '/' && !getcwd(folder, sizeof folder))
        return;
    int size = snprintf(entry, sizeof entry, "%c%s%s%s", kind, folder, *folder ? "/" : "", path);
    if (size < (int)sizeof entry && write(log, entry, (size_t)size + 1) < 0)
        perror("profgen: cannot log a file of the build");
}

static bool is_source(const char *word)
{
    return has_extension(word, "c cc cp cpp cxx c++ C CPP cppm i ii m mm f f90 F F90 rs");
}

static bool is_header(const char *word)
{
    return has_extension(word, "h hh hpp hxx H");
}

/* Builds give their object files many extensions, such as .lo, .os and .obj, so the contents decide for those. */
static bool is_object(const char *word)
{
    if (has_extension(word, "o a"))
        return true;
    struct stat facts;
    int file =
        *word != '-' && stat(word, &facts) == 0 && S_ISREG(facts.st_mode) ? open(word, O_RDONLY | O_CLOEXEC) : -1;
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
static bool is_configure_test(char **words)
{
    for (; *words; words++)
        if (starts_with(*words, "conftest."))
            return true;
    char folder[PATH_MAX];
    if (!getcwd(folder, sizeof folder))
        return false;
    const char *cmake = strstr(folder, "/CMakeFiles/");
    return strstr(folder, "/meson-private") ||
           (cmake && (strstr(cmake, "/CMakeScratch") || strstr(cmake, "/CMakeTmp") || strstr(cmake, "/CompilerId")));
}

static struct compiler_call read_call(char **words)
{
    if (is_configure_test(words))
        return (struct compiler_call){.is_query = true};
    struct compiler_call call = {0};
    for (; *words; words++) {
        const char *word = *words;
        if (is_one_of(word, "-E -M -MM -fsyntax-only -cc1 -cc1as -###") || starts_with(word, "--print"))
            return (struct compiler_call){.is_query = true};
        call.makes_code |=
            is_source(word) || is_header(word) || is_object(word) || starts_with(word, "-l") || *word == '@';
        if (starts_with(word, "-O") || strstr(word, "opt-level="))
            call.optimizes = word[strlen(word) - 1] != '0';
        if (is_one_of(word, "-g -g1 -g2 -g3 -gfull -gmlt") || starts_with(word, "-ggdb") ||
            starts_with(word, "-gdwarf"))
            call.has_debug_info = true;
        if (is_one_of(word, "-g0 -ggdb0"))
            call.has_debug_info = false;
    }
    return call;
}

static void log_files(const char *log_path, char **words, const struct compiler *compiler, struct compiler_call call)
{
    int log = open(log_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    for (; log >= 0 && *words; words++) {
        const char *word = *words;
        if (words[1] && is_one_of(word, "-o -MF -MT -MQ -include --extern")) {
            const char *value = *++words, *crate = strchr(value, '=');
            if (strcmp(word, "-o") == 0)
                log_file(log, PG_HOOK_OUTPUT, value);
            else if (strcmp(word, "--extern") == 0 && crate && has_extension(crate + 1, "rlib rmeta"))
                log_file(log, PG_HOOK_CRATE, crate + 1);
        } else if (has_extension(word, "s S") || is_header(word)) {
            log_file(log, PG_HOOK_OTHER_INPUT, word);
        } else if (is_object(word)) {
            log_file(log, PG_HOOK_OBJECT, word);
        } else if (is_source(word)) {
            log_file(log, compiler->source_entry, word);
            if (!call.optimizes)
                log_file(log, PG_HOOK_UNOPTIMIZED, word);
        }
    }
    if (log >= 0)
        close(log);
}

/* A new archive can hold old objects, which the linker's command line would not show. */
static void log_archived(const char *log_path, char **words)
{
    int log = open(log_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    for (; log >= 0 && *words; words++)
        if (is_object(*words) && !has_extension(*words, "a"))
            log_file(log, PG_HOOK_OBJECT, *words);
    if (log >= 0)
        close(log);
}

static bool makes_linker_strip(const char *option)
{
    return is_one_of(option, "-s -S --strip-all --strip-debug");
}

/* Takes the options that strip out of a word such as "-Wl,-O1,-s", in place. Returns whether any option remains. */
static bool keep_other_linker_options(char *word)
{
    char *start = word + strlen("-Wl"), *end = start, *rest = start + 1;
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

/* How many words at the start must be left out, because they ask for nothing but stripping. */
static int stripping_words(char **words)
{
    if (strcmp(*words, "-Xlinker") == 0 && words[1] && makes_linker_strip(words[1]))
        return 2;
    return strcmp(*words, "-s") == 0 || (starts_with(*words, "-Wl,") && !keep_other_linker_options(*words));
}

/* The added flags come last, where they win, but before a "--" that ends the options. Returns only if that fails. */
static void restart(const char *program, int count, char **words, char *flags, struct compiler_call call)
{
    char **all = (char **)calloc((size_t)count + strlen(flags) + 1, sizeof *all), **end = all;
    if (!all)
        return;
    while (*words && strcmp(*words, "--") != 0) {
        int left_out = getenv(PG_HOOK_KEEP_SYMBOLS) ? stripping_words(words) : 0;
        if (left_out)
            words += left_out;
        else
            *end++ = *words++;
    }
    for (char *flag; (flag = strsep(&flags, "\n"));) {
        /* This flag would lower the level of debug information that the project asks for. */
        if (*flag && !(call.has_debug_info && strcmp(flag, "-gline-tables-only") == 0))
            *end++ = flag;
        if (starts_with(flag, "-Z"))
            setenv("RUSTC_BOOTSTRAP", "1", 0);
    }
    while (*words)
        *end++ = *words++;
    execv(program, all);
    free((void *)all);
}

/* Under PG_HOOK_KEEP_SYMBOLS, strip does nothing, unless it is asked to make a new file. */
static bool strips_in_place(char **words)
{
    for (; *words; words++)
        if (starts_with(*words, "-o") || is_one_of(*words, "-V --version --help"))
            return false;
    return true;
}

static void hook_compiler(const char *program, const struct compiler *compiler, int count, char **words)
{
    struct compiler_call call = read_call(words + 1);
    const char *log_path = getenv(PG_HOOK_LOG);
    if (log_path && !call.is_query)
        log_files(log_path, words + 1, compiler, call);
    if (!call.makes_code)
        return;

    /* This keeps the hook out of the restarted compiler, and out of the programs that it runs. */
    unsetenv(PG_HOOK_LOG);
    bool keeps_symbols = getenv(PG_HOOK_KEEP_SYMBOLS) != NULL;
    const char *flags = getenv(compiler->flags_variable);
    if (!flags || (!*flags && !keeps_symbols))
        return;
    char *own_flags = strdup(flags);
    if (own_flags)
        restart(program, count, words, own_flags, call);
    perror("profgen: cannot start the compiler with more flags");
    _exit(1);
}

/* glibc passes the program's arguments to constructors. */
__attribute__((constructor)) static void hook(int count, char **words)
{
    char program[PATH_MAX] = "", buffer[PATH_MAX];
    const char *log_path = getenv(PG_HOOK_LOG);
    if (count < 1 || !log_path || readlink("/proc/self/exe", program, sizeof program - 1) <= 0)
        return;

    /* llvm-strip is a link to llvm-objcopy, which goes by the name that it was started with. */
    const char *name = tool_name(words[0], buffer);
    if (strcmp(name, "strip") == 0 && getenv(PG_HOOK_KEEP_SYMBOLS) && strips_in_place(words + 1))
        _exit(0);
    if (strcmp(name, "ar") == 0 && !is_configure_test(words + 1))
        log_archived(log_path, words + 1);
    name = tool_name(program, buffer);
    for (size_t i = 0; i < sizeof compilers / sizeof *compilers; i++)
        if (is_one_of(name, compilers[i].names))
            hook_compiler(program, &compilers[i], count, words);
}
