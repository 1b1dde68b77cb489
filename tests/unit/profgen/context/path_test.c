/* The contexts that a path finds step by step, against shortening each one from its start. */
#include "profgen/context/path.h"
#include "test.h"

enum { FRAMES = 30, SITES = 2, MAX_CALLS = 12 };

static void make_frames(struct pg_inline_frame *frames, uint32_t names, uint64_t *seed)
{
    for (uint32_t i = 0; i < FRAMES; i++) {
        const struct pg_inline_frame *caller = i % 3 ? &frames[random_below(seed, i)] : NULL;
        frames[i] = (struct pg_inline_frame){.caller = caller,
                                             .site = random_below(seed, SITES),
                                             .name = 1 + random_below(seed, names),
                                             .depth = caller ? (uint16_t)(caller->depth + 1) : 0,
                                             .caller_unknown = caller && !random_below(seed, 20)};
    }
}

/* Each number is a name and a site. */
static void add_callers(const struct pg_inline_frame *frame, pg_u32s *numbers)
{
    if (frame->caller_unknown) {
        numbers->count = 0;
    } else if (frame->caller) {
        add_callers(frame->caller, numbers);
        pg_vec_push(numbers, frame->caller->name * SITES + (uint32_t)frame->site);
    }
}

static void assert_context(const struct pg_context_path *path, uint32_t context, const struct pg_place *calls,
                           size_t call_count, const struct pg_inline_frame *frame)
{
    PG_AUTO_FREE pg_u32s want = {0};
    for (const struct pg_place *call = calls; call < calls + call_count; call++) {
        if (!call->frame) {
            want.count = 0;
            continue;
        }
        add_callers(call->frame, &want);
        pg_vec_push(&want, call->frame->name * SITES + (uint32_t)call->location);
    }
    add_callers(frame, &want);
    pg_context_shorten(&want, path->limits);

    const struct pg_context *node = pg_context_at(path->adder.trie, context);
    assert_int_equal(node->name, frame->name);
    for (size_t i = want.count; i--;) {
        assert_int_equal(node->site, want.items[i] % SITES);
        node = pg_context_at(path->adder.trie, node->parent);
        assert_int_equal(node->name, want.items[i] / SITES);
    }
    assert_true(node->parent == 0 && node->site == 0);
}

/* A context that nobody asked for would become a node of the profile. */
static void assert_no_stray_contexts(const struct pg_context_trie *trie, const pg_u32s *asked_for)
{
    PG_AUTO_FREE bool *needed = pg_alloc(pg_context_trie_size(trie), sizeof *needed);
    PG_EACH (context, asked_for)
        for (uint32_t id = *context; id; id = pg_context_at(trie, id)->parent)
            needed[id] = true;
    for (uint32_t id = 1; id < pg_context_trie_size(trie); id++)
        assert_int_equal(pg_context_at(trie, id)->name != 0, needed[id]);
}

TEST(random_walks_give_the_contexts_of_the_model)
{
    static const struct pg_context_limits limits[] = {{-1, -1}, {-1, -1}, {0, -1}, {1, -1}, {-1, 3}, {-1, 0}};
    uint64_t seed = 1;
    for (uint32_t round = 0; round < 60; round++) {
        struct pg_inline_frame frames[FRAMES];
        make_frames(frames, 2 + round % 7, &seed);
        PG_CLEANUP(pg_context_trie_deinit) struct pg_context_trie trie = {0};
        PG_CLEANUP(pg_context_path_deinit) struct pg_context_path path = {0};
        pg_context_path_init(&path, &trie, limits[round % PG_LENGTH(limits)], true);
        PG_AUTO_FREE pg_u32s asked_for = {0};
        struct pg_place calls[MAX_CALLS];
        size_t lengths[MAX_CALLS + 1] = {PG_EMPTY_PATH}, depth = 0;
        for (int move = 0; move < 600; move++) {
            const struct pg_inline_frame *frame = &frames[random_below(&seed, FRAMES)];
            uint32_t kind = random_below(&seed, 8);
            if (kind < 3 && depth < MAX_CALLS) {
                calls[depth] = (struct pg_place){random_below(&seed, 25) ? frame : NULL, random_below(&seed, SITES)};
                lengths[depth + 1] = pg_context_path_add_call(&path, lengths[depth], calls[depth]);
                depth++;
            } else if (kind < 5 && depth) {
                depth--;
            } else {
                uint32_t context = pg_context_path_enter(&path, lengths[depth], frame);
                assert_context(&path, context, calls, depth, frame);
                pg_vec_push(&asked_for, context);
            }
        }
        assert_no_stray_contexts(&trie, &asked_for);
    }
}

TEST_MAIN(cmocka_unit_test(random_walks_give_the_contexts_of_the_model))
