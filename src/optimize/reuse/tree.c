#include "optimize/reuse/tree.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "optimize/transaction/files.h"
#include "os/clock.h"

/* ninja takes the time 0 for a missing file. */
static const struct timespec long_ago = {.tv_sec = 1};

static bool set_time(const char *path, struct timespec modified)
{
    return utimensat(AT_FDCWD, path, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, modified}, AT_SYMLINK_NOFOLLOW) == 0;
}

/* NULL if the file is listed already, or is no regular file. */
static struct pg_outdated_file *add(struct pg_outdated *outdated, const char *path)
{
    struct stat facts;
    if (pg_names_find(&outdated->paths, pg_str_of(path)) || lstat(path, &facts) != 0 || !S_ISREG(facts.st_mode))
        return NULL;
    pg_vec_reserve(&outdated->files, outdated->files.count + 1);
    pg_names_intern(&outdated->paths, pg_str_of(path));
    pg_vec_push(&outdated->files, (struct pg_outdated_file){facts.st_mtim, facts.st_mtim, NULL});
    return &pg_vec_last(&outdated->files);
}

static bool change_time(struct pg_outdated_file *file, const char *path, struct timespec time)
{
    struct stat facts;
    if (!set_time(path, time) || lstat(path, &facts) != 0)
        return false;
    file->given_time = facts.st_mtim;
    return true;
}

bool pg_outdate_compiled(struct pg_outdated *outdated, const char *path)
{
    struct pg_outdated_file *file = add(outdated, path);
    if (!file)
        return false;
    PG_AUTO_FREE char *cargo = pg_cargo_directory_of(path);
    if (!cargo)
        return change_time(file, path, long_ago);
    file->aside = pg_hidden_name(path, "profgen-outdated");
    return rename(path, file->aside) == 0;
}

void pg_outdate_by_source(struct pg_outdated *outdated, const char *path)
{
    struct pg_outdated_file *file = add(outdated, path);
    if (file)
        change_time(file, path, (struct timespec){.tv_nsec = UTIME_NOW});
}

/* Going backwards is right for a file that has two paths. */
size_t pg_outdated_restore(struct pg_outdated *outdated)
{
    size_t left = 0;
    for (size_t i = outdated->files.count; i-- > outdated->restored;) {
        const struct pg_outdated_file *file = &outdated->files.items[i];
        const char *path = pg_names_text(&outdated->paths, (uint32_t)i + 1).data;
        struct stat facts;
        bool exists = lstat(path, &facts) == 0;
        if (file->aside && exists)
            unlink(file->aside);
        else if (file->aside)
            rename(file->aside, path);
        else if (exists && pg_nanoseconds(facts.st_mtim) == pg_nanoseconds(file->given_time))
            left += set_time(path, file->own_time) && file->given_time.tv_sec == long_ago.tv_sec;
    }
    outdated->restored = outdated->files.count;
    return left;
}

void pg_outdated_deinit(struct pg_outdated *outdated)
{
    pg_outdated_restore(outdated);
    PG_EACH (file, &outdated->files)
        free(file->aside);
    free(outdated->files.items);
    pg_names_deinit(&outdated->paths);
}

static struct pg_str parent_of(struct pg_str path)
{
    const char *slash = pg_str_find_last(path, '/');
    return pg_str_until(path, slash ?: path.data);
}

char *pg_cargo_directory_of(const char *path)
{
    struct pg_str name = pg_str_base_name(pg_str_of(path)), directory = parent_of(pg_str_of(path));
    if (pg_str_starts(name, "build_script_"))
        directory = parent_of(directory);
    struct pg_str kind = pg_str_base_name(directory);
    if (!pg_str_is(kind, "deps") && !pg_str_is(kind, "examples") && !pg_str_is(kind, "build"))
        return NULL;
    directory = parent_of(directory);
    PG_AUTO_FREE char *mark = pg_format("%.*s/.fingerprint", PG_STR_ARGS(directory));
    return access(mark, F_OK) == 0 ? pg_format("%.*s", PG_STR_ARGS(directory)) : NULL;
}

bool pg_is_source_name(const char *path)
{
    static const char *const suffixes[] = {".c", ".cc", ".cpp", ".cxx", ".c++", ".C",
                                           ".m", ".mm", ".f",   ".f90", ".F90", ".rs"};
    const char *suffix = strrchr(path, '.');
    for (size_t i = 0; suffix && i < PG_LENGTH(suffixes); i++)
        if (strcmp(suffix, suffixes[i]) == 0)
            return true;
    return false;
}

char *pg_lasting_name(struct pg_str path)
{
    struct pg_str name = pg_str_base_name(path);
    const char *version = pg_str_find(name, ".so."), *dash = pg_str_find_last(name, '-');
    struct pg_str hash = dash ? pg_str_from(name, (size_t)(dash + 1 - name.data)) : pg_str_of("");
    if (version)
        name = pg_str_until(name, version + strlen(".so"));
    else if (hash.size == 16 && pg_str_hex_digits(hash) == 16)
        name = pg_str_until(name, dash);
    char *lasting = pg_format("%.*s", PG_STR_ARGS(name));
    for (char *at; (at = strchr(lasting, '-'));)
        *at = '_';
    return lasting;
}
