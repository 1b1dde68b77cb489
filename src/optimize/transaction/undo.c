#include "optimize/transaction/undo.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "optimize/transaction/files.h"
#include "os/clock.h"

char *pg_journal_copy_path(const struct pg_journal *journal, uint64_t number)
{
    const struct pg_journal_entry *copies = pg_journal_find(journal, PG_JOURNAL_COPIES);
    return pg_format("%s/%" PRIu64, copies ? copies->path : "/nonexistent", number);
}

static struct pg_error *undo_output(const struct pg_journal_entry *output, uint64_t written)
{
    PG_AUTO_FREE char *earlier = pg_hidden_name(output->path, PG_EARLIER_SUFFIX);
    struct stat facts;
    if (lstat(output->path, &facts) == 0 && S_ISREG(facts.st_mode) && pg_nanoseconds(facts.st_mtim) > written)
        return NULL;
    if (!output->number)
        remove(output->path);
    else if (rename(earlier, output->path) != 0 && errno != ENOENT)
        return pg_error_system(errno, "put back", output->path);
    return NULL;
}

/* Going backwards empties a directory before it is removed. */
static struct pg_error *undo_outputs(const struct pg_journal *journal, bool was_killed)
{
    struct pg_error *error = NULL;
    uint64_t written = UINT64_MAX;
    for (size_t i = journal->entries.count; i--;) {
        const struct pg_journal_entry *entry = &journal->entries.items[i];
        if (entry->kind == PG_JOURNAL_WRITTEN && was_killed)
            written = entry->time;
        else if (entry->kind == PG_JOURNAL_OUTPUT)
            error = pg_error_first(error, undo_output(entry, written));
        else if (entry->kind == PG_JOURNAL_TEMPORARY)
            unlink(entry->path);
    }
    return error;
}

/* What is known of one copy of the baseline. */
struct copy {
    uint64_t rewritten;     /* the time of the last PG_JOURNAL_REWRITTEN */
    const char *first_name; /* in the tree, once the file is back */
};

typedef PG_VEC(struct copy) copies;

static bool is_saved_file(const struct pg_journal_entry *entry)
{
    return entry->kind == PG_JOURNAL_COMPILED || entry->kind == PG_JOURNAL_OTHER;
}

static bool differs_from_copy(const struct pg_journal *journal, const struct pg_journal_entry *file)
{
    PG_AUTO_FREE char *copy = pg_journal_copy_path(journal, file->number);
    struct stat now, saved;
    if (lstat(file->path, &now) != 0 || pg_nanoseconds(now.st_mtim) != file->time)
        return true;
    return lstat(copy, &saved) == 0 && (now.st_size != saved.st_size || pg_file_hash(file->path) != pg_file_hash(copy));
}

static void delete_changed_files(const struct pg_journal *journal, const copies *known)
{
    PG_AUTO_FREE pg_words changed = {0};
    PG_EACH (file, &journal->entries) {
        if (!is_saved_file(file) || file->number >= known->count)
            continue;
        PG_AUTO_FREE char *copy = pg_journal_copy_path(journal, file->number);
        bool is_ours =
            file->kind == PG_JOURNAL_COMPILED ||
            (pg_file_change_time(copy) && pg_file_change_time(file->path) == known->items[file->number].rewritten);
        if (is_ours && differs_from_copy(journal, file))
            pg_vec_push(&changed, file->path);
    }

    /* Deleting one name of a file changes the ctime of its other names. */
    PG_EACH (path, &changed)
        unlink(*path);
}

static struct pg_error *restore_if_missing(const struct pg_journal *journal, const struct pg_journal_entry *file,
                                           struct copy *known)
{
    PG_AUTO_FREE char *copy = pg_journal_copy_path(journal, file->number);
    if (!pg_file_change_time(file->path)) {
        if (!pg_file_change_time(copy))
            return NULL;
        pg_make_parents(file->path);
        PG_TRY(pg_file_link_or_copy(known->first_name ? known->first_name : copy, file->path));
    } else if (file->kind == PG_JOURNAL_OTHER) {
        return NULL;
    }
    if (!known->first_name)
        known->first_name = file->path;
    return NULL;
}

static void restore_time(const struct pg_journal_entry *source)
{
    struct stat now;
    struct timespec own = {(time_t)(source->time / PG_SECOND), (long)(source->time % PG_SECOND)};
    if (stat(source->path, &now) == 0 && pg_nanoseconds(now.st_mtim) != source->time &&
        pg_file_hash(source->path) == source->number)
        utimensat(AT_FDCWD, source->path, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, own}, 0);
}

struct pg_error *pg_journal_undo(const struct pg_journal *journal, bool was_killed)
{
    /* Copies are numbered from 0, so there are fewer of them than entries. */
    PG_AUTO_FREE copies known = {0};
    pg_vec_extend(&known, journal->entries.count);
    PG_EACH (entry, &journal->entries)
        if (entry->kind == PG_JOURNAL_REWRITTEN && entry->number < known.count)
            known.items[entry->number].rewritten = entry->time;

    struct pg_error *error = undo_outputs(journal, was_killed);
    delete_changed_files(journal, &known);
    PG_EACH (entry, &journal->entries) {
        if (entry->kind == PG_JOURNAL_DIRECTORY && mkdir(entry->path, 0700) == 0)
            chmod(entry->path, (mode_t)entry->number);
        else if (entry->kind == PG_JOURNAL_SOURCE)
            restore_time(entry);
        else if (is_saved_file(entry) && entry->number < known.count)
            error = pg_error_first(error, restore_if_missing(journal, entry, &known.items[entry->number]));
    }
    return error;
}

void pg_journal_delete_copies(const struct pg_journal *journal)
{
    PG_EACH (entry, &journal->entries) {
        if (entry->kind == PG_JOURNAL_OUTPUT) {
            PG_AUTO_FREE char *earlier = pg_hidden_name(entry->path, PG_EARLIER_SUFFIX);
            unlink(earlier);
        }
        if (entry->kind == PG_JOURNAL_COPIES && strstr(entry->path, PG_COPIES_PREFIX))
            pg_remove_directory(entry->path);
    }
}
