/* Makes files look out of date while a build runs, and undoes that for those that the build leaves alone.
 *
 * Nothing tells which compiled files a command would make, so it is safest to let the build system decide. */
#pragma once

#include <sys/stat.h>

#include "base/names.h"

struct pg_outdated_file {
    struct timespec own_time, given_time;
    char *aside; /* where the file is instead, or NULL */
};

/* Start with a zeroed one. */
struct pg_outdated {
    struct pg_names paths;                 /* of all files that were ever outdated */
    PG_VEC(struct pg_outdated_file) files; /* by the id of the path, less 1 */
    size_t restored;                       /* the number of those that need no more undoing */
};

/* Dates a compiled file back. A file of cargo is moved aside, because cargo ignores the times of its outputs. Returns
 * false if the file has been outdated before, or cannot be changed. */
bool pg_outdate_compiled(struct pg_outdated *outdated, const char *path);

/* Gives a source the present as its time. */
void pg_outdate_by_source(struct pg_outdated *outdated, const char *path);

/* Returns the number of compiled files that the build did not make again. */
size_t pg_outdated_restore(struct pg_outdated *outdated);

/* Restores the files too. */
void pg_outdated_deinit(struct pg_outdated *outdated);

/* For a file that cargo compiled, the directory such as target/release that holds it. Otherwise NULL. The caller frees
 * it. */
char *pg_cargo_directory_of(const char *path);

/* Whether the name ends like that of a source that a compiler is run on. */
bool pg_is_source_name(const char *path);

/* The name of a binary without what changes between its builds: the directory, cargo's hash, and the version
 * of a shared library. The caller frees it. */
char *pg_lasting_name(struct pg_str path);
