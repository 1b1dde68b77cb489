#include "optimize/bolt.h"

#include <unistd.h>

#include "optimize/training.h"
#include "os/input.h"
#include "os/overwrite.h"

struct pg_error *pg_bolt_check(const struct pg_optimize_state *state, const struct pg_stash *finished)
{
    PG_EACH (binary, &state->result->binaries) {
        const struct pg_stashed_file *copy = pg_stash_find(finished, *binary);
        if (!copy)
            return pg_error_new(PG_ERROR_NOT_FOUND, "the build itself does not make %s", *binary);
        struct pg_binary_contents wanted = pg_binary_contents_of(copy->baseline);
        if (wanted.separate_debug_info)
            return pg_error_new(PG_ERROR_UNSUPPORTED,
                                "%s has debug information in separate files, which would not describe BOLT's output\n"
                                "build without split DWARF, and make a debug file only after profgen has run",
                                *binary);
        if (!wanted.symbols && !pg_bolt_find_strip(state->request->jobs))
            return pg_bolt_lacks_strip(*binary);
    }
    return NULL;
}

/* Traces hold addresses, which any edit moves. BOLT's YAML profile names functions, and has a hash of each block. */
static struct pg_error *write_yaml(const struct pg_optimize_state *state, const char *binary, const char *traces,
                                   const char *yaml)
{
    PG_AUTO_FREE char *temporary = pg_format("%s/bolt-profile", state->transaction->directory);
    PG_CLEANUP(pg_bolt_script_deinit) struct pg_bolt_script script = {state->request->jobs, temporary, yaml, {0}};
    PG_AUTO_FREE pg_words argv = {0};
    PG_ADD_WORDS(&argv, state->result->post_link.bolt, binary, "--aggregate-only", "--profile-format=yaml", "--pa",
                 "-p", traces, "-o", temporary);
    pg_vec_append(&argv, state->request->bolt_args.items, state->request->bolt_args.count);
    pg_vec_push(&argv, NULL);
    PG_TRY(pg_bolt_script_run(&script, argv.items));
    pg_vec_push(&script.line, '\0');
    pg_show_command(state, script.line.items);
    PG_AUTO_FREE pg_buffer text = {0};
    PG_TRY(pg_input_load(temporary, &text));
    pg_overwrite_allow_update(temporary);
    return pg_write_result_file(state, yaml, pg_buffer_str(&text));
}

/* Without `yaml`, the file is only stripped. */
static struct pg_error *finish_file(const struct pg_optimize_state *state, const struct pg_stashed_file *file,
                                    const char *strip, const char *yaml, bool has_relocations)
{
    struct pg_binary_contents wanted = pg_binary_contents_of(file->baseline), found = pg_binary_contents_of(file->path);
    if (!yaml && found.symbols <= wanted.symbols && found.debug_info <= wanted.debug_info)
        return NULL;
    PG_AUTO_FREE char *temporary = pg_format("%s/bolt-output", state->transaction->directory);
    PG_AUTO_FREE char *shown_temporary = pg_format("%s.profgen-bolt", file->path);
    PG_CLEANUP(pg_bolt_script_deinit) struct pg_bolt_script script = {
        state->request->jobs, temporary, shown_temporary, {0}};
    PG_AUTO_FREE pg_words argv = {0};
    if (yaml) {
        PG_ADD_WORDS(&argv, state->result->post_link.bolt, file->path, "--data", yaml, "-o", temporary);
        struct pg_bolt_options options = {(uint64_t)file->copied.st_size, has_relocations, wanted.debug_info,
                                          &state->request->bolt_args};
        pg_bolt_add_options(&options, &state->result->arena, &argv);
    } else {
        PG_ADD_WORDS(&argv, "cp", file->path, temporary);
    }
    pg_vec_push(&argv, NULL);
    struct pg_error *error = pg_bolt_script_run(&script, argv.items);
    error = error ? error : pg_bolt_script_install(&script, strip, file->path, wanted);
    const char *line = pg_keep_string(state, pg_format("%.*s", PG_STR_ARGS(pg_buffer_str(&script.line))));
    pg_show_command(state, line);
    pg_vec_push(&state->result->post_link.commands, line);
    return error;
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
    const char *yaml = pg_keep_string(state, pg_format("%s.%zu.yaml", state->request->profile, index + 1));
    PG_TRY(write_yaml(state, binary, traces, yaml));
    pg_vec_push(&state->result->post_link.files, yaml);
    return finish_file(state, pg_stash_find(finished, binary), strip, yaml, has_relocations);
}

struct pg_error *pg_bolt_apply(const struct pg_optimize_state *state, const char *recording,
                               const struct pg_stash *finished)
{
    const pg_words *binaries = &state->result->binaries;
    const char *strip = pg_bolt_find_strip(state->request->jobs);
    bool has_symbols = false;
    for (size_t i = 0; i < binaries->count; i++) {
        /* The binary may be a hard link of an earlier one. */
        if (!pg_binary_contents_of(binaries->items[i]).is_from_bolt)
            PG_TRY(lay_out(state, recording, i, finished, strip));
        has_symbols |= pg_binary_contents_of(binaries->items[i]).symbols;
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
                      strip ?: "", strip ? ", or another llvm-strip of " : "llvm-strip of ", PG_OLDEST_STRIP_RELEASE));
    return NULL;
}
