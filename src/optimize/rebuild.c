#include "optimize/rebuild.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct touched_file {
    const char *path;
    struct timespec own_time, given_time;
};

typedef PG_VEC(struct touched_file) touched_files;

static bool is_source(enum pg_hook_entry kind)
{
    return kind == PG_HOOK_CLANG_SOURCE || kind == PG_HOOK_GCC_SOURCE || kind == PG_HOOK_RUSTC_SOURCE ||
           kind == PG_HOOK_ASSEMBLY;
}

static bool set_time(const char *path, struct timespec modified)
{
    return utimensat(AT_FDCWD, path, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, modified}, 0) == 0;
}

static void touch(const char *path, touched_files *touched)
{
    struct stat before, after;
    pg_vec_reserve(touched, touched->count + 1);
    if (stat(path, &before) == 0 && set_time(path, (struct timespec){.tv_nsec = UTIME_NOW}) && stat(path, &after) == 0)
        pg_vec_push(touched, (struct touched_file){path, before.st_mtim, after.st_mtim});
}

/* A file that was written meanwhile keeps its new time. Going backwards is right for one that has two paths. */
static void restore_times(touched_files *touched)
{
    for (size_t i = touched->count; i--;) {
        const struct touched_file *file = &touched->items[i];
        struct stat now;
        if (stat(file->path, &now) == 0 && now.st_mtim.tv_sec == file->given_time.tv_sec &&
            now.st_mtim.tv_nsec == file->given_time.tv_nsec)
            set_time(file->path, file->own_time);
    }
    free(touched->items);
}

struct pg_error *pg_rebuild(const struct pg_jobs *jobs, const char *const *words, const struct pg_build_flags *flags,
                            const struct pg_build *last, struct pg_build *ret)
{
    PG_CLEANUP(restore_times) touched_files touched = {0};
    pg_next_file_time();
    PG_EACH (file, &last->files) {
        if (is_source(file->kind))
            touch(file->path, &touched);

        /* cargo ignores the times of sources from a registry, but notices that what it compiled from them is gone. */
        if (file->kind == PG_HOOK_CRATE && pg_build_made(last, file->path))
            unlink(file->path);
    }
    return pg_build_run(jobs, words, flags, ret);
}

/* Objects elsewhere are the system's or a third party's, and the build never compiles those. */
static bool is_in_project(const char *path)
{
    PG_AUTO_FREE char *project = pg_real_path(".");
    PG_AUTO_FREE char *real = pg_real_path(path);
    return project && real && pg_str_starts(pg_str_of(real), project) && real[strlen(project)] == '/';
}

struct pg_error *pg_judge_first_build(const struct pg_build *build, pg_warnings *warnings)
{
    size_t sources = pg_build_source_count(build), leftovers = 0, unoptimized = 0;
    const char *example = NULL;
    PG_EACH (file, &build->files) {
        unoptimized += file->kind == PG_HOOK_UNOPTIMIZED;
        bool is_used = file->kind == PG_HOOK_CRATE || (file->kind == PG_HOOK_OBJECT && is_in_project(file->path));
        if (is_used && access(file->path, F_OK) == 0 && !pg_build_made(build, file->path)) {
            leftovers++;
            example = file->path;
        }
    }
    if (leftovers > sources)
        return pg_error_new(PG_ERROR_USAGE,
                            "the build compiled only %zu files, and rebuilt nothing of %zu others, such as %s\n"
                            "let it clean first, as in 'make clean && make'",
                            sources, leftovers, example);
    if (leftovers)
        pg_warn(warnings,
                "the build uses %zu compiled files that it did not make, such as %s\n"
                "their code cannot gain; if they come from an earlier build, let the build clean first",
                leftovers, example);
    if (unoptimized == sources)
        pg_warn(warnings, "the build compiles without optimisation, where a profile has no effect\n"
                          "use the project's release build, with -O2 or --release");
    return NULL;
}
