/* The contexts of a profile by pseudo-probes: the frames of the calls on the stack, with those that tail calls removed,
 * and then the functions that the probe is inlined into. */
#pragma once

#include "profgen/options.h"
#include "profgen/symbolize/symbolizer.h"

/* Turns summed counters by stacks of calls into summed counters by named contexts. Those count probes rather than pcs,
 * by their positions in the order of addresses (see pg_probe_before):
 *
 * - A range stands for the block probes at the positions from `from` to `to`.
 * - A branch has the position of its call probe in `from`, and the name of its callee, or 0, in `to`.
 *
 * The symbolizer must have its probes and callees. */
void pg_find_probe_contexts(struct pg_counters *counters, const struct pg_symbolizer *symbolizer,
                            const struct pg_generate_options *options);
