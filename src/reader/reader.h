/* Reading a sample profile in any format, which its first bytes tell. */
#pragma once

#include "profile/encoding.h"
#include "profile/profile.h"

/* Fills an empty profile. `name` is for messages. */
struct pg_error *pg_profile_decode(struct pg_profile *profile, struct pg_str bytes, const char *name);
struct pg_error *pg_profile_read(struct pg_profile *profile, const char *path);

/* How a profile was stored. */
struct pg_profile_file {
    PG_VEC(struct pg_profile_section) sections; /* first, for PG_AUTO_FREE */
    const char *format;                         /* as --format spells it */
    bool states_kind;                           /* else only contexts and probes can be told */
};

struct pg_error *pg_profile_read_file(struct pg_profile *profile, const char *path, struct pg_profile_file *file);
