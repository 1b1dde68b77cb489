/* Makes a run of `optimize` all or nothing. It ends either with a commit, or with a rollback to the baseline and the
 * earlier outputs. If the process is killed before either, the next transaction in the project does the rollback. */
#pragma once

#include "optimize/transaction/journal.h"

#define PG_JOURNAL_NAME ".profgen-journal"

/* Start with a zeroed transaction. */
struct pg_transaction {
    struct pg_journal journal;
    char *project;   /* the real path of the working directory */
    char *directory; /* for temporary files, but no directories; it is deleted with them when the transaction ends */
    bool is_open;

    bool has_repaired;         /* a killed run was rolled back */
    pg_words repaired_sources; /* the sources that its baseline compiled */
};

/* The journal is kept in the working directory, or beside `output` if that directory cannot be written. */
struct pg_error *pg_transaction_begin(struct pg_transaction *transaction, const char *output);

/* Call this before writing or deleting one of profgen's own outputs, or creating a directory for them. A rollback puts
 * back what was at the absolute path. An existing file must be replaced by renaming, and not written in place. */
struct pg_error *pg_transaction_claim(struct pg_transaction *transaction, const char *path);

/* Says that the claimed outputs are complete. If the run is killed and the user then replaces one, that file stays. */
struct pg_error *pg_transaction_note_written(struct pg_transaction *transaction);

struct pg_error *pg_transaction_commit(struct pg_transaction *transaction);

/* After a failure the journal stays, so that the next run tries again. */
struct pg_error *pg_transaction_roll_back(struct pg_transaction *transaction);

void pg_transaction_deinit(struct pg_transaction *transaction);
