#include "timing.h"

#include <math.h>
#include <unistd.h>

#include "../messages.h"
#include "base/phases.h"

/* PG_METRIC_COUNT if the name is unknown. */
static enum pg_metric metric_of(const struct timing_settings *settings)
{
    enum pg_metric metric = 0;
    while (metric < PG_METRIC_COUNT && settings->metric && strcmp(settings->metric, pg_metric_names[metric]) != 0)
        metric++;
    return metric;
}

struct pg_error *timing_options(const struct timing_settings *settings, struct pg_compare_options *ret)
{
    if (!(settings->budget_seconds > 0))
        return pg_error_new(PG_ERROR_USAGE, "--budget needs a positive number of seconds");
    if (!(settings->precision_percent >= 0))
        return pg_error_new(PG_ERROR_USAGE, "--precision needs a percentage, such as 0.5");
    if (!(settings->confidence_percent >= 50 && settings->confidence_percent < 100))
        return pg_error_new(PG_ERROR_USAGE, "--confidence needs a percentage from 50 to below 100, such as 99");
    if (!(settings->least_ratio >= 0))
        return pg_error_new(PG_ERROR_USAGE, "--min needs a ratio of times, such as 1.05 for a speed-up of 5%%");
    enum pg_metric metric = metric_of(settings);
    if (metric == PG_METRIC_COUNT)
        return pg_error_new(PG_ERROR_USAGE, "--metric is wall, cpu or instructions, not \"%s\"", settings->metric);
    *ret = (struct pg_compare_options){
        .budget_seconds = settings->budget_seconds,
        .precision = settings->precision_percent / 100,
        .confidence = settings->confidence_percent / 100,
        .seed = (uint64_t)(pg_seconds_now() * 1e9),
        .run = {.metric = metric, .prepare = settings->prepare, .ignores_failure = settings->ignores_failure}};
    return metric == PG_METRIC_INSTRUCTIONS ? pg_meter_choose_counter(&ret->run.uses_cachegrind) : NULL;
}

static void put_cost(pg_buffer *out, const char *name, enum pg_metric metric, double cost)
{
    if (metric == PG_METRIC_INSTRUCTIONS)
        pg_buffer_printf(out, "  %-10s %.0f instructions\n", name, cost);
    else
        pg_buffer_printf(out, "  %-10s %.4g %s%s\n", name, cost < 1 ? 1000 * cost : cost, cost < 1 ? "ms" : "s",
                         metric == PG_METRIC_CPU ? " of CPU time" : "");
}

void put_comparison(pg_buffer *out, const struct pg_comparison *comparison, const struct timing_settings *settings,
                    const char *const names[2])
{
    const struct pg_speedup *speedup = &comparison->speedup;
    switch (pg_speedup_verdict(speedup)) {
    case PG_SPEED_FASTER: pg_buffer_printf(out, "Speed-up: %.3fx", speedup->ratio); break;
    case PG_SPEED_SLOWER: pg_buffer_printf(out, "Speed-up: %.3fx, which is slower", speedup->ratio); break;
    case PG_SPEED_SAME: pg_buffer_text(out, "Speed-up: no measurable difference"); break;
    }
    pg_buffer_printf(out, " (%.15g%% confidence interval %s)\n", settings->confidence_percent,
                     pg_speedup_interval(speedup).text);
    put_cost(out, names[PG_BEFORE], metric_of(settings), speedup->before);
    put_cost(out, names[PG_AFTER], metric_of(settings), speedup->after);
    pg_buffer_printf(out, "  These are the medians of %zu runs each.%s\n", comparison->pairs.count,
                     comparison->is_narrow ? "" : " A larger --budget gives a narrower interval.");
}

void put_comparison_json(struct pg_json *json, const struct pg_comparison *comparison,
                         const struct timing_settings *settings, const pg_warnings *warnings)
{
    static const char *const verdicts[] = {
        [PG_SPEED_SAME] = "no_difference", [PG_SPEED_FASTER] = "faster", [PG_SPEED_SLOWER] = "slower"};
    const struct pg_speedup *speedup = &comparison->speedup;
    pg_json_text(json, "verdict", verdicts[pg_speedup_verdict(speedup)]);
    pg_json_fixed(json, "speedup", speedup->ratio, 6);
    pg_json_fixed(json, "low", speedup->low, 6);
    pg_json_fixed(json, "high", speedup->high, 6);
    pg_json_fixed(json, "confidence", settings->confidence_percent / 100, 12);
    pg_json_new_line(json, 1);
    pg_json_u64(json, "pairs", comparison->pairs.count);
    bool counts = metric_of(settings) == PG_METRIC_INSTRUCTIONS;
    pg_json_text(json, "metric", pg_metric_names[metric_of(settings)]);
    pg_json_fixed(json, counts ? "before_instructions" : "before_seconds", speedup->before, counts ? 0 : 9);
    pg_json_fixed(json, counts ? "after_instructions" : "after_seconds", speedup->after, counts ? 0 : 9);
    pg_json_bool(json, "narrow", comparison->is_narrow);
    pg_json_bool(json, "output_differs", comparison->output_differs);
    pg_json_new_line(json, 1);
    pg_json_begin_array(json, "warnings");
    PG_EACH (warning, warnings)
        pg_json_text(json, NULL, pg_error_message(*warning));
    pg_json_end_array(json);
}

void judge_output(const struct pg_comparison *comparison, const char *const names[2], pg_warnings *warnings)
{
    if (comparison->status_differs)
        pg_warn(warnings, "%s ended with status %d, and %s never did\ncheck that both do the same work",
                names[PG_AFTER], comparison->odd_status, names[PG_BEFORE]);
    if (comparison->output_differs)
        pg_warn(warnings, "the output differs between %s and %s\n%s", names[PG_BEFORE], names[PG_AFTER],
                comparison->output_varies
                    ? "it also changes from run to run, so it cannot show whether both do the same work"
                    : "each prints the same in every run, so check that both do the same work");
}

int judge_gain(const struct pg_comparison *comparison, const struct timing_settings *settings)
{
    if (comparison->speedup.low >= settings->least_ratio)
        return 0;
    say("a speed-up of --min=%g is not shown: the interval starts at %.3f", settings->least_ratio,
        floor(1000 * comparison->speedup.low) / 1000);
    return STATUS_GAIN_NOT_SHOWN;
}

static bool tick_is_shown;

void show_tick(void *began)
{
    double seconds = pg_seconds_now() - *(const double *)began;
    if (seconds < 1 || !isatty(STDERR_FILENO))
        return;
    tick_is_shown = true;
    fprintf(stderr, "\r\033[K  running for %.0f s", seconds);
    fflush(stderr);
}

void end_ticks(void)
{
    if (tick_is_shown) {
        fputs("\r\033[K", stderr);
        fflush(stderr);
    }
    tick_is_shown = false;
}
