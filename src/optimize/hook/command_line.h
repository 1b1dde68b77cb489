/* Reads and edits the command lines of compilers, ar and strip. Each argv ends in NULL. Unless a function says
 * otherwise, its argv starts after the program's name. As part of the hook, this uses only the C library. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "protocol.h"

/* What a compiler's command line asks for. */
struct pg_compiler_call {
    bool is_query;   /* it only preprocesses, asks about the compiler, or is a test of a configure script */
    bool makes_code; /* it compiles or links, and does not just assemble */
    bool optimizes, has_debug_info;
};

struct pg_compiler_call pg_hook_read_call(char **argv);

/* Whether gcc or clang is asked to link a static 64-bit program with the C library. */
bool pg_hook_links_statically(char **argv);

/* The list has spaces between its items. */
bool pg_hook_is_one_of(const char *argument, const char *list);

/* The name of a tool without its directory, target and version: "gcc" for /usr/bin/TARGET-linux-gnu-gcc-12. */
const char *pg_hook_tool_name(const char *path, char buffer[PATH_MAX]);

typedef void pg_hook_visitor(void *context, enum pg_hook_entry kind, const char *path);

/* Visits the inputs and the output of a compiler. */
void pg_hook_list_files(char **argv, enum pg_hook_entry source_kind, bool optimizes, pg_hook_visitor *visit,
                        void *context);

/* Visits the objects that ar is given. A new archive can hold old objects, which the linker's argv would not show. */
void pg_hook_list_archived(char **argv, pg_hook_visitor *visit, void *context);

/* Returns a new array with a whole argv and the flags, which line breaks separate, or NULL if there is no memory. The
 * flags come last, where they win, but before a "--". With `keep_symbols`, options that strip are left out. The
 * result points into both inputs, and their strings are changed. */
char **pg_hook_add_flags(char **argv, char *flags, bool has_debug_info, bool keep_symbols);

/* Whether strip is asked to change its input, and not to make a new file or to print its help. */
bool pg_hook_strips_in_place(char **argv);
