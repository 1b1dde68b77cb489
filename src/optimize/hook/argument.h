/* Reads the command lines of compilers and binutils one argument at a time, and tells what kind of file each names.
 * Each argv ends in NULL, and has its response files expanded. */
#pragma once

#include "argv.h"
#include "protocol.h"

/* The options of gcc and clang, and those of rustc, whose value can be the next argument. */
extern const char pg_hook_c_options[], pg_hook_rustc_options[];

/* An option with its value, in whichever way the two were joined, or an operand. */
struct pg_hook_argument {
    char name[32];     /* empty unless it is an option with a value */
    const char *value; /* otherwise the whole argument */
};

/* Moves *argv past the next argument. Returns false at the end. */
bool pg_hook_next_argument(char ***argv, const char *options_with_values, struct pg_hook_argument *ret);

bool pg_hook_is_operand(const struct pg_hook_argument *argument);

/* The list has spaces between its items, and no dots. */
bool pg_hook_has_extension(const char *path, const char *list);

const char *pg_hook_base_name(const char *path);

/* The name of a tool without its directory, target and version: "gcc" for /usr/bin/TARGET-linux-gnu-gcc-12. */
const char *pg_hook_tool_name(const char *path, char buffer[PATH_MAX]);

/* Builds give their object files many extensions, such as .lo, .os and .obj, so the contents decide for those. */
bool pg_hook_is_object(const char *path);

enum pg_hook_input { PG_INPUT_NONE, PG_INPUT_SOURCE, PG_INPUT_HEADER, PG_INPUT_ASSEMBLY, PG_INPUT_OBJECT };

/* `language` is the value of the last -x before the argument. */
enum pg_hook_input pg_hook_input_of(const struct pg_hook_argument *argument, const char *language);

bool pg_hook_is_rust_source(const struct pg_hook_argument *argument);

/* The value of rustc's codegen option `name`, if the argument sets it; otherwise NULL. */
const char *pg_hook_codegen_value(const struct pg_hook_argument *argument, const char *name);
