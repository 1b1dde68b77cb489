/* Reads the section .llvm_stats. Under "-mllvm -persist-profile-staleness", clang notes there how well the profile that
 * it was given fitted each compilation unit. */
#pragma once

#include "base/str.h"

#define PG_LLVM_STATS_SECTION ".llvm_stats"

/* The first two are 0 unless the profile was by probes. */
struct pg_staleness {
    uint64_t samples;       /* of the functions that the units define */
    uint64_t stale_samples; /* those of them whose function had another checksum */

    /* The samples of the calls that had moved: those that clang found again, and the others. */
    uint64_t recovered_calls, lost_calls;
};

/* Adds the section's numbers to `sums`. Returns false if the section is damaged. */
bool pg_llvm_stats_read(struct pg_str section, struct pg_staleness *sums);
