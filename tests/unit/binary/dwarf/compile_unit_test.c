#include "binary/dwarf/compile_unit.h"

#include "assemble.h"
#include "binary/dwarf/body.h"
#include "binary/dwarf/unit_map.h"
#include "test.h"

enum { BASE = 0x1000, UNITS = 2 };
enum { UNIT = 1, CLASS, FUNCTION, ABSTRACT, INLINED = 200 }; /* the codes of the abbreviations */

/* Two units that share their abbreviations. Each has the same code, as if the linker had merged it:
 *
 *     class { method at [0, 16) }     outer at [16, 48), which inlines inner at [20, 30) */
struct example {
    pg_buffer abbrev, info, aranges;
    size_t sibling, origin; /* where the first unit has these attributes */
    struct pg_symbol method;
    struct pg_symbols symbols;
    struct pg_unit_setting setting;
    struct pg_dwarf file;
    struct pg_compile_unit units[UNITS];
};

static void put_abbrevs(pg_buffer *out)
{
    PUT(out, UNIT, DW_TAG_compile_unit, 1, DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_udata, 0, 0);
    PUT(out, CLASS, DW_TAG_class_type, 1, DW_AT_byte_size, DW_FORM_exprloc, DW_AT_sibling, DW_FORM_ref4, 0, 0);
    PUT(out, FUNCTION, DW_TAG_subprogram, 1, DW_AT_name, DW_FORM_string, DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc,
        DW_FORM_udata, 0, 0);
    PUT(out, ABSTRACT, DW_TAG_subprogram, 0, DW_AT_name, DW_FORM_string, DW_AT_decl_line, DW_FORM_implicit_const, 9, 0,
        0);
    pg_buffer_uleb(out, INLINED);
    PUT(out, DW_TAG_inlined_subroutine, 0, DW_AT_abstract_origin, DW_FORM_ref_addr, DW_AT_call_line, DW_FORM_indirect,
        DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_udata, 0, 0, 0);
}

static void put_range(pg_buffer *out, uint32_t start, uint32_t end)
{
    pg_buffer_u64(out, BASE + start);
    pg_buffer_uleb(out, end - start);
}

static void put_named(pg_buffer *out, uint8_t code, const char *name)
{
    PUT(out, code);
    pg_buffer_put(out, (struct pg_str){name, strlen(name) + 1});
}

static void put_unit(struct example *example)
{
    pg_buffer *out = &example->info;
    size_t start = reserve_u32(out);
    PUT(out, 5, 0, DW_UT_compile, 8, 0, 0, 0, 0, UNIT);
    put_range(out, 0, 48);
    PUT(out, CLASS, 1, DW_OP_lit1);
    size_t sibling = reserve_u32(out);
    put_named(out, FUNCTION, "method");
    put_range(out, 0, 16);
    PUT(out, 0, 0);
    set_u32(out, sibling, out->count - start);
    size_t inner = out->count;
    put_named(out, ABSTRACT, "inner");
    put_named(out, FUNCTION, "outer");
    put_range(out, 16, 48);
    pg_buffer_uleb(out, INLINED);
    size_t origin = reserve_u32(out);
    set_u32(out, origin, inner);
    PUT(out, DW_FORM_data1, 12);
    put_range(out, 20, 30);
    PUT(out, 0, 0);
    end_length(out, start);
    if (!start) {
        example->sibling = sibling;
        example->origin = origin;
    }
}

static void example_init(struct example *example)
{
    put_abbrevs(&example->abbrev);
    put_unit(example);
    put_unit(example);
    example->method = (struct pg_symbol){.size = 16, .is_function = true};
    example->symbols = (struct pg_symbols){.all = {&example->method, 1, 1}, .complete = true};
    example->setting = (struct pg_unit_setting){.text = {BASE, 0x100}, .symbols = &example->symbols};
    example->file.sections = (struct pg_dwarf_sections){
        .path = "file", .info = pg_buffer_str(&example->info), .abbrev = pg_buffer_str(&example->abbrev)};
    assert_ok(pg_dwarf_list_units(&example->file, 1));
    assert_int_equal(example->file.units.count, UNITS);
    for (size_t i = 0; i < UNITS; i++)
        example->units[i] = (struct pg_compile_unit){.setting = &example->setting,
                                                     .offset = example->file.units.items[i]->offset,
                                                     .unit = example->file.units.items[i]};
}

static void example_deinit(struct example *example)
{
    for (size_t i = 0; i < UNITS; i++)
        pg_compile_unit_deinit(&example->units[i]);
    pg_dwarf_deinit(&example->file);
    free(example->abbrev.items);
    free(example->info.items);
    free(example->aranges.items);
}

#define EXAMPLE(name)                                                                                                  \
    PG_CLEANUP(example_deinit) struct example name = {0};                                                              \
    example_init(&(name))

static size_t count_functions(struct pg_compile_unit *unit)
{
    assert_ok(pg_compile_unit_index(unit));
    return unit->subprograms.count;
}

TEST(units_share_their_abbreviations)
{
    EXAMPLE(example);
    assert_int_equal(count_functions(&example.units[1]), 2);
    assert_ptr_equal(pg_dwarf_unit_abbrevs(example.units[1].unit), &example.file.units.items[0]->abbrevs);
}

TEST(a_class_is_skipped_unless_a_symbol_shows_that_it_has_code)
{
    EXAMPLE(example);
    assert_int_equal(count_functions(&example.units[0]), 2);
    assert_text(pg_compile_unit_subprogram_at(&example.units[0], 15)->name, "method");
    example.symbols.all.count = 0;
    assert_int_equal(count_functions(&example.units[1]), 1);
}

TEST(no_sibling_leads_the_walk_astray)
{
    for (size_t target = 0; target < 120; target++) {
        EXAMPLE(example);
        set_u32(&example.info, example.sibling, target);
        assert_int_equal(count_functions(&example.units[0]), 2);
    }
}

static struct pg_error *read_outer(struct example *example, struct pg_body_reader *reader)
{
    static const struct pg_lines no_lines;
    PG_TRY(pg_compile_unit_index(&example->units[0]));
    return pg_body_read(reader, pg_compile_unit_subprogram_at(&example->units[0], 16), &no_lines);
}

TEST(a_body_follows_a_link_into_another_unit)
{
    EXAMPLE(example);
    example.info.items[example.origin] = (char)(example.info.items[example.origin] + (char)(example.info.count / 2));
    PG_CLEANUP(pg_body_reader_deinit) struct pg_body_reader reader = {0};
    assert_ok(read_outer(&example, &reader));
    PG_AUTO_FREE pg_buffer got = {0};
    PG_EACH (row, &reader.body.rows) {
        const struct pg_scope *scope = &reader.body.scopes.items[row->scope];
        pg_buffer_printf(&got, "%u=%.*s:%u@%u ", row->row.pc, PG_STR_ARGS(scope->function.name), scope->function.line,
                         scope->call.line);
    }
    assert_text(pg_buffer_str(&got), "16=outer:0@0 20=inner:9@12 30=outer:0@0 ");
    assert_true(example.units[1].unit->opening.done);
}

TEST(a_link_to_no_function_is_damage)
{
    static const size_t targets[] = {0, 12, 1000};
    for (size_t i = 0; i < PG_LENGTH(targets); i++) {
        EXAMPLE(example);
        set_u32(&example.info, example.origin, targets[i]);
        PG_CLEANUP(pg_body_reader_deinit) struct pg_body_reader reader = {0};
        assert_fails(read_outer(&example, &reader), "damaged or unsupported debug information in .debug_info");
    }
}

/* The index lists the first unit, with a range that the linker dropped in the middle. */
TEST(the_map_is_the_same_with_an_index_and_with_any_part_of_it)
{
    for (size_t size = 0; size <= 64; size++) {
        EXAMPLE(example);
        PUT(&example.aranges, 60, 0, 0, 0, 2, 0, 0, 0, 0, 0, 8, 0, 0, 0, 0, 0);
        static const uint64_t pairs[] = {0, 0, BASE, 48, 0, 0};
        pg_buffer_put(&example.aranges, (struct pg_str){(const char *)pairs, sizeof pairs});
        example.file.sections.aranges = (struct pg_str){example.aranges.items, size};
        PG_CLEANUP(pg_unit_map_deinit) struct pg_unit_map map = {0};
        PG_CLEANUP(pg_aranges_deinit) struct pg_aranges aranges = {0};
        pg_aranges_read(&aranges, &example.file.sections, example.setting.text);
        assert_ok(pg_unit_map_build(&map, &aranges, example.units, UNITS, 2));
        assert_true(map.visible.count == 1 && map.hidden.count == 1);
        assert_memory_equal(map.visible.items, &((struct pg_unit_range){{0, 48}, 0}), sizeof *map.visible.items);
        assert_memory_equal(map.hidden.items, &((struct pg_unit_range){{0, 48}, 1}), sizeof *map.hidden.items);
        assert_int_equal(example.units[0].unit->opening.done, size < 64);
    }
}

TEST_MAIN(cmocka_unit_test(units_share_their_abbreviations),
          cmocka_unit_test(a_class_is_skipped_unless_a_symbol_shows_that_it_has_code),
          cmocka_unit_test(no_sibling_leads_the_walk_astray), cmocka_unit_test(a_body_follows_a_link_into_another_unit),
          cmocka_unit_test(a_link_to_no_function_is_damage),
          cmocka_unit_test(the_map_is_the_same_with_an_index_and_with_any_part_of_it))
