/* Which version of each function a sum of profiles keeps.
 *
 * In a profile by pseudo-probes, a function's checksum changes with its control flow, and the counts of two versions
 * cannot be added. The newest version is that of the last input that has the function. The counts of other versions are
 * removed from the earlier inputs, at the top level, in inlinees and in contexts. */
#pragma once

#include "profile/merge.h"

struct pg_version {
    uint64_t guid, checksum;
    size_t input;
    bool has_others; /* the same input also has nodes of the function with another checksum */
};

typedef PG_VEC(struct pg_version) pg_version_list;

/* Appends the version of each function of the input with this index. If its nodes disagree, the one at
 * the top level decides, or else the largest checksum. */
void pg_versions_list(const struct pg_profile *profile, size_t input, pg_version_list *ret);

/* The newest versions so far. A zeroed struct is empty. */
struct pg_versions {
    pg_version_list all;
    struct pg_table by_guid;
};

/* Takes the versions of the next input. Returns whether they make a part of an earlier input outdated. */
bool pg_versions_update(struct pg_versions *versions, const pg_version_list *newer);

/* Removes the outdated functions from the input with this index, and counts them in a zeroed `ret`. */
void pg_versions_remove_outdated(const struct pg_versions *versions, struct pg_profile *profile, size_t input,
                                 struct pg_conflicts *ret);

void pg_versions_deinit(struct pg_versions *versions);
