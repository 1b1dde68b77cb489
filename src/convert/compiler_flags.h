/* The flags that each release of each compiler needs, for the sampled build and for the optimised build. */
#pragma once

#include "binary/dwarf/producer.h"

/* Each list ends in NULL, and is empty if the compiler lacks the feature or needs no flag for it. */
typedef const char *pg_flag_list[9];

/* A tuning is a named set of further flags for the build with the profile. No tuning changes the -O level, the target
 * or what the program does, and tunings combine freely. */
enum pg_tuning {
    PG_TUNING_REMOVE_PROBES, /* probes hinder some optimisations, so drop them once the profile is applied */
    PG_TUNING_INFER_COUNTS,  /* make the counts of a profile by lines consistent, and lay blocks out by them */
    PG_TUNING_WIDE_HOT,      /* treat the code of 99.99% of the counts as hot, instead of 99% */
    PG_TUNING_TAIL_DUP,      /* give each opcode of an interpreter its own copy of the dispatch */
    PG_TUNING_COPY_BLOCKS,   /* to save a branch, copy larger blocks and loops, and test a switch's likeliest case first
                              */
    PG_TUNING_INLINE_HOT,    /* inline larger functions at hot calls */
    PG_TUNING_INLINE_COLD,   /* inline small functions at calls that the profile takes for cold */
    PG_TUNING_COLD_FOR_SPEED,     /* do not optimise cold code for size */
    PG_TUNING_INLINE_BY_PRIORITY, /* inline the hottest calls first, as a profile by probes does by itself */
    PG_TUNING_ALIGN,              /* start functions and hot loops on a cache line */
    PG_TUNING_NO_PLT,             /* let a program call its shared libraries without the jump through the PLT */
    PG_TUNING_FUNCTION_SECTIONS,  /* let the linker order functions */
    PG_TUNING_THIN_LTO,
    PG_TUNING_LLD,              /* for a project whose own linker cannot do LTO */
    PG_TUNING_LOOPS,            /* the loop optimisations that gcc enables with an instrumented profile */
    PG_TUNING_PARTIAL_TRAINING, /* do not take functions without samples, and all that only they call, for cold */
    PG_TUNING_COUNT
};

/* Users store these names with their profiles, so a name never changes. */
extern const char *const pg_tuning_names[PG_TUNING_COUNT];

/* A set that has the bit PG_TUNING_BIT(tuning) for each of its tunings. */
typedef uint32_t pg_tunings;
#define PG_TUNING_BIT(tuning) ((pg_tunings)1 << (tuning))

struct pg_tuning_flags {
    pg_flag_list flags;    /* empty if the release lacks the tuning */
    pg_flag_list lto_link; /* for a link that generates the code, which `flags` do not reach */
};

/* How many builds to spend on finding the best tunings. */
enum pg_effort { PG_EFFORT_QUICK, PG_EFFORT_NORMAL, PG_EFFORT_MAX, PG_EFFORT_COUNT };

struct pg_candidate {
    pg_tunings tunings;
    enum pg_effort effort; /* the least effort that tries this candidate */
};

enum { PG_MAX_CANDIDATES = 5 };

struct pg_compiler_flags {
    struct pg_producer since; /* the first release that these flags suit */

    /* Both builds need these, so that the compiler finds its own functions and places in the profile. */
    const char *debug_info;      /* the least debug information that will do */
    const char *full_debug_info; /* for a project that asks for more, which `debug_info` would take away */
    pg_flag_list lines;          /* for a profile by source lines */
    pg_flag_list probes;         /* for a profile by pseudo-probes */
    pg_flag_list unique_names;   /* a static function gets a suffix from the path of its source */
    pg_flag_list plain_names;    /* undoes that, since `probes` implies it */
    pg_flag_list flow_sensitive;

    /* The sampled build. */
    pg_flag_list frame_pointers; /* for a profile with contexts */
    pg_flag_list keep_symbols;
    const char *keep_blocks[24]; /* keeps the control flow as it is when the compiler applies a profile; ends in NULL */

    /* The optimised build. */
    const char *use_profile;         /* followed by "=" and the profile's path */
    pg_flag_list hides_profile_path; /* which would otherwise reach the debug information, and so the build id */
    pg_flag_list lines_with_probes;  /* a release has no probes left, so its own samples need what `lines` gives */
    pg_flag_list no_profile_warnings;
    pg_flag_list no_warnings;

    /* A tuning that concerns one kind of profile is harmless with the other. The first candidate is the default, and
     * the only one for PG_EFFORT_QUICK. The others follow from the most promising to the least. None has ThinLTO. */
    struct pg_tuning_flags tunings[PG_TUNING_COUNT];
    struct pg_candidate candidates[PG_MAX_CANDIDATES];
    size_t candidate_count;
    pg_tunings advised; /* those that are worth adding without timing the result */

    /* A build whose code will be laid out after linking. */
    pg_flag_list no_linker_flag_warnings;
    pg_flag_list for_bolt, for_propeller;
};

/* The compiler must be known. Release 0.0, which stands for an unknown one, gets the oldest flags. */
const struct pg_compiler_flags *pg_compiler_flags(struct pg_producer producer);

/* The row for the next release of the same compiler that has other flags, or NULL. */
const struct pg_compiler_flags *pg_compiler_flags_after(const struct pg_compiler_flags *row);

/* Whether rustc accepts the flag only with RUSTC_BOOTSTRAP=1 in the environment. */
static inline bool pg_flag_is_unstable(const char *flag)
{
    return pg_str_starts(pg_str_of(flag), "-Z");
}

/* The optimisations that BOLT's manual recommends. Without relocations, BOLT cannot move or split functions. */
const char *pg_bolt_flags(bool has_relocations);
