#include "optimize/training.h"

#include <inttypes.h>

#include "optimize/kept_binaries.h"
#include "optimize/server.h"
#include "os/overwrite.h"
#include "rare/rare.h"
#include "reader/reader.h"
#include "record/result.h"
#include "refresh/anchors.h"
#include "writer/writer.h"

static struct pg_error *record_server(const struct pg_optimize_state *state, const char *recording,
                                      struct pg_job recorder, const char *const *load)
{
    const struct pg_optimize_request *request = state->request;
    PG_CLEANUP(pg_server_deinit) struct pg_server server = {.is_recorded = true,
                                                            .wait_seconds = request->serve_wait_seconds,
                                                            .warnings = &state->result->warnings,
                                                            .job = recorder};
    PG_TRY(pg_prepare_run(request->jobs, &request->timing.run));
    struct timespec began = pg_next_file_time();
    pg_show_argv(state, load);
    PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = load, .is_supervised = true};
    PG_TRY(pg_server_run_load(request->jobs, &server, &job, "the load"));

    /* The recorder ends with the server's status, which after SIGTERM says nothing. */
    return pg_changed_since(recording, began) ? NULL : pg_job_failure(&server.job, "the recording");
}

/* What to record. */
struct recording {
    const char *path;
    struct pg_paths commands;
    uint64_t rounds;
    bool with_stacks;
    bool counts_rare_code; /* and takes no samples */
    uint64_t repeats;      /* with that, the recording already holds the samples of so many runs like this one */
};

/* Appends the argv that runs the commands in rounds. It ends in NULL. */
static void add_workload(const struct pg_optimize_state *state, const struct recording *recording, pg_words *argv)
{
    const struct pg_run_options *options = &state->request->timing.run;

    /* A server's preparation runs before the server starts. */
    const char *prepare = state->request->serve ? NULL : options->prepare;
    if (recording->rounds <= 1 && recording->commands.count == 1 && !prepare && !state->uses_background &&
        !options->ignores_failure) {
        PG_ADD_WORDS(argv, "sh", "-c", recording->commands.items[0], NULL);
        return;
    }
    const char *loop = pg_keep_string(
        state, pg_format("for i in $(seq %" PRIu64 "); do for command; do %ssh -c \"%s$command\" || %s; done; done",
                         PG_MAX(recording->rounds, 1), prepare ? "sh -c \"$0\" || exit; " : "",
                         state->uses_background ? "trap wait EXIT; " : "", options->ignores_failure ? ":" : "exit"));
    PG_ADD_WORDS(argv, "sh", "-c", loop, prepare ? prepare : "sh");
    pg_vec_append(argv, recording->commands.items, recording->commands.count);
    pg_vec_push(argv, NULL);
}

static struct pg_error *record(const struct pg_optimize_state *state, const struct recording *recording,
                               struct pg_record_stats *ret)
{
    const struct pg_optimize_request *request = state->request;
    PG_AUTO_FREE pg_words workload = {0};
    add_workload(state, recording, &workload);

    /* The hardware sampler keeps its fixed period. With a frequency, the period would follow the program's phases. */
    PG_AUTO_FREE pg_words argv = {0};
    PG_ADD_WORDS(&argv, "profgen", "record");
    PG_AUTO_FREE char *repeats = pg_format("--repeats=%" PRIu64, recording->repeats);
    if (recording->counts_rare_code)
        PG_ADD_WORDS(&argv, "--count-rare", repeats);
    else if (state->samples_in_hardware)
        PG_ADD_WORDS(&argv, "--sampler=hardware");
    else
        PG_ADD_WORDS(&argv, "--sampler=software", "-F", "4000");
    PG_ADD_WORDS(&argv, "-o", recording->path);
    if (recording->with_stacks)
        PG_ADD_WORDS(&argv, "-g");

    /* With a duration, the recorder follows a server that puts itself in the background. */
    if (request->serve) {
        PG_ADD_WORDS(&argv, "--duration=86400", "--", "sh", "-c", request->serve, NULL);
    } else {
        /* It follows a workload's background processes too. A preparation may leave a daemon, which never ends. */
        if (state->uses_background && !request->timing.run.prepare)
            PG_ADD_WORDS(&argv, "--duration=86400");
        PG_ADD_WORDS(&argv, "--");
        pg_vec_append(&argv, workload.items, workload.count);
    }
    pg_show_argv(state, argv.items);
    argv.items[0] = request->profgen;

    PG_CLEANUP(pg_memory_file_close) struct pg_memory_file result = {.descriptor = -1};
    PG_TRY(pg_memory_file_create(&result, (struct pg_str){0}));
    PG_AUTO_FREE char *variable = pg_format(PG_RECORD_RESULT_VARIABLE "=%s", result.path);
    PG_AUTO_FREE pg_words environment = {0};
    pg_vec_push(&environment, variable);
    pg_vec_append(&environment, state->workload_hook.environment.items, state->workload_hook.environment.count);
    pg_vec_push(&environment, NULL);
    PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = argv.items, .environment = environment.items};
    PG_TRY(request->serve ? record_server(state, recording->path, job, workload.items)
                          : pg_job_run(request->jobs, &job, "the recorded workload"));
    return pg_record_result_load(result.path, ret);
}

struct pg_error *pg_training_record(struct pg_optimize_state *state, const char *recording, bool with_stacks)
{
    struct recording training = {.path = recording,
                                 .commands = {state->request->runs.items, state->request->runs.count},
                                 .rounds = state->rounds,
                                 .with_stacks = with_stacks};
    PG_CLEANUP(pg_record_result_deinit) struct pg_record_stats stats = {0};
    PG_TRY(pg_transaction_claim(state->transaction, recording));
    PG_TRY(record(state, &training, &stats));

    /* The rounds were planned by wall time. On a busy machine they may have had too little CPU time for one tick. */
    if (!stats.samples) {
        pg_record_result_deinit(&stats);
        stats = (struct pg_record_stats){0};
        training.rounds = state->rounds = 4 * PG_MAX(state->rounds, 1);
        PG_TRY(record(state, &training, &stats));
    }
    pg_record_result_judge(&stats, false, true, "raise --record-time", &state->result->warnings);
    return pg_transaction_note_written(state->transaction);
}

/* The rounds are all alike, so one is enough. A server starts only once for all of them, so it gets them all. */
static struct pg_error *count_rare_code(const struct pg_optimize_state *state)
{
    const struct pg_optimize_request *request = state->request;
    uint64_t rounds = PG_MAX(state->rounds, 1), counted_rounds = request->serve ? rounds : 1;
    struct recording recording = {.path = request->recording,
                                  .commands = {request->runs.items, request->runs.count},
                                  .rounds = counted_rounds,
                                  .counts_rare_code = true,
                                  .repeats = rounds / counted_rounds};
    PG_CLEANUP(pg_record_result_deinit) struct pg_record_stats stats = {0};
    PG_TRY(record(state, &recording, &stats));
    pg_vec_append(&state->result->warnings, stats.warnings.items, stats.warnings.count);
    stats.warnings.count = 0;
    pg_show_note(state, pg_format("counted %zu thinly sampled functions", stats.counted_functions));
    return NULL;
}

struct pg_error *pg_training_count_rare_code(const struct pg_optimize_state *state)
{
    bool has_countable_output = false;
    PG_EACH (file, &state->last_build.files)
        has_countable_output =
            has_countable_output || (file->kind == PG_HOOK_OUTPUT && pg_rare_is_countable(file->path));
    if (!has_countable_output)
        return NULL;
    const char *recording = state->request->recording;
    PG_TRY(pg_transaction_claim(state->transaction, recording));
    struct pg_error *error = count_rare_code(state);
    if (error && !pg_can_go_on(state, error))
        return error;
    if (error) {
        pg_warn(&state->result->warnings, "rare code is not counted, so the profile has only the samples\n%s",
                pg_error_message(error));
        pg_error_destroy(error);
        PG_TRY(pg_rare_remove_counts(recording));
    }
    return pg_transaction_note_written(state->transaction);
}

struct pg_error *pg_record_test(const struct pg_optimize_state *state, const char *recording, const char *command,
                                uint64_t rounds)
{
    PG_CLEANUP(pg_record_result_deinit) struct pg_record_stats stats = {0};
    return record(state, &(struct recording){.path = recording, .commands = {&command, 1}, .rounds = rounds}, &stats);
}

struct pg_request pg_training_request(const struct pg_optimize_state *state, const char *const *recording,
                                      const char *output)
{
    struct pg_request request = pg_request_defaults();
    request.recordings = (struct pg_paths){recording, 1};
    request.output = output;
    request.threads = state->request->threads;
    return request;
}

static void show_conversion(const struct pg_optimize_state *state, const struct pg_request *request,
                            const pg_words *binaries)
{
    PG_AUTO_FREE char *format = pg_format("--format=%s", pg_request_format(request)->name);
    PG_AUTO_FREE pg_words argv = {0};
    PG_ADD_WORDS(&argv, "profgen", "--perfdata", request->recordings.items[0]);
    PG_EACH (binary, binaries)
        PG_ADD_WORDS(&argv, "--binary", *binary);
    if (request->binaries.count > 1)
        PG_ADD_WORDS(&argv, "--combine");
    if (request->ignore_stacks)
        PG_ADD_WORDS(&argv, "--ignore-stack-samples");
    uint64_t callee_size = request->generate.preinliner.max_callee_size;
    PG_AUTO_FREE char *callee_option = pg_format("--preinliner-max-callee-size=%" PRIu64, callee_size);
    if (callee_size)
        PG_ADD_WORDS(&argv, callee_option);
    if (request->write.format != PG_FORMAT_EXTBINARY)
        PG_ADD_WORDS(&argv, format);
    PG_ADD_WORDS(&argv, "-o", request->output, request->symbol_order ? "--symbol-order" : NULL, request->symbol_order,
                 NULL);
    pg_show_argv(state, argv.items);
}

struct pg_error *pg_training_convert(const struct pg_optimize_state *state, const struct pg_request *request,
                                     struct pg_conversion *conversion)
{
    struct pg_error *error = pg_convert(request, conversion);
    PG_AUTO_FREE pg_words kept = {0};
    if (!error)
        error = pg_keep_binaries(state, request->recordings.items[0], conversion->request->binaries, &kept);
    if (!error)
        show_conversion(state, conversion->request, &kept);
    pg_vec_append(&state->result->warnings, conversion->warnings.items, conversion->warnings.count);
    conversion->warnings.count = 0;
    PG_TRY(pg_error_first(error, pg_jobs_check_interrupt(state->request->jobs)));
    PG_TRY(pg_transaction_claim(state->transaction, request->output));
    if (request->symbol_order)
        PG_TRY(pg_transaction_claim(state->transaction, request->symbol_order));
    PG_TRY(pg_conversion_write(conversion));
    return pg_transaction_note_written(state->transaction);
}

static struct pg_error *explain_no_binary(const struct pg_build *build, const struct pg_own_code *code)
{
    PG_AUTO_FREE pg_buffer places = {0};
    PG_EACH (file, &code->sampled) {
        if (pg_changed_since(file->path, build->ended))
            return pg_error_new(PG_ERROR_USAGE,
                                "the workload itself builds %s, so no flags reach it\n" PG_ADVICE_TO_BUILD_TESTS,
                                file->path);
        if (pg_build_made(build, file->path))
            return pg_error_new(PG_ERROR_USAGE,
                                "%s has no debug information for its sampled code, so the build ignored the flags\n"
                                "it may link or copy files that it did not compile, or remove the debug information",
                                file->path);
        if (file - code->sampled.items < 5)
            pg_buffer_printf(&places, "\n%8" PRIu64 " samples in %s", file->samples, file->path);
    }
    return pg_error_new(PG_ERROR_USAGE,
                        "the workload spent no time in any program or library that the build made%.*s\n"
                        "let it run what the build makes, and not an installed copy, for a second or more",
                        PG_STR_ARGS(pg_buffer_str(&places)));
}

static bool is_made_by_build(const void *build, const char *path)
{
    return pg_build_made(build, path);
}

/* A binary that cannot share the profile has no product. The conversion has warned of it. */
static void list_binaries(struct pg_optimize_state *state, const struct pg_conversion *conversion)
{
    struct pg_optimize_result *result = state->result;
    uint64_t all_samples = 0;
    PG_EACH (file, &conversion->own_code.sampled) {
        all_samples += file->samples;
        PG_EACH (product, &conversion->products) {
            if (strcmp(product->binary, file->path) != 0)
                continue;
            const char *path = pg_keep_string(state, pg_real_path(file->path) ?: pg_format("%s", file->path));
            pg_vec_push(&result->binaries, path);
            result->samples += file->samples;
        }
    }
    double counts = 0, of_namesakes = 0;
    PG_EACH (product, &conversion->products) {
        counts += (double)product->generated.ledgers.counts.read;
        of_namesakes += (double)product->generated.ledgers.counts.dropped[PG_DROP_NAMESAKE];
    }
    state->namesakes_share = counts > 0 ? of_namesakes / counts : 0;
    result->producer = pg_vec_last(&conversion->products).generated.producer;
    if (2 * result->samples < all_samples)
        pg_warn(&result->warnings,
                "only %.0f%% of the samples fall in what the build compiled, so the gain can only be small\n"
                "the most sampled file is %s",
                100 * (double)result->samples / (double)all_samples, conversion->own_code.sampled.items[0].path);
}

/* By default the pre-inliner may put a whole interpreter into its caller, which then has no room left to inline the
 * interpreter's own calls. This is a little more than clang inlines at a hot call by its own choice. */
enum { MAX_INLINED_BYTES = 4000 };

/* The profile is to be committed, and must serve the sources as they change. */
static struct pg_error *add_cold_calls(const struct pg_optimize_state *state)
{
    const char *path = state->request->profile;
    const pg_words *binaries = &state->result->binaries;
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    PG_TRY(pg_profile_read(&profile, path));
    pg_overwrite_allow_update(path);
    if (!profile.kind.probes)
        return NULL;
    PG_AUTO_FREE pg_words argv = {0};
    PG_ADD_WORDS(&argv, "profgen", "refresh", "--add-cold-calls", path, "-o", path);
    PG_EACH (binary, binaries)
        PG_ADD_WORDS(&argv, "--binary", *binary);
    pg_vec_push(&argv, NULL);
    pg_show_argv(state, argv.items);
    PG_CLEANUP(pg_target_build_deinit) pg_target_build sampled = {0};
    PG_TRY(pg_target_build_open(&sampled, binaries->items, binaries->count, NULL));
    PG_TRY(pg_add_cold_calls(&profile, &sampled, state->request->threads));
    PG_AUTO_FREE pg_buffer bytes = {0};
    PG_TRY(pg_profile_encode(&profile, &(struct pg_write_options){.format = PG_FORMAT_EXTBINARY}, &bytes));
    return pg_write_result_file(state, path, pg_buffer_str(&bytes));
}

struct pg_error *pg_training_make_profile(struct pg_optimize_state *state)
{
    struct pg_request request = pg_training_request(state, &state->request->recording, state->request->profile);
    request.find_own_binaries = request.choose_format = request.combine = true;
    request.ignore_stacks = state->records_stacks && state->result->kind != PG_RECIPE_CONTEXTS;
    if (state->result->kind == PG_RECIPE_CONTEXTS)
        request.generate.preinliner.max_callee_size = MAX_INLINED_BYTES;
    request.is_own = is_made_by_build;
    request.is_own_context = &state->last_build;
    PG_AUTO_CONVERSION struct pg_conversion conversion = {0};
    struct pg_error *error = pg_training_convert(state, &request, &conversion);
    const struct pg_own_code *code = &conversion.own_code;
    if (!error)
        list_binaries(state, &conversion);
    if (!error && state->result->binaries.count)
        return add_cold_calls(state);
    if (state->result->binaries.count || pg_error_is(error, PG_ERROR_NO_MEMORY) ||
        (error && (code->binaries.count || !code->sampled.count)))
        return error;
    pg_error_destroy(error);
    return explain_no_binary(&state->last_build, code);
}
