/* What `compare` and `optimize` share: the options of a comparison, and the printing of its result. */
#pragma once

#include "../options.h"
#include "base/json.h"
#include "base/warnings.h"
#include "optimize/compare/compare.h"

enum { STATUS_GAIN_NOT_SHOWN = 2 };

struct timing_settings {
    double budget_seconds, precision_percent, confidence_percent, least_ratio;
    const char *metric, *prepare;
    bool ignores_failure, json;
};

#define TIMING_DEFAULTS {.budget_seconds = 30, .precision_percent = 1, .confidence_percent = 95}

/* `compare` has a --prepare of its own, which may be given for each command. */
#define TIMING_OPTIONS_BUT_PREPARE(settings)                                                                           \
    OPTION("budget", &(settings).budget_seconds), OPTION("precision", &(settings).precision_percent),                  \
        OPTION("confidence", &(settings).confidence_percent), OPTION("min", &(settings).least_ratio),                  \
        OPTION("metric", &(settings).metric), OPTION("ignore-failure", &(settings).ignores_failure),                   \
        OPTION("json", &(settings).json)

#define TIMING_OPTIONS(settings) TIMING_OPTIONS_BUT_PREPARE(settings), OPTION("prepare", &(settings).prepare)

#define TIMING_HELP                                                                                                    \
    "  --metric=METRIC       wall, cpu or instructions; the last two suit a busy machine (default: wall)\n"            \
    "  --prepare=COMMAND     runs before each run, and is not measured\n"                                              \
    "  --ignore-failure      accept any exit status of the measured commands\n"                                        \
    "  --budget=SECONDS      stop timing after this long (default: 30)\n"                                              \
    "  --precision=PERCENT   stop timing when the interval ends this close to the estimate (default: 1)\n"             \
    "  --confidence=PERCENT  the confidence of the interval (default: 95)\n"                                           \
    "  --min=RATIO           exit with status 2 unless a speed-up of at least this, such as 1.05, is shown\n"          \
    "  --json                print the results as JSON\n"

/* Checks the settings. */
struct pg_error *timing_options(const struct timing_settings *settings, struct pg_compare_options *ret);

/* The names are those of the two variants, by enum pg_side. */
void put_comparison(pg_buffer *out, const struct pg_comparison *comparison, const struct timing_settings *settings,
                    const char *const names[2]);

/* Adds members to the open object. */
void put_comparison_json(struct pg_json *json, const struct pg_comparison *comparison,
                         const struct timing_settings *settings, const pg_warnings *warnings);

/* Adds a warning if the two variants printed different output, or ended with different statuses. */
void judge_output(const struct pg_comparison *comparison, const char *const names[2], pg_warnings *warnings);

/* Says so if --min was missed, and returns the exit status. */
int judge_gain(const struct pg_comparison *comparison, const struct timing_settings *settings);

/* For pg_jobs.on_tick: shows on a terminal the time since a start, to which `began` points as a double from
 * pg_seconds_now. end_ticks erases that. */
void show_tick(void *began);
void end_ticks(void);
