/* Adds the flags of a recipe to the command line of a compiler. */
#pragma once

#include "compiler_call.h"

/* Returns a new array with a whole argv and the flags that suit the call, or NULL if there is no memory. The flags come
 * last, where they win, but before a "--". A flag is left out if it would lower the project's debug level, and so is a
 * linker's flag if the call does not link, and a flag for LTO if the call cannot take it. This argv may still name
 * response files. */
char **pg_hook_add_flags(char **argv, char **flags, const struct pg_compiler_call *call);
