/* What a recording's figures mean, and handing those figures to the process that started the recorder. */
#pragma once

#include "record/options.h"

/* The kernel counts CPU time in steps of several milliseconds. */
#define PG_LEAST_MEASURABLE_SECONDS 0.05

/* Appends copies of the sampler's warnings, and warnings of lost records and of too few samples. `is_attached` says
 * that running processes were recorded. Without `wants_enough`, only no samples at all are too few. `remedy` tells the
 * user how to ask for more. */
void pg_record_result_judge(const struct pg_record_stats *stats, bool is_attached, bool wants_enough,
                            const char *remedy, pg_warnings *warnings);

/* `profgen record` saves its result in the file that this environment variable names. Writer and reader are the same
 * build of profgen, so the file holds the struct's bytes, and then each warning's hint, message and a NUL. */
#define PG_RECORD_RESULT_VARIABLE "PROFGEN_RECORD_RESULT"

struct pg_error *pg_record_result_save(const char *path, const struct pg_record_stats *stats);

/* Fills zeroed figures. Release them after a failure too. */
struct pg_error *pg_record_result_load(const char *path, struct pg_record_stats *ret);
void pg_record_result_deinit(struct pg_record_stats *stats);
