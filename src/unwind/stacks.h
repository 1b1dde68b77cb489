/* Turns a sample's frames into the stack from which the unwinder starts.
 *
 * Each return address becomes the call before it. A run of frames in other binaries becomes one PG_EXTERNAL, which is
 * left out at the outer end, and at the inner end if the leaf is in another binary too. A return address that follows
 * no call shows that the frame-pointer walk went astray, so it and all frames outside it are dropped. */
#pragma once

#include "base/shared_cache.h"
#include "binary/code.h"
#include "unwind/stack_trie.h"

/* A sample's frames as pcs, leaf first. */
struct pg_sampled_frames {
    const uint32_t *pcs;
    size_t count; /* at least 1 */

    /* They were file offsets, which name no file. One that follows no call is then taken for another binary's. */
    bool were_offsets;
};

/* 96 bits that stand for all frames but the leaf. Among a billion stacks, two agree with a chance of 1 in 10^11. */
struct pg_stack_fingerprint {
    uint64_t wide;
    uint32_t narrow;
};

/* Each thread has a reader of its own. Those that share the trie of stacks may share the cache too. */
struct pg_stack_reader {
    const struct pg_code *code;
    struct pg_context_adder *stacks;
    struct pg_shared_cache known; /* borrowed; from a fingerprint to an id of `stacks` */
};

/* Also starts to fetch the memory that pg_stack_read will need, so take several fingerprints before reading their
 * stacks. */
struct pg_stack_fingerprint pg_stack_fingerprint(const struct pg_stack_reader *reader,
                                                 const struct pg_sampled_frames *frames);

/* The stack's id, which is added to the trie if it is new. The fingerprint must be that of the frames. */
uint32_t pg_stack_read(struct pg_stack_reader *reader, const struct pg_sampled_frames *frames,
                       struct pg_stack_fingerprint fingerprint);
