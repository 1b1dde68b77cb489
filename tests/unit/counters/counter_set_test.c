/* Summing counters, against a plain table. */
#include "counters/counters.h"
#include "test.h"

enum { PCS = 12, PC_STEP = 70001 };

static uint32_t pc_of(uint32_t number)
{
    return number == PCS - 1 ? PG_EXTERNAL : number * PC_STEP;
}

static void add_random(struct pg_counter_set *set, size_t count, uint32_t contexts, const uint32_t *final_ids,
                       uint64_t (*want)[PCS][PCS], uint64_t *seed)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t context = random_below(seed, 1 + random_below(seed, contexts)), from = random_below(seed, PCS),
                 to = random_below(seed, PCS);
        pg_counter_add(set, context, pc_of(from), pc_of(to), i + 1);
        want[final_ids ? final_ids[context] : context][from][to] += i + 1;
    }
}

static void assert_sums(const struct pg_counter_set *set, uint32_t contexts, uint64_t (*want)[PCS][PCS])
{
    const struct pg_counter *next = set->summed.items;
    for (uint32_t context = 0; context < contexts; context++) {
        struct pg_counter_slice sums = pg_counters_in(set, context);
        assert_ptr_equal(sums.items, next);
        for (uint32_t pair = 0; pair < PCS * PCS; pair++) {
            if (!want[context][pair / PCS][pair % PCS])
                continue;
            assert_true(next < sums.items + sums.count && next->from == pc_of(pair / PCS) &&
                        next->to == pc_of(pair % PCS));
            assert_int_equal(next++->count, want[context][pair / PCS][pair % PCS]);
        }
        assert_ptr_equal(sums.items + sums.count, next);
    }
    assert_int_equal(set->summed.count, next - set->summed.items);
    assert_int_equal(pg_counters_in(set, contexts).count, 0);
}

/* The larger cases have many chunks and buckets. */
TEST(sums_match_a_table_however_the_counters_arrive)
{
    static const struct {
        uint32_t contexts, counters;
    } cases[] = {{1, 0}, {5, 0}, {1, 9}, {2, 300}, {1, 30000}, {3, 30000}, {1000, 30000}};
    uint64_t seed = 1;
    for (unsigned i = 0; i < PG_LENGTH(cases); i++) {
        uint32_t contexts = cases[i].contexts;
        PG_AUTO_FREE uint64_t (*want)[PCS][PCS] = pg_alloc(contexts, sizeof *want);
        PG_AUTO_FREE uint32_t *reversed = pg_alloc(contexts, sizeof *reversed);
        for (uint32_t context = 0; context < contexts; context++)
            reversed[context] = contexts - 1 - context;
        PG_CLEANUP(pg_counter_set_deinit) struct pg_counter_set set = {0};
        add_random(&set, cases[i].counters, contexts, NULL, want, &seed);
        pg_counter_set_sum(&set, contexts, 1 + i % 3);
        assert_sums(&set, contexts, want);

        PG_CLEANUP(pg_counter_set_deinit) struct pg_counter_set other = {0};
        add_random(&other, cases[i].counters, contexts, reversed, want, &seed);
        pg_counter_set_take(&set, &other, reversed);
        add_random(&set, cases[i].counters / 2, contexts, NULL, want, &seed);
        pg_counter_set_sum(&set, contexts, 3 - i % 3);
        assert_sums(&set, contexts, want);
    }
}

TEST(sums_saturate)
{
    PG_CLEANUP(pg_counter_set_deinit) struct pg_counter_set set = {0};
    pg_counter_add(&set, 0, 1, 2, UINT64_MAX - 1);
    pg_counter_add(&set, 0, 1, 2, 5);
    pg_counter_set_sum(&set, 1, 1);
    assert_int_equal(set.summed.count, 1);
    assert_int_equal(set.summed.items[0].count, UINT64_MAX);
}

TEST_MAIN(cmocka_unit_test(sums_match_a_table_however_the_counters_arrive), cmocka_unit_test(sums_saturate))
