/* The stacks are shortened in parallel, but only one thread may fill the new trie. To leave it little to do, each
 * shortened stack is recorded as its difference from the one before it. */
#include "profgen/context/stacks.h"

#include "base/assert.h"
#include "base/threads.h"

enum { STACKS_PER_TASK = 1024 };

/* A stack that has the first `kept` calls of the one before it, and then `added` others. */
struct stack_change {
    uint32_t stack, kept, added;
};

struct stack_changes {
    PG_VEC(struct stack_change) all;
    pg_u32s added_calls;
};

struct shortening {
    struct pg_trie whole;
    struct pg_context_limits limits;
    uint32_t *preorder;
    bool *used;
    PG_VEC(struct stack_changes) by_task;
};

static void shorten_slice(void *context, unsigned worker, size_t first, size_t end)
{
    (void)worker;
    const struct shortening *shortening = context;
    struct stack_changes *changes = &shortening->by_task.items[first / STACKS_PER_TASK];
    PG_AUTO_FREE pg_u32s path = {0};
    PG_AUTO_FREE pg_u32s calls = {0};
    PG_AUTO_FREE pg_u32s previous = {0};
    for (size_t i = first; i < end; i++) {
        uint32_t stack = shortening->preorder[i];
        if (!shortening->used[stack])
            continue;
        pg_trie_follow(&shortening->whole, stack, &path);
        pg_vec_reserve(&calls, path.count);
        for (calls.count = 0; calls.count < path.count; calls.count++)
            calls.items[calls.count] = shortening->whole.nodes.items[path.items[calls.count]].label;
        pg_context_shorten(&calls, shortening->limits);
        uint32_t kept = 0;
        while (kept < calls.count && kept < previous.count && calls.items[kept] == previous.items[kept])
            kept++;
        pg_vec_push(&changes->all, (struct stack_change){stack, kept, (uint32_t)calls.count - kept});
        pg_vec_append(&changes->added_calls, calls.items + kept, calls.count - kept);
        previous.count = kept;
        pg_vec_append(&previous, calls.items + kept, calls.count - kept);
    }
}

static void apply_changes(const struct stack_changes *changes, struct pg_trie *shortened, uint32_t *new_ids)
{
    PG_AUTO_FREE pg_u32s path = {0};
    const uint32_t *call = changes->added_calls.items;
    PG_EACH (change, &changes->all) {
        PG_ASSERT(change->kept <= path.count);
        path.count = change->kept;
        uint32_t id = path.count ? pg_vec_last(&path) : 0;
        for (uint32_t i = 0; i < change->added; i++) {
            id = pg_trie_child(shortened, id, *call++);
            pg_vec_push(&path, id);
        }
        new_ids[change->stack] = id;
    }
}

static void shortening_deinit(struct shortening *shortening)
{
    pg_trie_deinit(&shortening->whole);
    free(shortening->preorder);
    free(shortening->used);
    PG_EACH (changes, &shortening->by_task) {
        free(changes->all.items);
        free(changes->added_calls.items);
    }
    free(shortening->by_task.items);
}

void pg_shorten_stacks(struct pg_counters *counters, struct pg_context_limits limits, unsigned threads)
{
    PG_ASSERT(counters->kind == PG_CONTEXTS_OF_CALLS);
    pg_counter_set_reopen(&counters->ranges);
    pg_counter_set_reopen(&counters->branches);
    PG_CLEANUP(shortening_deinit) struct shortening shortening = {.whole = counters->contexts, .limits = limits};
    counters->contexts = (struct pg_trie){0};
    size_t count = pg_trie_size(&shortening.whole);
    shortening.preorder = pg_trie_preorder(&shortening.whole);
    shortening.used = pg_alloc(count, sizeof *shortening.used);
    pg_counter_set_mark_contexts(&counters->ranges, shortening.used);
    pg_counter_set_mark_contexts(&counters->branches, shortening.used);
    pg_vec_extend(&shortening.by_task, count / STACKS_PER_TASK + 1);
    pg_for_slices(threads, count, STACKS_PER_TASK, shorten_slice, &shortening);

    PG_AUTO_FREE uint32_t *new_ids = pg_alloc(count, sizeof *new_ids);
    PG_EACH (changes, &shortening.by_task)
        apply_changes(changes, &counters->contexts, new_ids);
    pg_counter_set_renumber(&counters->ranges, new_ids);
    pg_counter_set_renumber(&counters->branches, new_ids);
    counters->shortened = true;
}
