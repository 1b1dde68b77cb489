#include "optimize/transaction/journal.h"

#include "test.h"

static const char bytes[] = "profgen optimize journal 1\nP 0 0 /two\nlines\0B 7 18446744073709551615 /a b\0! 0 0 ";

TEST(a_journal_that_is_cut_anywhere_gives_its_whole_entries)
{
    size_t whole = 0;
    for (size_t size = 0; size <= sizeof bytes; size++) {
        PG_CLEANUP(pg_journal_deinit) struct pg_journal journal = {0};
        whole += size && !bytes[size - 1];
        assert_ok(pg_journal_parse(&journal, (struct pg_str){bytes, size}, "journal"));
        assert_int_equal(journal.entries.count, whole);
        assert_int_equal(pg_journal_has(&journal, PG_JOURNAL_PROJECT, "/two\nlines"), whole > 0);
        const struct pg_journal_entry *file = pg_journal_find(&journal, PG_JOURNAL_COMPILED);
        assert_int_equal(file && file->number == 7 && file->time == UINT64_MAX && !strcmp(file->path, "/a b"),
                         whole > 1);
    }
}

TEST(damage_is_an_error)
{
    static const char *const texts[] = {"another file", "profgen optimize journal 1\nT 0 0 relative",
                                        "profgen optimize journal 1\n? 0 0 /a", "profgen optimize journal 1\nT 0 /a"};
    for (size_t i = 0; i < PG_LENGTH(texts); i++) {
        PG_CLEANUP(pg_journal_deinit) struct pg_journal journal = {0};
        assert_fails(pg_journal_parse(&journal, (struct pg_str){texts[i], strlen(texts[i]) + 1}, "journal"), "damaged");
    }
}

TEST_MAIN(cmocka_unit_test(a_journal_that_is_cut_anywhere_gives_its_whole_entries),
          cmocka_unit_test(damage_is_an_error))
