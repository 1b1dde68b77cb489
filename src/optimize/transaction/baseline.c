#include "optimize/transaction/baseline.h"

#include <unistd.h>

#include "optimize/transaction/files.h"
#include "optimize/transaction/undo.h"
#include "os/cleanup.h"
#include "os/clock.h"

static struct pg_error *list_file(void *names, const char *path, const struct stat *facts)
{
    (void)facts;
    pg_names_intern(names, pg_str_of(path));
    return NULL;
}

struct pg_error *pg_baseline_list_tree(struct pg_baseline *baseline, const struct pg_transaction *transaction)
{
    return pg_visit_files(transaction->project, transaction->directory, list_file, &baseline->older_files);
}

struct saving {
    struct pg_baseline *baseline;
    struct pg_transaction *transaction;
    const struct pg_build *build;
    struct pg_names inodes; /* a copy's number is its inode's id here, less 1 */
};

static void saving_deinit(struct saving *saving)
{
    pg_names_deinit(&saving->inodes);
}

static bool is_own_output_stream(const struct stat *facts)
{
    struct stat stream;
    return (fstat(STDOUT_FILENO, &stream) == 0 && pg_is_same_file(&stream, facts)) ||
           (fstat(STDERR_FILENO, &stream) == 0 && pg_is_same_file(&stream, facts));
}

static struct pg_error *save(struct saving *saving, const char *path, const struct stat *facts, bool is_compiled)
{
    struct pg_baseline *baseline = saving->baseline;
    struct pg_journal *journal = &saving->transaction->journal;
    if (pg_names_find(&baseline->saved_files, pg_str_of(path)) || strcmp(path, journal->path) == 0 ||
        is_own_output_stream(facts) || (S_ISREG(facts->st_mode) && access(path, R_OK) != 0))
        return NULL;
    uint64_t identity[] = {facts->st_dev, facts->st_ino};
    struct pg_str inode = {(const char *)identity, sizeof identity};
    bool has_copy = pg_names_find(&saving->inodes, inode);
    uint64_t number = pg_names_intern(&saving->inodes, inode) - 1;
    PG_AUTO_FREE char *copy = pg_journal_copy_path(journal, number);
    struct pg_error *error = has_copy ? NULL : pg_file_copy(path, copy);
    if (pg_error_is(error, PG_ERROR_NOT_FOUND) && !pg_file_change_time(path)) {
        pg_error_destroy(error);
        return NULL;
    }
    PG_TRY(error);
    pg_journal_add(journal, (struct pg_journal_entry){is_compiled ? PG_JOURNAL_COMPILED : PG_JOURNAL_OTHER, number,
                                                      pg_nanoseconds(facts->st_mtim), path});
    pg_names_intern(&baseline->saved_files, pg_str_of(path));
    if (!is_compiled)
        pg_vec_push(&baseline->others,
                    (struct pg_saved_file){.path = pg_vec_last(&journal->entries).path,
                                           .number = number,
                                           .change_time = pg_nanoseconds(facts->st_ctim),
                                           .is_older = pg_names_find(&baseline->older_files, pg_str_of(path))});
    return NULL;
}

static struct pg_error *save_if_made(void *context, const char *path, const struct stat *facts)
{
    struct saving *saving = context;
    uint64_t changed = pg_nanoseconds(facts->st_ctim);

    /* Some file systems keep only whole seconds. */
    if (changed + (facts->st_ctim.tv_nsec ? 0 : PG_SECOND) < pg_nanoseconds(saving->build->began))
        return NULL;
    if (S_ISDIR(facts->st_mode)) {
        pg_journal_add(&saving->transaction->journal,
                       (struct pg_journal_entry){PG_JOURNAL_DIRECTORY, facts->st_mode & ALLPERMS, 0, path});
        return NULL;
    }
    bool is_compiled = pg_file_is_compiled(path);
    return is_compiled || changed < pg_nanoseconds(saving->build->ended) ? save(saving, path, facts, is_compiled)
                                                                         : NULL;
}

/* The real path of a regular file that the build compiled, or NULL. */
static char *find_product(const struct pg_build *build, const struct pg_build_file *file, struct stat *facts)
{
    bool is_used = file->kind == PG_HOOK_OBJECT || file->kind == PG_HOOK_CRATE;
    if ((file->kind != PG_HOOK_OUTPUT && !is_used) || !pg_build_made(build, file->path) ||
        stat(file->path, facts) != 0 || !S_ISREG(facts->st_mode) || (is_used && !pg_file_is_compiled(file->path)))
        return NULL;
    return pg_real_path(file->path);
}

struct pg_error *pg_baseline_save(struct pg_baseline *baseline, struct pg_transaction *transaction,
                                  const struct pg_build *build)
{
    PG_CLEANUP(saving_deinit) struct saving saving = {.baseline = baseline, .transaction = transaction, .build = build};
    PG_EACH (file, &build->files) {
        struct stat facts;
        PG_AUTO_FREE char *product = find_product(build, file, &facts);
        if (product)
            PG_TRY(save(&saving, product, &facts, true));
    }
    PG_TRY(pg_visit_files(transaction->project, transaction->directory, save_if_made, &saving));
    PG_TRY(pg_journal_flush(&transaction->journal));
    baseline->is_saved = true;
    return NULL;
}

void pg_baseline_before_build(struct pg_baseline *baseline)
{
    PG_EACH (file, &baseline->others)
        file->is_users |= pg_file_change_time(file->path) != file->change_time;
}

static bool is_written(const struct pg_build *build, const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode) && pg_build_made(build, path);
}

/* A file outside the project that the build wrote at or in this destination, or NULL. The caller frees it. */
static char *find_delivered(const struct pg_build *build, const char *destination, const char *project)
{
    PG_AUTO_FREE char *real = pg_real_path(destination);
    struct pg_str rest = pg_str_of(real ?: "");
    if (!real || (pg_str_eat(&rest, project) && (!rest.size || *rest.data == '/')))
        return NULL;
    if (is_written(build, real))
        return pg_format("%s", real);
    PG_AUTO_CLOSEDIR DIR *stream = opendir(real);
    for (struct dirent *entry; stream && (entry = readdir(stream));) {
        PG_AUTO_FREE char *path = pg_format("%s/%s", real, entry->d_name);
        if (is_written(build, path))
            return pg_format("%s", path);
    }
    return NULL;
}

struct pg_error *pg_baseline_after_build(struct pg_baseline *baseline, struct pg_transaction *transaction,
                                         const struct pg_build *build)
{
    PG_EACH (file, &baseline->others) {
        uint64_t changed = pg_file_change_time(file->path);
        file->is_rewritten |= changed != file->change_time;
        if (changed != file->change_time && !file->is_older && !file->is_users)
            pg_journal_add(&transaction->journal,
                           (struct pg_journal_entry){PG_JOURNAL_REWRITTEN, file->number, changed, file->path});
        file->change_time = changed;
    }

    PG_EACH (file, &build->files)
        if (file->kind == PG_HOOK_DESTINATION && !baseline->delivered)
            baseline->delivered = find_delivered(build, file->path, transaction->project);

    /* A compiler's output that the baseline lacks is deleted by a rollback. */
    PG_EACH (file, &build->files) {
        struct stat facts;
        PG_AUTO_FREE char *product = file->kind == PG_HOOK_OUTPUT ? find_product(build, file, &facts) : NULL;
        if (product && !pg_names_find(&baseline->saved_files, pg_str_of(product)))
            pg_journal_add(&transaction->journal,
                           (struct pg_journal_entry){.kind = PG_JOURNAL_TEMPORARY, .path = product});
    }
    return pg_journal_flush(&transaction->journal);
}

const char *pg_baseline_find_unrestorable(const struct pg_baseline *baseline, const struct pg_transaction *transaction)
{
    PG_EACH (file, &baseline->others) {
        /* A hidden file is a build system's own state, such as .ninja_log. */
        if (!file->is_older || file->is_users || !file->is_rewritten ||
            strstr(file->path + strlen(transaction->project), "/."))
            continue;
        PG_AUTO_FREE char *copy = pg_journal_copy_path(&transaction->journal, file->number);
        if (pg_file_change_time(file->path) && pg_file_hash(copy) != pg_file_hash(file->path))
            return file->path;
    }
    return baseline->delivered;
}

void pg_baseline_deinit(struct pg_baseline *baseline)
{
    pg_names_deinit(&baseline->older_files);
    pg_names_deinit(&baseline->saved_files);
    free(baseline->others.items);
    free(baseline->delivered);
}
