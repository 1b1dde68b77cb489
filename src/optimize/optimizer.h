/* The state of one optimisation, and what its steps share. */
#pragma once

#include "optimize/request.h"
#include "optimize/stash.h"

struct pg_optimizer {
    const struct pg_workshop *workshop;
    const struct pg_optimize_request *request;
    struct pg_optimization *result;
    struct pg_build last_build;
    struct pg_stash baseline;
    char *obstacle;          /* why the two builds cannot take turns, or NULL */
    enum pg_side installed;  /* without turns: the build that is in the tree */
    bool tree_is_unfinished; /* a build with our flags has begun, and the optimised one is not in place */
};

void pg_optimizer_deinit(struct pg_optimizer *optimizer);

/* These tell the observer. The last takes the text. */
void pg_optimizer_begin_step(const struct pg_optimizer *optimizer, const char *title);
void pg_optimizer_show_command(const struct pg_optimizer *optimizer, const char *line);
void pg_optimizer_note(const struct pg_optimizer *optimizer, char *text);

/* Takes the error. One that is not a lack of memory only keeps the builds from taking turns. */
struct pg_error *pg_optimizer_note_obstacle(struct pg_optimizer *optimizer, struct pg_error *error);

/* Without flags, this is the project's own build. */
struct pg_error *pg_optimizer_build(struct pg_optimizer *optimizer, const struct pg_build_flags *flags);

/* Times the build in the tree against the one in the stash. There must be no obstacle yet. If one turns up, this still
 * succeeds, but the result means nothing. */
struct pg_error *pg_optimizer_time_in_turns(struct pg_optimizer *optimizer, struct pg_stash *before,
                                            struct pg_comparison *ret);
