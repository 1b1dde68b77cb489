/* The thunks that a linker puts between a branch and a target that is out of its reach. The compiler knows nothing of
 * them, so for a profile a branch into a thunk goes to the thunk's target, and the thunk's own branch is not
 * counted. */
#pragma once

#include "binary/code.h"

/* Fills the code's list of thunks, which are recognised by their symbols. */
void pg_thunks_find(struct pg_code *code, const struct pg_symbols *symbols, struct pg_text text);

/* The thunk that holds pc, or NULL. */
static inline const struct pg_thunk *pg_thunk_at(const struct pg_code *code, uint32_t pc)
{
    size_t at;
    PG_PARTITION(at, code->thunks.count, code->thunks.items[at].end <= pc);
    return at < code->thunks.count && code->thunks.items[at].start <= pc ? &code->thunks.items[at] : NULL;
}

/* The instruction at which a branch to pc arrives once it has passed all thunks, or PG_EXTERNAL. */
uint32_t pg_thunks_follow(const struct pg_code *code, uint32_t pc);
