#include "optimize/training.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/quote.h"
#include "convert/conversion.h"
#include "optimize/server.h"

static struct pg_error *run_profgen(const struct pg_workshop *workshop, const char *const *words, const char *what,
                                    pg_buffer *messages)
{
    pg_show_profgen_command(workshop, words);
    PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = words};
    PG_TRY(pg_job_run(workshop->jobs, &job, what));
    pg_job_put_output(&job, messages);
    return NULL;
}

/* Passes on the warnings among the messages of a profgen command, with their indented lines. The recorder's advice on
 * too few samples names an option that the user cannot give here, so it is replaced. */
static void take_warnings(const struct pg_workshop *workshop, struct pg_str messages)
{
    while (messages.size) {
        struct pg_str line = pg_str_cut_line(&messages);
        if (!pg_str_eat(&line, "profgen: warning: "))
            continue;
        PG_AUTO_FREE pg_buffer text = {0};
        pg_buffer_put(&text, line);
        while (pg_str_eat(&messages, "  ")) {
            struct pg_str advice = pg_str_cut_line(&messages);
            bool names_frequency = pg_str_eat_suffix(&advice, "raise -F");
            pg_buffer_printf(&text, "\n%.*s%s", PG_STR_ARGS(advice), names_frequency ? "raise --record-time" : "");
        }
        pg_warn(workshop->warnings, "%.*s", PG_STR_ARGS(pg_buffer_str(&text)));
    }
}

static struct pg_error *record_server(const struct pg_workshop *workshop, const struct pg_training *training,
                                      const char *const *words, const char *const *load, pg_buffer *messages)
{
    PG_CLEANUP(pg_server_deinit) struct pg_server server = {
        .is_recorded = true, .wait_seconds = workshop->project->serve_wait_seconds, .job.argv = words};
    pg_show_profgen_command(workshop, words);
    struct timespec began = pg_next_file_time();
    PG_TRY(pg_server_start(workshop->jobs, &server));
    PG_AUTO_FREE pg_buffer line = {0};
    pg_buffer_shell_words(&line, load);
    pg_vec_push(&line, '\0');
    workshop->observer.command(workshop->observer.context, line.items);
    PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = load};
    PG_TRY(pg_server_stop(&server, pg_job_run(workshop->jobs, &job, "the load")));
    pg_job_put_output(&server.job, messages);

    /* The recorder ends with the server's status, which after SIGTERM says nothing. */
    return pg_changed_since(training->recording, began) ? NULL : pg_job_failure(&server.job, "the recording");
}

struct pg_error *pg_training_record(const struct pg_workshop *workshop, const struct pg_training *training,
                                    uint64_t runs)
{
    const struct pg_project *project = workshop->project;
    PG_AUTO_FREE char *loop = pg_format("for i in $(seq %" PRIu64 "); do sh -c \"$0\" || exit; done", runs);
    const char *const workload[] = {"sh", "-c", runs > 1 ? loop : project->run, runs > 1 ? project->run : NULL, NULL};

    PG_AUTO_FREE pg_words words = {0};
    PG_ADD_WORDS(&words, workshop->profgen, "record", "-F", "4000", "-o", training->recording);
    if (training->kind == PG_RECIPE_CONTEXTS)
        PG_ADD_WORDS(&words, "-g");

    /* With a duration, the recorder follows a server that puts itself in the background. */
    if (project->serve)
        PG_ADD_WORDS(&words, "--duration=86400", "--", "sh", "-c", project->serve, NULL);
    else
        PG_ADD_WORDS(&words, "--", workload[0], workload[1], workload[2], workload[3], NULL);
    PG_AUTO_FREE pg_buffer messages = {0};
    PG_TRY(project->serve ? record_server(workshop, training, words.items, workload, &messages)
                          : run_profgen(workshop, words.items, "the recorded workload", &messages));
    take_warnings(workshop, pg_buffer_str(&messages));
    return NULL;
}

static struct pg_error *explain_no_binary(const struct pg_build *build, const pg_sampled_files *files)
{
    PG_AUTO_FREE pg_buffer places = {0};
    PG_EACH (file, files) {
        if (pg_changed_since(file->path, build->ended))
            return pg_error_new(PG_ERROR_USAGE,
                                "the workload itself builds %s, so no flags reach it\n" PG_ADVICE_TO_BUILD_TESTS,
                                file->path);
        if (pg_build_made(build, file->path))
            return pg_error_new(PG_ERROR_USAGE,
                                "%s has no debug information for its sampled code, so the build ignored the flags\n"
                                "it may link or copy files that it did not compile, or remove the debug information",
                                file->path);
        if (file - files->items < 5)
            pg_buffer_printf(&places, "\n%8" PRIu64 " samples in %s", file->samples, file->path);
    }
    return pg_error_new(PG_ERROR_USAGE,
                        "the workload spent no time in any program or library that the build made%.*s\n"
                        "let it run what the build makes, and not an installed copy, for a second or more",
                        PG_STR_ARGS(pg_buffer_str(&places)));
}

static const struct pg_product *product_of(const struct pg_conversion *conversion, const char *real_path)
{
    PG_EACH (product, &conversion->products) {
        PG_AUTO_FREE char *real = pg_real_path(product->binary);
        if (real && strcmp(real, real_path) == 0)
            return product;
    }
    return NULL;
}

/* One profile suits either gcc or the compilers that are built on LLVM. The most sampled binary decides. */
static void take_binary(const struct pg_workshop *workshop, const struct pg_sampled_file *file, const char *real_path,
                        struct pg_producer producer, struct pg_training *training)
{
    if (!training->binaries.count)
        training->producer = producer;
    if ((producer.compiler == PG_COMPILER_GCC) != (training->producer.compiler == PG_COMPILER_GCC)) {
        pg_warn(workshop->warnings, "%s is not optimised\none profile cannot serve both gcc and clang or rustc",
                real_path);
        return;
    }
    const char *lasting = pg_arena_copy(&training->arena, real_path, strlen(real_path));
    pg_vec_push(&training->binaries, lasting);
    training->samples += file->samples;
}

/* A trial conversion of every sampled file tells where the samples fell, and which compiler built that code. */
static struct pg_error *find_binaries(const struct pg_workshop *workshop, const struct pg_build *build,
                                      struct pg_training *training)
{
    struct pg_request request = pg_request_defaults();
    request.recordings = (struct pg_paths){&training->recording, 1};
    request.all_binaries = request.keep_profiles = request.ignore_stacks = true;
    PG_AUTO_CONVERSION struct pg_conversion conversion = {0};
    struct pg_error *error = pg_convert(&request, &conversion);
    const pg_sampled_files *files = &conversion.collection.sampled_files;
    if (error && (!files->count || pg_error_is(error, PG_ERROR_NO_MEMORY)))
        return error;
    pg_error_destroy(error);

    uint64_t all_samples = 0;
    PG_EACH (file, files) {
        all_samples += file->samples;
        PG_AUTO_FREE char *real = pg_real_path(file->path);
        const struct pg_product *product = real && pg_build_made(build, real) ? product_of(&conversion, real) : NULL;
        if (product && product->generated.producer.compiler != PG_COMPILER_UNKNOWN)
            take_binary(workshop, file, real, product->generated.producer, training);
    }
    if (!training->binaries.count)
        return explain_no_binary(build, files);
    if (2 * training->samples < all_samples)
        pg_warn(workshop->warnings,
                "only %.0f%% of the samples fall in what the build compiled, so the gain can only be small\n"
                "the most sampled file is %s",
                100 * (double)training->samples / (double)all_samples, files->items[0].path);
    return NULL;
}

struct pg_error *pg_training_convert(const struct pg_workshop *workshop, const struct pg_build *build,
                                     struct pg_training *training)
{
    PG_TRY(find_binaries(workshop, build, training));
    PG_AUTO_FREE pg_words words = {0};
    PG_ADD_WORDS(&words, workshop->profgen, "--perfdata", training->recording);
    PG_EACH (binary, &training->binaries)
        PG_ADD_WORDS(&words, "--binary", *binary);
    if (training->binaries.count > 1)
        PG_ADD_WORDS(&words, "--combine");
    if (training->producer.compiler == PG_COMPILER_GCC)
        PG_ADD_WORDS(&words, "--format=gcc");
    PG_ADD_WORDS(&words, "-o", training->profile, NULL);
    return pg_run_conversion(workshop, words.items);
}

struct pg_error *pg_run_conversion(const struct pg_workshop *workshop, const char *const *words)
{
    PG_AUTO_FREE pg_buffer messages = {0};
    PG_TRY(run_profgen(workshop, words, "the conversion", &messages));
    take_warnings(workshop, pg_buffer_str(&messages));
    return NULL;
}

void pg_training_deinit(struct pg_training *training)
{
    free((void *)training->binaries.items);
    pg_arena_deinit(&training->arena);
}
