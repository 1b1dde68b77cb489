#include "optimize/transaction/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>

#include "optimize/transaction/files.h"
#include "os/cleanup.h"

static const char header[] = "profgen optimize journal 1\n";

static bool is_at_path(int fd, const char *path)
{
    struct stat opened, named;
    return fstat(fd, &opened) == 0 && lstat(path, &named) == 0 && pg_is_same_file(&opened, &named);
}

static struct pg_error *open_and_lock(const char *path, int *ret)
{
    *ret = open(path, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (*ret < 0)
        return pg_error_system(errno, "write", path);
    if ((flock(*ret, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) && is_at_path(*ret, path))
        return NULL;
    pg_close(ret);
    return pg_error_new(PG_ERROR_USAGE, "another profgen optimize is running here, and holds %s\nwait until it ends",
                        path);
}

struct pg_error *pg_journal_open(struct pg_journal *journal, const char *path)
{
    journal->fd = -1;
    journal->path = pg_format("%s", path);
    PG_TRY(open_and_lock(path, &journal->fd));
    struct stat facts;
    if (fstat(journal->fd, &facts) != 0)
        return pg_error_system(errno, "read", path);
    if (facts.st_size && facts.st_uid != geteuid())
        return pg_error_new(PG_ERROR_USAGE,
                            "%s is from another user's run, which was killed\n"
                            "run profgen optimize as that user, or clean the tree and remove the file",
                            path);
    PG_AUTO_FREE char *bytes = pg_alloc((size_t)facts.st_size + 1, 1);
    ssize_t size = pread(journal->fd, bytes, (size_t)facts.st_size, 0);
    if (size < 0)
        return pg_error_system(errno, "read", path);
    PG_TRY(pg_journal_parse(journal, (struct pg_str){bytes, (size_t)size}, path));
    journal->written = journal->entries.count;
    return NULL;
}

static bool parse_entry(struct pg_str text, struct pg_journal_entry *ret)
{
    if (!text.size || !strchr("PCBGDRSTOW!", text.data[0]))
        return false;
    ret->kind = (enum pg_journal_kind)text.data[0];
    text = pg_str_from(text, 1);
    bool has_numbers = pg_str_eat(&text, " ") && pg_str_eat_decimal(&text, &ret->number) && pg_str_eat(&text, " ") &&
                       pg_str_eat_decimal(&text, &ret->time) && pg_str_eat(&text, " ");
    ret->path = text.data;
    bool needs_path = ret->kind != PG_JOURNAL_WRITTEN && ret->kind != PG_JOURNAL_COMMITTED;
    return has_numbers && (!needs_path || pg_str_starts(text, "/"));
}

struct pg_error *pg_journal_parse(struct pg_journal *journal, struct pg_str bytes, const char *name)
{
    if (bytes.size < sizeof header && pg_str_equal(bytes, (struct pg_str){header, bytes.size}))
        return NULL;
    bool is_valid = pg_str_eat(&bytes, header);
    for (const char *end; is_valid && (end = memchr(bytes.data, '\0', bytes.size));) {
        struct pg_str text = pg_str_until(bytes, end);
        struct pg_journal_entry entry;
        is_valid = parse_entry(text, &entry);
        if (is_valid)
            pg_journal_add(journal, entry);
        bytes = pg_str_from(bytes, text.size + 1);
    }
    return is_valid ? NULL
                    : pg_error_new(PG_ERROR_BAD_INPUT,
                                   "%s is damaged, so the run that left it cannot be undone\n"
                                   "clean the tree, and remove the file",
                                   name);
}

void pg_journal_add(struct pg_journal *journal, struct pg_journal_entry entry)
{
    entry.path = entry.path ? pg_arena_copy(&journal->arena, entry.path, strlen(entry.path)) : "";
    pg_vec_push(&journal->entries, entry);
}

struct pg_error *pg_journal_flush(struct pg_journal *journal)
{
    if (!is_at_path(journal->fd, journal->path)) {
        pg_close(&journal->fd);
        PG_TRY(open_and_lock(journal->path, &journal->fd));
        journal->written = 0;
    }
    PG_AUTO_FREE pg_buffer bytes = {0};
    if (!journal->written)
        pg_buffer_text(&bytes, header);
    for (size_t i = journal->written; i < journal->entries.count; i++) {
        const struct pg_journal_entry *entry = &journal->entries.items[i];
        pg_buffer_printf(&bytes, "%c %" PRIu64 " %" PRIu64 " %s%c", entry->kind, entry->number, entry->time,
                         entry->path, '\0');
    }

    /* After a short write, the next flush starts again at the last whole entry. */
    off_t size = journal->written ? lseek(journal->fd, 0, SEEK_END) : 0;
    errno = ENOSPC;
    if (ftruncate(journal->fd, size) != 0 || write(journal->fd, bytes.items, bytes.count) != (ssize_t)bytes.count) {
        int failure = errno;
        return pg_error_system(ftruncate(journal->fd, size) == 0 ? failure : errno, "write", journal->path);
    }
    journal->written = journal->entries.count;

    /* cargo builds a package again if its newest file is gone, so the journal must not be that file. */
    futimens(journal->fd, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, {.tv_sec = 1}});
    return NULL;
}

struct pg_error *pg_journal_clear(struct pg_journal *journal)
{
    journal->entries.count = journal->written = 0;
    return ftruncate(journal->fd, 0) == 0 ? NULL : pg_error_system(errno, "write", journal->path);
}

const struct pg_journal_entry *pg_journal_find(const struct pg_journal *journal, enum pg_journal_kind kind)
{
    PG_EACH (entry, &journal->entries)
        if (entry->kind == kind)
            return entry;
    return NULL;
}

bool pg_journal_has(const struct pg_journal *journal, enum pg_journal_kind kind, const char *path)
{
    PG_EACH (entry, &journal->entries)
        if (entry->kind == kind && strcmp(entry->path, path) == 0)
            return true;
    return false;
}

void pg_journal_deinit(struct pg_journal *journal)
{
    if (journal->path)
        pg_close(&journal->fd);
    free(journal->path);
    free(journal->entries.items);
    pg_arena_deinit(&journal->arena);
    *journal = (struct pg_journal){0};
}
