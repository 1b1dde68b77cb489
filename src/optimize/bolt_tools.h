/* Finds BOLT and a strip that suits it, chooses BOLT's options, and puts its output in the place of a binary. */
#pragma once

#include "base/arena.h"
#include "os/job.h"

/* GNU strip and llvm-strip 14 turn BOLT's output into a program that crashes. Releases 19 and 22 are known not to. */
enum { PG_OLDEST_STRIP_RELEASE = 19 };

struct pg_binary_contents {
    bool symbols, debug_info, probes;
    bool separate_debug_info; /* it names a debug file, or files of split DWARF */
    bool is_from_bolt;
};

/* A file that cannot be read has nothing. */
struct pg_binary_contents pg_binary_contents_of(const char *path);

/* The name under which BOLT is on the PATH, or NULL. */
const char *pg_bolt_find(void);

/* The name of a strip that leaves BOLT's output running, or NULL, and the error for a binary that needs one. */
const char *pg_bolt_find_strip(const struct pg_jobs *jobs);
struct pg_error *pg_bolt_lacks_strip(const char *path);

struct pg_bolt_options {
    uint64_t file_size;
    bool has_relocations, keeps_debug_info;
    const pg_words *given; /* by the user */
};

/* Appends the options for a profile in YAML, which BOLT also matches to functions that have changed. BOLT refuses some
 * options if they are given twice, so one of the user's replaces ours of the same name. */
void pg_bolt_add_options(const struct pg_bolt_options *options, struct pg_arena *arena, pg_words *argv);

/* The commands that change one binary. Each is run at once, and `line` joins them for the user to run again. */
struct pg_bolt_script {
    const struct pg_jobs *jobs;

    /* The file that takes the binary's place. The user's line has a file beside the binary instead. */
    const char *temporary, *shown_temporary;
    pg_buffer line;
};

/* Deletes the temporary file. */
void pg_bolt_script_deinit(struct pg_bolt_script *script);
struct pg_error *pg_bolt_script_run(struct pg_bolt_script *script, const char *const *argv);

/* Strips the temporary file down to `wanted`, and copies it into the binary, which keeps its mode, owner and hard
 * links. `strip` may be NULL if there is none. */
struct pg_error *pg_bolt_script_install(struct pg_bolt_script *script, const char *strip, const char *binary,
                                        struct pg_binary_contents wanted);
