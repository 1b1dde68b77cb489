/* Copying, comparing and listing the files of the user's tree. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"
#include "base/str.h"

/* Creates `to` with the contents, mode, owner, extended attributes and times of a regular file or a symbolic link.
 * Leaves no file after a failure. */
struct pg_error *pg_file_copy(const char *from, const char *to);

/* Makes `to` a hard link, which needs no space. Copies the file if that is impossible, as across file systems. */
struct pg_error *pg_file_link_or_copy(const char *from, const char *to);

/* A hash of a regular file's bytes or of a symbolic link's target. It is 0 only if the file cannot be read. */
uint64_t pg_file_hash(const char *path);

/* Whether two regular files have the same bytes. The paths may be symbolic links. */
bool pg_files_are_equal(const char *first, const char *second);

/* The time of the file's last change of any kind (its ctime) in nanoseconds, or 0 if it does not exist. */
uint64_t pg_file_change_time(const char *path);

/* Whether this is an ELF file, an archive or LLVM bitcode. */
bool pg_file_is_compiled(const char *path);

static inline bool pg_is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* The path of ".NAME.SUFFIX" beside the file. The caller frees it. */
char *pg_hidden_name(const char *path, const char *suffix);

/* Creates the missing directories above the file at an absolute path. */
void pg_make_parents(const char *path);

typedef struct pg_error *pg_file_visitor(void *context, const char *path, const struct stat *facts);

/* Visits everything below a directory, and each directory before its contents. It follows no link, stays on one file
 * system, and leaves out the directories of version control and `skipped`, which may be NULL. */
struct pg_error *pg_visit_files(const char *directory, const char *skipped, pg_file_visitor *visit, void *context);

/* Deletes the files in a directory, and then the directory. */
void pg_remove_directory(const char *path);
