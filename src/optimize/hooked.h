/* The environment in which a command's compilers get more flags. The flags reach them through a preloaded library; see
 * hook/hook.c. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "base/error.h"
#include "binary/dwarf/producer.h"

#define PG_ADD_WORDS(argv, ...)                                                                                        \
    pg_vec_append(argv, ((const char *const[]){__VA_ARGS__}), PG_LENGTH(((const char *const[]){__VA_ARGS__})))

enum { PG_COMPILER_COUNT = PG_COMPILER_RUSTC + 1 };

/* Flags for some calls of one compiler; see hook/variants.h. */
struct pg_flag_variant {
    enum pg_compiler compiler;
    uint32_t since; /* the major version, or for rustc the minor one */
    unsigned facts; /* bits of enum pg_hook_variant_fact */
    pg_words flags;
};

/* The strings are borrowed. */
struct pg_build_flags {
    pg_words added[PG_COMPILER_COUNT]; /* by enum pg_compiler */
    pg_words excluded;                 /* absolute paths of the sources and outputs that get no flags */
    bool keep_symbols;                 /* the build's own stripping is left out */
    bool removes_probes;               /* no output keeps the sections of pseudo-probes; see probe_sections.h */
    bool links_agent;                  /* static programs get the recorder's agent; only for a build to be sampled */
    bool is_countable;                 /* dynamic binaries can count their rare code; only for a build to be sampled */
    bool logs_programs;                /* the log also names each dynamically linked program that starts */
    bool saves_unstripped;             /* each binary is copied before the build strips it; see unstripped.h */

    /* They follow the added flags. Those of one compiler go from the oldest release to the newest. */
    PG_VEC(struct pg_flag_variant) variants;
};

void pg_build_flags_deinit(struct pg_build_flags *flags);

/* A file that child processes open through /proc. It needs no directory, and leaves nothing behind. Start with a
 * descriptor of -1. */
struct pg_memory_file {
    int descriptor;
    char path[48];
};

struct pg_error *pg_memory_file_create(struct pg_memory_file *file, struct pg_str bytes);
void pg_memory_file_close(struct pg_memory_file *file);

/* A directory in the user's cache, or else in /tmp, that only this user can change. NULL if there can be none. The
 * caller frees it. */
char *pg_private_directory(void);

struct pg_hooked {
    pg_words environment; /* for a job: NAME=VALUE strings, ending in NULL */
    pg_buffer variables;  /* holds those strings */
    struct pg_memory_file library, settings, log;
    FILE *copies; /* NULL unless the flags ask for them */
};

/* Fills a zeroed struct; release it after a failure too. Once it is released, the hook does nothing in the processes
 * that still have the environment. Compiler caches are turned off, because they know nothing of the added flags. */
struct pg_error *pg_hooked_begin(struct pg_hooked *hooked, const struct pg_build_flags *flags);
void pg_hooked_deinit(struct pg_hooked *hooked);
