/* Enters what a build made into the history, and picks the binaries that the profile is for. */
#pragma once

#include "optimize/reuse/state.h"

/* `began` is the time at which the pass began, which may have run the command more than once. */
struct pg_error *pg_note_products(struct pg_reuse_state *state, const struct pg_build *build, uint64_t began);

/* Keeps a private copy of a binary that is about to lose its symbols or be rewritten. */
struct pg_error *pg_keep_binary(struct pg_reuse_state *state, const struct pg_built_file *product, const char *from);

/* Appends the current programs and shared libraries, each once, and in a form that has its debug information. */
void pg_list_binaries(struct pg_reuse_state *state, pg_words *ret);
