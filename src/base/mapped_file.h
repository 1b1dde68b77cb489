/* A file that is mapped into memory for reading, and that another program may cut short or rewrite meanwhile.
 *
 * Reading a page that the file no longer has raises SIGBUS. While any file is mapped, a handler catches that signal,
 * puts zeros in place of the lost pages and lets the read go on. Every other SIGBUS goes to the handler that was there
 * before, which is put back when the last file is closed. So the bytes are always readable but not always right: call
 * pg_mapped_file_check before you use anything that was computed from them. */
#pragma once

#include "base/error.h"
#include "base/str.h"

struct pg_mapped_file;

/* Anything but a regular file, such as a folder or a pipe, opens as an empty file. */
struct pg_error *pg_mapped_file_open(const char *path, struct pg_mapped_file **ret);

/* Accepts NULL. */
void pg_mapped_file_close(struct pg_mapped_file *file);

struct pg_str pg_mapped_file_bytes(const struct pg_mapped_file *file);

/* An error if the file has been written to since it was opened. Deleting it, or renaming another file over it, leaves
 * the mapped bytes as they were and is no error. */
struct pg_error *pg_mapped_file_check(const struct pg_mapped_file *file);

/* Whether the file has become shorter, or lost pages. For a file that may grow while it is read, such as a recording,
 * ask this in place of pg_mapped_file_check. */
bool pg_mapped_file_was_cut(const struct pg_mapped_file *file);
