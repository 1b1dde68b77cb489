#include "optimize/bolt_tools.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/quote.h"
#include "binary/elf/bolt.h"
#include "binary/elf/contents.h"
#include "convert/compiler_flags.h"
#include "os/command.h"

/* BOLT aligns its code for huge pages, which pads the file by up to 6 MiB. That is not worth it for a smaller file. */
enum { LEAST_SIZE_FOR_HUGE_PAGES = 8 << 20 };

static bool names_debug_files(struct pg_elf *elf)
{
    struct pg_str strings = {0};
    pg_error_destroy(pg_section_contents(elf, pg_elf_section(elf, ".debug_str"), &strings));
    return pg_elf_section(elf, ".gnu_debuglink") || (strings.size && memmem(strings.data, strings.size, ".dwo", 5));
}

struct pg_binary_contents pg_binary_contents_of(const char *path)
{
    struct pg_elf *elf = pg_elf_try_open(path);
    struct pg_binary_contents contents = {0};
    if (elf)
        contents = (struct pg_binary_contents){.symbols = pg_elf_section(elf, ".symtab"),
                                               .debug_info = pg_elf_section(elf, ".debug_line"),
                                               .probes = pg_elf_section(elf, ".pseudo_probe_desc"),
                                               .separate_debug_info = names_debug_files(elf),
                                               .is_from_bolt = pg_elf_is_from_bolt(elf)};
    pg_elf_close(elf);
    return contents;
}

static bool is_on_path(const char *name)
{
    PG_AUTO_FREE char *path = pg_find_program(name);
    return path;
}

const char *pg_bolt_find(void)
{
    if (is_on_path("llvm-bolt-22"))
        return "llvm-bolt-22";
    return is_on_path("llvm-bolt") ? "llvm-bolt" : NULL;
}

/* The LLVM release of a tool, or 0 if it does not run or does not tell. */
static uint64_t llvm_release(const struct pg_jobs *jobs, const char *tool)
{
    PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = (const char *const[]){tool, "--version", NULL}};
    pg_error_destroy(pg_job_run(jobs, &job, tool));
    PG_AUTO_FREE pg_buffer output = {0};
    pg_job_put_output(&job, &output);
    struct pg_str text = pg_buffer_str(&output);
    pg_str_cut(&text, "LLVM version ");
    uint64_t release = 0;
    pg_str_eat_decimal(&text, &release);
    return release;
}

const char *pg_bolt_find_strip(const struct pg_jobs *jobs)
{
    static const char *const names[] = {"llvm-strip-22", "llvm-strip", "llvm-strip-21", "llvm-strip-20",
                                        "llvm-strip-19"};
    for (size_t i = 0; i < PG_LENGTH(names); i++)
        if (llvm_release(jobs, names[i]) >= PG_OLDEST_STRIP_RELEASE)
            return names[i];
    return NULL;
}

struct pg_error *pg_bolt_lacks_strip(const char *path)
{
    return pg_error_new(PG_ERROR_NOT_FOUND,
                        "the project strips %s, and no llvm-strip of release %d or later is on the PATH\n"
                        "other strips break BOLT's output, so install Debian's package llvm-22",
                        path, PG_OLDEST_STRIP_RELEASE);
}

void pg_bolt_script_deinit(struct pg_bolt_script *script)
{
    if (script->temporary)
        unlink(script->temporary);
    free(script->line.items);
}

struct pg_error *pg_bolt_script_run(struct pg_bolt_script *script, const char *const *argv)
{
    pg_buffer_text(&script->line, script->line.count ? " &&" : "");
    for (const char *const *word = argv; *word; word++) {
        pg_buffer_text(&script->line, script->line.count ? " " : "");
        pg_buffer_shell_word(&script->line, *word == script->temporary ? script->shown_temporary : *word);
    }
    PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = argv};
    return pg_job_run(script->jobs, &job, argv[0]);
}

#define RUN(script, ...) pg_bolt_script_run(script, (const char *const[]){__VA_ARGS__, NULL})

static struct pg_str option_name(struct pg_str option)
{
    while (pg_str_eat(&option, "-"))
        continue;
    return pg_str_cut(&option, "=");
}

static bool is_given(const pg_words *arguments, struct pg_str option)
{
    PG_EACH (given, arguments)
        if (pg_str_equal(option_name(pg_str_of(*given)), option_name(option)))
            return true;
    return false;
}

void pg_bolt_add_options(const struct pg_bolt_options *options, struct pg_arena *arena, pg_words *argv)
{
    bool is_small = options->file_size < LEAST_SIZE_FOR_HUGE_PAGES && !is_given(options->given, pg_str_of("-hugify"));
    PG_AUTO_FREE char *own =
        pg_format("--infer-stale-profile %s%s%s", pg_bolt_flags(options->has_relocations),
                  is_small ? " -no-huge-pages" : "", options->keeps_debug_info ? " --update-debug-sections" : "");
    for (struct pg_str rest = pg_str_of(own); rest.size;) {
        struct pg_str option = pg_str_cut_word(&rest);
        const char *copy = pg_arena_copy(arena, option.data, option.size);
        if (!is_given(options->given, option))
            pg_vec_push(argv, copy);
    }
    pg_vec_append(argv, options->given->items, options->given->count);
}

/* Removes from `path` what the project's finished binary lacks. `strip` may be NULL if there is none. */
static struct pg_error *strip_like(struct pg_bolt_script *script, const char *strip, const char *path,
                                   struct pg_binary_contents wanted)
{
    struct pg_binary_contents found = pg_binary_contents_of(path);
    bool symbols = found.symbols && !wanted.symbols, debug_info = found.debug_info && !wanted.debug_info;
    if (!symbols && !debug_info && (wanted.probes || !found.probes))
        return NULL;
    if (!strip)
        return pg_bolt_lacks_strip("its binaries");

    /* A Rust program's own code reads its section of scripts for gdb. */
    return RUN(script, strip, wanted.symbols ? "--strip-debug" : "--strip-all", "--keep-section=.debug_gdb_scripts",
               "-R", ".pseudo_probe", "-R", ".pseudo_probe_desc", "-R", ".llvm_stats", path);
}

/* Writing into the file keeps its owner and its hard links. It needs the permission, and can clear the set-id bits. */
static struct pg_error *write_over(struct pg_bolt_script *script, const char *binary)
{
    struct stat facts;
    if (stat(binary, &facts) != 0)
        return pg_error_system(errno, "read", binary);
    PG_AUTO_FREE char *mode = pg_format("%04o", facts.st_mode & ALLPERMS);
    if (!(facts.st_mode & S_IWUSR))
        PG_TRY(RUN(script, "chmod", "u+w", binary));
    PG_TRY(RUN(script, "cp", script->temporary, binary));
    if (!(facts.st_mode & S_IWUSR) || facts.st_mode & (S_ISUID | S_ISGID))
        PG_TRY(RUN(script, "chmod", mode, binary));
    return RUN(script, "rm", script->temporary);
}

struct pg_error *pg_bolt_script_install(struct pg_bolt_script *script, const char *strip, const char *binary,
                                        struct pg_binary_contents wanted)
{
    if (wanted.debug_info && !pg_binary_contents_of(script->temporary).debug_info)
        return pg_error_new(PG_ERROR_UNSUPPORTED, "BOLT dropped the debug information of %s", binary);
    PG_TRY(strip_like(script, strip, script->temporary, wanted));
    return write_over(script, binary);
}
