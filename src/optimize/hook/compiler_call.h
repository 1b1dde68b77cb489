/* Tells what the command line of a compiler asks for. Unless a function says otherwise, its argv starts after the
 * program's name. */
#pragma once

#include "argument.h"

enum pg_debug_level {
    PG_DEBUG_UNSTATED,
    PG_DEBUG_TOO_LITTLE, /* none, or less than a profile needs */
    PG_DEBUG_LINES,
    PG_DEBUG_FULL,
};

/* What a compiler's command line asks for. */
struct pg_compiler_call {
    enum pg_hook_entry source_kind; /* tells the compiler */
    bool is_query;   /* it only preprocesses, asks about the compiler, or is a test of a configure script */
    bool makes_code; /* it compiles or links, and does not just assemble */
    bool compiles, links;
    bool optimizes, warnings_are_errors;
    enum pg_debug_level debug_level;
    bool has_lto;
    bool is_for_shared_library; /* it links one, or compiles code that could go into one */
    bool refuses_lto;           /* it makes a kind of Rust crate for which rustc has no LTO */
    bool has_unique_names;      /* clang's -funique-internal-linkage-names */
    bool has_unstable_option;   /* rustc's -Z */
    const char *output;         /* NULL if it is not named */
    const char *crate_name;     /* likewise */
};

struct pg_compiler_call pg_hook_read_call(char **argv, enum pg_hook_entry source_kind);

/* autoconf, CMake, meson and makefiles try the compiler on programs of their own. Those are not the project's sources,
 * and the answers should be the same in all builds. */
bool pg_hook_is_configure_test(char **argv);

/* Whether gcc or clang uses LTO once it has read one more option. */
bool pg_hook_has_lto_after(const char *option, bool had_lto);

/* Whether a call of gcc or clang that links makes a static 64-bit program with the C library. */
bool pg_hook_links_statically(char **argv);

/* Whether a call of any compiler that links makes a dynamic program or library for this machine, with the C library.
 * This argv is whole, and `program` is the compiler's file. */
bool pg_hook_links_dynamically_for_host(char **argv, const char *program);
