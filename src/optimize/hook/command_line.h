/* Reads and edits the command lines of compilers, ar, strip and objcopy. Each argv ends in NULL, and has its response
 * files expanded. Unless a function says otherwise, its argv starts after the program's name. */
#pragma once

#include "argv.h"
#include "protocol.h"

/* The name of a tool without its directory, target and version: "gcc" for /usr/bin/TARGET-linux-gnu-gcc-12. */
const char *pg_hook_tool_name(const char *path, char buffer[PATH_MAX]);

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

/* The path lasts only until the visitor returns. */
typedef void pg_hook_visitor(void *context, enum pg_hook_entry kind, const char *path);

/* Visits the inputs and the outputs of a call. */
void pg_hook_list_files(char **argv, const struct pg_compiler_call *call, pg_hook_visitor *visit, void *context);

/* Visits the files that ar is given. A new archive can hold old objects, which the linker's argv would not show. */
void pg_hook_list_archived(char **argv, pg_hook_visitor *visit, void *context);

/* The tools with which a build delivers its products, by copying or packing them. */
#define PG_HOOK_DELIVERING_TOOLS "cp mv install dpkg-deb tar zip"

/* Visits the arguments that may name what one of those tools writes. The paths may name inputs too, or nothing. */
void pg_hook_list_destinations(const char *tool, char **argv, pg_hook_visitor *visit, void *context);

/* Returns a new array with a whole argv and the flags that suit the call, or NULL if there is no memory. The flags come
 * last, where they win, but before a "--". A flag is left out if it would lower the project's debug level, and so is a
 * linker's flag if the call does not link, and a flag for LTO if the call cannot take it. This argv may still name
 * response files. */
char **pg_hook_add_flags(char **argv, char **flags, const struct pg_compiler_call *call);

/* Takes the options that make the linker strip out of a compiler's argv, in place. Returns whether there were any. */
bool pg_hook_drop_stripping(char **argv);

/* The same for the argv of a linker. *output gets the name of the file that it writes. */
bool pg_hook_drop_linker_stripping(char **argv, const char **output);

/* What the command line of strip or objcopy asks for. */
struct pg_strip_call {
    bool strips;
    const char *output; /* NULL if the inputs are changed in place */
    size_t input_count;
};

/* `inputs` gets the files, and needs as much room as argv. */
struct pg_strip_call pg_hook_read_strip_call(char **argv, bool is_objcopy, char **inputs);

/* Takes the options that strip out of objcopy's argv, in place. */
void pg_hook_drop_objcopy_stripping(char **argv);

/* Whether a call of gcc or clang that links makes a static 64-bit program with the C library. */
bool pg_hook_links_statically(char **argv);

/* Whether a call of any compiler that links makes a dynamic program or library for this machine, with the C library.
 * This argv is whole, and `program` is the compiler's file. */
bool pg_hook_links_dynamically_for_host(char **argv, const char *program);
