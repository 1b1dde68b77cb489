#include "optimize/rebuild.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/names.h"
#include "optimize/probe_sections.h"

struct touched_file {
    const char *path;
    struct timespec own_time, given_time;
};

typedef PG_VEC(struct touched_file) touched_files;

static bool is_source(enum pg_hook_entry kind)
{
    return kind == PG_HOOK_CLANG_SOURCE || kind == PG_HOOK_GCC_SOURCE || kind == PG_HOOK_RUSTC_SOURCE ||
           kind == PG_HOOK_OTHER_INPUT;
}

static bool set_time(const char *path, struct timespec modified)
{
    return utimensat(AT_FDCWD, path, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, modified}, 0) == 0;
}

/* Returns false if the file exists and keeps its time. */
static bool touch(const char *path, touched_files *touched)
{
    struct stat before, after;
    pg_vec_reserve(touched, touched->count + 1);
    if (stat(path, &before) != 0 || !S_ISREG(before.st_mode))
        return true;
    if (!set_time(path, (struct timespec){.tv_nsec = UTIME_NOW}) || stat(path, &after) != 0)
        return false;
    pg_vec_push(touched, (struct touched_file){path, before.st_mtim, after.st_mtim});
    return true;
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

/* Whether a compiler of the build wrote the file. Its time of change cannot tell that alone, since chmod and ln set
 * that time too, also on files that the project has no source for. */
static bool is_product(const struct pg_build *build, const struct pg_build_file *file)
{
    struct stat facts;
    return file->kind == PG_HOOK_OUTPUT && pg_build_made(build, file->path) && lstat(file->path, &facts) == 0 &&
           S_ISREG(facts.st_mode);
}

/* Whether this is one of cargo's output directories, such as target/release. */
static bool is_cargo_directory(struct pg_str directory)
{
    PG_AUTO_FREE char *path = pg_format("%.*s/.fingerprint", PG_STR_ARGS(directory));
    return access(path, F_OK) == 0;
}

/* cargo compiles again what is gone. It ignores the times of sources from a registry. And if a package has a build
 * script, cargo notes the time of the package's newest file, and would replace the optimised build once a source has
 * its own time back. So cargo's sources are not touched, and its products are deleted.
 *
 * A build script needs no flags. It is deleted only if the build has C code, which the script may compile: cargo runs a
 * script again after it has compiled it again. Returns whether the call's source can be left as it is. */
static bool delete_rust_products(const struct pg_build *build, const struct pg_build_call *call)
{
    bool has_c = pg_build_source_count(build) > build->sources[PG_COMPILER_RUSTC], is_cargos = false;
    for (size_t i = 0; i < call->file_count; i++) {
        const struct pg_build_file *file = &call->files[i];
        if (!is_product(build, file))
            continue;
        struct pg_str name = pg_str_base_name(pg_str_of(file->path));
        struct pg_str directory = pg_str_until(pg_str_of(file->path), name.data);
        bool is_script = pg_str_starts(name, "build_script_");
        bool is_in_target = pg_str_eat_suffix(&directory, "/deps/") || pg_str_eat_suffix(&directory, "/examples/");
        is_cargos |= is_script || (is_in_target && is_cargo_directory(directory));
        if (is_script ? has_c : is_cargos || pg_str_eat_suffix(&name, ".rlib") || pg_str_eat_suffix(&name, ".rmeta"))
            unlink(file->path);
    }
    return is_cargos;
}

struct pg_error *pg_rebuild(const struct pg_jobs *jobs, const char *const *argv, const struct pg_build_flags *flags,
                            const struct pg_build *last, struct pg_build *ret)
{
    PG_CLEANUP(pg_names_deinit) struct pg_names left_alone = {0};
    PG_EACH (call, &last->calls) {
        bool is_cargos = call->compiler == PG_COMPILER_RUSTC && delete_rust_products(last, call);
        for (size_t i = 0; is_cargos && i < call->file_count; i++)
            pg_names_intern(&left_alone, pg_str_of(call->files[i].path));
    }
    PG_CLEANUP(restore_times) touched_files touched = {0};
    pg_next_file_time();
    bool touched_all = true;
    PG_EACH (file, &last->files)
        if (is_source(file->kind) && !pg_names_find(&left_alone, pg_str_of(file->path)))
            touched_all &= touch(file->path, &touched);
    PG_EACH (file, &last->files)
        if (!touched_all && is_product(last, file))
            set_time(file->path, (struct timespec){0});
    PG_TRY(pg_build_run(jobs, argv, flags, ret));
    return flags->removes_probes ? pg_remove_probes_from_objects(jobs, ret) : NULL;
}

void pg_judge_rebuild(const struct pg_build *last, const struct pg_build *build, pg_warnings *warnings)
{
    PG_CLEANUP(pg_names_deinit) struct pg_names seen = {0};
    size_t stale = 0;
    const char *example = NULL;
    PG_EACH (file, &last->files) {
        struct pg_str name = pg_str_of(file->path);
        if (!pg_str_eat_suffix(&name, ".o") || !is_product(last, file) || pg_build_made(build, file->path))
            continue;
        PG_AUTO_FREE char *real = pg_real_path(file->path);
        if (!real || pg_names_find(&seen, pg_str_of(real)))
            continue;
        pg_names_intern(&seen, pg_str_of(real));
        stale++;
        example = file->path;
    }
    if (stale)
        pg_warn(warnings,
                "the build did not compile %zu object file%s again, such as %s\n"
                "that code lacks the flags of this step; " PG_ADVICE_TO_CLEAN,
                stale, stale == 1 ? "" : "s", example);
}

static bool is_inside(const char *path, const char *directory)
{
    return path && directory && pg_str_starts(pg_str_of(path), directory) && path[strlen(directory)] == '/';
}

bool pg_is_in_project(const struct pg_build *build, const char *path)
{
    PG_AUTO_FREE char *project = pg_real_path(".");
    PG_AUTO_FREE char *real = pg_real_path(path);
    if (is_inside(real, project))
        return true;
    PG_EACH (file, &build->files) {
        PG_AUTO_FREE char *output = file->kind == PG_HOOK_OUTPUT ? pg_real_path(file->path) : NULL;
        if (output && is_inside(real, dirname(output)))
            return true;
    }
    return false;
}

struct pg_error *pg_judge_first_build(const struct pg_build *build, pg_warnings *warnings)
{
    size_t sources = pg_build_source_count(build), leftovers = 0, unoptimized = 0;
    const char *example = NULL;
    PG_EACH (file, &build->files) {
        unoptimized += file->kind == PG_HOOK_UNOPTIMIZED;
        bool is_used = file->kind == PG_HOOK_CRATE || file->kind == PG_HOOK_OBJECT;
        if (is_used && access(file->path, F_OK) == 0 && !pg_build_made(build, file->path) &&
            (file->kind == PG_HOOK_CRATE || pg_is_in_project(build, file->path))) {
            leftovers++;
            example = file->path;
        }
    }
    if (leftovers > sources)
        return pg_error_new(
            PG_ERROR_USAGE,
            "the build compiled only %zu file%s, and rebuilt nothing of %zu others, such as %s\n" PG_ADVICE_TO_CLEAN,
            sources, sources == 1 ? "" : "s", leftovers, example);
    if (leftovers)
        pg_warn(warnings,
                "the build uses %zu compiled file%s that it did not make, such as %s\n"
                "that code cannot gain; if it comes from an earlier build, let the build clean first",
                leftovers, leftovers == 1 ? "" : "s", example);
    if (unoptimized == sources)
        pg_warn(warnings, "the build compiles without optimisation, where a profile has no effect\n"
                          "use the project's release build, with -O2 or --release");
    return NULL;
}
