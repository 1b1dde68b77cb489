#include "base/shared_cache.h"

#include "base/threads.h"
#include "test.h"

TEST(a_key_is_found_until_another_takes_its_slot)
{
    PG_CLEANUP(pg_shared_cache_deinit) struct pg_shared_cache cache = {0};
    pg_shared_cache_init(&cache, 8);
    uint32_t value;
    assert_false(pg_shared_cache_get(&cache, 0, 0, &value));
    for (uint32_t key = 0; key < 100; key++) {
        pg_shared_cache_put(&cache, key, 7, 3 * key);
        assert_false(pg_shared_cache_get(&cache, key, 8, &value));
        assert_true(pg_shared_cache_get(&cache, key, 7, &value));
        assert_int_equal(value, 3 * key);
    }
    size_t kept = 0;
    for (uint32_t key = 0; key < 100; key++)
        kept += pg_shared_cache_get(&cache, key, 7, &value);
    assert_int_equal(kept, 8);
}

static struct pg_error *put_and_get(void *cache, size_t task)
{
    uint64_t seed = task;
    for (int i = 0; i < 50000; i++) {
        uint32_t key = random_below(&seed, 8), value;
        if (!pg_shared_cache_get(cache, key, 0, &value))
            pg_shared_cache_put(cache, key, 0, key + 100);
        else if (value != key + 100)
            return pg_error_new(PG_ERROR_SYSTEM, "key %u has the value %u", key, value);
    }
    return NULL;
}

TEST(racing_threads_never_get_the_value_of_another_key)
{
    PG_CLEANUP(pg_shared_cache_deinit) struct pg_shared_cache cache = {0};
    pg_shared_cache_init(&cache, 2);
    assert_ok(pg_parallel(4, 4, put_and_get, &cache));
}

TEST_MAIN(cmocka_unit_test(a_key_is_found_until_another_takes_its_slot),
          cmocka_unit_test(racing_threads_never_get_the_value_of_another_key))
