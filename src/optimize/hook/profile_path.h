/* Keeps the path of a profile out of what gcc writes.
 *
 * gcc records its flags in the debug information, and so in the build id. -gno-record-gcc-switches prevents that, but
 * profgen check and the audits of distributions read that record. The hook can do better, and gives gcc the profile
 * under a name that is the same everywhere. */
#pragma once

/* If the added flags have both -fauto-profile=PATH and -gno-record-gcc-switches, this opens the profile, names the
 * descriptor in the first flag, and takes out the second. */
void pg_hook_hide_profile_path(char **flags);
