#include "optimize/training.h"

#include <inttypes.h>

#include "optimize/server.h"
#include "record/result.h"

static struct pg_error *record_server(const struct pg_optimize_state *state, const char *recording,
                                      struct pg_job recorder, const char *const *load)
{
    const struct pg_optimize_request *request = state->request;
    PG_CLEANUP(pg_server_deinit) struct pg_server server = {
        .is_recorded = true, .wait_seconds = request->serve_wait_seconds, .job = recorder};
    struct timespec began = pg_next_file_time();
    PG_TRY(pg_server_start(request->jobs, &server));
    pg_show_argv(state, load);
    PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = load};
    PG_TRY(pg_server_stop(&server, pg_job_run(request->jobs, &job, "the load")));

    /* The recorder ends with the server's status, which after SIGTERM says nothing. */
    return pg_changed_since(recording, began) ? NULL : pg_job_failure(&server.job, "the recording");
}

struct pg_error *pg_training_record(const struct pg_optimize_state *state, const char *recording, bool with_stacks,
                                    uint64_t runs)
{
    const struct pg_optimize_request *request = state->request;
    PG_AUTO_FREE char *loop = pg_format("for i in $(seq %" PRIu64 "); do sh -c \"$0\" || exit; done", runs);
    const char *const workload[] = {"sh", "-c", runs > 1 ? loop : request->run, runs > 1 ? request->run : NULL, NULL};

    PG_AUTO_FREE pg_words argv = {0};
    PG_ADD_WORDS(&argv, "profgen", "record", "-F", "4000", "-o", recording);
    if (with_stacks)
        PG_ADD_WORDS(&argv, "-g");

    /* With a duration, the recorder follows a server that puts itself in the background. */
    if (request->serve)
        PG_ADD_WORDS(&argv, "--duration=86400", "--", "sh", "-c", request->serve, NULL);
    else
        PG_ADD_WORDS(&argv, "--", workload[0], workload[1], workload[2], workload[3], NULL);
    pg_show_argv(state, argv.items);
    argv.items[0] = request->profgen;

    PG_CLEANUP(pg_memory_file_close) struct pg_memory_file result = {.descriptor = -1};
    PG_TRY(pg_memory_file_create(&result, (struct pg_str){0}));
    PG_AUTO_FREE char *variable = pg_format(PG_RECORD_RESULT_VARIABLE "=%s", result.path);
    const char *const environment[] = {variable, NULL};
    PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = argv.items, .environment = environment};
    PG_TRY(request->serve ? record_server(state, recording, job, workload)
                          : pg_job_run(request->jobs, &job, "the recorded workload"));

    PG_CLEANUP(pg_record_result_deinit) struct pg_record_stats stats = {0};
    PG_TRY(pg_record_result_load(result.path, &stats));
    pg_record_result_judge(&stats, false, true, "raise --record-time", &state->result->warnings);
    return NULL;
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

static void show_conversion(const struct pg_optimize_state *state, const struct pg_request *request)
{
    PG_AUTO_FREE char *format = pg_format("--format=%s", pg_request_format(request)->name);
    PG_AUTO_FREE pg_words argv = {0};
    PG_ADD_WORDS(&argv, "profgen", "--perfdata", request->recordings.items[0]);
    PG_EACH (binary, &request->binaries)
        PG_ADD_WORDS(&argv, "--binary", *binary);
    if (request->binaries.count > 1)
        PG_ADD_WORDS(&argv, "--combine");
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
    if (conversion->request)
        show_conversion(state, conversion->request);
    pg_vec_append(&state->result->warnings, conversion->warnings.items, conversion->warnings.count);
    conversion->warnings.count = 0;
    PG_TRY(pg_error_first(error, pg_jobs_check_interrupt(state->request->jobs)));
    return pg_conversion_write(conversion);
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
    result->compiler = pg_vec_last(&conversion->products).generated.producer.compiler;
    if (2 * result->samples < all_samples)
        pg_warn(&result->warnings,
                "only %.0f%% of the samples fall in what the build compiled, so the gain can only be small\n"
                "the most sampled file is %s",
                100 * (double)result->samples / (double)all_samples, conversion->own_code.sampled.items[0].path);
}

struct pg_error *pg_training_make_profile(struct pg_optimize_state *state)
{
    struct pg_request request = pg_training_request(state, &state->request->recording, state->request->profile);
    request.find_own_binaries = request.choose_format = request.combine = true;
    request.is_own = is_made_by_build;
    request.is_own_context = &state->last_build;
    PG_AUTO_CONVERSION struct pg_conversion conversion = {0};
    struct pg_error *error = pg_training_convert(state, &request, &conversion);
    const struct pg_own_code *code = &conversion.own_code;
    if (!error)
        list_binaries(state, &conversion);
    if (state->result->binaries.count || pg_error_is(error, PG_ERROR_NO_MEMORY) ||
        (error && (code->binaries.count || !code->sampled.count)))
        return error;
    pg_error_destroy(error);
    return explain_no_binary(&state->last_build, code);
}
