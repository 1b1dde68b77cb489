/* The text file beside a profile that says how to build with it. It names choices instead of flags, so that it also
 * serves another machine, another release of the compiler and another target. docs/optimize.md describes the format. */
#pragma once

#include "optimize/recipe.h"

/* The file's path is the profile's, followed by this. */
#define PG_RECIPE_SUFFIX ".recipe"

/* Start with a zeroed one. */
struct pg_recipe_file {
    struct pg_producer producer; /* of the sampled code */
    struct pg_recipe recipe;
    bool has_full_debug_info, has_lto; /* by the project's own flags */
    enum pg_post_link post_link;
    bool strips_debug_info, strips_symbols; /* what the project does to its binaries; only for BOLT */
    pg_words bolt_args;
    pg_words excluded;     /* as in pg_build_flags, but relative to the directory in which the build runs */
    struct pg_arena arena; /* holds the strings */
};

void pg_recipe_file_deinit(struct pg_recipe_file *file);

/* Adds an excluded file. Both paths are absolute, and `project` has no "." or "..". */
void pg_recipe_file_exclude(struct pg_recipe_file *file, const char *project, const char *path);

void pg_recipe_file_format(const struct pg_recipe_file *file, pg_buffer *out);

/* Both fill a zeroed result; release it after a failure too. `name` stands for the text in errors. A profile without a
 * recipe gives PG_ERROR_NOT_FOUND. */
struct pg_error *pg_recipe_file_parse(struct pg_str text, const char *name, struct pg_recipe_file *ret);
struct pg_error *pg_recipe_file_read(const char *profile, struct pg_recipe_file *ret);
