/* Turns sampled call stacks into the callers from which the unwinder starts. One thread at a time. */
#pragma once

#include "base/trie.h"
#include "binary/binary.h"

struct pg_stack_reader {
    struct pg_binary *binary;
    bool symbols_are_functions; /* even those that DWARF lacks */
    struct pg_table leaf_verdicts;
    struct pg_table known; /* from a fingerprint of the frames to their id, plus one */
};

/* Whether a frame-pointer walk from pc may miss the caller: in a function's first two instructions, or at or just
 * before a return. */
struct pg_error *pg_stack_leaf_is_unsafe(struct pg_stack_reader *reader, uint32_t pc, bool *ret);

/* The frames are pcs, leaf first, and may be changed. With `unsure`, one that follows no call is taken for another
 * binary's; otherwise it ends the stack. */
uint32_t pg_stack_callers(struct pg_stack_reader *reader, pg_u32s *frames, bool unsure, struct pg_trie *stacks);

void pg_stack_reader_deinit(struct pg_stack_reader *reader);
