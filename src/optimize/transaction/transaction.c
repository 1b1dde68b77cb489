#include "optimize/transaction/transaction.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "optimize/transaction/files.h"
#include "optimize/transaction/undo.h"
#include "os/path.h"
#include "os/procfs.h"

/* Every command of a run has the run's temporary directory in this environment variable. */
#define RUN_VARIABLE "PROFGEN_OPTIMIZE_RUN"

enum { KILL_ATTEMPTS = 500, KILL_PAUSE_MICROSECONDS = 10000 };

/* A build or a recorder outlives a run that is killed, and would write to the tree after the repair. */
static void kill_commands_of_run(const char *directory)
{
    PG_AUTO_FREE char *setting = pg_format(RUN_VARIABLE "=%s", directory);
    PG_AUTO_FREE pg_u32s pids = {0};
    PG_AUTO_FREE pg_buffer environment = {0};
    bool found = true;
    for (int attempt = 0; found && attempt < KILL_ATTEMPTS; attempt++) {
        found = false;
        pg_proc_list(0, &pids);
        PG_EACH (pid, &pids)
            if ((pid_t)*pid != getpid() && pg_proc_read(&environment, "/proc/%u/environ", *pid) && environment.count &&
                memmem(environment.items, environment.count, setting, strlen(setting) + 1))
                found |= kill((pid_t)*pid, SIGKILL) == 0;
        usleep(KILL_PAUSE_MICROSECONDS);
    }
}

static struct pg_error *repair(struct pg_transaction *transaction)
{
    struct pg_journal *journal = &transaction->journal;
    const struct pg_journal_entry *project = pg_journal_find(journal, PG_JOURNAL_PROJECT);
    const struct pg_journal_entry *copies = pg_journal_find(journal, PG_JOURNAL_COPIES);
    if (project && strcmp(project->path, transaction->project) != 0)
        return pg_error_new(PG_ERROR_USAGE,
                            "%s is from a run in %s, which was killed\n"
                            "this tree may hold files that were compiled for sampling; clean it, and remove the file",
                            journal->path, project->path);
    if (copies && !pg_journal_find(journal, PG_JOURNAL_COMMITTED)) {
        kill_commands_of_run(copies->path);
        PG_TRY(pg_journal_undo(journal, true));
        transaction->has_repaired = true;
    }
    pg_journal_delete_copies(journal);

    PG_AUTO_FREE PG_VEC(struct pg_journal_entry) sources = {0};
    PG_EACH (entry, &journal->entries)
        if (transaction->has_repaired && entry->kind == PG_JOURNAL_SOURCE && pg_file_hash(entry->path) == entry->number)
            pg_vec_push(&sources, *entry);
    PG_TRY(pg_journal_clear(journal));
    PG_EACH (source, &sources) {
        pg_vec_push(&transaction->repaired_sources, source->path);
        pg_journal_add(journal, *source);
    }
    return NULL;
}

static bool make_directory(struct pg_transaction *transaction, const char *parent)
{
    PG_AUTO_FREE char *real = pg_real_path(parent);
    if (!real)
        return false;
    free(transaction->directory);
    transaction->directory = NULL;
    transaction->directory = pg_format("%s" PG_COPIES_PREFIX "XXXXXX", strcmp(real, "/") ? real : "");
    return mkdtemp(transaction->directory) != NULL;
}

struct pg_error *pg_transaction_begin(struct pg_transaction *transaction, const char *output)
{
    struct pg_journal *journal = &transaction->journal;
    transaction->project = pg_real_path(".");
    if (!transaction->project)
        return pg_error_system(errno, "find", "the working directory");
    PG_AUTO_FREE char *home = access(".", W_OK) == 0 ? pg_format("%s/", transaction->project)
                                                     : pg_format("%.*s", pg_directory_length(output), output);
    PG_AUTO_FREE char *path = pg_format("%s" PG_JOURNAL_NAME, home);
    PG_TRY(pg_journal_open(journal, path));
    PG_TRY(repair(transaction));
    transaction->is_open = true;

    const char *temporary = getenv("TMPDIR");
    if (!make_directory(transaction, temporary && *temporary ? temporary : P_tmpdir) &&
        !make_directory(transaction, home))
        return pg_error_system(errno, "create", "a temporary directory");
    pg_journal_add(journal, (struct pg_journal_entry){.kind = PG_JOURNAL_PROJECT, .path = transaction->project});
    pg_journal_add(journal, (struct pg_journal_entry){.kind = PG_JOURNAL_COPIES, .path = transaction->directory});
    if (setenv(RUN_VARIABLE, transaction->directory, 1) != 0)
        return pg_error_no_memory();
    return pg_journal_flush(journal);
}

struct pg_error *pg_transaction_claim(struct pg_transaction *transaction, const char *path)
{
    struct pg_journal *journal = &transaction->journal;
    PG_AUTO_FREE char *target = pg_follow_links(path);
    if (!target)
        return pg_error_system(ELOOP, "write", path);
    PG_EACH (entry, &journal->entries)
        if (entry->kind == PG_JOURNAL_OUTPUT && strcmp(entry->path, target) == 0) {
            pg_journal_add(journal, *entry);
            return pg_journal_flush(journal);
        }
    struct stat facts;
    bool exists = lstat(target, &facts) == 0;
    if (exists && !S_ISREG(facts.st_mode))
        return NULL;

    /* Until the entry is there, a rollback must not take a partial copy for the earlier file. */
    PG_AUTO_FREE char *earlier = pg_hidden_name(target, PG_EARLIER_SUFFIX);
    if (exists) {
        pg_journal_add(journal, (struct pg_journal_entry){.kind = PG_JOURNAL_TEMPORARY, .path = earlier});
        PG_TRY(pg_journal_flush(journal));
        unlink(earlier);
        PG_TRY(pg_file_link_or_copy(target, earlier));
    }
    pg_journal_add(journal, (struct pg_journal_entry){.kind = PG_JOURNAL_OUTPUT, .number = exists, .path = target});
    return pg_journal_flush(journal);
}

struct pg_error *pg_transaction_note_written(struct pg_transaction *transaction)
{
    pg_journal_add(&transaction->journal,
                   (struct pg_journal_entry){.kind = PG_JOURNAL_WRITTEN, .time = pg_clock_read(CLOCK_REALTIME)});
    return pg_journal_flush(&transaction->journal);
}

static void end(struct pg_transaction *transaction)
{
    pg_journal_delete_copies(&transaction->journal);
    unlink(transaction->journal.path);
    transaction->is_open = false;
}

struct pg_error *pg_transaction_commit(struct pg_transaction *transaction)
{
    pg_journal_add(&transaction->journal, (struct pg_journal_entry){.kind = PG_JOURNAL_COMMITTED});
    PG_TRY(pg_journal_flush(&transaction->journal));
    end(transaction);
    return NULL;
}

struct pg_error *pg_transaction_roll_back(struct pg_transaction *transaction)
{
    if (!transaction->is_open)
        return NULL;
    PG_TRY(pg_journal_undo(&transaction->journal, false));
    end(transaction);
    return NULL;
}

void pg_transaction_deinit(struct pg_transaction *transaction)
{
    unsetenv(RUN_VARIABLE);
    pg_journal_deinit(&transaction->journal);
    free(transaction->project);
    free(transaction->directory);
    free((void *)transaction->repaired_sources.items);
}
