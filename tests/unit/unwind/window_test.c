#include "unwind/window.h"

#include "test.h"

TEST(windows_translate_alike_in_groups_and_singly)
{
    uint64_t seed = 5;
    for (int round = 0; round < 2000; round++) {
        struct pg_text text = {random_next(&seed) >> 20, random_below(&seed, PG_MAX_TEXT_SIZE) >> round % 32};
        struct pg_image image = {.size = random_below(&seed, UINT32_MAX) >> round % 29, .bias = random_next(&seed)};
        image.start = text.base + image.bias + random_below(&seed, 99) - 50;
        uint64_t addresses[19], edges[] = {0, image.size, text.size, UINT64_C(1) << 32};
        uint32_t got[19], want[19];
        bool any = false;
        for (size_t i = 0; i < PG_LENGTH(addresses); i++) {
            addresses[i] = image.start + edges[random_below(&seed, 4)] + random_below(&seed, 9) - 4;
            want[i] =
                addresses[i] - image.start < image.size ? pg_text_pc(text, addresses[i] - image.bias) : PG_EXTERNAL;
            any |= want[i] != PG_EXTERNAL;
        }
        struct pg_window window = pg_window_of(&image, text);
        assert_int_equal(pg_window_translate(&window, addresses, PG_LENGTH(addresses), got), any);
        assert_memory_equal(got, want, sizeof got);
    }
}

TEST_MAIN(cmocka_unit_test(windows_translate_alike_in_groups_and_singly))
