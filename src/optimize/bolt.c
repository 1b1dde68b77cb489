#include "optimize/bolt.h"

#include <errno.h>
#include <unistd.h>

#include "base/quote.h"
#include "binary/elf/bolt.h"
#include "binary/elf/contents.h"
#include "convert/compiler_flags.h"
#include "optimize/training.h"
#include "os/command.h"

/* GNU strip and llvm-strip 14 turn BOLT's output into a program that crashes. Releases 19 and 22 are known not to. */
enum { OLDEST_STRIP_RELEASE = 19 };

/* BOLT aligns its code for huge pages, which pads the file by up to 6 MiB. That is not worth it for a smaller file. */
enum { LEAST_SIZE_FOR_HUGE_PAGES = 8 << 20 };

struct contents {
    bool symbols, debug_info, probes;
    bool separate_debug_info; /* it names a debug file, or files of split DWARF */
};

static bool names_debug_files(struct pg_elf *elf)
{
    struct pg_str strings = {0};
    pg_error_destroy(pg_section_contents(elf, pg_elf_section(elf, ".debug_str"), &strings));
    return pg_elf_section(elf, ".gnu_debuglink") || (strings.size && memmem(strings.data, strings.size, ".dwo", 5));
}

static struct contents contents_of(const char *path)
{
    struct pg_elf *elf = pg_elf_try_open(path);
    struct contents contents = {0};
    if (elf)
        contents = (struct contents){.symbols = pg_elf_section(elf, ".symtab"),
                                     .debug_info = pg_elf_section(elf, ".debug_line"),
                                     .probes = pg_elf_section(elf, ".pseudo_probe_desc"),
                                     .separate_debug_info = names_debug_files(elf)};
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

/* The name of a strip that leaves BOLT's output running, or NULL. */
static const char *find_strip(const struct pg_jobs *jobs)
{
    static const char *const names[] = {"llvm-strip-22", "llvm-strip", "llvm-strip-21", "llvm-strip-20",
                                        "llvm-strip-19"};
    for (size_t i = 0; i < PG_LENGTH(names); i++)
        if (llvm_release(jobs, names[i]) >= OLDEST_STRIP_RELEASE)
            return names[i];
    return NULL;
}

static struct pg_error *no_strip(const char *path)
{
    return pg_error_new(PG_ERROR_NOT_FOUND,
                        "the project strips %s, and no llvm-strip of release %d or later is on the PATH\n"
                        "other strips break BOLT's output, so install Debian's package llvm-22",
                        path, OLDEST_STRIP_RELEASE);
}

struct pg_error *pg_bolt_check(const struct pg_optimize_state *state, const struct pg_stash *finished)
{
    PG_EACH (binary, &state->result->binaries) {
        const struct pg_stashed_file *copy = pg_stash_find(finished, *binary);
        if (!copy)
            return pg_error_new(PG_ERROR_NOT_FOUND, "the build itself does not make %s", *binary);
        struct contents wanted = contents_of(copy->baseline);
        if (wanted.separate_debug_info)
            return pg_error_new(PG_ERROR_UNSUPPORTED,
                                "%s has debug information in separate files, which would not describe BOLT's output\n"
                                "build without split DWARF, and make a debug file only after profgen has run",
                                *binary);
        if (!wanted.symbols && !find_strip(state->request->jobs))
            return no_strip(*binary);
    }
    return NULL;
}

/* The commands that change one binary. Each is run at once, and `line` joins them for the user to run again. */
struct script {
    const struct pg_optimize_state *state;
    pg_buffer line;

    /* The user's line has a file beside the binary in the place of profgen's temporary one. */
    const char *temporary, *shown_temporary;
};

static void script_deinit(struct script *script)
{
    if (script->temporary)
        unlink(script->temporary);
    free(script->line.items);
}

static struct pg_error *run(struct script *script, const char *const *argv)
{
    pg_buffer_text(&script->line, script->line.count ? " &&" : "");
    for (const char *const *word = argv; *word; word++) {
        pg_buffer_text(&script->line, script->line.count ? " " : "");
        pg_buffer_shell_word(&script->line, *word == script->temporary ? script->shown_temporary : *word);
    }
    PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = argv};
    return pg_job_run(script->state->request->jobs, &job, argv[0]);
}

#define RUN(script, ...) run(script, (const char *const[]){__VA_ARGS__, NULL})

static struct pg_str option_name(struct pg_str option)
{
    while (pg_str_eat(&option, "-"))
        continue;
    return pg_str_cut(&option, "=");
}

static bool is_given(const struct pg_optimize_state *state, struct pg_str option)
{
    PG_EACH (given, &state->request->bolt_args)
        if (pg_str_equal(option_name(pg_str_of(*given)), option_name(option)))
            return true;
    return false;
}

/* BOLT refuses some options if they are given twice, so one of the user's replaces ours of the same name. */
static void add_unless_given(const struct pg_optimize_state *state, struct pg_str option, pg_words *argv)
{
    if (is_given(state, option))
        return;
    const char *word = pg_arena_copy(&state->result->arena, option.data, option.size);
    pg_vec_push(argv, word);
}

static struct pg_error *run_bolt(struct script *script, const struct pg_stashed_file *file, const char *traces,
                                 bool has_relocations, bool keeps_debug_info)
{
    const struct pg_optimize_state *state = script->state;
    PG_AUTO_FREE pg_words argv = {0};
    PG_ADD_WORDS(&argv, state->result->post_link.bolt, file->path, "--pa", "-p", traces, "-o", script->temporary);
    for (struct pg_str flags = pg_str_of(pg_bolt_flags(has_relocations)); flags.size;)
        add_unless_given(state, pg_str_cut_word(&flags), &argv);
    if (file->copied.st_size < LEAST_SIZE_FOR_HUGE_PAGES && !is_given(state, pg_str_of("-hugify")))
        add_unless_given(state, pg_str_of("-no-huge-pages"), &argv);
    if (keeps_debug_info)
        add_unless_given(state, pg_str_of("--update-debug-sections"), &argv);
    pg_vec_append(&argv, state->request->bolt_args.items, state->request->bolt_args.count);
    pg_vec_push(&argv, NULL);
    return run(script, argv.items);
}

/* Removes from `path` what the project's finished binary lacks. `strip` may be NULL if there is none. */
static struct pg_error *strip_like(struct script *script, const char *strip, const char *path, struct contents wanted)
{
    struct contents found = contents_of(path);
    bool symbols = found.symbols && !wanted.symbols, debug_info = found.debug_info && !wanted.debug_info;
    if (!symbols && !debug_info && (wanted.probes || !found.probes))
        return NULL;
    if (!strip)
        return no_strip("its binaries");
    return RUN(script, strip, wanted.symbols ? "--strip-debug" : "--strip-all", "-R", ".pseudo_probe", "-R",
               ".pseudo_probe_desc", "-R", ".llvm_stats", path);
}

/* Writing into the file keeps its owner and its hard links. It needs the permission, and can clear the set-id bits. */
static struct pg_error *write_over(struct script *script, const char *binary)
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

/* Without `traces`, the file is only stripped. */
static struct pg_error *finish_file(const struct pg_optimize_state *state, const struct pg_stashed_file *file,
                                    const char *strip, const char *traces, bool has_relocations)
{
    struct contents wanted = contents_of(file->baseline), found = contents_of(file->path);
    if (!traces && found.symbols <= wanted.symbols && found.debug_info <= wanted.debug_info)
        return NULL;
    PG_AUTO_FREE char *temporary = pg_format("%s/bolt-output", state->transaction->directory);
    PG_AUTO_FREE char *shown_temporary = pg_format("%s.profgen-bolt", file->path);
    PG_CLEANUP(script_deinit) struct script script = {state, {0}, temporary, shown_temporary};
    struct pg_error *error = traces ? run_bolt(&script, file, traces, has_relocations, wanted.debug_info)
                                    : RUN(&script, "cp", file->path, temporary);
    if (!error && wanted.debug_info && !contents_of(temporary).debug_info)
        error = pg_error_new(PG_ERROR_UNSUPPORTED, "BOLT dropped the debug information of %s", file->path);
    error = error ? error : strip_like(&script, strip, temporary, wanted);
    error = error ? error : write_over(&script, file->path);
    const char *line = pg_keep_string(state, pg_format("%.*s", PG_STR_ARGS(pg_buffer_str(&script.line))));
    pg_show_command(state, line);
    pg_vec_push(&state->result->post_link.commands, line);
    return error;
}

static bool is_rewritten(const char *path)
{
    struct pg_elf *elf = pg_elf_try_open(path);
    bool is = elf && pg_elf_is_from_bolt(elf);
    pg_elf_close(elf);
    return is;
}

static struct pg_error *lay_out(const struct pg_optimize_state *state, const char *recording, size_t index,
                                const struct pg_stash *finished, const char *strip)
{
    const char *binary = state->result->binaries.items[index];
    const char *traces = pg_keep_string(state, pg_format("%s.%zu.traces", state->request->profile, index + 1));
    struct pg_request request = pg_training_request(state, &recording, traces);
    request.binaries = (struct pg_paths){&binary, 1};
    request.write.format = PG_FORMAT_BOLT;
    bool has_relocations;
    {
        PG_AUTO_CONVERSION struct pg_conversion conversion = {0};
        struct pg_error *error = pg_training_convert(state, &request, &conversion);
        if (error && (!index || !pg_can_go_on(state, error)))
            return error;

        /* A binary that was hardly sampled the first time may have no sample now. */
        if (error) {
            pg_error_destroy(error);
            pg_show_note(state, pg_format("%s gave no traces, and keeps its layout", binary));
            return NULL;
        }
        has_relocations = conversion.products.items->has_relocations;
    }
    pg_vec_push(&state->result->post_link.files, traces);
    return finish_file(state, pg_stash_find(finished, binary), strip, traces, has_relocations);
}

struct pg_error *pg_bolt_apply(const struct pg_optimize_state *state, const char *recording,
                               const struct pg_stash *finished)
{
    const pg_words *binaries = &state->result->binaries;
    const char *strip = find_strip(state->request->jobs);
    bool has_symbols = false;
    for (size_t i = 0; i < binaries->count; i++) {
        /* The binary may be a hard link of an earlier one. */
        if (!is_rewritten(binaries->items[i]))
            PG_TRY(lay_out(state, recording, i, finished, strip));
        has_symbols |= contents_of(binaries->items[i]).symbols;
    }
    PG_EACH (file, &finished->files)
        PG_TRY(finish_file(state, file, strip, NULL, false));
    if (!has_symbols)
        state->result->post_link.strip_advice =
            "Leave the project's own stripping out of that build, since BOLT needs the symbols.";
    else
        state->result->post_link.strip_advice = pg_keep_string(
            state,
            pg_format("To strip these binaries, use %s%srelease %d or later. Older ones and GNU strip break what "
                      "BOLT wrote.",
                      strip ?: "", strip ? ", or another llvm-strip of " : "llvm-strip of ", OLDEST_STRIP_RELEASE));
    return NULL;
}
