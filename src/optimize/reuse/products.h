/* Enters what a build made into the history, and picks the binaries that the profile is for. */
#pragma once

#include "optimize/reuse/state.h"

/* `began` is the time at which the pass began, which may have run the command more than once. */
struct pg_error *pg_note_products(struct pg_reuse_state *state, const struct pg_build *build, uint64_t began);

/* Keeps a private copy of a binary that is about to lose its symbols or be rewritten. */
struct pg_error *pg_keep_binary(struct pg_reuse_state *state, const struct pg_built_file *product, const char *from);

/* Appends the current programs and shared libraries, each once, and in a form that has its debug information. */
void pg_list_binaries(struct pg_reuse_state *state, pg_words *ret);

/* Links all the code of the current static libraries into a private program, which serves only to be read. Gives NULL
 * if there are none, and with a warning if they cannot be linked. */
struct pg_error *pg_link_static_libraries(struct pg_reuse_state *state, const char **ret);

/* The private copy from before the binary was stripped or rewritten, or else its own path. */
const char *pg_fullest_copy(struct pg_reuse_state *state, const struct pg_built_file *product);
