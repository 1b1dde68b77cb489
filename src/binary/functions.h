/* A binary's functions as llvm-profgen sees them: all of DWARF's subprograms that have one name are one function, which
 * may therefore have many ranges. The table is read-only once it is loaded, apart from the `sampled` marks. */
#pragma once

#include "base/names.h"
#include "binary/binary.h"

enum pg_naming {
    PG_NAMED_BY_DWARF,
    PG_NAMED_BY_SYMBOL, /* DWARF lacks its code */
    PG_NAMES_DISAGREE,  /* a symbol in its code has another name */
};

struct pg_function {
    uint32_t name;
    enum pg_naming naming;
    uint32_t first_range, range_count; /* in `ranges`; they include those that start where another function does */
    bool sampled;
};

struct pg_function_range {
    struct pg_range range;
    uint32_t function;
};

struct pg_functions {
    struct pg_binary *binary;
    struct pg_names *names;
    unsigned threads;
    PG_VEC(struct pg_function) all;
    pg_ranges ranges;
    PG_VEC(struct pg_function_range) by_start; /* of several with one start, only the first in the file */
    pg_u32s buckets; /* for each multiple of 1 << shift, how many of by_start start below it */
    unsigned shift;
    pg_u32s by_name;   /* for the id of a function's name, its index; 0 for other ids */
    pg_keyeds aliases; /* a function, and the GUID of another name that its symbols give it */
};

struct pg_function_options {
    const pg_u32s *pcs; /* rising; their functions are marked as sampled. With `all`, NULL marks every function. */
    bool all;           /* otherwise only the sampled functions are sure to be in the table */
    bool from_symbols;  /* adds those that DWARF lacks */
    unsigned threads;
};

/* Fills a zeroed table, and interns the functions' names. Each function in it has all its ranges. */
struct pg_error *pg_functions_load(struct pg_functions *functions, struct pg_binary *binary, struct pg_names *names,
                                   const struct pg_function_options *options);
void pg_functions_deinit(struct pg_functions *functions);

/* These lookups return NULL if nothing is found. */
const struct pg_function_range *pg_functions_range_at(const struct pg_functions *functions, uint32_t pc);
/* The same, but quick if pc lies in `last`, which may be NULL. */
const struct pg_function_range *pg_functions_range_near(const struct pg_functions *functions,
                                                        const struct pg_function_range *last, uint32_t pc);

struct pg_function *pg_functions_named(const struct pg_functions *functions, uint32_t name);

/* The function that a branch to pc enters. A jump to a cold part enters none. In a function of several ranges,
 * llvm-profgen takes GCC's specialised clones for cold parts too; `clones_too` does not. */
struct pg_function *pg_functions_entered_at(const struct pg_functions *functions, uint32_t pc, bool clones_too);

struct pg_range_slice {
    const struct pg_range *items;
    size_t count;
};

static inline struct pg_range_slice pg_ranges_of_function(const struct pg_functions *functions,
                                                          const struct pg_function *function)
{
    return (struct pg_range_slice){functions->ranges.items + function->first_range, function->range_count};
}
