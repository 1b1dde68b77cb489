/* Reading a sample profile in any format, which its first bytes tell. */
#pragma once

#include "profile/profile.h"

/* Fills an empty profile. `name` is for messages. */
struct pg_error *pg_profile_decode(struct pg_profile *profile, struct pg_str bytes, const char *name);
struct pg_error *pg_profile_read(struct pg_profile *profile, const char *path);
