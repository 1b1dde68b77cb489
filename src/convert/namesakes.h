/* Keeping the counts of a function from going to a different function of the same name.
 *
 * A compiler finds a function's profile by its name, and gcc 16 also by the base name of its source file. If that
 * leads to two functions, whatever the profile holds is applied to both, even to one that never ran. Probe checksums do
 * not prevent this, because clang fits a profile with another checksum to the function. So the counts of both are
 * dropped, and the compiler treats both as it does without a profile. These parts are still kept:
 *
 * - The inlinees and contexts below a dropped function move to the top level.
 * - An inlinee or call target stays where its caller tells which of the functions it is. That is so if only one binary
 *   has the caller, or if one of the functions is in the caller's source file.
 *
 * One function may also have different checksums in two binaries, if they were built with different options. Those
 * counts cannot be added up, so the version with the most counts is kept. */
#pragma once

#include "base/warnings.h"
#include "binary/binary.h"
#include "counters/ledger.h"
#include "profile/profile.h"

struct pg_binary_profile {
    struct pg_binary *binary;
    struct pg_profile *profile;
    struct pg_ledger *counts;
};

/* Takes the profiles that will go into one file. `gcov_version` is that of GCC's format, or 0 for one of LLVM's. It
 * fails if the debug information is damaged. */
struct pg_error *pg_drop_namesakes(const struct pg_binary_profile *parts, size_t count, uint32_t gcov_version,
                                   unsigned threads, pg_warnings *warnings);
