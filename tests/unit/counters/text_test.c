/* Reading and writing counters as text. The binary is this test's own, and A, B and C in a text stand for three
 * successive instructions of it. */
#include <stdio.h>

#include "counters/text.h"
#include "test.h"

static const struct pg_counters_text_options offsets = {.use_offset = true, .trust_build = true};

static void close_binary(struct pg_binary **binary)
{
    pg_binary_close(*binary);
}

static void put_addresses(const struct pg_binary *binary, const char *text, pg_buffer *out)
{
    uint32_t pcs[3] = {pg_text_pc(binary->text, binary->elf->entry)};
    pcs[1] = pg_code_next(&binary->code, pcs[0]);
    pcs[2] = pg_code_next(&binary->code, pcs[1]);
    for (; *text; text++) {
        if (*text >= 'A' && *text <= 'C')
            pg_buffer_hex(out, pcs[*text - 'A']);
        else
            pg_vec_push(out, *text);
    }
}

/* Reads one or two files. If that succeeds, their sum must be written as `want`. */
static struct pg_error *read_texts(const char *first, const char *second, bool for_probes, const char *want)
{
    PG_CLEANUP(close_binary) struct pg_binary *binary = NULL;
    assert_ok(pg_binary_open("/proc/self/exe", NULL, &binary));
    const char *texts[] = {first, second};
    char names[2][32];
    FILE *files[2];
    size_t count = second ? 2 : 1;
    for (size_t i = 0; i < count; i++) {
        PG_AUTO_FREE pg_buffer text = {0};
        put_addresses(binary, texts[i], &text);
        files[i] = tmpfile();
        if (!files[i] || fprintf(files[i], "%.*s", PG_STR_ARGS(pg_buffer_str(&text))) < 0 || fflush(files[i]) != 0)
            abort();
        snprintf(names[i], sizeof names[i], "/proc/self/fd/%d", fileno(files[i]));
    }
    PG_AUTO_COUNTERS struct pg_counters counters = {0};
    struct pg_error *error =
        pg_counters_read_text(&counters, binary, (const char *[]){names[0], names[1]}, count, &offsets, for_probes, 1);
    for (size_t i = 0; i < count; i++)
        fclose(files[i]);
    PG_TRY(error);

    PG_AUTO_FREE pg_buffer got = {0};
    PG_AUTO_FREE pg_buffer wanted = {0};
    pg_counters_sum(&counters, 1);
    assert_ok(pg_counters_write_text(&counters, binary, &offsets, &got));
    put_addresses(binary, want, &wanted);
    pg_vec_push(&wanted, '\0');
    assert_text(pg_buffer_str(&got), wanted.items);
    return NULL;
}

TEST(files_are_summed_and_sorted)
{
    assert_ok(read_texts("2\nB-C:1\nA-B:2\n1\nC->A:3\n",
                         "\xef\xbb\xbf"
                         "1\r\n A-B:40\r\n\r\n2\r\nC->A:1\r\nB->A:5",
                         false, "2\nA-B:42\nB-C:1\n2\nB->A:5\nC->A:4\n"));
}

TEST(named_contexts_keep_their_sites_and_names)
{
    assert_ok(read_texts("[main:3.1 @ ns::f]\n1\nA-B:2\n0\n[unused]\n0\n0\n[main]\n0\n1\nB->C:1\n",
                         "[]\n1\nA-A:1\n0\n[main:3.1 @ ns::f]\n1\nA-B:5\n0\n[main:3 @ ns::f]\n1\nA-C:9\n0\n", false,
                         "[]\n  1\n  A-A:1\n  0\n"
                         "[main]\n  0\n  1\n  B->C:1\n"
                         "[main:3 @ ns::f]\n  1\n  A-C:9\n  0\n"
                         "[main:3.1 @ ns::f]\n  1\n  A-B:7\n  0\n"));
}

TEST(stacks_of_calls_keep_their_addresses)
{
    assert_ok(read_texts("[0xA @ 0xB]\n1\nB-C:2\n0\n[0xA]\n1\nA-C:1\n0\n", NULL, true,
                         "[0xA]\n  1\n  A-C:1\n  0\n[0xA @ 0xB]\n  1\n  B-C:2\n  0\n"));
}

TEST(mistakes_are_refused_with_their_line)
{
    static const struct {
        const char *first, *second, *message;
    } cases[] = {
        {"", NULL, "the file is empty"},
        {"many\n", NULL, "line 1: expected the number of ranges"},
        {"1\nA->B:1\n0\n", NULL, "line 2: expected START-END:COUNT"},
        {"0\n1\nA-B:1\n", NULL, "line 3: expected FROM->TO:COUNT"},
        {"1\nC-A:1\n0\n", NULL, "line 2: the range ends before it starts"},
        {"1\nA-ffffffff0:1\n0\n", NULL, "line 2: an address is not one of the binary's instructions"},
        {"2\nA-B:1\n", NULL, "the file is cut short"},
        {"[main @ f]\n0\n0\n", NULL, "line 1: the context is malformed"},
        {"[main]\n0\n0\n1\n", NULL, "line 4: expected a context in brackets"},
        {"[main]\n0\n0\n", "[0xA]\n0\n0\n", "line 1: contexts of names and of addresses are mixed"},
        {"0\n0\n", "[main]\n0\n0\n", "files with and without contexts cannot be summed"},
    };
    for (size_t i = 0; i < PG_LENGTH(cases); i++)
        assert_fails(read_texts(cases[i].first, cases[i].second, false, ""), cases[i].message);
    assert_fails(read_texts("[main]\n0\n0\n", NULL, true, ""), "the binary has pseudo-probes");
}

TEST_MAIN(cmocka_unit_test(files_are_summed_and_sorted), cmocka_unit_test(named_contexts_keep_their_sites_and_names),
          cmocka_unit_test(stacks_of_calls_keep_their_addresses),
          cmocka_unit_test(mistakes_are_refused_with_their_line))
