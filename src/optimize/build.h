/* Runs an unchanged build with more flags for its compilers, and learns which files it compiled and made. The flags
 * reach the compilers through a preloaded library; see hook/hook.c. */
#pragma once

#include <time.h>

#include "binary/dwarf/producer.h"
#include "optimize/hook/protocol.h"
#include "os/job.h"

#define PG_ADD_WORDS(argv, ...)                                                                                        \
    pg_vec_append(argv, ((const char *const[]){__VA_ARGS__}), PG_LENGTH(((const char *const[]){__VA_ARGS__})))

enum { PG_COMPILER_COUNT = PG_COMPILER_RUSTC + 1 };

/* The strings are borrowed, and may not hold a line break. */
struct pg_build_flags {
    pg_words added[PG_COMPILER_COUNT]; /* by enum pg_compiler */
    bool keep_symbols;                 /* the build's own stripping is left out */
    bool links_agent; /* static programs get the recorder's agent; only for a build that is to be sampled */
};

void pg_build_flags_deinit(struct pg_build_flags *flags);

struct pg_build_file {
    enum pg_hook_entry kind;
    const char *path; /* absolute */
};

struct pg_build {
    struct timespec began, ended;       /* on the clock of file times */
    PG_VEC(struct pg_build_file) files; /* each once */
    pg_buffer log;                      /* holds their paths */
    size_t sources[PG_COMPILER_COUNT];  /* the number that each compiler compiled */
    struct pg_producer rustc;           /* its release, if the build ran rustc */
};

/* Fills a zeroed result; release it after a failure too. `argv` is as for a job. It is an error if the build fails,
 * and if it compiles nothing. Compiler caches are turned off, because they know nothing of the added flags. */
struct pg_error *pg_build_run(const struct pg_jobs *jobs, const char *const *argv, const struct pg_build_flags *flags,
                              struct pg_build *ret);
void pg_build_deinit(struct pg_build *build);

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

/* A file that child processes open through /proc. It needs no directory in which programs may run, and leaves nothing
 * behind. Start with a descriptor of -1. */
struct pg_memory_file {
    int descriptor;
    char path[48];
};

struct pg_error *pg_memory_file_create(struct pg_memory_file *file, struct pg_str bytes);
void pg_memory_file_close(struct pg_memory_file *file);
