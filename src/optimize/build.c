#include "optimize/build.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/names.h"
#include "os/input.h"
#include "record/software/agent/files.h"

/* The bytes of the shared library that hook/hook.c is compiled to. */
extern const unsigned char pg_build_hook[];
extern const unsigned long pg_build_hook_size;

void pg_build_flags_deinit(struct pg_build_flags *flags)
{
    for (size_t i = 0; i < PG_COMPILER_COUNT; i++)
        free((void *)flags->added[i].items);
}

void pg_build_deinit(struct pg_build *build)
{
    free(build->files.items);
    free(build->log.items);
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

struct pg_error *pg_memory_file_create(struct pg_memory_file *file, struct pg_str bytes)
{
    file->descriptor = memfd_create("profgen", MFD_CLOEXEC);
    snprintf(file->path, sizeof file->path, "/proc/%d/fd/%d", (int)getpid(), file->descriptor);
    if (file->descriptor < 0 || (bytes.size && write(file->descriptor, bytes.data, bytes.size) != (ssize_t)bytes.size))
        return pg_error_system(errno, "create", "a file in memory");
    return NULL;
}

void pg_memory_file_close(struct pg_memory_file *file)
{
    if (file->descriptor >= 0)
        close(file->descriptor);
}

/* Each setting ends in a NUL. */
static void put_settings(pg_buffer *out, const struct pg_build_flags *flags, const char *hook, const char *log)
{
    static const char *const variables[] = {[PG_COMPILER_CLANG] = PG_HOOK_CLANG_FLAGS,
                                            [PG_COMPILER_GCC] = PG_HOOK_GCC_FLAGS,
                                            [PG_COMPILER_RUSTC] = PG_HOOK_RUSTC_FLAGS};
    for (size_t i = PG_COMPILER_CLANG; i < PG_COMPILER_COUNT; i++) {
        pg_buffer_printf(out, "%s=", variables[i]);
        PG_EACH (flag, &flags->added[i])
            pg_buffer_printf(out, "%s\n", *flag);
        pg_vec_push(out, '\0');
    }
    if (flags->keep_symbols)
        pg_buffer_printf(out, PG_HOOK_KEEP_SYMBOLS "=1%c", '\0');
    const char *preloaded = getenv("LD_PRELOAD");
    pg_buffer_printf(out, "LD_PRELOAD=%s %s%c", preloaded ? preloaded : "", hook, '\0');
    pg_buffer_printf(out, PG_HOOK_LOG "=%s%cCCACHE_DISABLE=1%c", log, '\0', '\0');
    const char *wrapper = getenv("RUSTC_WRAPPER");
    if (wrapper && strstr(wrapper, "sccache"))
        pg_buffer_printf(out, "RUSTC_WRAPPER=%c", '\0');
}

static void read_log(struct pg_build *build)
{
    PG_CLEANUP(pg_names_deinit) struct pg_names seen = {0};
    pg_vec_push(&build->log, '\0');
    for (const char *entry = build->log.items; *entry; entry += strlen(entry) + 1) {
        if (pg_names_find(&seen, pg_str_of(entry)))
            continue;
        pg_names_intern(&seen, pg_str_of(entry));
        pg_vec_push(&build->files, (struct pg_build_file){(enum pg_hook_entry)entry[0], entry + 1});
        build->sources[PG_COMPILER_CLANG] += *entry == PG_HOOK_CLANG_SOURCE;
        build->sources[PG_COMPILER_GCC] += *entry == PG_HOOK_GCC_SOURCE;
        build->sources[PG_COMPILER_RUSTC] += *entry == PG_HOOK_RUSTC_SOURCE;
    }
}

/* The names of rustc's flags depend on its release. The release stays 0.0 if rustc does not tell it. */
static void ask_rustc(const struct pg_jobs *jobs, struct pg_build *build)
{
    PG_EACH (file, &build->files) {
        if (file->kind != PG_HOOK_RUSTC_PROGRAM || build->rustc.major)
            continue;
        PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = (const char *const[]){file->path, "-V", NULL},
                                                       .separates_errors = true};
        pg_error_destroy(pg_job_run(jobs, &job, "rustc"));
        PG_AUTO_FREE pg_buffer output = {0};
        pg_job_put_output(&job, &output);
        struct pg_str version = pg_buffer_str(&output);
        uint64_t major, minor;
        if (pg_str_eat(&version, "rustc ") && pg_str_to_decimal(pg_str_cut(&version, "."), &major) &&
            pg_str_to_decimal(pg_str_cut(&version, "."), &minor))
            build->rustc = (struct pg_producer){PG_COMPILER_RUSTC, (uint32_t)major, (uint32_t)minor};
    }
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
        "its environment, and may not compile in a container, through sccache or with a statically linked compiler"
        "%s%.*s",
        output.count ? "\nthe build printed:\n" : "", PG_STR_ARGS(pg_buffer_str(&output)));
}

struct pg_error *pg_build_run(const struct pg_jobs *jobs, const char *const *argv, const struct pg_build_flags *flags,
                              struct pg_build *ret)
{
    PG_CLEANUP(pg_memory_file_close) struct pg_memory_file hook = {.descriptor = -1};
    PG_CLEANUP(pg_memory_file_close) struct pg_memory_file log = {.descriptor = -1};
    PG_TRY(pg_memory_file_create(&hook, (struct pg_str){(const char *)pg_build_hook, pg_build_hook_size}));
    PG_TRY(pg_memory_file_create(&log, (struct pg_str){0}));
    PG_AUTO_FREE pg_buffer text = {0};
    put_settings(&text, flags, hook.path, log.path);
    if (flags->links_agent) {
        pg_buffer_printf(&text, PG_HOOK_STATIC_LINK_FLAGS "=");
        PG_TRY(pg_agent_put_link_flags(&text));
        pg_vec_push(&text, '\0');
    }
    PG_AUTO_FREE pg_words settings = {0};
    for (const char *at = text.items; at < text.items + text.count; at += strlen(at) + 1)
        pg_vec_push(&settings, at);
    pg_vec_push(&settings, NULL);

    PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = argv, .environment = settings.items};
    ret->began = pg_next_file_time();
    PG_TRY(pg_job_run(jobs, &job, "the build"));
    ret->ended = pg_next_file_time();
    PG_TRY(pg_input_load(log.path, &ret->log));
    read_log(ret);
    if (!jobs->shows_output)
        ask_rustc(jobs, ret);
    return pg_build_source_count(ret) ? NULL : compiled_nothing(&job);
}
