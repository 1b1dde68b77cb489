/* The call stacks that the threads have met in one binary, as ids that all threads share. The empty stack is 0.
 *
 * A stack is a sequence of the pcs of calls, outermost first. It lies in a trie of contexts, whose names are those pcs
 * with some bits flipped, because a name may not be 0. The sites are not used. */
#pragma once

#include "binary/text.h"
#include "counters/context_trie.h"

/* The id of the stack with one more call. Adds it if it is absent. */
static inline uint32_t pg_stack_with(struct pg_context_adder *stacks, uint32_t stack, uint32_t call)
{
    return pg_context_child(stacks, stack, 0, call ^ PG_MAX_TEXT_SIZE);
}

/* The innermost call of a stack that is not empty. For an id that is unused, it is PG_MAX_TEXT_SIZE. */
static inline uint32_t pg_stack_top(const struct pg_context_trie *stacks, uint32_t stack)
{
    return pg_context_at(stacks, stack)->name ^ PG_MAX_TEXT_SIZE;
}

/* A stack that is not empty, without its innermost call. */
static inline uint32_t pg_stack_below(const struct pg_context_trie *stacks, uint32_t stack)
{
    return pg_context_at(stacks, stack)->parent;
}
