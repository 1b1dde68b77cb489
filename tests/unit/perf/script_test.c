/* The text of perf script. */
#include "reading.h"

#define ENTRIES " 0x401158/0x401150/P/-/-/3  0x401185/0x401140/M/-/-/0  0x401190/0x401180/-/-/-/0 \n"
#define BRANCHES " 401158>401150P 401185>401140M 401190>401180-"

/* Each text is repeated, since the parser treats a line that is like an earlier one differently. */
static void assert_parses(const char *text, const char *description)
{
    PG_AUTO_FREE pg_buffer all = {0};
    PG_AUTO_FREE pg_buffer want = {0};
    for (int i = 0; i < 3; i++) {
        pg_buffer_text(&all, text);
        pg_buffer_printf(&want, "%s\n", description);
    }
    pg_vec_push(&want, 0);
    struct pg_recording_stats stats = assert_reads(pg_buffer_str(&all), want.items);
    assert_int_equal(stats.malformed + stats.without_branches, 0);
}

TEST(samples_keep_their_address_period_and_predictions)
{
    assert_parses(ENTRIES, "x1 at 0 every 0:" BRANCHES);
    assert_parses("           401152" ENTRIES, "x1 at 401152 every 0:" BRANCHES);
    assert_parses(" ffffffff81000010" ENTRIES, "x1 at ffffffff81000010 every 0:" BRANCHES);
    assert_parses(" 4242            401152" ENTRIES, "x1 at 401152 every 0:" BRANCHES);
    assert_parses("      1009            401152" ENTRIES, "x1 at 401152 every 1009:" BRANCHES);
    assert_parses(
        "              dd  4242 [003] 12.345678:       1009 cycles:u:            401152 add+0x2 (/opt/a b)" ENTRIES,
        "x1 at 401152 every 1009:" BRANCHES);
    assert_parses("              dd  4242 " ENTRIES, "x1 at 0 every 0:" BRANCHES);
    assert_parses("    7ffd00000010           401152" ENTRIES, "x1 at 401152 every 0:" BRANCHES);
    assert_parses("           401152\n  app.c:12" ENTRIES, "x1 at 401152 every 0:" BRANCHES);
    assert_parses("7\n           401152" ENTRIES, "x7 at 401152 every 0:" BRANCHES);
}

TEST(frames_may_have_symbols_and_libraries)
{
    static const char want[] = "x1 at 401152 every 1009:" BRANCHES " [401152 401210]";
    assert_parses(" 4242       1009 \n\t          401152\n\t          401210\n" ENTRIES, want);
    assert_parses("      1009 \n\t          401152 (/opt/app)\n\t          401210 main+0x10 (/opt/app)\n" ENTRIES,
                  want);
    assert_parses(
        "      1009 \n\t          401152 f (inlined)\n\t          401152 g\n\t          401210 main\n" ENTRIES, want);
}

TEST(branches_that_were_not_taken_are_left_out)
{
    assert_parses(" 0x1/0x2/PN/-/-/3/COND/-  0x3/0x4/M/-/-/0/COND/SPEC_WRONG_PATH  0x5/0x6/P/-/-/1 \n",
                  "x1 at 0 every 0: 5>6P");
    assert_parses(" 0x1(/a)/0x2(/a)/PN/-/-/3  0x5(/a)/0x6(/a)/P/-/-/1 \n", "x1 at 0 every 0: 5>6P");
    assert_parses(" 0x3(/W)/0x4(/W)/M/-/-/0/COND/SPEC_WRONG_PATH  0x5(/W)/0x6(/W)/P/-/-/1 \n", "x1 at 0 every 0: 5>6P");
}

static void put_address(pg_buffer *text, uint64_t address, uint32_t library)
{
    static const char *const libraries[] = {
        "",
        "(/opt/a)",
        "(/opt/b)",
        "([unknown])",
        "(/usr/lib/x86_64-linux-gnu/libW.so.6)",
        "(/usr/lib/x86_64-linux-gnu/libW.so.7)",
        "(/a path that is much longer than one vector and even than two of them/and more/1 (deleted))",
        "(/a path that is much longer than one vector and even than two of them/or less./1 (deleted))",
        "(/opt/a (b)/libc.so)",
    };
    pg_buffer_printf(text, "%#" PRIx64 "%s", address, libraries[library]);
}

/* Entries are mostly like the one before, as in real text. */
static void put_random_line(pg_buffer *text, pg_buffer *want, uint64_t *seed)
{
    static const char *const endings[] = {"", "/", "/COND", "/COND_CALL/NON_SPEC_CORRECT_PATH"};
    uint32_t library = random_below(seed, 2) ? 0 : 1 + random_below(seed, 8), shift = 4 * random_below(seed, 16);
    uint32_t count = 1 + random_below(seed, random_below(seed, 20) ? 35 : 400), ending = random_below(seed, 4);
    uint64_t address = random_next(seed) >> random_below(seed, 60);
    pg_buffer_printf(text, " %16" PRIx64 "%s", address, library ? " (/opt/a)" : "");
    pg_buffer_printf(want, "x1 at %" PRIx64 " every 0:", address);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t ends[2];
        pg_buffer_text(text, " ");
        for (size_t side = 0; side < 2; side++) {
            shift = random_below(seed, 30) ? shift : 4 * random_below(seed, 16);
            library = library && !random_below(seed, 10) ? 1 + random_below(seed, 7) : library;
            ends[side] = (random_next(seed) | UINT64_C(1) << 60) >> shift;
            put_address(text, ends[side], library);
            pg_buffer_text(text, "/");
        }
        char prediction = "PM-"[random_below(seed, 3)];
        pg_buffer_printf(text, "%c/-/-/%u%s%s", prediction, random_below(seed, 200), endings[ending],
                         ending == 1 ? "" : " ");
        pg_buffer_printf(want, " %" PRIx64 ">%" PRIx64 "%c", ends[0], ends[1], prediction);
    }
    pg_buffer_text(text, random_below(seed, 10) ? "\n" : "\r\n");
    pg_buffer_text(want, "\n");
}

TEST(random_entries_read_as_written)
{
    PG_AUTO_FREE pg_buffer text = {0};
    PG_AUTO_FREE pg_buffer want = {0};
    uint64_t seed = 1;
    for (int i = 0; i < 600; i++)
        put_random_line(&text, &want, &seed);
    pg_vec_push(&want, 0);
    assert_int_equal(assert_reads(pg_buffer_str(&text), want.items).malformed, 0);
}

TEST(damaged_entries_read_as_the_portable_code_reads_them)
{
    PG_AUTO_FREE pg_buffer text = {0};
    PG_AUTO_FREE pg_buffer undamaged = {0};
    uint64_t seed = 2;
    for (int i = 0; i < 1500; i++) {
        size_t start = text.count;
        put_random_line(&text, &undamaged, &seed);
        text.items[start + random_below(&seed, (uint32_t)(text.count - start - 1))] =
            " \t\r\n/()0x9:`afgAFWN\xe1"[i % 20];
    }
    struct test_reading want = {0};
    assert_ok(read_descriptor(file_with(pg_buffer_str(&text)), (struct pg_recording_options){.portable = true},
                              (struct pg_sink){&want, place_apps, describe_batch, NULL, NULL}, &want.stats));
    sort_lines(&want);
    assert_true(want.stats.malformed > 100);
    assert_int_equal(assert_reads(pg_buffer_str(&text), want.lines[0].items).malformed, want.stats.malformed);
    free(want.lines[0].items);
}

static struct pg_error *cut_the_file(void *context, unsigned worker, const struct pg_batch *batch)
{
    (void)worker, (void)batch;
    assert_int_equal(ftruncate(*(int *)context, 100000), 0);
    return NULL;
}

TEST(a_file_that_shrinks_meanwhile_is_an_error)
{
    PG_AUTO_FREE pg_buffer text = {0};
    for (int i = 0; i < 10000; i++)
        pg_buffer_text(&text, ENTRIES);
    int fd = file_with(pg_buffer_str(&text));
    assert_fails(read_descriptor(fd, (struct pg_recording_options){.chunk_size = 5000},
                                 (struct pg_sink){&fd, place_apps, cut_the_file, NULL, NULL},
                                 &(struct pg_recording_stats){0}),
                 "vanished while it was being read");
}

TEST_MAIN(cmocka_unit_test(samples_keep_their_address_period_and_predictions),
          cmocka_unit_test(frames_may_have_symbols_and_libraries),
          cmocka_unit_test(branches_that_were_not_taken_are_left_out), cmocka_unit_test(random_entries_read_as_written),
          cmocka_unit_test(damaged_entries_read_as_the_portable_code_reads_them),
          cmocka_unit_test(a_file_that_shrinks_meanwhile_is_an_error))
