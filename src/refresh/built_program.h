/* The shapes of a build's functions, under the names by which its compiler looks them up in a profile. */
#pragma once

#include "binary/binary.h"
#include "profile/profile.h"
#include "refresh/shapes.h"

/* What a binary shows of how it was compiled. */
struct pg_binary_traits {
    bool lacks_probes; /* the profile is by probes, and some of its functions in this binary have none */

    /* Only for a binary that lacks probes. A call that clang inlined because of a profile by probes keeps its probe's
     * index in its discriminator, even if the probes were then removed. */
    bool has_probe_discriminators, has_line_discriminators;
};

/* A zeroed struct is empty. It may not be moved once it is filled. */
struct pg_built_program {
    struct pg_shapes shapes;
    struct pg_names names;
    struct pg_gcc_details gcc;
    PG_VEC(struct pg_binary_traits) traits; /* for each binary */
    struct pg_table by_guid;                /* the names; only for a profile with MD5 names */
};

void pg_built_program_deinit(struct pg_built_program *program);

/* The build's function that has the very name of one of the profile, or 0. */
uint32_t pg_built_program_find(const struct pg_built_program *program, const struct pg_profile *profile, uint32_t name);

/* The name under which the compiler of the profile's format looks a function up. */
struct pg_str pg_name_in_compiler(const struct pg_profile *profile, struct pg_str name);
