#include "test.h"

#include <stdio.h>

#include "reader/reader.h"
#include "report/place_offsets.h"
#include "report/place_probes.h"

#define AUTO_REPORT PG_CLEANUP(pg_report_deinit)
#define BY_PROBES " !CFGChecksum: 7\n"

enum { FIRST_LINE = 10, OTHER_FILE = 99, NOT_SHOWN = -1 };

/* Adds a side. The profile's first function gets the index 0. */
static void add_profile(struct pg_report *report, const char *text)
{
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    assert_ok(pg_profile_decode(&profile, pg_str_of(text), "profile", NULL));
    assert_ok(pg_report_add(report, &profile, "profile"));
    PG_EACH (function, &report->functions)
        function->first_line = FIRST_LINE;
}

static int64_t shown_in(const struct pg_report *report, uint32_t file, uint32_t number)
{
    PG_EACH (line, &report->lines)
        if (!line->function && line->position.other_file == file && line->position.line == number)
            return (int64_t)line->values[0];
    return NOT_SHOWN;
}

static int64_t shown(const struct pg_report *report, uint32_t number)
{
    return shown_in(report, 0, number);
}

static uint64_t count_at(const struct pg_report *report, uint32_t location)
{
    const struct pg_report_count *count = pg_report_count_at(report, 0, location);
    assert_non_null(count);
    return count->values[0];
}

/* Reads the code of function 0 from words: "p3" is block probe 3, "c3" is call probe 3, ":" marks a jump target, and a
 * number is an instruction with that line. It may end in "?" for a conditional jump, "!" for a return or "*" for a
 * call. */
static void add_code(struct pg_probe_placer *placer, const char *text)
{
    struct pg_probed_code code = {0};
    bool is_target = false;
    for (char *end; *text; text = end + strspn(end, " ?!*:")) {
        bool is_probe = *text == 'p' || *text == 'c';
        uint32_t number = (uint32_t)strtoul(text + is_probe, &end, 10);
        if (is_probe) {
            pg_vec_push(&code.probes,
                        (struct pg_probe_copy){(uint32_t)code.instructions.count, 0, number, *text == 'c'});
            continue;
        }
        struct pg_placed_instruction instruction = {0, {0, number}, PG_FLOW_PLAIN, is_target, 0};
        instruction.flow = *end == '?' ? PG_FLOW_CONDITIONAL : instruction.flow;
        instruction.flow = *end == '!' ? PG_FLOW_RETURN : instruction.flow;
        instruction.flow = *end == '*' ? PG_FLOW_CALL : instruction.flow;
        pg_vec_push(&code.instructions, instruction);
        is_target = end[strspn(end, " ?!*")] == ':';
    }
    pg_probe_placer_add_code(placer, &code);
    free(code.instructions.items);
    free(code.probes.items);
}

static void place_probes(struct pg_report *report, const char *profile, const char *code)
{
    add_profile(report, profile);
    PG_CLEANUP(pg_probe_placer_deinit) struct pg_probe_placer placer = {.report = report};
    add_code(&placer, code);
    pg_probe_placer_finish(&placer);
}

TEST(a_probe_counts_for_the_lines_of_its_block)
{
    AUTO_REPORT struct pg_report report = {0};
    place_probes(&report, "f:9:1\n 1: 7\n 2: 2\n" BY_PROBES, "p1 11 0 12? p2 13 14!");
    int64_t want[] = {7, 7, 7, 2, 2, NOT_SHOWN};
    for (uint32_t i = 0; i < PG_LENGTH(want); i++)
        assert_int_equal(shown(&report, FIRST_LINE + i), want[i]);
    assert_int_equal(shown(&report, 0), NOT_SHOWN);
}

TEST(a_copied_probe_counts_only_for_the_lines_that_all_copies_reach)
{
    AUTO_REPORT struct pg_report report = {0};
    place_probes(&report, "f:9:1\n 1: 450\n 5: 0\n 6: 450\n" BY_PROBES, "p1 11? p6 12 21! : p5 p6 20 21!");
    assert_int_equal(shown(&report, 20), 0);
    assert_int_equal(shown(&report, 21), 450);
    assert_int_equal(shown(&report, 12), NOT_SHOWN);
}

TEST(two_copies_at_one_address_count_for_no_line)
{
    AUTO_REPORT struct pg_report report = {0};
    place_probes(&report, "f:9:1\n 2: 200\n" BY_PROBES, "p2 p2 11!");
    assert_int_equal(report.lines.count, 0);
    assert_false(pg_report_count_at(&report, 0, 2)->is_placed);
}

TEST(a_line_that_may_be_much_hotter_shows_no_count)
{
    AUTO_REPORT struct pg_report report = {0};
    /* Line 11 is also in a block of a copied probe, and line 12 in a block without probes. */
    place_probes(&report, "f:9:1\n 2: 1\n 3: 900\n" BY_PROBES, "p2 11 12 13! : p3 11! : p3 14! : 12!");
    assert_int_equal(shown(&report, 11), NOT_SHOWN);
    assert_int_equal(shown(&report, 12), NOT_SHOWN);
    assert_int_equal(shown(&report, 13), 1);
}

TEST(a_block_without_probes_is_bounded_by_its_only_successor)
{
    AUTO_REPORT struct pg_report report = {0};
    place_probes(&report, "f:9:1\n 2: 70\n" BY_PROBES, "11 : p2 11 12!");
    assert_int_equal(shown(&report, 11), 70);
}

TEST(a_probe_does_not_reach_past_a_call_that_may_not_return)
{
    AUTO_REPORT struct pg_report report = {0};
    place_probes(&report, "f:9:1\n 2: 50\n 3: 50\n 4: 0\n" BY_PROBES, "p2 11 c3 12* p4 13!");
    assert_int_equal(shown(&report, 12), 50);
    assert_int_equal(shown(&report, 13), 0);
}

TEST(an_inlined_call_shows_the_entries_of_its_callee)
{
    AUTO_REPORT struct pg_report report = {0};
    add_profile(&report, "f:999:1\n 2: g:940\n  1: 40\n  2: 900\n 3: h:5\n  2: 5\n" BY_PROBES);
    PG_CLEANUP(pg_probe_placer_deinit) struct pg_probe_placer placer = {.report = &report};
    pg_probe_placer_add_inlined_call(&placer, 0, 2, (struct pg_report_position){OTHER_FILE, 12});
    pg_probe_placer_add_inlined_call(&placer, 0, 3, (struct pg_report_position){0, 13});
    pg_probe_placer_finish(&placer);
    assert_int_equal(shown_in(&report, OTHER_FILE, 12), 40);
    assert_int_equal(report.lines.count, 1); /* h ran, but its entries are not known */
}

/* Each block of random code has its own probe, a line of its own, and a copy of one of a few shared probes. */
TEST(no_line_of_random_code_shows_more_than_it_ran)
{
    enum { BLOCKS = 12, SHARED = 4 };
    size_t lines_shown = 0;
    for (uint64_t seed = 0, round = 0; round < 300; round++) {
        uint32_t probes[2 + SHARED + BLOCKS] = {0}, lines[FIRST_LINE + 1 + BLOCKS] = {0};
        char code[1000] = "", profile[1000] = "f:1:1\n";
        for (uint32_t block = 0; block < BLOCKS; block++) {
            uint32_t runs = random_below(&seed, 3) ? random_below(&seed, 1000) : 0;
            uint32_t probe = 2 + (random_below(&seed, 2) ? SHARED + block : random_below(&seed, SHARED));
            uint32_t line = FIRST_LINE + 1 + random_below(&seed, BLOCKS);
            probes[probe] += runs;
            lines[line] += runs;
            snprintf(code + strlen(code), 30, "p%u %u%s", probe, line, random_below(&seed, 2) ? "! : " : "? : ");
        }
        for (uint32_t probe = 2; probe < PG_LENGTH(probes); probe++)
            snprintf(profile + strlen(profile), 30, " %u: %u\n", probe, probes[probe]);
        snprintf(profile + strlen(profile), 30, BY_PROBES);
        AUTO_REPORT struct pg_report report = {0};
        place_probes(&report, profile, code);
        PG_EACH (line, &report.lines) {
            assert_true(line->values[0] <= lines[line->position.line]);
            assert_true(line->values[0] || !lines[line->position.line]);
        }
        lines_shown += report.lines.count;
    }
    assert_true(lines_shown > 300);
}

TEST(an_offset_needs_code_at_exactly_one_position)
{
    AUTO_REPORT struct pg_report report = {0};
    add_profile(&report, "f:9:1\n 1: 1\n 2: 2\n 3: 3\n 4: 4\n 65526: 5\n 65535: 6\n");
    PG_AUTO_FREE struct pg_offset_placer placer = {.report = &report};
    struct pg_report_position code[] = {{0, 11},          {0, 11}, {OTHER_FILE, 12}, {0, 13},
                                        {OTHER_FILE, 13}, {0, 13}, {0, 0},           {0, 9}};
    for (size_t i = 0; i < PG_LENGTH(code); i++)
        pg_offset_placer_add(&placer, 0, code[i], PG_CODE_INSTRUCTION);
    pg_offset_placer_finish(&placer);
    assert_int_equal(shown(&report, 11), 1);
    assert_int_equal(shown_in(&report, OTHER_FILE, 12), 2);
    assert_int_equal(shown(&report, 9), 6);
    assert_int_equal(report.lines.count, 3);
}

TEST(the_copies_and_targets_of_a_probe_add_up)
{
    AUTO_REPORT struct pg_report report = {0};
    add_profile(&report, "f:99:1\n 1: 3\n 1.1: 4\n 2: 0 g:5 h:6\n 3: 2 g:2\n 3: h:8\n  1: 8\n" BY_PROBES);
    assert_int_equal(count_at(&report, 1), 7);
    assert_int_equal(count_at(&report, 2), 11);
    assert_int_equal(count_at(&report, 3), 10);
}

TEST(by_lines_a_nested_call_counts_only_if_it_was_not_inlined)
{
    AUTO_REPORT struct pg_report report = {0};
    add_profile(&report,
                "f:999:1\n 1: 2\n 2: 0\n 1: g:50\n  1: 50\n  !Attributes: 2\n 2: h:900\n  1: 900\n  !Attributes: 3\n");
    assert_int_equal(count_at(&report, 1), 52);
    assert_false(pg_report_count_is_known(pg_report_count_at(&report, 0, 2)));
}

TEST(without_attributes_the_binary_says_whether_a_call_was_inlined)
{
    AUTO_REPORT struct pg_report report = {0};
    add_profile(&report, "f:999:1\n 1: 2\n 1: g:50\n  1: 50\n 2: h:900\n  1: 900\n");
    PG_AUTO_FREE struct pg_offset_placer placer = {.report = &report};
    pg_offset_placer_add(&placer, 0, (struct pg_report_position){0, 11}, PG_CODE_INSTRUCTION);
    pg_offset_placer_add(&placer, 0, (struct pg_report_position){0, 12}, PG_CODE_INLINED_CALL);
    pg_offset_placer_finish(&placer);
    assert_int_equal(shown(&report, 11), 52);
    assert_int_equal(shown(&report, 12), NOT_SHOWN);
}

TEST(by_lines_an_estimate_of_calls_is_taken_out)
{
    AUTO_REPORT struct pg_report report = {0};
    add_profile(&report, "[f]:999:1\n 1: 905 g:900\n 2: 7 h:7\n[f:1 @ g]:900:0\n 1: 900\n[f:2 @ h]:7:7\n 1: 7\n");
    assert_int_equal(count_at(&report, 1), 5);
    assert_int_equal(count_at(&report, 2), 7);
}

TEST(an_inlined_call_without_a_loop_counts_once)
{
    AUTO_REPORT struct pg_report report = {0};
    add_profile(&report, "[f]:999:1\n 1: 30 g:20\n 2: 900 g:900\n[f:1 @ g]:20:0\n 1: 20 h:10\n"
                         "[f:1 @ g:1 @ h]:10:0\n 1: 10\n[f:2 @ g]:900:0\n 1: 900\n");
    PG_AUTO_FREE struct pg_offset_placer placer = {.report = &report};
    pg_offset_placer_add(&placer, 0, (struct pg_report_position){0, 11}, PG_CODE_INLINED_CALL);
    pg_offset_placer_add(&placer, 0, (struct pg_report_position){0, 12}, PG_CODE_INLINED_LOOP);
    pg_offset_placer_finish(&placer);
    assert_int_equal(shown(&report, 11), 10);
    assert_int_equal(shown(&report, 12), NOT_SHOWN);
}

TEST_MAIN(cmocka_unit_test(a_probe_counts_for_the_lines_of_its_block),
          cmocka_unit_test(a_copied_probe_counts_only_for_the_lines_that_all_copies_reach),
          cmocka_unit_test(two_copies_at_one_address_count_for_no_line),
          cmocka_unit_test(a_line_that_may_be_much_hotter_shows_no_count),
          cmocka_unit_test(a_block_without_probes_is_bounded_by_its_only_successor),
          cmocka_unit_test(an_inlined_call_without_a_loop_counts_once),
          cmocka_unit_test(a_probe_does_not_reach_past_a_call_that_may_not_return),
          cmocka_unit_test(an_inlined_call_shows_the_entries_of_its_callee),
          cmocka_unit_test(no_line_of_random_code_shows_more_than_it_ran),
          cmocka_unit_test(an_offset_needs_code_at_exactly_one_position),
          cmocka_unit_test(the_copies_and_targets_of_a_probe_add_up),
          cmocka_unit_test(by_lines_a_nested_call_counts_only_if_it_was_not_inlined),
          cmocka_unit_test(without_attributes_the_binary_says_whether_a_call_was_inlined),
          cmocka_unit_test(by_lines_an_estimate_of_calls_is_taken_out))
