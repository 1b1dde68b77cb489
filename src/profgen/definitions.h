/* Finding where the functions with certain names are defined in a binary, whether they ran or not. */
#pragma once

#include "binary/binary.h"
#include "binary/dwarf/source_files.h"

/* The name under which a compiler looks a function up. `gcov_version` is that of GCC's format, or 0 for LLVM's. */
struct pg_str pg_lookup_name(struct pg_str name, uint32_t gcov_version);

struct pg_definition_query {
    const struct pg_names *names; /* as pg_lookup_name gives them */
    uint32_t gcov_version;
    bool only_across_units; /* find nothing if only one unit would be searched */
    unsigned threads;
};

struct pg_named_definition {
    uint32_t name; /* an id of the query's names */
    struct pg_definition definition;
};

typedef PG_VEC(struct pg_named_definition) pg_named_definitions;

/* Appends the definitions of functions and of inlined calls, in the order of the debug information, and a function once
 * for each unit that has it. To keep large binaries quick, it searches only the units in which some function's symbol
 * has one of the names. */
struct pg_error *pg_definitions_find(struct pg_binary *binary, const struct pg_definition_query *query,
                                     struct pg_source_files *files, pg_named_definitions *ret);
