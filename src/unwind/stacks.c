/* Frames are hashed and read from the outermost in. A new stack mostly shares its outer frames with a known one, so the
 * reader also remembers the outer parts of stacks at regular depths, and reads only what follows the longest of those.
 */
#include "unwind/stacks.h"

enum { CHECKPOINT_DISTANCE = 8 };

/* Two independent hashes. */
struct frame_hash {
    uint64_t first, second;
};

static inline uint64_t mix(uint64_t state, uint64_t value, uint64_t factor)
{
    unsigned __int128 product = (unsigned __int128)(state ^ value) * factor;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline struct frame_hash hash_word(struct frame_hash hash, uint64_t word)
{
    return (struct frame_hash){mix(hash.first, word, 0x9e3779b97f4a7c15), mix(hash.second, word, 0xc2b2ae3d27d4eb4f)};
}

static inline struct frame_hash empty_hash(const struct pg_sampled_frames *frames)
{
    return hash_word((struct frame_hash){0x243f6a8885a308d3, 0x13198a2e03707344}, frames->were_offsets);
}

/* Adds the `count` frames below `end`, two at a time. An odd one is paired with a value that no frame has. */
static inline struct frame_hash hash_frames(struct frame_hash hash, const uint32_t *end, size_t count)
{
    for (; count >= 2; count -= 2, end -= 2)
        hash = hash_word(hash, pg_pack(end[-1], end[-2]));
    return count ? hash_word(hash, pg_pack(end[-1], PG_MAX_TEXT_SIZE)) : hash;
}

struct pg_stack_fingerprint pg_stack_fingerprint(const struct pg_stack_reader *reader,
                                                 const struct pg_sampled_frames *frames)
{
    struct frame_hash hash = hash_frames(empty_hash(frames), frames->pcs + frames->count, frames->count - 1);
    pg_shared_cache_prefetch(&reader->known, hash.first);
    return (struct pg_stack_fingerprint){hash.first, (uint32_t)hash.second};
}

static bool ends_outside(const struct pg_context_adder *stacks, uint32_t stack)
{
    return stack && pg_stack_top(stacks->trie, stack) == PG_EXTERNAL;
}

/* The stack with the `count` return addresses below `end` added to it. */
static uint32_t add_frames(struct pg_stack_reader *reader, uint32_t stack, const uint32_t *end, size_t count,
                           bool were_offsets)
{
    for (; count; count--) {
        uint32_t frame = *--end;
        bool is_instruction = pg_code_flow(reader->code, frame);
        uint32_t call = is_instruction ? pg_code_call_before(reader->code, frame) : PG_EXTERNAL;
        if (is_instruction && call == PG_EXTERNAL && !were_offsets)
            stack = 0;
        else if (call != PG_EXTERNAL || (stack && !ends_outside(reader->stacks, stack)))
            stack = pg_stack_with(reader->stacks, stack, call);
    }
    return stack;
}

/* The stack of all frames but the leaf. */
static uint32_t read_new_stack(struct pg_stack_reader *reader, const struct pg_sampled_frames *frames)
{
    const uint32_t *end = frames->pcs + frames->count;
    struct frame_hash hash = empty_hash(frames);
    uint32_t stack = 0;
    for (size_t left = frames->count - 1, step; left; left -= step, end -= step) {
        step = PG_MIN(left, CHECKPOINT_DISTANCE);
        hash = hash_frames(hash, end, step);
        uint32_t known;
        if (pg_shared_cache_get(&reader->known, hash.first, (uint32_t)hash.second, &known)) {
            stack = known;
        } else {
            stack = add_frames(reader, stack, end, step, frames->were_offsets);
            pg_shared_cache_put(&reader->known, hash.first, (uint32_t)hash.second, stack);
        }
    }
    return stack;
}

uint32_t pg_stack_read(struct pg_stack_reader *reader, const struct pg_sampled_frames *frames,
                       struct pg_stack_fingerprint fingerprint)
{
    uint32_t stack;
    if (!pg_shared_cache_get(&reader->known, fingerprint.wide, fingerprint.narrow, &stack))
        stack = read_new_stack(reader, frames);
    if (!pg_code_flow(reader->code, frames->pcs[0]) && ends_outside(reader->stacks, stack))
        return pg_stack_below(reader->stacks->trie, stack);
    return stack;
}
