#include "arch/aarch64/table.h"
#include "test.h"

#define WORDS(...) ((struct pg_str){(const char *)(const uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__})})

enum { INDIRECT = INT32_MIN };

TEST(flows_and_targets)
{
    const struct {
        uint32_t word;
        enum pg_flow flow;
        int64_t distance;
    } examples[] = {
        {0xd503245f, PG_FLOW_PLAIN, INDIRECT},         /* bti c */
        {0xd503233f, PG_FLOW_PLAIN, INDIRECT},         /* paciasp */
        {0xd4000001, PG_FLOW_PLAIN, INDIRECT},         /* svc #0 */
        {0x17ffffff, PG_FLOW_JUMP, -4},                /* b */
        {0x16000000, PG_FLOW_JUMP, -(1 << 27)},        /* b, as far back as it reaches */
        {0x95ffffff, PG_FLOW_CALL, (1 << 27) - 4},     /* bl, as far on as it reaches */
        {0x54000041, PG_FLOW_CONDITIONAL, 8},          /* b.ne */
        {0xb5ffffe0, PG_FLOW_CONDITIONAL, -4},         /* cbnz x0 */
        {0x36fc0000, PG_FLOW_CONDITIONAL, -(1 << 15)}, /* tbz w0, #31 */
        {0xd61f0200, PG_FLOW_INDIRECT_JUMP, INDIRECT}, /* br x16 */
        {0xd71f0a11, PG_FLOW_INDIRECT_JUMP, INDIRECT}, /* braa x16, x17 */
        {0xd63f0100, PG_FLOW_CALL, INDIRECT},          /* blr x8 */
        {0xd63f0d1f, PG_FLOW_CALL, INDIRECT},          /* blrabz x8 */
        {0xd65f03c0, PG_FLOW_RETURN, INDIRECT},        /* ret */
        {0xd65f0bff, PG_FLOW_RETURN, INDIRECT},        /* retaa */
    };
    for (size_t i = 0; i < PG_LENGTH(examples); i++) {
        struct pg_str bytes = WORDS(examples[i].word);
        struct pg_instruction found = pg_arch_aarch64.decode(bytes);
        assert_int_equal(found.size, 4);
        assert_int_equal(found.flow, examples[i].flow);
        int64_t distance = INDIRECT;
        assert_int_equal(pg_arch_aarch64.branch_distance(bytes, found.flow, &distance),
                         examples[i].distance != INDIRECT);
        assert_int_equal(distance, examples[i].distance);
    }
}

TEST(an_instruction_that_is_cut_short_is_none)
{
    assert_int_equal(pg_arch_aarch64.decode((struct pg_str){"\xc0\x03\x5f", 3}).flow, PG_FLOW_INVALID);
}

TEST(any_signature_is_taken_off_an_address_of_any_width)
{
    const unsigned widths[] = {39, 42, 47, 48, 52};
    uint64_t seed = 1;
    for (int round = 0; round < 10000; round++) {
        unsigned width = widths[random_below(&seed, PG_LENGTH(widths))];
        uint64_t address_bits = (UINT64_C(1) << width) - 1, signature = random_next(&seed) & ~address_bits;
        signature &= ~(UINT64_C(1) << 55);
        uint64_t known = random_next(&seed) & address_bits, address = random_below(&seed, 1 << 20) + known / 2;
        if (round % 2) {
            known = ~known;
            address = ~address;
        }

        /* A signature never reaches into the bits of an address, but it may start far above those that are in use. */
        uint64_t frame = address ^ signature, stripped;
        pg_arch_aarch64.strip_return_addresses(&frame, 1, known, &stripped);
        assert_int_equal(stripped, address);
    }
}

static uint64_t target_of(const char *name, struct pg_str bytes)
{
    struct pg_thunk_code thunk;
    return pg_arch_aarch64.read_thunk(pg_str_of(name), bytes, 0x10000100, &thunk) ? thunk.target : 0;
}

TEST(thunks_of_each_form)
{
    assert_int_equal(target_of("__AArch64ADRPThunk_f", WORDS(0x90080010, 0x91002210, 0xd61f0200)), 0x20000008);
    assert_int_equal(target_of("__AArch64AbsLongThunk_f", WORDS(0x58000050, 0xd61f0200, 0x1234, 1)), 0x100001234);
    assert_int_equal(target_of("__AArch64AbsXOLongThunk_f", WORDS(0xd2800210, 0xf2a00030, 0xd61f0200)), 0x10010);
    assert_int_equal(target_of("__AArch64ADRPThunk_f", WORDS(0x14000010)), 0x10000140);
    assert_int_equal(target_of("__AArch64BTIThunk_f", WORDS(0xd503245f, 0x14000002)), 0x1000010c);
    assert_int_equal(target_of("__AArch64BTIThunk_f", WORDS(0xd503245f)), 0x10000104);
    assert_int_equal(target_of("__f_veneer", WORDS(0x58000090, 0x10000011, 0x8b110210, 0xd61f0200, 0x1000, 0)),
                     0x10001104);
}

TEST(what_is_no_thunk)
{
    assert_int_equal(target_of("tail_call", WORDS(0x14000010)), 0);
    assert_int_equal(target_of("__wood_veneer", WORDS(0xa9bf7bfd, 0x14000010)), 0);

    /* The constant lies beyond the bytes, or before them. */
    assert_int_equal(target_of("__AArch64AbsLongThunk_f", WORDS(0x58000050, 0xd61f0200, 0x1234)), 0);
    assert_int_equal(target_of("__AArch64AbsLongThunk_f", WORDS(0x58ffffd0, 0xd61f0200)), 0);
}

TEST_MAIN(cmocka_unit_test(flows_and_targets), cmocka_unit_test(an_instruction_that_is_cut_short_is_none),
          cmocka_unit_test(any_signature_is_taken_off_an_address_of_any_width), cmocka_unit_test(thunks_of_each_form),
          cmocka_unit_test(what_is_no_thunk))
