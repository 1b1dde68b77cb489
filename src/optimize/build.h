/* Runs an unchanged build with more flags for its compilers, and learns which files it compiled and made. */
#pragma once

#include <time.h>

#include "optimize/hook/protocol.h"
#include "optimize/hooked.h"
#include "os/job.h"

struct pg_build_file {
    enum pg_hook_entry kind;
    const char *path; /* absolute */
};

/* One run of a compiler or of ar. The tests of configure scripts are not among them. */
struct pg_build_call {
    enum pg_compiler compiler; /* PG_COMPILER_UNKNOWN for ar */
    bool got_flags, links, is_for_shared_library;
    bool has_full_debug_info, warnings_are_errors, has_lto; /* by the project's own flags */
    const struct pg_build_file *files;                      /* its inputs, and the outputs that it was asked for */
    size_t file_count;
};

struct pg_build {
    struct timespec began, ended;            /* on the clock of file times */
    PG_VEC(struct pg_build_file) files;      /* each once */
    PG_VEC(struct pg_build_call) calls;      /* in the order in which they started */
    PG_VEC(struct pg_build_file) call_files; /* holds the files of the calls */
    pg_buffer log;                           /* holds all paths */
    size_t sources[PG_COMPILER_COUNT];       /* the number that each compiler compiled */
    struct pg_producer rustc;                /* the release of the last rustc that the build ran, if any */
    FILE *copies;                            /* NULL, or the binaries from before their stripping */
};

/* Fills a zeroed result; release it after a failure too, when it has the calls up to that failure. `argv` is as for a
 * job. It is an error if the build fails, and if it compiles nothing. */
struct pg_error *pg_build_run(const struct pg_jobs *jobs, const char *const *argv, const struct pg_build_flags *flags,
                              struct pg_build *ret);
void pg_build_deinit(struct pg_build *build);

/* The same for a build that may be up to date, and so compile nothing. */
struct pg_error *pg_build_run_or_skip(const struct pg_jobs *jobs, const char *const *argv,
                                      const struct pg_build_flags *flags, struct pg_build *ret);

/* Adds to the build what the commands that ran in this environment have compiled, and sets the build's end. */
struct pg_error *pg_hooked_end(struct pg_hooked *hooked, struct pg_build *build);

/* Whether a call that got flags had this file as a source or as an output. The file may go by any of its paths. */
bool pg_build_gave_flags(const struct pg_build *build, const char *path);

static inline size_t pg_build_source_count(const struct pg_build *build)
{
    return build->sources[PG_COMPILER_CLANG] + build->sources[PG_COMPILER_GCC] + build->sources[PG_COMPILER_RUSTC];
}

/* Whether the file was written, or put in its place, since that time of pg_next_file_time. */
bool pg_changed_since(const char *path, struct timespec time);

/* Whether the file was written, or put in its place, since the build began. */
static inline bool pg_build_made(const struct pg_build *build, const char *path)
{
    return pg_changed_since(path, build->began);
}

/* The remedy, for a message, if a build took files from an earlier one. */
#define PG_ADVICE_TO_CLEAN "let it clean first, with 'make clean', 'ninja -t clean' or 'cargo clean'"

/* Lets the clock of file times move on, so that what is written from now on is newer than everything before. */
struct timespec pg_next_file_time(void);
