/* An unwinder that takes one sample at a time with a plain array for its stack, and remembers nothing. It reads the toy
 * machine's text itself, so it shares no logic with the real one. */
#pragma once

#include "counters/counters.h"
#include "toy.h"

#define OUTSIDE PG_EXTERNAL
#define NOT_A_CALL (PG_EXTERNAL - 7)

struct naive_unwinder {
    const char *text;
    bool with_stacks;
    struct pg_counters counters;
    uint64_t used, unsafe, impossible_ranges;
};

/* The instruction's letter in lower case, or 0 where none starts. */
static inline char naive_kind(const char *text, uint32_t pc)
{
    return pc < strlen(text) && text[pc] != '.' ? (char)tolower(text[pc]) : 0;
}

static inline uint32_t naive_call_before(const char *text, uint32_t pc)
{
    uint32_t previous = pc > 1 && text[pc - 1] == '.' ? pc - 2 : pc - 1;
    return naive_kind(text, previous) == 'c' ? previous : OUTSIDE;
}

static inline bool naive_can_run(const char *text, uint32_t first, uint32_t last)
{
    if (first == OUTSIDE || last == OUTSIDE || first > last)
        return false;
    for (uint32_t pc = first; pc < last; pc++)
        if (strchr("jcrJCR", text[pc]))
            return false;
    return true;
}

/* The stack has its innermost call last. */
static inline void naive_read_frames(const char *text, const pg_u32s *frames, pg_u32s *stack)
{
    PG_AUTO_FREE pg_u32s calls = {0};
    pg_vec_push(&calls, naive_kind(text, frames->items[0]) ? 0 : OUTSIDE);
    for (size_t i = 1; i < frames->count; i++) {
        uint32_t frame = frames->items[i], call = naive_kind(text, frame) ? naive_call_before(text, frame) : OUTSIDE;
        if (naive_kind(text, frame) && call == OUTSIDE)
            break;
        if (call != OUTSIDE || pg_vec_last(&calls) != OUTSIDE)
            pg_vec_push(&calls, call);
    }
    for (size_t i = calls.count - 1; i; i--)
        if (stack->count || calls.items[i] != OUTSIDE)
            pg_vec_push(stack, calls.items[i]);
}

static inline uint32_t naive_context(struct naive_unwinder *naive, const pg_u32s *stack)
{
    uint32_t context = 0;
    PG_EACH (call, stack)
        if (*call != NOT_A_CALL)
            context = *call == OUTSIDE ? 0 : pg_trie_child(&naive->counters.contexts, context, *call);
    return context;
}

static inline void naive_undo(const char *text, uint32_t from, uint32_t to, pg_u32s *stack)
{
    uint32_t call = to == OUTSIDE ? OUTSIDE : naive_call_before(text, to);
    if (naive_kind(text, from) == 'r')
        pg_vec_push(stack, to != OUTSIDE && call == OUTSIDE ? NOT_A_CALL : call);
    else if (from == OUTSIDE && call != OUTSIDE)
        pg_vec_push(stack, call);
    else if ((from == OUTSIDE || naive_kind(text, from) == 'c') && stack->count && pg_vec_last(stack) == from)
        stack->count--;
}

/* `ends` has each branch's source and then its target, newest branch first. The frames are leaf first. */
static inline void naive_add(struct naive_unwinder *naive, const pg_u32s *ends, const pg_u32s *frames, uint64_t repeats)
{
    const char *text = naive->text;
    bool touches = false, lost = !naive->with_stacks, is_newest = true;
    PG_EACH (end, ends)
        touches |= *end != OUTSIDE;
    if (!touches)
        return;
    if (naive_kind(text, frames->items[0]) == 'r') {
        naive->unsafe += repeats;
        return;
    }
    naive->used += repeats;
    PG_AUTO_FREE pg_u32s stack = {0};
    if (naive->with_stacks)
        naive_read_frames(text, frames, &stack);

    uint32_t newer = OUTSIDE;
    for (const uint32_t *end = ends->items; end < ends->items + ends->count; end += 2) {
        uint32_t from = naive_kind(text, end[0]) ? end[0] : OUTSIDE, to = naive_kind(text, end[1]) ? end[1] : OUTSIDE;
        if (from == OUTSIDE && to == OUTSIDE)
            continue;
        if (naive_can_run(text, to, newer)) {
            pg_counter_add(&naive->counters.ranges, naive_context(naive, &stack), to, newer, repeats);
        } else if (!is_newest && (to != OUTSIDE || newer != OUTSIDE)) {
            naive->impossible_ranges += repeats;
            lost = true;
            stack.count = 0;
        }
        if (!lost)
            naive_undo(text, from, to, &stack);
        if (to != OUTSIDE)
            pg_counter_add(&naive->counters.branches, from == OUTSIDE ? 0 : naive_context(naive, &stack), from, to,
                           repeats);
        newer = from;
        is_newest = false;
    }
}
