/* What GCC's format knows about a profile and LLVM's formats do not. */
#pragma once

#include "base/names.h"
#include "base/str_set.h"

struct pg_gcc_function {
    uint32_t file;       /* an id of `files`, or 0 if it is not known */
    uint32_t namesakes;  /* how many functions of other files asked for this name */
    uint64_t first_time; /* of the first sample in it, on the recording's clock; 0 if it is not known */
};

/* A zeroed struct is empty. */
struct pg_gcc_details {
    uint32_t version;        /* of the file that was read, or the one that the binary's compiler takes; else 0 */
    struct pg_str_set files; /* base names, since gcc compares nothing else */
    PG_VEC(struct pg_gcc_function) functions; /* by name id; it may be shorter than the profile's names */
    struct pg_table by_name_and_file;
};

/* Interns the name of a function of the source file `path`, which is empty if it is not known. If a function of
 * another file already has the name, this one gets the suffix ".lto_priv.N", which gcc strips. */
uint32_t pg_gcc_intern(struct pg_gcc_details *details, struct pg_names *names, struct pg_str name, struct pg_str path);

/* The function's file, or an empty string. */
struct pg_str pg_gcc_file(const struct pg_gcc_details *details, uint32_t name);

static inline struct pg_gcc_function pg_gcc_function(const struct pg_gcc_details *details, uint32_t name)
{
    return name < details->functions.count ? details->functions.items[name] : (struct pg_gcc_function){0};
}

/* Keeps the earliest time that is given for a function. A time of 0 is ignored. */
void pg_gcc_note_time(struct pg_gcc_details *details, uint32_t name, uint64_t time);

void pg_gcc_details_deinit(struct pg_gcc_details *details);
