/* The zeros of a context-sensitive profile by probes. A zero tells the compiler that a probe's code exists and did not
 * run, so each context gets a line for every probe of its function.
 *
 * That is most of the lines, and the pre-inliner merges most contexts away. So until it has run, one mark can stand for
 * all the zeros of a large function. The mark is a line with a count of zero, at a location that no probe has, so
 * merging nodes merges their marks. The function's first line is always there, since entry counts are guessed from it.
 */
#pragma once

#include "binary/probes/probes.h"
#include "profile/profile.h"

/* A zeroed struct has put off no zeros. */
struct pg_probe_zeros {
    const struct pg_probes *probes;
    pg_location *first_lines; /* by owner; NULL unless marks are used */
};

/* With `put_off`, marks may be used. Nothing may then depend on a node's number of lines until they are replaced. */
void pg_probe_zeros_init(struct pg_probe_zeros *zeros, const struct pg_probes *probes, bool put_off);
void pg_probe_zeros_deinit(struct pg_probe_zeros *zeros);

/* Gives the node a line, or a mark, for each of the owner's probes. Any thread may call it for a node of its own. */
void pg_probe_zeros_add(const struct pg_probe_zeros *zeros, struct pg_profile *part, struct pg_node *node,
                        uint32_t owner);

/* Replaces every mark in the profile with the lines that it stands for. */
void pg_probe_zeros_replace_marks(const struct pg_probe_zeros *zeros, struct pg_profile *profile, unsigned threads);
