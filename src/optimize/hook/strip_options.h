/* Finds and removes the options that strip, in the command lines of compilers, linkers, strip and objcopy. Each argv
 * starts after the program's name. */
#pragma once

#include "argument.h"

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
