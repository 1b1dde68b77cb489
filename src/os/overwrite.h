/* Keeps a command from writing over a file that it reads, or from writing two outputs to one file.
 *
 * Files are compared by identity, so spellings, symbolic links and hard links make no difference. Only regular files
 * count, since nothing is lost by writing to a device or a pipe. The readers note each file that they open, and
 * pg_output_write checks each file that it writes, so a command needs these functions only to fail earlier. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/* Starts to note inputs, for the rest of the process. Call it before any other thread starts. A program that embeds
 * the library does not, because it may well rewrite a file that it read earlier. */
void pg_overwrite_protect_inputs(void);

/* Notes that the file is an input. "-" is standard input, and NULL is ignored. Any thread may call it. */
void pg_overwrite_note_input(const char *path);

/* Lets an output take the place of the input that was noted under exactly this path, to update it. */
void pg_overwrite_allow_update(const char *path);

/* Fails if one of the outputs is an input noted so far, or if two are one file, even one that does not exist yet.
 * "-" is standard output, and NULL items are ignored. An output in a directory that does not exist yet passes. */
struct pg_error *pg_overwrite_check(const char *const *outputs, size_t count);

/* Whether writing the output would change this existing input. */
bool pg_overwrite_would_change(const char *output, const char *input);
