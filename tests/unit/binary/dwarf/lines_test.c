#include "binary/dwarf/lines.h"

#include "assemble.h"
#include "test.h"

enum { BASE = 0x1000, FIRST_SPECIAL = 13, LINE_BASE = -5, LINE_RANGE = 14 };

#define SPECIAL(address, line) (FIRST_SPECIAL + (address) * LINE_RANGE + (line) - LINE_BASE)

static void begin_table(pg_buffer *out)
{
    reserve_u32(out);
    PUT(out, 4, 0);
    size_t header = reserve_u32(out);
    PUT(out, 1, 1, 1, (uint8_t)LINE_BASE, LINE_RANGE, FIRST_SPECIAL, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, 0, 0);
    end_length(out, header);
}

static void set_address(pg_buffer *out, uint64_t address)
{
    PUT(out, 0, 9, DW_LNE_set_address);
    pg_buffer_u64(out, address);
}

static void end_sequence(pg_buffer *out, uint8_t last_size)
{
    PUT(out, DW_LNS_advance_pc, last_size, 0, 1, DW_LNE_end_sequence);
}

static struct pg_error *read_table(pg_buffer *table, const pg_ranges *needed, struct pg_lines *ret)
{
    end_length(table, 0);
    struct pg_dwarf_sections sections = {.path = "file", .line = pg_buffer_str(table)};
    return pg_lines_read(ret, &sections, 0, (struct pg_text){BASE, 0x10000}, needed);
}

static void assert_rows(const struct pg_lines *lines, uint32_t start, uint32_t end, const char *want)
{
    PG_AUTO_FREE pg_rows rows = {0};
    PG_AUTO_FREE pg_buffer got = {0};
    pg_lines_rows(lines, (struct pg_range){start, end}, &rows);
    PG_EACH (row, &rows)
        pg_buffer_printf(&got, "%u=%u:%u.%x ", row->pc, row->line, row->column, row->discriminator);
    assert_text(pg_buffer_str(&got), want);
}

TEST(rows_views_and_gaps)
{
    PG_AUTO_FREE pg_buffer table = {0};
    begin_table(&table);
    set_address(&table, BASE + 40);
    PUT(&table, DW_LNS_advance_line, 49, DW_LNS_copy);
    end_sequence(&table, 4);
    set_address(&table, 0); /* dropped by the linker */
    PUT(&table, DW_LNS_copy);
    end_sequence(&table, 100);
    set_address(&table, BASE + 10);
    PUT(&table, DW_LNS_set_column, 7, SPECIAL(0, 2), SPECIAL(0, 1));
    PUT(&table, 0, 6, DW_LNE_set_discriminator, 0xff, 0xff, 0xff, 0xff, 0x0f, SPECIAL(4, -1));
    PUT(&table, DW_LNS_set_isa, 1, DW_LNS_fixed_advance_pc, 2, 0, DW_LNS_copy);
    end_sequence(&table, 4);

    PG_CLEANUP(pg_lines_deinit) struct pg_lines lines = {0};
    assert_ok(read_table(&table, NULL, &lines));
    assert_rows(&lines, 0, 50, "0=0:0.0 10=4:7.0 14=3:7.ffffffff 16=3:7.0 20=0:0.0 40=50:0.0 44=0:0.0 ");
    assert_rows(&lines, 15, 17, "15=3:7.ffffffff 16=3:7.0 ");
    assert_rows(&lines, 20, 40, "20=0:0.0 ");
    assert_int_equal(pg_lines_line_of_view(&lines, 10, 0), 3);
    assert_int_equal(pg_lines_line_of_view(&lines, 10, 1), 4);
    assert_int_equal(pg_lines_line_of_view(&lines, 10, 2), 0);
    assert_int_equal(pg_lines_line_of_view(&lines, 10, UINT64_MAX), 0);
}

TEST(of_two_sequences_for_the_same_code_the_first_counts)
{
    PG_AUTO_FREE pg_buffer table = {0};
    begin_table(&table);
    for (uint8_t line = 1; line <= 2; line++) {
        set_address(&table, BASE + 8);
        PUT(&table, DW_LNS_advance_line, line, DW_LNS_copy);
        end_sequence(&table, 4);
    }
    PG_CLEANUP(pg_lines_deinit) struct pg_lines lines = {0};
    assert_ok(read_table(&table, NULL, &lines));
    assert_rows(&lines, 8, 16, "8=2:0.0 12=0:0.0 ");
}

TEST(a_sequence_that_never_ends_is_damage)
{
    PG_AUTO_FREE pg_buffer table = {0};
    begin_table(&table);
    set_address(&table, BASE);
    PUT(&table, DW_LNS_copy);
    PG_CLEANUP(pg_lines_deinit) struct pg_lines lines = {0};
    assert_fails(read_table(&table, NULL, &lines), "file: damaged or unsupported debug information in .debug_line");
}

/* Small numbers, so that operands and addresses often look like opcodes and like the end of a sequence. */
static uint32_t put_random_sequence(pg_buffer *out, uint32_t pc, uint64_t *seed)
{
    set_address(out, BASE + pc);
    PUT(out, DW_LNS_copy);
    for (uint32_t count = random_below(seed, 30); count; count--) {
        static const uint8_t numbers[] = {0, 0, 0, 1, 2, 5, 9, 20};
        uint8_t number = numbers[random_below(seed, PG_LENGTH(numbers))];
        switch (random_below(seed, 10)) {
        case 0: PUT(out, DW_LNS_set_column, number); break;
        case 1: PUT(out, DW_LNS_advance_line, 0x80 | number, number); break;
        case 2: PUT(out, 0, 2, DW_LNE_set_discriminator, number); break;
        case 3: set_address(out, BASE + pc); break;
        case 4: PUT(out, (uint8_t)SPECIAL(0, number % 8)); break;
        case 5:
            PUT(out, DW_LNS_fixed_advance_pc, number, 0);
            pc += number;
            break;
        case 6:
            PUT(out, DW_LNS_advance_pc, number);
            pc += number;
            break;
        default: PUT(out, DW_LNS_copy);
        }
    }
    end_sequence(out, 5);
    return pc + 5;
}

TEST(reading_only_what_is_needed_gives_the_same_rows)
{
    size_t all_rows = 0, needed_rows = 0;
    for (uint64_t round = 0; round < 3000; round++) {
        uint64_t seed = round;
        PG_AUTO_FREE pg_buffer table = {0};
        begin_table(&table);
        uint32_t end = 0;
        for (int i = 0; i < 8; i++) {
            end = put_random_sequence(&table, end + random_below(&seed, 2), &seed);
            set_address(&table, UINT64_C(0x0101001402) << 8 * random_below(&seed, 4)); /* outside the text */
            PUT(&table, DW_LNS_copy);
            end_sequence(&table, 1);
        }
        struct pg_range range = {.start = random_below(&seed, end)};
        range.end = range.start + 1 + random_below(&seed, 40);
        PG_CLEANUP(pg_lines_deinit) struct pg_lines all = {0}, part = {0};
        assert_ok(read_table(&table, NULL, &all));
        assert_ok(read_table(&table, &(pg_ranges){&range, 1, 1}, &part));
        PG_AUTO_FREE pg_rows want = {0}, got = {0};
        pg_lines_rows(&all, range, &want);
        pg_lines_rows(&part, range, &got);
        assert_int_equal(got.count, want.count);
        assert_memory_equal(got.items, want.items, want.count * sizeof *want.items);
        all_rows += all.rows.count;
        needed_rows += part.rows.count;
    }
    assert_true(needed_rows < all_rows / 2);
}

/* Each kind of operand has one, two or three bytes. */
static uint32_t random_operand(uint64_t *seed)
{
    return random_below(seed, 1U << (1 + random_below(seed, 17)));
}

static void put_signed(pg_buffer *out, int32_t value)
{
    for (; value < -64 || value > 63; value >>= 7)
        PUT(out, (uint8_t)(0x80 | value));
    PUT(out, value & 0x7f);
}

/* Appends some of the opcodes that compilers put before a row, in their usual order, and gives the row that results. */
static void put_random_row(pg_buffer *out, uint64_t *seed, struct pg_row *row, struct pg_row_detail *detail)
{
    if (random_below(seed, 2)) {
        PUT(out, DW_LNS_set_file);
        pg_buffer_uleb(out, detail->file = random_operand(seed));
    }
    if (random_below(seed, 2)) {
        PUT(out, DW_LNS_set_column);
        pg_buffer_uleb(out, row->column = random_operand(seed));
    }
    row->discriminator = random_below(seed, 8) == 0;
    if (row->discriminator)
        PUT(out, 0, 2, DW_LNE_set_discriminator, 1);
    if (random_below(seed, 2)) {
        PUT(out, DW_LNS_negate_stmt);
        detail->is_statement = !detail->is_statement;
    }
    if (random_below(seed, 2)) {
        int32_t forward = (int32_t)random_operand(seed), step = forward - (int32_t)random_operand(seed);
        PUT(out, DW_LNS_advance_line);
        put_signed(out, step);
        row->line += (uint32_t)step;
    }
    int bytes = (int)random_below(seed, 16), lines = LINE_BASE + (int)random_below(seed, LINE_RANGE);
    bool is_special = random_below(seed, 3);
    PUT(out, (uint8_t)(is_special ? SPECIAL(bytes, lines) : DW_LNS_copy));
    row->pc += is_special ? (uint32_t)bytes : 0;
    row->line += is_special ? (uint32_t)lines : 0;
}

TEST(rows_have_what_their_opcodes_say)
{
    enum { ROWS = 3000 };
    static struct pg_row rows[ROWS];
    static struct pg_row_detail details[ROWS];
    struct pg_row row = {.line = 1};
    struct pg_row_detail detail = {1, true};
    uint64_t seed = 1;
    PG_AUTO_FREE pg_buffer table = {0};
    begin_table(&table);
    set_address(&table, BASE);
    for (size_t i = 0; i < ROWS; i++) {
        put_random_row(&table, &seed, &row, &detail);
        rows[i] = row;
        details[i] = detail;
    }
    end_sequence(&table, 1);
    PG_CLEANUP(pg_lines_deinit) struct pg_lines plain = {0}, detailed = {.wants_details = true};
    assert_ok(read_table(&table, NULL, &plain));
    assert_ok(read_table(&table, NULL, &detailed));
    assert_true(plain.rows.count == ROWS && detailed.rows.count == ROWS);
    assert_memory_equal(plain.rows.items, rows, sizeof rows);
    assert_memory_equal(detailed.rows.items, rows, sizeof rows);
    for (size_t i = 0; i < ROWS; i++)
        assert_true(detailed.details.items[i].file == details[i].file &&
                    detailed.details.items[i].is_statement == details[i].is_statement);
}

TEST_MAIN(cmocka_unit_test(rows_have_what_their_opcodes_say),
          cmocka_unit_test(reading_only_what_is_needed_gives_the_same_rows), cmocka_unit_test(rows_views_and_gaps),
          cmocka_unit_test(of_two_sequences_for_the_same_code_the_first_counts),
          cmocka_unit_test(a_sequence_that_never_ends_is_damage))
