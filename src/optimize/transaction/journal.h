/* The journal: what must be undone if a run of `optimize` does not succeed. An entry is written before the change that
 * it describes, so the next run can undo a run that was killed.
 *
 * The file starts with a header line. Each entry is its kind's letter, two decimal numbers and a path, separated by
 * spaces and ended by a NUL. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

enum pg_journal_kind {
    PG_JOURNAL_PROJECT = 'P', /* the working directory */
    PG_JOURNAL_COPIES = 'C',  /* the temporary directory */

    /* Files of the baseline. `number` names the copy, which hard links share, and `time` is the file's mtime. */
    PG_JOURNAL_COMPILED = 'B',  /* is restored whenever it differs */
    PG_JOURNAL_OTHER = 'G',     /* is restored if it is missing, or as PG_JOURNAL_REWRITTEN says */
    PG_JOURNAL_DIRECTORY = 'D', /* `number` is its mode */

    /* A later build wrote the file whose copy has this `number`. If the file's ctime is still `time`, nobody else has
     * written it since. */
    PG_JOURNAL_REWRITTEN = 'R',

    PG_JOURNAL_SOURCE = 'S',    /* `number` is the hash of its contents, and `time` its own mtime */
    PG_JOURNAL_TEMPORARY = 'T', /* is deleted */

    /* A file or directory that profgen writes. `number` is 1 if an earlier file is kept under a hidden name. */
    PG_JOURNAL_OUTPUT = 'O',
    PG_JOURNAL_WRITTEN = 'W', /* the outputs above were complete at `time`, so any later change is the user's */

    PG_JOURNAL_COMMITTED = '!', /* nothing is to be undone */
};

struct pg_journal_entry {
    enum pg_journal_kind kind;
    uint64_t number, time; /* times are in nanoseconds */
    const char *path;      /* absolute, or empty */
};

/* Start with a zeroed journal. */
struct pg_journal {
    char *path;
    int fd; /* holds the lock; valid if there is a path */
    PG_VEC(struct pg_journal_entry) entries;
    size_t written; /* the number of entries that are in the file */
    struct pg_arena arena;
};

/* Creates or opens the file, locks it, and reads the entries that an earlier run left. */
struct pg_error *pg_journal_open(struct pg_journal *journal, const char *path);

/* Appends the entries in the bytes of a file. A last entry that is cut short is ignored. */
struct pg_error *pg_journal_parse(struct pg_journal *journal, struct pg_str bytes, const char *name);

/* Copies the entry's path. The entry reaches the file with the next pg_journal_flush. */
void pg_journal_add(struct pg_journal *journal, struct pg_journal_entry entry);

/* Also creates the file again if a build has deleted it. */
struct pg_error *pg_journal_flush(struct pg_journal *journal);

/* Forgets all entries, and empties the file. */
struct pg_error *pg_journal_clear(struct pg_journal *journal);

/* The first entry of this kind, or NULL. */
const struct pg_journal_entry *pg_journal_find(const struct pg_journal *journal, enum pg_journal_kind kind);

bool pg_journal_has(const struct pg_journal *journal, enum pg_journal_kind kind, const char *path);

/* Releases the lock, and leaves the file. */
void pg_journal_deinit(struct pg_journal *journal);
