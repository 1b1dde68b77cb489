#include "run.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "../messages.h"
#include "base/phases.h"
#include "os/output.h"
#include "stats.h"
#include "summary.h"

enum { BAR_WIDTH = 30 };

/* A progress bar, which appears on a terminal after half a second. */
struct progress {
    bool enabled, shown;
    double next_draw;
};

static void progress_draw(struct progress *progress, uint64_t done, uint64_t size)
{
    if (!progress->enabled || pg_seconds_now() < progress->next_draw)
        return;
    progress->next_draw = pg_seconds_now() + 0.1;
    progress->shown = true;
    fputs("\rprofgen: reading ", stderr);
    if (done <= size && size) {
        double share = (double)done / (double)size;
        for (int i = 0; i < BAR_WIDTH; i++)
            fputc(i < share * (double)BAR_WIDTH ? '#' : '.', stderr);
        fprintf(stderr, " %3.0f%% ", 100 * share);
    }
    fprintf(stderr, "%.0f MB\033[K", (double)done / 1e6);
    fflush(stderr);
}

static void progress_erase(struct progress *progress)
{
    if (progress->shown)
        fputs("\r\033[K", stderr);
    fflush(stderr);
    progress->shown = false;
}

struct command_job {
    const struct settings *settings;
    struct pg_request request;
    struct pg_conversion conversion;
    struct pg_phase_timer timer;
    struct progress progress;
    pg_buffer shown; /* what the --show options print */
};

/* Releasing a large conversion piece by piece takes longer than leaving it to the exit, which usually comes next. So
 * each stays until another one starts. */
static struct command_job *start_job(const struct settings *settings)
{
    static struct command_job job;
    pg_conversion_deinit(&job.conversion);
    free(job.shown.items);
    job = (struct command_job){settings, settings->request,
                               .progress = {!settings->quiet && isatty(STDERR_FILENO), false, pg_seconds_now() + 0.5}};
    return &job;
}

static void end_job(struct command_job **job)
{
    pg_phase_timer_stop(&(*job)->timer);
    progress_erase(&(*job)->progress);
}

static struct pg_error *flush_shown(struct command_job *job)
{
    struct pg_str text = pg_buffer_str(&job->shown);
    job->shown.count = 0;
    return pg_output_write("-", text);
}

static void show_progress(void *context, uint64_t done, uint64_t size)
{
    progress_draw(&((struct command_job *)context)->progress, done, size);
}

static void show_mapping(void *context, const struct pg_binary *binary, const struct pg_mapping *mapping)
{
    pg_buffer_printf(&((struct command_job *)context)->shown, "Mmap: Binary %s loaded at 0x%" PRIx64 ": \n",
                     binary->elf->path, mapping->start);
}

static struct pg_error *show_probe_descriptors(void *context, const struct pg_binary *binary)
{
    return pg_list_probe_descriptors(binary, &((struct command_job *)context)->shown);
}

static void show_densities(struct command_job *job)
{
    PG_EACH (product, &job->conversion.products)
        pg_buffer_printf(&job->shown, "Functions with density >= %.1f account for %.2f%% total sample counts.\n",
                         product->review.density, (double)job->request.density_cutoff / 10000);
}

static struct pg_error *check_strict(const struct command_job *job)
{
    if (job->settings->strict && job->conversion.warnings.count)
        return pg_error_new(PG_ERROR_USAGE, "nothing is written, because of the warnings above and --strict");
    return NULL;
}

static struct pg_error *convert(struct command_job *job)
{
    const struct settings *settings = job->settings;
    pg_warnings *warnings = &job->conversion.warnings;
    if (job->request.write.md5 && !pg_output_format(job->request.write.format)->holds_hashes)
        pg_warn(warnings, "--use-md5 is ignored, since only --format=extbinary can hold hashes");
    struct pg_error *error = pg_convert(&job->request, &job->conversion);
    progress_erase(&job->progress);
    if (error || !settings->quiet || settings->strict)
        say_warnings(warnings);
    if (!error && settings->show_density && pg_request_format(&job->request)->encode_profile)
        show_densities(job);
    PG_TRY(pg_error_first(error, flush_shown(job)));
    PG_TRY(check_strict(job));
    return pg_conversion_write(&job->conversion);
}

/* The warnings are said even with --quiet, since the step that adds the parts up cannot repeat them. */
static struct pg_error *write_partial_sums(struct command_job *job)
{
    struct pg_error *error = pg_convert_to_partial_sums(&job->request, &job->conversion, &job->shown);
    say_warnings(&job->conversion.warnings);
    PG_TRY(error ?: check_strict(job));
    return pg_output_write(job->request.output, pg_buffer_str(&job->shown));
}

struct pg_error *run_conversion(const struct settings *settings)
{
    PG_CLEANUP(end_job) struct command_job *job = start_job(settings);
    job->request.observer = (struct pg_conversion_observer){
        .context = job,
        .opened = settings->listing.probes ? show_probe_descriptors : NULL,
        .mapped = settings->show_mappings ? show_mapping : NULL,
        .progress = show_progress,
    };
    if (job->request.only_listing) {
        PG_TRY(pg_convert_to_listing(&job->request, &settings->listing, &job->conversion, &job->shown));
        return flush_shown(job);
    }
    if (job->request.query.part_count)
        return write_partial_sums(job);
    pg_phase_timer_start(&job->timer, "open_binaries");
    PG_TRY(convert(job));
    pg_phase_timer_stop(&job->timer);
    if (!settings->quiet)
        say_conversion(&job->conversion, settings->show_details);
    return settings->stats ? write_stats(&job->conversion, &job->timer, settings->stats) : NULL;
}
