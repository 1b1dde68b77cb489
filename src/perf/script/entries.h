/* The branch entries of one line, in every form that perf prints and without vector instructions. An entry is
 * FROM/TO/PREDICTION/ and further flags, and each address may be followed by its library in parentheses. */
#pragma once

#include "perf/samples.h"

/* Appends the branches that were taken, and for a batch of single branches the others too, up to the first
 * broken entry. False if there is one. */
bool pg_script_entries(struct pg_str entries, const struct pg_recording_options *options, struct pg_batch *batch);

/* Whether the last entry has all the fields that every perf prints. */
bool pg_script_entries_are_whole(struct pg_str entries);
