/* The flags that each release of each compiler needs, for the sampled build and for the optimised build. */
#pragma once

#include "binary/dwarf/producer.h"

/* Each list ends in NULL, and is empty if the compiler lacks the feature or needs no flag for it. */
typedef const char *pg_flag_list[7];

struct pg_compiler_flags {
    struct pg_producer since; /* the first release that these flags suit */

    /* Both builds need these, so that the compiler finds its own functions and places in the profile. */
    const char *debug_info; /* the least debug information that will do */
    pg_flag_list lines;     /* for a profile by source lines */
    pg_flag_list probes;    /* for a profile by pseudo-probes */
    pg_flag_list unique_names;
    pg_flag_list flow_sensitive;

    /* The sampled build. */
    pg_flag_list frame_pointers; /* for a profile with contexts */
    pg_flag_list keep_symbols;

    /* The optimised build. */
    const char *use_profile; /* followed by "=" and the profile's path */
    pg_flag_list no_profile_warnings;

    /* A build whose code will be laid out after linking. */
    pg_flag_list no_linker_flag_warnings;
    pg_flag_list for_bolt, for_propeller;
};

/* The compiler must be known. Release 0.0, which stands for an unknown one, gets the oldest flags. */
const struct pg_compiler_flags *pg_compiler_flags(struct pg_producer producer);

/* Whether rustc accepts the flag only with RUSTC_BOOTSTRAP=1 in the environment. */
static inline bool pg_flag_is_unstable(const char *flag)
{
    return pg_str_starts(pg_str_of(flag), "-Z");
}

/* The optimisations that BOLT's manual recommends. Without relocations, BOLT cannot move or split functions. */
const char *pg_bolt_flags(bool has_relocations);
