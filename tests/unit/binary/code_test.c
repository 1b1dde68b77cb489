/* These use an invented architecture, to show that nothing here depends on a real one. Its instructions have four
 * bytes: a letter for the flow, a signed distance in instructions, and two spaces. */
#include "binary/code.h"

#include <elf.h>

#include "binary/dwarf/debug.h"
#include "binary/leaves.h"
#include "test.h"

enum { BASE = 0x1000 };

static struct pg_instruction decode(struct pg_str bytes)
{
    static const char letters[] = "?pbijcr"; /* in the order of enum pg_flow */
    return (struct pg_instruction){4, (enum pg_flow)(strchr(letters, *bytes.data) - letters)};
}

static bool branch_distance(struct pg_str instruction, enum pg_flow flow, int64_t *ret)
{
    *ret = INT64_C(4) * (int8_t)instruction.data[1];
    return flow != PG_FLOW_INDIRECT_JUMP && instruction.data[1] != ' ';
}

static enum pg_mapping_symbol mapping_symbol(struct pg_str name)
{
    if (pg_str_is(name, "$d"))
        return PG_MAPPING_SYMBOL_DATA;
    return pg_str_is(name, "$x") ? PG_MAPPING_SYMBOL_CODE : PG_NO_MAPPING_SYMBOL;
}

static const struct pg_arch invented = {.decode = decode,
                                        .branch_distance = branch_distance,
                                        .mapping_symbol = mapping_symbol,
                                        .unsafe_after_entry = 3,
                                        .unsafe_until_return = 1};

static const char instructions[] = "p   "    /* 0: before any symbol */
                                   "p   "    /* 4: f */
                                   "b\3  "   /* 8 */
                                   "c\5  "   /* 12: calls g */
                                   "j\xfd  " /* 16: jumps to f */
                                   "rrrr"    /* 20: data */
                                   "p   "    /* 24 */
                                   "r   "    /* 28 */
                                   "c   "    /* 32: g */
                                   "?   "    /* 36 */
                                   "i   "    /* 40 */
                                   "pppp";   /* 44: data up to the end */

static int set_up(void **state)
{
    static const char names[] = "\0f\0g\0$d\0$x";
    static const Elf64_Sym symbols[] = {{0},
                                        {3, STT_FUNC, 0, 1, BASE + 32, 12},
                                        {1, STT_FUNC, 0, 1, BASE + 4, 28},
                                        {5, STT_NOTYPE, 0, 1, BASE + 44, 0},
                                        {5, STT_NOTYPE, 0, 1, BASE + 20, 0},
                                        {8, STT_NOTYPE, 0, 1, BASE + 24, 0}};
    static struct pg_section sections[] = {
        {.type = SHT_NULL},
        {.bytes = {instructions, 48}, .address = BASE, .size = 48, .flags = SHF_ALLOC | SHF_EXECINSTR},
        {.bytes = {(const char *)symbols, sizeof symbols}, .type = SHT_SYMTAB, .link = 3},
        {.bytes = {names, sizeof names}, .type = SHT_STRTAB}};
    static const struct pg_elf elf = {.arch = &invented, .sections = {sections, PG_LENGTH(sections), 0}};
    static struct pg_debug no_debug_information;
    static struct pg_binary binary = {.text = {BASE, 48}, .debug = &no_debug_information};
    pg_symbols_init(&binary.symbols, &elf, binary.text);
    pg_code_init(&binary.code, &elf, &binary.symbols, binary.text);
    *state = &binary;
    return 0;
}

static int tear_down(void **state)
{
    struct pg_binary *binary = *state;
    pg_code_deinit(&binary->code);
    pg_symbols_deinit(&binary->symbols);
    return 0;
}

TEST(steps_pass_over_data_and_bad_bytes)
{
    const struct pg_binary *binary = *state;
    assert_int_equal(binary->symbols.all.count, 2);
    static const uint32_t pcs[] = {PG_EXTERNAL, 4, 8, 12, 16, 24, 28, 32, 40, PG_EXTERNAL};
    assert_int_equal(pg_code_search(&binary->code, 0), 4);
    for (size_t i = 1; i + 1 < PG_LENGTH(pcs); i++) {
        assert_int_equal(pg_code_next(&binary->code, pcs[i]), pcs[i + 1]);
        assert_int_equal(pg_code_previous(&binary->code, pcs[i]), pcs[i - 1]);
        assert_int_equal(pg_code_flow(&binary->code, pcs[i] + 1), PG_FLOW_INVALID);
    }
}

TEST(targets_and_ranges)
{
    const struct pg_code *code = &((const struct pg_binary *)*state)->code;
    assert_int_equal(pg_code_jump_target(code, 8), 20);
    assert_int_equal(pg_code_jump_target(code, 16), 4);
    assert_int_equal(pg_code_call_target(code, 12), 32);
    assert_int_equal(pg_code_call_target(code, 32), PG_EXTERNAL);
    assert_int_equal(pg_code_call_before(code, 16), 12);
    assert_int_equal(pg_code_call_before(code, 12), PG_EXTERNAL);
    assert_true(pg_code_falls_through(code, 4, 12));
    assert_false(pg_code_falls_through(code, 4, 16));
    assert_false(pg_code_falls_through(code, 8, 4));
}

TEST(the_table_says_which_leaves_are_unsafe)
{
    for (uint32_t pc = 0; pc < 32; pc += 4) {
        bool unsafe;
        assert_ok(pg_leaf_is_unsafe(*state, pc, true, &unsafe));
        assert_int_equal(unsafe, (pc >= 4 && pc <= 12) || pc == 28);
        assert_ok(pg_leaf_is_unsafe(*state, pc, false, &unsafe));
        assert_int_equal(unsafe, pc == 28);
    }
}

TEST_MAIN(cmocka_unit_test_setup_teardown(steps_pass_over_data_and_bad_bytes, set_up, tear_down),
          cmocka_unit_test_setup_teardown(targets_and_ranges, set_up, tear_down),
          cmocka_unit_test_setup_teardown(the_table_says_which_leaves_are_unsafe, set_up, tear_down))
