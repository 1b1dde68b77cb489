/* Filling the symbolizer with what one conversion needs to look up, and no more. Each function fails if the debug
 * information or the probes that it reads are damaged. */
#pragma once

#include "profgen/options.h"
#include "profgen/symbolize/symbolizer.h"
#include "profile/profile.h"

/* An empty symbolizer whose names go into `names`. */
struct pg_symbolizer pg_symbolizer_for(struct pg_binary *binary, const struct pg_generate_options *options,
                                       struct pg_names *names);

/* For building the profile from summed counters: the functions that they touch, with their probes, their places and
 * their names as callees. The symbolizer's names must be the profile's. */
struct pg_error *pg_look_up_counters(struct pg_symbolizer *symbolizer, const struct pg_counters *counters,
                                     const struct pg_generate_options *options, struct pg_profile *profile);

/* For naming the contexts of summed counters, without building a profile: only the places of the code that they touch.
 */
struct pg_error *pg_look_up_places(struct pg_symbolizer *symbolizer, const struct pg_counters *counters,
                                   unsigned threads);

/* For refining a profile that was read: every function, and what is needed to measure those that the profile names. */
struct pg_error *pg_look_up_profile(struct pg_symbolizer *symbolizer, const struct pg_generate_options *options,
                                    struct pg_profile *profile);

/* Marks as sampled just the functions in which a range starts, or a branch starts or ends, or a stack has a call.
 * Naming the contexts changes that set, since it splits ranges and replaces the stacks. Like llvm-profgen, the
 * pre-inliner measures the functions of the later set. */
void pg_mark_sampled_functions(struct pg_symbolizer *symbolizer, const struct pg_counters *counters, unsigned threads);
