#include "optimize/stash.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "optimize/transaction/files.h"
#include "os/clock.h"
#include "os/path.h"

const struct pg_stashed_file *pg_stash_find(const struct pg_stash *stash, const char *path)
{
    PG_EACH (file, &stash->files)
        if (strcmp(file->path, path) == 0)
            return file;
    return NULL;
}

struct filling {
    struct pg_stash *stash;
    const struct pg_build *build;
};

static struct pg_error *consider(void *context, const char *path, const struct stat *facts)
{
    const struct filling *filling = context;
    struct pg_stash *stash = filling->stash;
    unsigned type = S_ISREG(facts->st_mode) && pg_build_made(filling->build, path) ? pg_path_elf_type(path) : ET_NONE;
    if ((type != ET_EXEC && type != ET_DYN) || pg_stash_find(stash, path))
        return NULL;
    size_t first = 0;
    while (first < stash->files.count && !pg_is_same_file(&stash->files.items[first].copied, facts))
        first++;
    PG_AUTO_FREE char *own_path = pg_format("%s", path);
    PG_AUTO_FREE char *copy = first < stash->files.count ? pg_format("%s", stash->files.items[first].baseline)
                                                         : pg_format("%s/stash-%llx-%zu", stash->transaction->directory,
                                                                     (unsigned long long)pg_now(), first);
    pg_vec_reserve(&stash->files, stash->files.count + 1);
    if (first == stash->files.count)
        PG_TRY(pg_file_copy(path, copy));
    pg_vec_push(&stash->files,
                (struct pg_stashed_file){.path = own_path, .baseline = copy, .first_name = first, .copied = *facts});
    own_path = copy = NULL;
    return NULL;
}

struct pg_error *pg_stash_fill(struct pg_stash *stash, struct pg_transaction *transaction, const struct pg_build *build)
{
    stash->transaction = transaction;
    struct filling filling = {stash, build};
    PG_TRY(pg_visit_files(transaction->project, transaction->directory, consider, &filling));
    PG_EACH (file, &build->files) {
        PG_AUTO_FREE char *real = file->kind == PG_HOOK_OUTPUT ? pg_real_path(file->path) : NULL;
        struct stat facts;
        if (real && stat(real, &facts) == 0)
            PG_TRY(consider(&filling, real, &facts));
    }
    return NULL;
}

bool pg_stash_is_unchanged(const struct pg_stashed_file *file)
{
    return pg_file_hash(file->baseline) == pg_file_hash(file->path);
}

static struct pg_error *give_second_name(const struct pg_stash *stash, struct pg_stashed_file *file, const char *fresh)
{
    PG_AUTO_FREE char *second_name = pg_hidden_name(file->path, "profgen-optimized");
    struct pg_journal *journal = &stash->transaction->journal;
    pg_journal_add(journal, (struct pg_journal_entry){.kind = PG_JOURNAL_TEMPORARY, .path = second_name});
    pg_journal_add(journal, (struct pg_journal_entry){.kind = PG_JOURNAL_TEMPORARY, .path = fresh});
    PG_TRY(pg_journal_flush(journal));
    if (link(file->path, second_name) != 0)
        return errno == ENOENT ? NULL : pg_error_system(errno, "create", second_name);
    file->optimized = second_name;
    second_name = NULL;
    return NULL;
}

static struct pg_error *place(const struct pg_stash *stash, struct pg_stashed_file *file, enum pg_side side)
{
    PG_AUTO_FREE char *fresh = pg_hidden_name(file->path, "profgen-copy");
    if (!file->optimized)
        PG_TRY(give_second_name(stash, file, fresh));
    if (!file->optimized)
        return NULL;
    struct stat optimized, of_first;
    if (stat(file->optimized, &optimized) != 0)
        return pg_error_system(errno, "read", file->optimized);

    const struct pg_stashed_file *first = &stash->files.items[file->first_name];
    bool is_link =
        first != file && first->optimized &&
        (side == PG_BEFORE || (stat(first->optimized, &of_first) == 0 && pg_is_same_file(&optimized, &of_first)));
    PG_TRY(is_link ? pg_file_link_or_copy(first->path, fresh)
                   : pg_file_copy(side == PG_BEFORE ? file->baseline : file->optimized, fresh));
    if ((is_link || utimensat(AT_FDCWD, fresh, (struct timespec[]){optimized.st_atim, optimized.st_mtim}, 0) == 0) &&
        stat(fresh, &file->placed) == 0 && rename(fresh, file->path) == 0)
        return NULL;
    struct pg_error *error = pg_error_system(errno, "replace", file->path);
    unlink(fresh);
    return error;
}

struct pg_error *pg_stash_place(struct pg_stash *stash, enum pg_side side)
{
    PG_EACH (file, &stash->files)
        PG_TRY(place(stash, file, side));
    return NULL;
}

const char *pg_stash_find_replaced(const struct pg_stash *stash)
{
    PG_EACH (file, &stash->files) {
        struct stat now;
        if (file->optimized && (stat(file->path, &now) != 0 || now.st_size != file->placed.st_size ||
                                memcmp(&now.st_mtim, &file->placed.st_mtim, sizeof now.st_mtim) != 0))
            return file->path;
    }
    return NULL;
}

struct pg_error *pg_stash_restore(struct pg_stash *stash)
{
    struct pg_error *error = NULL;
    PG_EACH (file, &stash->files) {
        /* If both names still belong to one file, rename leaves both. */
        if (file->optimized && rename(file->optimized, file->path) != 0)
            error = pg_error_first(error, pg_error_system(errno, "put back", file->optimized));
        else if (file->optimized)
            unlink(file->optimized);
        free(file->optimized);
        file->optimized = NULL;
    }
    return error;
}

struct pg_error *pg_stash_put_back(struct pg_stash *stash)
{
    PG_TRY(pg_stash_place(stash, PG_BEFORE));
    PG_EACH (file, &stash->files) {
        if (file->optimized)
            unlink(file->optimized);
        free(file->optimized);
        file->optimized = NULL;
    }
    return NULL;
}

void pg_stash_deinit(struct pg_stash *stash)
{
    pg_error_destroy(pg_stash_restore(stash));
    PG_EACH (file, &stash->files) {
        unlink(file->baseline);
        free(file->baseline);
        free(file->path);
    }
    free(stash->files.items);
    *stash = (struct pg_stash){0};
}
