/* The library that profgen preloads into every process of a build. In a compiler, it logs the files and starts the
 * compiler again with more flags, before its main function runs. It also logs what ar archives and where products are
 * delivered, changes how the build strips, and bypasses sccache. In any other process it does nothing.
 *
 * Variables such as CFLAGS would not do: many makefiles set them, CMake and meson read them only once, and RUSTFLAGS
 * replaces a project's own flags. Wrappers on the PATH would stay behind in the build's cached configuration.
 *
 * The hook shares no code with the rest of profgen. A program cannot start if its C library lacks a function that the
 * hook names, so the hook keeps to those that musl and glibc 2.17 both have. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "added_flags.h"
#include "call_files.h"
#include "profile_path.h"
#include "rustc.h"
#include "strip.h"
#include "strip_options.h"
#include "tool.h"
#include "variants.h"

struct compiler {
    const char *names;
    enum pg_hook_setting flag_setting;
    enum pg_hook_entry source_kind;
};

static const struct compiler compilers[] = {
    {"clang clang++", PG_HOOK_CLANG_FLAG, PG_HOOK_CLANG_SOURCE},
    {"gcc g++ cc c++ gfortran", PG_HOOK_GCC_FLAG, PG_HOOK_GCC_SOURCE},
    {"rustc", PG_HOOK_RUSTC_FLAG, PG_HOOK_RUSTC_SOURCE},
};

/* The entries of one call are collected and then written at once, which keeps those of parallel calls apart. */
struct call_log {
    FILE *stream;
    char *text;
    size_t size;
};

static void begin_log(struct call_log *log, char source_letter, unsigned facts, unsigned rustc_minor)
{
    log->stream = open_memstream(&log->text, &log->size);
    if (!log->stream)
        pg_hook_fail("log a call of the build");
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    fprintf(log->stream, "%c%c%lld%09ld %u %u%c", PG_HOOK_CALL, source_letter, (long long)now.tv_sec, now.tv_nsec,
            facts, rustc_minor, '\0');
}

static void log_file(void *stream, enum pg_hook_entry kind, const char *path)
{
    char absolute[PATH_MAX];
    if (pg_hook_absolute_path(path, absolute))
        fprintf(stream, "%c%s%c", kind, absolute, '\0');
}

static void end_log(const struct pg_hook_tool *tool, struct call_log *log)
{
    int file = open(pg_hook_setting(tool, PG_HOOK_LOG_PATH) ?: "", O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fclose(log->stream) != 0 || (file >= 0 && write(file, log->text, log->size) != (ssize_t)log->size))
        pg_hook_fail("log a call of the build");
    if (file >= 0)
        close(file);
    free(log->text);
}

/* Whether two absolute paths name the same entry of a directory. The entry need not exist yet. */
static bool is_same_entry(const char *first, const char *second)
{
    const char *paths[] = {first, second}, *names[] = {strrchr(first, '/'), strrchr(second, '/')};
    if (!names[0] || !names[1] || strcmp(names[0], names[1]) != 0)
        return false;
    struct stat facts[2];
    bool exist = pg_hook_stat(first, &facts[0]) && pg_hook_stat(second, &facts[1]);
    for (size_t i = 0; !exist && i < 2; i++) {
        char directory[PATH_MAX];
        snprintf(directory, sizeof directory, "%.*s/", (int)(names[i] - paths[i]), paths[i]);
        if (!pg_hook_stat(directory, &facts[i]))
            return false;
    }
    return facts[0].st_dev == facts[1].st_dev && facts[0].st_ino == facts[1].st_ino;
}

struct exclusion {
    const struct pg_hook_tool *tool;
    enum pg_hook_entry source_kind;
    size_t sources, excluded_sources, outputs, excluded_outputs;
};

static void count_excluded(void *context, enum pg_hook_entry kind, const char *path)
{
    struct exclusion *exclusion = context;
    char absolute[PATH_MAX];
    bool is_output = kind == PG_HOOK_OUTPUT;
    if ((!is_output && kind != exclusion->source_kind) || !pg_hook_absolute_path(path, absolute))
        return;
    ++*(is_output ? &exclusion->outputs : &exclusion->sources);
    for (char **setting = exclusion->tool->settings.items; *setting; setting++) {
        if (**setting == PG_HOOK_EXCLUDED && is_same_entry(*setting + 1, absolute)) {
            ++*(is_output ? &exclusion->excluded_outputs : &exclusion->excluded_sources);
            return;
        }
    }
}

/* A program that is linked from an excluded source is excluded as a whole. */
static bool is_excluded(const struct pg_hook_tool *tool, const struct pg_compiler_call *call)
{
    struct exclusion found = {.tool = tool, .source_kind = call->source_kind};
    if (pg_hook_setting(tool, PG_HOOK_EXCLUDED))
        pg_hook_list_files(tool->expanded.items + 1, call, count_excluded, &found);
    return (found.excluded_sources && (call->links || found.excluded_sources == found.sources)) ||
           (found.excluded_outputs && found.excluded_outputs == found.outputs);
}

static void log_call(const struct pg_hook_tool *tool, const struct pg_compiler_call *call, bool gets_flags,
                     unsigned rustc_minor)
{
    unsigned facts = (gets_flags ? PG_HOOK_GOT_FLAGS : 0) | (call->links ? PG_HOOK_LINKS : 0) |
                     (call->debug_level == PG_DEBUG_FULL ? PG_HOOK_FULL_DEBUG_INFO : 0) |
                     (call->warnings_are_errors ? PG_HOOK_WARNINGS_ARE_ERRORS : 0) | (call->has_lto ? PG_HOOK_LTO : 0) |
                     (call->is_for_shared_library ? PG_HOOK_FOR_SHARED_LIBRARY : 0);
    struct call_log log;
    begin_log(&log, (char)call->source_kind, facts, rustc_minor);
    pg_hook_list_files(tool->expanded.items + 1, call, log_file, log.stream);
    end_log(tool, &log);
}

static void restart_compiler(struct pg_hook_tool *tool, const struct pg_compiler_call *call, char **flags)
{
    bool keeps_symbols = pg_hook_setting(tool, PG_HOOK_KEEP_SYMBOLS) != NULL;
    bool strips = call->links && pg_hook_drop_stripping(tool->expanded.items + 1);
    bool strips_probes = (strips && pg_hook_setting(tool, PG_HOOK_STRIP_PROBES)) ||
                         (call->links && pg_hook_setting(tool, PG_HOOK_REMOVE_PROBES));
    tool->is_edited = strips && keeps_symbols;
    if (!*flags && !tool->is_edited && !strips_probes)
        return;
    char **argv = pg_hook_add_flags(pg_hook_tool_argv(tool), flags, call);
    if (!argv)
        pg_hook_fail("add flags to the compiler");
    if (strips_probes && call->source_kind != PG_HOOK_RUSTC_SOURCE)
        pg_hook_link_without_probes(tool, argv, call->output ?: "a.out");
    pg_hook_exec(tool->program, argv);
}

/* A build for sampling links the agent into a static program, and the code that counts into any other binary. */
static void add_own_object(const struct pg_hook_tool *tool, bool is_rustc, char **flags)
{
    const char *flag = NULL;
    if (!is_rustc && pg_hook_links_statically(tool->expanded.items + 1))
        flag = pg_hook_setting(tool, PG_HOOK_STATIC_LINK_FLAG);
    else if (pg_hook_links_dynamically_for_host(tool->expanded.items, tool->program))
        flag = pg_hook_setting(tool, is_rustc ? PG_HOOK_RUSTC_COUNTING_FLAG : PG_HOOK_COUNTING_FLAG);
    while (*flags)
        flags++;
    flags[0] = (char *)flag;
    flags[1] = NULL;
}

static void hook_compiler(struct pg_hook_tool *tool, const struct compiler *compiler)
{
    bool is_rustc = compiler->source_kind == PG_HOOK_RUSTC_SOURCE;
    struct pg_compiler_call call = pg_hook_read_call(tool->expanded.items + 1, compiler->source_kind);
    if (call.is_query || (is_rustc && (!call.makes_code || pg_hook_is_rustup(tool->program))))
        return;

    /* This keeps the hook out of the restarted compiler, and out of the programs that it runs. cargo does not optimise
     * its build scripts, of which no copy is needed. */
    bool watches_linker = call.links && (!is_rustc || call.optimizes) && pg_hook_setting(tool, PG_HOOK_COPIES_PATH) &&
                          !pg_hook_setting(tool, PG_HOOK_KEEP_SYMBOLS);
    if (!watches_linker || setenv(PG_HOOK_IN_COMPILER, "1", 1) != 0)
        unsetenv(PG_HOOK_VARIABLE);
    if (is_rustc && pg_hook_is_in_build_script())
        return;
    char **flags = pg_hook_settings(tool, compiler->flag_setting);
    struct pg_rustc_release release = is_rustc ? pg_hook_ask_rustc(tool) : (struct pg_rustc_release){0};
    pg_hook_add_variant(tool, compiler->flag_setting, &call, release.minor, flags);
    if (!call.makes_code || is_excluded(tool, &call) ||
        (is_rustc && !pg_hook_fit_rustc_flags(tool, &call, release, flags)))
        *flags = NULL;
    pg_hook_hide_profile_path(flags);
    log_call(tool, &call, *flags != NULL, release.minor);
    if (call.links)
        add_own_object(tool, is_rustc, flags);
    restart_compiler(tool, &call, flags);
    free((void *)flags);
}

/* Finds the first program of that name on the PATH that is not the running program. */
static bool find_other_on_path(const char *name, const char *running, char ret[PATH_MAX])
{
    struct stat own, other;
    const char *rest = pg_hook_stat(running, &own) ? getenv("PATH") : NULL;
    for (size_t size; rest && *rest; rest += size + (rest[size] == ':')) {
        size = strcspn(rest, ":");
        if (snprintf(ret, PATH_MAX, "%.*s/%s", (int)(size ?: 1), size ? rest : ".", name) < PATH_MAX &&
            pg_hook_stat(ret, &other) && S_ISREG(other.st_mode) && access(ret, X_OK) == 0 &&
            (other.st_dev != own.st_dev || other.st_ino != own.st_ino))
            return true;
    }
    return false;
}

/* sccache knows nothing of the added flags, so the compiler takes its place. It is started as "sccache COMPILER ...",
 * or through a link that has the compiler's name. */
static void bypass_sccache(const struct pg_hook_tool *tool)
{
    char **argv = tool->given.items, compiler[PATH_MAX];
    const char *slash = strrchr(argv[0], '/'), *name = slash ? slash + 1 : argv[0];
    if (pg_hook_starts_with(name, "sccache")) {
        if (argv[1] && *argv[1] != '-')
            pg_hook_exec(argv[1], argv + 1);
    } else if (find_other_on_path(name, tool->program, compiler)) {
        argv[0] = compiler;
        pg_hook_exec(compiler, argv);
    }
}

static void hook_ar(const struct pg_hook_tool *tool)
{
    struct call_log log;
    begin_log(&log, '-', 0, 0);
    pg_hook_list_archived(tool->expanded.items + 1, log_file, log.stream);
    end_log(tool, &log);
}

static void log_destinations(const struct pg_hook_tool *tool, const char *name)
{
    struct call_log log;
    begin_log(&log, '-', 0, 0);
    pg_hook_list_destinations(name, tool->given.items + 1, log_file, log.stream);
    end_log(tool, &log);
}

static void log_program(const struct pg_hook_tool *tool)
{
    struct call_log log;
    begin_log(&log, '-', 0, 0);
    log_file(log.stream, PG_HOOK_PROGRAM, tool->program);
    end_log(tool, &log);
}

__attribute__((constructor)) static void hook(void)
{
    struct pg_hook_tool tool = {0};
    int own_errno = errno;
    if (!getenv(PG_HOOK_VARIABLE) || readlink("/proc/self/exe", tool.program, sizeof tool.program - 1) <= 0) {
        errno = own_errno;
        return;
    }

    /* llvm-strip is a link to llvm-objcopy, which goes by the name that it was started with. */
    char buffers[2][PATH_MAX];
    const char *started_as = pg_hook_tool_name(program_invocation_name ?: "", buffers[0]);
    const char *name = pg_hook_tool_name(tool.program, buffers[1]);
    const struct compiler *compiler = NULL;
    for (size_t i = 0; i < sizeof compilers / sizeof *compilers; i++)
        if (pg_hook_is_one_of(name, compilers[i].names))
            compiler = &compilers[i];
    bool is_sccache = strcmp(name, "sccache") == 0;
    bool is_linker = pg_hook_is_one_of(started_as, "ld ld.bfd ld.gold ld.lld ld.mold");
    tool.syntax = strcmp(name, "rustc") == 0 ? PG_HOOK_LINES : PG_HOOK_QUOTED;
    if (getenv(PG_HOOK_IN_COMPILER)) {
        if (is_linker && pg_hook_tool_open(&tool))
            pg_hook_save_unstripped_link(&tool);
    } else if ((compiler || is_sccache || is_linker || pg_hook_is_one_of(started_as, "ar strip objcopy")) &&
               pg_hook_tool_open(&tool)) {
        if (compiler)
            hook_compiler(&tool, compiler);
        else if (is_sccache)
            bypass_sccache(&tool);
        else if (is_linker)
            pg_hook_linker(&tool);
        else if (strcmp(started_as, "ar") == 0)
            hook_ar(&tool);
        else
            pg_hook_strip(&tool, strcmp(started_as, "objcopy") == 0);
    } else if (pg_hook_is_one_of(program_invocation_short_name ?: "", PG_HOOK_DELIVERING_TOOLS) &&
               pg_hook_load_settings(&tool) && pg_hook_argv_load("/proc/self/cmdline", &tool.given) &&
               tool.given.count) {
        log_destinations(&tool, program_invocation_short_name);
    }
    pg_hook_tool_close(&tool);
    if (getenv(PG_HOOK_LOG_PROGRAMS) && !getenv(PG_HOOK_IN_COMPILER) && pg_hook_load_settings(&tool))
        log_program(&tool);
    pg_hook_tool_close(&tool);
    errno = own_errno;
}

/* A program with gcc's AddressSanitizer refuses to start if another library is loaded before the sanitizer's, in case
 * that library replaces malloc. The hook replaces nothing. The sanitizer calls this function for its defaults. */
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
__attribute__((visibility("default"))) const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
