/* A file that is mapped into memory for reading, and that another program may cut short or rewrite meanwhile.
 *
 * Reading a page that the file no longer has raises SIGBUS. While any file is mapped, a handler catches that signal,
 * puts zeros in place of the lost pages and lets the read go on. Every other SIGBUS goes to the handler that was there
 * before, which is put back when the last file is closed. So the bytes are always readable but not always right: call
 * pg_mapped_file_check before you use anything that was computed from them. */
#pragma once

#include "base/memory.h"
#include "base/str.h"

struct pg_mapped_file;

/* With `false`, opening a file no longer installs the handler, so reading a lost page raises SIGBUS as usual. */
void pg_mapped_file_handle_sigbus(bool enabled);

/* Anything but a regular file, such as a directory or a pipe, opens as an empty file. */
struct pg_error *pg_mapped_file_open(const char *path, struct pg_mapped_file **ret);

/* Accepts NULL. */
void pg_mapped_file_close(struct pg_mapped_file *file);
PG_DEFINE_POINTER_CLEANUP(struct pg_mapped_file, pg_mapped_file_close)

struct pg_str pg_mapped_file_bytes(const struct pg_mapped_file *file);

/* Each page that was read counts as the process's memory until it is dropped. Dropping is safe at any time and from
 * any thread: the bytes stay readable, and the kernel maps them again from its cache when they are next read. */
void pg_mapped_file_drop_pages(struct pg_mapped_file *file);

/* Reading one byte makes the kernel map about this much around it. */
enum { PG_FAULT_AROUND_SIZE = 64 << 10 };

/* Says that about `size` more bytes were read and will not be needed again soon. Whenever these add up to a small share
 * of the file, it drops all pages. `file` may be NULL. */
void pg_mapped_file_note_read(struct pg_mapped_file *file, size_t size);

/* An error if the file has been written to since it was opened. Deleting it, or renaming another file over it, leaves
 * the mapped bytes as they were and is no error. */
struct pg_error *pg_mapped_file_check(const struct pg_mapped_file *file);

/* Whether the file has become shorter, or lost pages. For a file that may grow while it is read, such as a recording,
 * ask this in place of pg_mapped_file_check. */
bool pg_mapped_file_was_cut(const struct pg_mapped_file *file);
