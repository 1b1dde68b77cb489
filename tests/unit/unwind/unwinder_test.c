/* Random runs of random programs give the same counters as a naive unwinder does, however the samples are shared out
 * among unwinders. */
#include "unwind/unwinder.h"

#include "counters/merge.h"
#include "naive.h"

enum { TEXT_SIZE = 120, LOAD_BIAS = 0x7000000, LIBRARY = 0x1000, MAX_UNWINDERS = 7 };

/* A program that runs at random: its branches go anywhere, but its returns go where they should. */
struct random_run {
    uint64_t seed;
    char text[TEXT_SIZE + 1];
    uint32_t pc;
    pg_u32s returns, ends; /* oldest first; each branch has its target and then its source */
};

static void write_text(struct random_run *run)
{
    for (size_t pc = 0; pc < TEXT_SIZE - 1; pc++) {
        run->text[pc] = "nnnnNNbbBijccCr"[random_below(&run->seed, 15)];
        if (isupper(run->text[pc]))
            run->text[++pc] = '.';
    }
    memcpy(run->text + TEXT_SIZE - 3, "nnr", 3);
    run->text[TEXT_SIZE - 4] = run->text[TEXT_SIZE - 4] == '.' ? '.' : 'n';
}

/* A few places, so that the program repeats itself. */
static uint32_t random_target(struct random_run *run)
{
    uint32_t pc = 11 * random_below(&run->seed, TEXT_SIZE / 11 + 2);
    return pc >= TEXT_SIZE ? OUTSIDE : pc + (run->text[pc] == '.');
}

static void run_to_next_branch(struct random_run *run)
{
    uint32_t from = run->pc;
    while (from != OUTSIDE &&
           (strchr("nN.", run->text[from]) || (naive_kind(run->text, from) == 'b' && random_below(&run->seed, 2))))
        from++;
    char kind = from == OUTSIDE ? "jcrr"[random_below(&run->seed, 4)] : naive_kind(run->text, from);
    if (kind == 'c')
        pg_vec_push(&run->returns, from == OUTSIDE ? OUTSIDE : from + (isupper(run->text[from]) ? 2 : 1));
    run->pc = kind == 'r' && run->returns.count ? run->returns.items[--run->returns.count] : random_target(run);
    if (run->returns.count > 40)
        run->returns.count = random_below(&run->seed, 20);
    pg_vec_push(&run->ends, run->pc);
    pg_vec_push(&run->ends, from);
}

/* Now and then the hardware gives nonsense. */
static uint32_t perhaps_damaged(struct random_run *run, uint32_t pc)
{
    return random_below(&run->seed, 100) ? pc : random_below(&run->seed, TEXT_SIZE);
}

static void take_sample(struct random_run *run, pg_u32s *ends, pg_u32s *frames)
{
    run->ends.count = ends->count = frames->count = 0;
    for (uint32_t left = 1 + random_below(&run->seed, 20); left; left--)
        run_to_next_branch(run);
    for (size_t i = run->ends.count; i--;)
        pg_vec_push(ends, perhaps_damaged(run, run->ends.items[i]));
    pg_vec_push(frames, run->pc);
    for (size_t i = run->returns.count; i--;)
        pg_vec_push(frames, perhaps_damaged(run, run->returns.items[i]));
}

static uint64_t address_of(uint32_t pc)
{
    return pc == OUTSIDE ? LIBRARY : (uint64_t)TOY_BASE + LOAD_BIAS + pc;
}

/* The binary is mapped either whole, or in two parts beside a library. Return addresses carry a tag. */
static void add_sample(struct pg_unwinder *unwinder, const pg_u32s *ends, const pg_u32s *frames, uint64_t repeats,
                       bool in_parts)
{
    static const struct pg_image whole = {TOY_BASE + LOAD_BIAS, TEXT_SIZE, LOAD_BIAS, .binary = 3};
    static const struct pg_image parts[] = {{LIBRARY, 1, (uint64_t)LIBRARY - TOY_BASE, .binary = 2},
                                            {TOY_BASE + LOAD_BIAS, 50, LOAD_BIAS, .binary = 3},
                                            {TOY_BASE + LOAD_BIAS + 50, 4096, LOAD_BIAS, .binary = 3}};
    PG_CLEANUP(pg_batch_deinit) struct pg_batch batch = {.has_stacks = true};
    for (size_t i = 0; i < ends->count; i += 2)
        pg_vec_push(&batch.branches, (struct pg_branch){address_of(ends->items[i]), address_of(ends->items[i + 1])});
    for (size_t i = 0; i < frames->count; i++)
        pg_vec_push(&batch.frames, address_of(frames->items[i]) | (uint64_t)i << 56);
    struct pg_sample sample = {
        .repeats = repeats, .branch_count = (uint32_t)batch.branches.count, .frame_count = (uint32_t)frames->count};
    struct pg_placement placement = {in_parts ? parts : &whole, in_parts ? PG_LENGTH(parts) : 1, 3};
    assert_ok(pg_unwinder_add(unwinder, &batch, &sample, repeats, &placement, &(bool){false}));
}

static void assert_same_slice(struct pg_counter_slice got, struct pg_counter_slice want)
{
    assert_int_equal(got.count, want.count);
    if (got.count)
        assert_memory_equal(got.items, want.items, got.count * sizeof *got.items);
}

static uint32_t insert_path(struct pg_trie *trie, const pg_u32s *labels)
{
    uint32_t id = 0;
    PG_EACH (label, labels)
        id = pg_trie_child(trie, id, *label);
    return id;
}

static void assert_same_counters(struct pg_counters *got, struct pg_counters *want)
{
    /* Gives both the same set of contexts. */
    PG_AUTO_FREE pg_u32s path = {0};
    for (uint32_t id = 0; id < pg_trie_size(&want->contexts); id++, path.count = 0) {
        pg_trie_path(&want->contexts, id, &path);
        insert_path(&got->contexts, &path);
    }
    PG_AUTO_FREE pg_u32s ids = {0};
    for (uint32_t id = 0; id < pg_trie_size(&got->contexts); id++, path.count = 0) {
        pg_trie_path(&got->contexts, id, &path);
        pg_vec_push(&ids, insert_path(&want->contexts, &path));
    }
    pg_counters_sum(got, 1);
    pg_counters_sum(want, 1);
    assert_true(want->ranges.summed.count > 10 && want->branches.summed.count > 10);
    for (uint32_t id = 0; id < ids.count; id++) {
        assert_same_slice(pg_counters_in(&got->ranges, id), pg_counters_in(&want->ranges, ids.items[id]));
        assert_same_slice(pg_counters_in(&got->branches, id), pg_counters_in(&want->branches, ids.items[id]));
    }
}

static void compare_with_naive(uint64_t seed, bool with_stacks, uint32_t unwinder_count, size_t sample_count)
{
    struct random_run run = {.seed = seed};
    write_text(&run);
    PG_CLEANUP(toy_binary_deinit) struct pg_binary binary = toy_binary(run.text);
    struct naive_unwinder naive = {.text = run.text, .with_stacks = with_stacks};

    struct pg_unwinder_options options = {.with_stacks = with_stacks};
    struct pg_unwinding *unwindings[] = {pg_unwinding_create(&binary, options, 3),
                                         pg_unwinding_create(&binary, options, 64)};
    struct pg_unwinder *unwinders[MAX_UNWINDERS];
    for (size_t i = 0; i < unwinder_count; i++)
        unwinders[i] = pg_unwinder_create(unwindings[(seed + i) / 3 % 2]);

    PG_AUTO_FREE pg_u32s ends = {0};
    PG_AUTO_FREE pg_u32s frames = {0};
    for (size_t i = 0; i < sample_count; i++) {
        take_sample(&run, &ends, &frames);
        for (uint32_t times = 1 + random_below(&run.seed, 2); times; times--) {
            uint64_t repeats = 1 + random_below(&run.seed, 3);
            naive_add(&naive, &ends, &frames, repeats);
            add_sample(unwinders[random_below(&run.seed, unwinder_count)], &ends, &frames, repeats, i % 3 == 0);
        }
    }

    struct pg_unwind_stats stats = {0};
    for (size_t i = 0; i < unwinder_count; i++) {
        assert_ok(pg_unwinder_finish(unwinders[i]));
        pg_unwind_stats_add(&stats, pg_unwinder_stats(unwinders[i]));
        pg_unwinder_destroy(unwinders[i]);
    }
    struct pg_counters merged = {0};
    for (size_t i = 0; i < PG_LENGTH(unwindings); i++) {
        pg_unwinding_finish(unwindings[i]);
        pg_counters_take(&merged, pg_unwinding_counters(unwindings[i]));
        pg_unwinding_destroy(unwindings[i]);
    }
    assert_int_equal(stats.used, naive.used);
    assert_int_equal(stats.in_prolog, naive.unsafe);
    assert_int_equal(merged.ledger.dropped[PG_DROP_IMPOSSIBLE], naive.impossible_ranges);
    assert_same_counters(&merged, &naive.counters);

    pg_counters_deinit(&merged);
    pg_counters_deinit(&naive.counters);
    free(run.returns.items);
    free(run.ends.items);
}

TEST(short_runs_match_the_naive_unwinder)
{
    for (uint32_t seed = 0; seed < 60; seed++)
        compare_with_naive(seed, seed % 4, 1 + seed / 4 % MAX_UNWINDERS, 150);
}

/* The tables grow several times, and threads count the transitions. */
TEST(a_long_run_matches_the_naive_unwinder)
{
    compare_with_naive(100, true, 5, 8000);
}

TEST_MAIN(cmocka_unit_test(short_runs_match_the_naive_unwinder),
          cmocka_unit_test(a_long_run_matches_the_naive_unwinder))
