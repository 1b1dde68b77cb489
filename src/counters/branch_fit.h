/* Whether stored branches came from a binary's code. Files of counters and of BOLT's traces hold no build id, and on
 * AArch64 every aligned address is an instruction, so only this check detects a file from another build. */
#pragma once

#include "binary/binary.h"

/* Sums of the branches' counts. A zeroed struct is empty. */
struct pg_branch_fit {
    double judged, misfitting;
};

/* Either pc may be PG_EXTERNAL. */
void pg_branch_fit_add(struct pg_branch_fit *fit, const struct pg_code *code, uint32_t from, uint32_t to,
                       uint64_t count);

/* Fails if more branches misfit than hardware's errors explain. `path` is that of the file which holds them. */
struct pg_error *pg_branch_fit_check(struct pg_branch_fit fit, const struct pg_binary *binary, const char *path);
