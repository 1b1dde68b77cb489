/* The compiler that built a binary's code, as its debug information states it. */
#pragma once

#include "binary/dwarf/debug.h"

enum pg_compiler { PG_COMPILER_UNKNOWN, PG_COMPILER_CLANG, PG_COMPILER_GCC, PG_COMPILER_RUSTC };

static inline const char *pg_compiler_name(enum pg_compiler compiler)
{
    return (const char *const[]){"an unknown compiler", "clang", "gcc", "rustc"}[compiler];
}

/* The release is 0.0 if it is not stated. */
struct pg_producer {
    enum pg_compiler compiler;
    uint32_t major, minor;
};

/* A binary often holds code of several compilers, such as start files from gcc in a program from clang. This gives the
 * producer whose units weigh the most, of those that are known. `weights` has a number for each unit of the opened
 * debug information. The units whose number is not 0 must have been indexed. */
struct pg_producer pg_producer_by_weight(const struct pg_debug *debug, const uint64_t *weights);

/* The version of GCC's profile format that a compiler takes, or 0 if it is not a known release of gcc. */
uint32_t pg_producer_gcov_version(struct pg_producer producer);
