/* The main job: recordings and binaries to profiles. Nothing is written until every profile is ready. */
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/output.h"
#include "base/overwrite.h"
#include "collect/diagnosis.h"
#include "collect/sample_ledger.h"
#include "convert/outcome.h"
#include "convert/progress.h"
#include "messages.h"
#include "reader/reader.h"

struct job {
    struct settings settings;
    struct pg_collection collection;
    struct outcome outcome;
    struct progress progress;
    pg_buffer shown; /* what the --show options print */
};

static void job_deinit(struct job *job)
{
    outcome_deinit(&job->outcome);
    pg_collection_deinit(&job->collection);
    settings_deinit(&job->settings);
    free(job->shown.items);
}

static struct pg_error *flush_shown(struct job *job)
{
    struct pg_str text = pg_buffer_str(&job->shown);
    job->shown.count = 0;
    return pg_output_write("-", text);
}

static void show_progress(void *context, uint64_t done, uint64_t size)
{
    progress_draw(&((struct job *)context)->progress, done, size);
}

static void show_mapping(void *context, const struct pg_binary *binary, const struct pg_mapping *mapping)
{
    pg_buffer_printf(&((struct job *)context)->shown, "Mmap: Binary %s loaded at 0x%" PRIx64 ": \n", binary->elf->path,
                     mapping->start);
}

static struct pg_error *read_recordings(struct job *job)
{
    const texts *paths = &job->settings.recordings;
    job->progress = progress_start(job->settings.quiet);
    struct pg_error *error = NULL;
    for (size_t i = 0; i < paths->count && !error; i++)
        error = pg_collection_read(&job->collection, paths->items[i], &job->outcome.warnings);
    progress_erase(&job->progress);
    PG_TRY(pg_error_first(error, flush_shown(job)));
    return pg_collection_finish(&job->collection);
}

static bool is_taken(const struct outcome *outcome, const char *path)
{
    PG_EACH (product, &outcome->products)
        if (strcmp(product->path, path) == 0)
            return true;
    return false;
}

static char *output_path(const struct job *job, const char *binary)
{
    const char *folder = job->settings.output_dir, *name = pg_str_base_name(pg_str_of(binary)).data;
    if (job->settings.output)
        return pg_format("%s", job->settings.output);
    PG_AUTO_FREE char *stem = pg_format("%s%s%s", folder ? folder : "", folder ? "/" : "", name);
    char *path = pg_format("%s.prof", stem);
    for (unsigned number = 2; is_taken(&job->outcome, path); number++) {
        free(path);
        path = pg_format("%s.%u.prof", stem, number);
    }
    return path;
}

static struct pg_error *generate(struct job *job, struct pg_target *target, struct pg_profile *profile,
                                 struct pg_generate_stats *stats)
{
    const struct settings *settings = &job->settings;
    if (settings->unsymbolized.count)
        return pg_generate_from_text(target->binary, settings->unsymbolized.items, settings->unsymbolized.count,
                                     &settings->generate, profile, stats);
    if (!settings->sample_profile)
        return pg_generate(target->binary, &target->counters, &settings->generate, profile, stats);
    PG_TRY(pg_profile_read(profile, settings->sample_profile));
    return pg_generate_again(target->binary, &settings->generate, profile, stats);
}

static struct pg_error *make_profile(struct job *job, struct pg_target *target, struct product *product)
{
    const struct settings *settings = &job->settings;
    struct pg_verdict *verdict = &product->verdict;
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    verdict->density_cutoff = settings->density_cutoff;
    verdict->density_threshold = settings->density_threshold;
    PG_TRY(generate(job, target, &profile, &verdict->generated));
    verdict->generated.ledgers.samples = pg_sample_ledger(&job->collection, &target->stats);
    PG_TRY(pg_verdict_reach(verdict, &profile, &job->outcome.warnings));
    if (settings->show_density)
        pg_buffer_printf(&job->shown, "Functions with density >= %.1f account for %.2f%% total sample counts.\n",
                         verdict->density, (double)settings->density_cutoff / 10000);
    if (settings->write.md5 && verdict->unique_names)
        pg_warn(&job->outcome.warnings, "with --use-md5, clang will not find the functions whose names have a .__uniq "
                                        "suffix\nleave --use-md5 out to keep the profiles of static functions");
    return pg_profile_encode(&profile, &settings->write, &product->bytes);
}

static struct pg_error *make_product(struct job *job, struct pg_target *target)
{
    if (job->settings.recordings.count)
        PG_TRY(pg_collection_judge(&job->collection, target, &job->outcome.warnings));
    struct product product = {.verdict.binary = target->binary->elf->path, .samples = target->stats};
    struct pg_error *error = job->settings.skip_symbolization
                                 ? pg_generate_text(target->binary, &target->counters, &job->settings.generate,
                                                    &product.bytes, &product.verdict.generated)
                                 : make_profile(job, target, &product);
    error = error ? error : pg_check_loadable_size(product.bytes.count);
    if (error) {
        free(product.bytes.items);
        return error;
    }
    product.path = output_path(job, product.verdict.binary);
    pg_vec_push(&job->outcome.products, product);
    return NULL;
}

/* Among several binaries, one that was only found or not sampled does not hold up the others. */
static struct pg_error *make_products(struct job *job)
{
    struct pg_collection *collection = &job->collection;
    bool any_sampled = false;
    for (size_t i = 0; i < collection->target_count; i++)
        any_sampled |= !collection->targets[i]->principal && collection->targets[i]->stats.used;
    if (job->settings.recordings.count && !any_sampled)
        return pg_collection_judge(collection, collection->given_count ? collection->targets[0] : NULL,
                                   &job->outcome.warnings);
    for (size_t i = 0; i < collection->target_count; i++) {
        struct pg_target *target = collection->targets[i];
        if (target->principal || (target->found && !target->stats.used))
            continue;
        struct pg_error *error = make_product(job, target);
        bool tolerable = target->found || (any_sampled && !target->stats.used && !target->other_build_path);
        if (error && (!tolerable || pg_error_is(error, PG_ERROR_NO_MEMORY)))
            return error;
        if (error)
            pg_warnings_add(&job->outcome.warnings, pg_error_copy(error));
        pg_error_destroy(error);
    }
    return job->outcome.products.count
               ? NULL
               : pg_error_new(PG_ERROR_USAGE, "no binary gave a profile\nname one with --binary");
}

static struct pg_error *make_folders(const char *path)
{
    for (size_t end = 1; end <= strlen(path); end++) {
        PG_AUTO_FREE char *part = pg_format("%.*s", (int)end, path);
        if ((path[end] == '/' || !path[end]) && mkdir(part, 0777) != 0 && errno != EEXIST)
            return pg_error_system(errno, "create", part);
    }
    return NULL;
}

/* By now every output has its name, and every file that was found on the way has been opened. */
static struct pg_error *check_overwriting(const struct job *job)
{
    PG_AUTO_FREE texts outputs = {0};
    PG_EACH (product, &job->outcome.products)
        pg_vec_push(&outputs, product->path);
    pg_vec_push(&outputs, job->settings.stats);
    return pg_overwrite_check(outputs.items, outputs.count);
}

static struct pg_error *deliver(struct job *job, double start)
{
    const struct settings *settings = &job->settings;
    PG_TRY(flush_shown(job));
    if (settings->strict && job->outcome.warnings.count)
        return pg_error_new(PG_ERROR_USAGE, "nothing is written, because of the warnings above and --strict");
    if (settings->output_dir)
        PG_TRY(make_folders(settings->output_dir));
    PG_TRY(check_overwriting(job));
    PG_EACH (product, &job->outcome.products)
        PG_TRY(pg_output_write(product->path, pg_buffer_str(&product->bytes)));
    if (!settings->quiet)
        outcome_say(&job->outcome);
    job->outcome.seconds = seconds_now() - start;
    return settings->stats ? outcome_write_stats(&job->outcome) : NULL;
}

static struct pg_error *open_binaries(struct job *job)
{
    struct settings *settings = &job->settings;
    settings->collection.context = job;
    settings->collection.progress = show_progress;
    settings->collection.mapped = settings->show_mappings ? show_mapping : NULL;
    pg_collection_init(&job->collection, &settings->collection);
    PG_EACH (path, &settings->binaries) {
        PG_TRY(pg_collection_add_binary(&job->collection, *path));
        const struct pg_binary *binary = job->collection.targets[job->collection.target_count - 1]->binary;
        if (settings->recordings.count && !settings->skip_symbolization && !settings->show_code)
            PG_TRY(pg_generate_check(binary, &settings->generate));
        if (settings->listing.probes)
            PG_TRY(pg_list_probe_descriptors(binary, &job->shown));
    }
    return NULL;
}

/* Computes all that will be written or shown. */
static struct pg_error *convert(struct job *job)
{
    const struct settings *settings = &job->settings;
    PG_TRY(open_binaries(job));
    if (settings->show_code)
        return pg_list_code(job->collection.targets[0]->binary, &settings->generate, &settings->listing, &job->shown);
    if (settings->recordings.count)
        PG_TRY(read_recordings(job));
    return make_products(job);
}

static struct pg_error *run(char **words, int *status)
{
    (void)status;
    double start = seconds_now();
    __attribute__((cleanup(job_deinit))) struct job job = {
        .outcome = {.settings = &job.settings, .collection = &job.collection}};
    const struct settings *settings = &job.settings;
    PG_TRY(settings_read(&job.settings, words));
    if (settings->md5_ignored)
        pg_warn(&job.outcome.warnings, "--use-md5 is ignored, since only --format=extbinary can hold hashes");
    struct pg_error *error = pg_collection_check_unchanged(&job.collection, convert(&job));
    if (settings->show_code)
        return error ? error : flush_shown(&job);
    if (error || !settings->quiet || settings->strict)
        say_warnings(&job.outcome.warnings);
    return error ? error : deliver(&job, start);
}

const struct command convert_command = {
    "convert",
    "usage: profgen --binary=PROGRAM --perfdata=FILE [OPTION...]\n"
    "       profgen COMMAND [OPTION...]\n"
    "Turns Linux perf branch samples into a profile for clang or GCC. llvm-profgen's options work too.\n"
    "\n"
    "Examples:\n"
    "  perf record -b -e br_inst_retired.near_taken:u ./app   # or, on any machine: profgen record -- ./app\n"
    "  profgen --binary=app --perfdata=perf.data              # writes app.prof\n"
    "  profgen --binary=app --perfscript=perf.txt --format=text -o -\n"
    "\n"
    "Input (the first four may repeat):\n"
    "  --binary=FILE                the sampled program or library, built with -g\n"
    "  --perfdata=FILE              a recording; with call stacks it gives a context-sensitive profile\n"
    "  --perfscript=FILE            the text of perf script --show-mmap-events -F ip,brstack; - is standard input\n"
    "  --unsymbolized-profile=FILE  counters from --skip-symbolization\n"
    "  --all-binaries               every sampled file that has debug information\n"
    "  --debug-binary=FILE, --dwp=FILE, --kernel, --pid=N, --event=NAME, --ignore-build-id\n"
    "\n"
    "Output:\n"
    "  -o, --output=FILE            - is standard output; the default is the binary's name with .prof\n"
    "  --output-dir=FOLDER          a profile for each binary\n"
    "  --format=FORMAT              extbinary (the default), text, binary or gcc\n"
    "  --use-md5, --populate-profile-symbol-list, --trim-cold-profile, --skip-symbolization\n"
    "\n"
    "Contexts:\n"
    "  --ignore-stack-samples       a flat profile from a recording with call stacks\n"
    "  --csspgo-preinliner=0, --gen-cs-nested-profile=0, --csprof-max-context-depth=N, --compress-recursion=N\n"
    "\n"
    "Running:\n"
    "  --strict                     fail on any warning\n"
    "  --stats=FILE                 write the summary as JSON\n"
    "  --quiet, --threads=N, --show-density, --show-disassembly-only, --version\n"
    "\n"
    "Commands, each with its own --help:\n"
    "  record    sample a program, with or without LBR hardware\n"
    "  check     tell how much of a profile applies to a build\n"
    "  merge     sum profiles, or change their format\n"
    "  show      print a profile's summary and hottest functions\n"
    "  overlap   compare two profiles\n"
    "  report    write a flame graph and annotated source as one HTML page\n"
    "  memprof   merge and show heap profiles\n"
    "\n"
    "man profgen lists every option.\n",
    run,
};
