/* What the earlier builds in one working directory compiled, and with which profile. A build system cannot know that,
 * because the flags are added behind its back.
 *
 * The history has a directory in the user's cache, which also holds the private copies of profiles and the binaries
 * from before their stripping. Nothing is written to the project. Losing the history costs one full build. */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "base/names.h"

/* The private files that a build uses, each by the hash that its name starts with. */
struct pg_plan {
    uint64_t profile;
    uint64_t layout;          /* Propeller's files, or 0 */
    uint64_t kept_millionths; /* the share of the committed profile that is in the private one */
};

/* A product: a compiled file that a build has made. */
struct pg_built_file {
    const char *path;
    uint64_t key;            /* a hash of all that decides the added flags */
    uint64_t command;        /* the id of the command that made it */
    uint64_t began;          /* the time at which that build began */
    uint64_t size, modified; /* if these differ, something else has made the file since */
    uint64_t contents;       /* of an optimised program or library, the hash of its bytes before BOLT; otherwise 0 */
    uint64_t is_logged;      /* a call of a compiler named it, so it is no copy and no test of a configure script */
    uint64_t is_finished;    /* the post-link stage is done with it */
};

struct pg_known_command {
    uint64_t id;                /* a hash of the argv */
    uint64_t key, ended;        /* of its last build that succeeded */
    uint64_t passed_millionths; /* if that build was also checked and finished, 1 more than the share that applied */
    uint64_t committed;  /* the hash of the committed files from which the plan comes, or 0 if there is no plan */
    struct pg_plan plan; /* with which it last passed */
};

/* Start with a zeroed one. */
struct pg_history {
    const char *project, *directory;
    int lock;
    PG_VEC(struct pg_known_command) commands;
    PG_VEC(struct pg_built_file) products; /* by the id of the path, less 1 */
    struct pg_names paths;
    struct pg_names marks; /* each is the hash of some committed files, followed by a string */

    /* Of the present run, and not stored. */
    uint64_t committed;         /* a hash of the committed files and the options */
    uint64_t committed_profile; /* the hash of that profile alone */
    struct pg_arena arena;
};

/* Reads the history of the working directory, and waits until no other profgen uses it. */
struct pg_error *pg_history_open(struct pg_history *history);
void pg_history_deinit(struct pg_history *history);

/* Also deletes the private files that nothing needs, and the histories of directories that are gone. */
struct pg_error *pg_history_save(const struct pg_history *history);

/* The stored form. Text that is damaged, or from another release, adds nothing. */
void pg_history_format(const struct pg_history *history, pg_buffer *out);
void pg_history_parse(struct pg_history *history, struct pg_str text);

/* Both add a zeroed entry if there is none. The pointer is valid until the next entry is added. */
struct pg_known_command *pg_history_command(struct pg_history *history, uint64_t id);
struct pg_built_file *pg_history_product(struct pg_history *history, const char *path);

/* Marks record facts about the builds with the present committed files. One is the base name of a source that the flags
 * could reach, and the other is this. */
#define PG_MARK_MIXED_BUILD "/mixed" /* some compilers got the flags, and another could not read the profile */
void pg_history_mark(struct pg_history *history, struct pg_str mark);
bool pg_history_has_mark(const struct pg_history *history, struct pg_str mark);

/* Whether the file is there, as the build left it. */
bool pg_built_file_is_intact(const struct pg_built_file *product, struct stat *facts);
void pg_built_file_stamp(struct pg_built_file *product);

/* The path of a private file. It lasts as long as the history. */
const char *pg_history_path(struct pg_history *history, uint64_t hash, const char *suffix);

/* Writes a private file unless it exists. It then keeps its time, which cargo compares with that of its outputs. */
struct pg_error *pg_history_keep(struct pg_history *history, uint64_t hash, const char *suffix, struct pg_str bytes);

static inline uint64_t pg_hash_more(uint64_t hash, struct pg_str bytes)
{
    const uint64_t both[] = {hash, pg_str_hash(bytes)};
    return pg_str_hash((struct pg_str){(const char *)both, sizeof both}) | 1;
}
