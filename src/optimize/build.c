#include "optimize/build.h"

#include <sys/stat.h>

#include "base/names.h"
#include "os/cleanup.h"
#include "os/input.h"

void pg_build_deinit(struct pg_build *build)
{
    free(build->files.items);
    free(build->calls.items);
    free(build->call_files.items);
    free(build->log.items);
    pg_fclose(&build->copies);
    *build = (struct pg_build){0};
}

struct timespec pg_next_file_time(void)
{
    struct timespec precise, coarse;
    clock_gettime(CLOCK_REALTIME, &precise);
    do {
        usleep(2000);
        clock_gettime(CLOCK_REALTIME_COARSE, &coarse);
    } while (coarse.tv_sec == precise.tv_sec ? coarse.tv_nsec <= precise.tv_nsec : coarse.tv_sec + 1 == precise.tv_sec);
    return coarse;
}

bool pg_changed_since(const char *path, struct timespec time)
{
    struct stat facts;
    if (stat(path, &facts) != 0)
        return false;

    /* Some file systems keep only whole seconds. */
    struct timespec changed = facts.st_ctim;
    return changed.tv_sec == time.tv_sec ? !changed.tv_nsec || changed.tv_nsec >= time.tv_nsec
                                         : changed.tv_sec > time.tv_sec;
}

static enum pg_compiler compiler_of(char source_letter)
{
    switch (source_letter) {
    case PG_HOOK_CLANG_SOURCE: return PG_COMPILER_CLANG;
    case PG_HOOK_GCC_SOURCE: return PG_COMPILER_GCC;
    case PG_HOOK_RUSTC_SOURCE: return PG_COMPILER_RUSTC;
    default: return PG_COMPILER_UNKNOWN;
    }
}

static void add_call(struct pg_build *build, const char *text)
{
    struct pg_str fields = pg_str_of(text);
    uint64_t facts = 0, minor = 0;
    pg_str_cut(&fields, " ");
    pg_str_to_decimal(pg_str_cut(&fields, " "), &facts);
    if (pg_str_to_decimal(fields, &minor) && minor)
        build->rustc = (struct pg_producer){PG_COMPILER_RUSTC, 1, (uint32_t)minor};
    pg_vec_push(&build->calls, (struct pg_build_call){.compiler = compiler_of(*text),
                                                      .got_flags = facts & PG_HOOK_GOT_FLAGS,
                                                      .links = facts & PG_HOOK_LINKS,
                                                      .has_full_debug_info = facts & PG_HOOK_FULL_DEBUG_INFO,
                                                      .has_lto = facts & PG_HOOK_LTO,
                                                      .is_for_shared_library = facts & PG_HOOK_FOR_SHARED_LIBRARY,
                                                      .warnings_are_errors = facts & PG_HOOK_WARNINGS_ARE_ERRORS});
}

/* Makes the lists anew from the whole log. */
static void read_log(struct pg_build *build)
{
    PG_CLEANUP(pg_names_deinit) struct pg_names seen = {0};
    build->files.count = build->calls.count = build->call_files.count = 0;
    memset(build->sources, 0, sizeof build->sources);
    for (size_t at = 0; at < build->log.count; at += strlen(build->log.items + at) + 1) {
        const char *entry = build->log.items + at;
        if (*entry == PG_HOOK_CALL)
            add_call(build, entry + 1);
        if (*entry == PG_HOOK_CALL || !*entry || !build->calls.count)
            continue;
        struct pg_build_file file = {(enum pg_hook_entry)entry[0], entry + 1};
        pg_vec_push(&build->call_files, file);
        pg_vec_last(&build->calls).file_count++;
        if (pg_names_find(&seen, pg_str_of(entry)))
            continue;
        pg_names_intern(&seen, pg_str_of(entry));
        pg_vec_push(&build->files, file);
        if (compiler_of(*entry))
            build->sources[compiler_of(*entry)]++;
    }
    size_t first = 0;
    PG_EACH (call, &build->calls) {
        call->files = call->file_count ? &build->call_files.items[first] : NULL;
        first += call->file_count;
    }
}

struct pg_error *pg_hooked_end(struct pg_hooked *hooked, struct pg_build *build)
{
    build->ended = pg_next_file_time();
    if (!build->copies) {
        build->copies = hooked->copies;
        hooked->copies = NULL;
    }
    struct pg_error *error = pg_input_load(hooked->log.path, &build->log);
    pg_vec_push(&build->log, '\0');
    read_log(build);
    return error;
}

bool pg_build_gave_flags(const struct pg_build *build, const char *path)
{
    struct stat wanted, facts;
    bool exists = stat(path, &wanted) == 0;
    PG_EACH (call, &build->calls) {
        for (size_t i = 0; call->got_flags && i < call->file_count; i++) {
            const struct pg_build_file *file = &call->files[i];
            if (file->kind != PG_HOOK_OUTPUT && !compiler_of((char)file->kind))
                continue;
            if (strcmp(file->path, path) == 0 || (exists && stat(file->path, &facts) == 0 &&
                                                  facts.st_dev == wanted.st_dev && facts.st_ino == wanted.st_ino))
                return true;
        }
    }
    return false;
}

static struct pg_error *compiled_nothing(const struct pg_job *job)
{
    PG_AUTO_FREE pg_buffer output = {0};
    pg_job_put_output(job, &output);
    return pg_error_new(
        PG_ERROR_USAGE,
        "the build compiled nothing that profgen could see, so no flags reached a compiler\n"
        "if it rebuilt nothing because it was up to date, " PG_ADVICE_TO_CLEAN "\n"
        "otherwise it ignored the flags: they reach clang, gcc and rustc through LD_PRELOAD, so the build must keep "
        "its environment, and may not compile in a container or with a statically linked compiler"
        "%s%.*s",
        output.count ? "\nthe build printed:\n" : "", PG_STR_ARGS(pg_buffer_str(&output)));
}

static struct pg_error *run_hooked(const struct pg_jobs *jobs, struct pg_job *job, const struct pg_build_flags *flags,
                                   struct pg_build *ret)
{
    PG_CLEANUP(pg_hooked_deinit) struct pg_hooked hooked = {0};
    PG_TRY(pg_hooked_begin(&hooked, flags));
    job->environment = hooked.environment.items;
    ret->began = pg_next_file_time();
    struct pg_error *error = pg_job_run(jobs, job, "the build");
    job->environment = NULL;
    return pg_error_first(error, pg_hooked_end(&hooked, ret));
}

struct pg_error *pg_build_run_or_skip(const struct pg_jobs *jobs, const char *const *argv,
                                      const struct pg_build_flags *flags, struct pg_build *ret)
{
    PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = argv};
    return run_hooked(jobs, &job, flags, ret);
}

struct pg_error *pg_build_run(const struct pg_jobs *jobs, const char *const *argv, const struct pg_build_flags *flags,
                              struct pg_build *ret)
{
    PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = argv};
    PG_TRY(run_hooked(jobs, &job, flags, ret));
    return pg_build_source_count(ret) ? NULL : compiled_nothing(&job);
}
