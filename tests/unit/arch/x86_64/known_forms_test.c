#include "arch/x86_64/known_forms.h"

#include "arch/x86_64/decode.h"
#include "test.h"

TEST(every_form_decodes_as_it_does_without_memory)
{
    static const struct pg_str starts[] = {{"", 0},     {"\x41", 1},     {"\x4c", 1},
                                           {"\x0f", 1}, {"\x44\x0f", 2}, {"\x48\x0f", 2}};
    uint64_t seed = 1;
    for (size_t i = 0; i < 8 * PG_LENGTH(starts); i++) {
        struct pg_str start = starts[i % PG_LENGTH(starts)];
        for (uint32_t pair = 0; pair <= UINT16_MAX; pair++) {
            uint64_t words[] = {random_next(&seed), random_next(&seed)};
            struct pg_str bytes = {memcpy(words, start.data, start.size), sizeof words - random_below(&seed, 3)};
            memcpy((char *)words + start.size, &pair, sizeof(uint16_t));
            struct pg_instruction got = pg_x86_decode_remembering(bytes), want = pg_x86_decode(bytes);
            if (got.size != want.size || got.flow != want.flow)
                fail_msg("they differ for the bytes of %016lx", words[0]);
        }
    }
}

TEST_MAIN(cmocka_unit_test(every_form_decodes_as_it_does_without_memory))
