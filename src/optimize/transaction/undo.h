/* Carries out a journal. Both functions can be repeated if they are killed halfway. */
#pragma once

#include "optimize/transaction/journal.h"

/* The suffix of the hidden name that an earlier output has until the run is committed. */
#define PG_EARLIER_SUFFIX "profgen-earlier"

/* The start of the temporary directory's name. */
#define PG_COPIES_PREFIX "/profgen-baseline-"

/* The path of the baseline's copy with this number. The caller frees it. */
char *pg_journal_copy_path(const struct pg_journal *journal, uint64_t number);

/* Restores the baseline, the earlier outputs and the sources' times. It deletes before it writes, so that it works on a
 * full disk. If the copies are gone, as after a reboot, it deletes the compiled files that have changed, and the next
 * build makes them again. `was_killed` says that the user may have worked in the tree since. */
struct pg_error *pg_journal_undo(const struct pg_journal *journal, bool was_killed);

/* Deletes the temporary directory and the hidden names of the earlier outputs. */
void pg_journal_delete_copies(const struct pg_journal *journal);
