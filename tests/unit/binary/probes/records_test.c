#include "binary/probes/records.h"

#include "base/buffer.h"
#include "test.h"

enum { BASE = 0x1000, FUNCTIONS = 500, INLINEE = 9999, COLD_PART = 7777, COLD_PC = 90000 };
enum { SENTINEL = 0x20, HAS_DISCRIMINATOR = 0x40, RELATIVE = 0x80 };

static void put_record(pg_buffer *out, uint64_t guid, uint64_t probes, uint64_t inlined_calls)
{
    pg_buffer_u64(out, guid);
    pg_buffer_uleb(out, probes);
    pg_buffer_uleb(out, inlined_calls);
}

static void put_probe(pg_buffer *out, uint64_t index, uint8_t flags, uint64_t address)
{
    pg_buffer_uleb(out, index);
    pg_vec_push(out, (char)flags);
    if (flags & RELATIVE)
        pg_vec_push(out, (char)(address & 0x7f));
    else
        pg_buffer_u64(out, address);
}

struct decoded {
    pg_buffer section;
    struct pg_probe_request request;
    pg_probe_owners owners;
    pg_probe_list probes;
};

static void decoded_deinit(struct decoded *decoded)
{
    free(decoded->section.items);
    pg_table_deinit(&decoded->request.wanted);
    pg_table_deinit(&decoded->request.starts);
    free(decoded->owners.items);
    free(decoded->probes.items);
}

/* Returns whether the first `size` bytes are whole. */
static bool decode(struct decoded *decoded, size_t size, unsigned threads)
{
    decoded->request.section = (struct pg_str){decoded->section.items, size};
    decoded->request.text = (struct pg_text){BASE, 100000};
    decoded->request.threads = threads;
    decoded->owners.count = decoded->probes.count = 0;
    PG_AUTO_FREE pg_probe_records records = {0};
    if (!pg_probe_records_list(decoded->request.section, NULL, &records))
        return false;
    decoded->request.records = &records;
    bool damaged;
    assert_ok(pg_probe_records_read(&decoded->request, &decoded->owners, &decoded->probes, &damaged));
    decoded->request.records = NULL;
    return !damaged;
}

/* The function with GUID n starts at pc 100 n, and those with an odd one are wanted. */
static void add_function(struct decoded *decoded, uint32_t guid)
{
    pg_buffer *out = &decoded->section;
    put_record(out, guid, 1, 1);
    put_probe(out, 1, RELATIVE | PG_PROBE_DIRECT_CALL, 8);
    pg_buffer_uleb(out, 5);
    put_record(out, INLINEE, 3, 0);
    put_probe(out, 2, RELATIVE | HAS_DISCRIMINATOR, (uint64_t)-3);
    pg_buffer_uleb(out, 300);
    put_probe(out, 0, SENTINEL, COLD_PART);
    put_probe(out, 3, RELATIVE, 1);
    pg_table_put_index(&decoded->request.starts, guid, 0, 100 * (size_t)guid);
    pg_table_put_index(&decoded->request.starts, COLD_PART, 0, COLD_PC);
    if (guid % 2)
        pg_table_put(&decoded->request.wanted, guid, 0, true);
}

TEST(wanted_records_come_in_order_at_any_number_of_threads)
{
    PG_CLEANUP(decoded_deinit) struct decoded decoded = {0};
    for (uint32_t guid = 0; guid < FUNCTIONS; guid++)
        add_function(&decoded, guid);
    for (unsigned threads = 1; threads <= 3; threads++) {
        assert_true(decode(&decoded, decoded.section.count, threads));
        assert_int_equal(decoded.owners.count, FUNCTIONS);
        assert_int_equal(decoded.probes.count, FUNCTIONS / 2 * 3);
        for (uint32_t i = 0; i < FUNCTIONS; i += 2) {
            uint32_t start = 100 * (i + 1), first = i / 2 * 3;
            struct pg_probe want[] = {{start + 8, 1, 0, i, PG_PROBE_DIRECT_CALL},
                                      {start + 5, 2, 300, i + 1, PG_PROBE_BLOCK},
                                      {COLD_PC + 1, 3, 0, i + 1, PG_PROBE_BLOCK}};
            assert_memory_equal(&decoded.probes.items[first], want, sizeof want);
            const struct pg_probe_owner *top = &decoded.owners.items[i], *inlined = top + 1;
            assert_true(top->guid == i + 1 && top->parent == PG_NO_OWNER && top->first_probe == first);
            assert_true(inlined->guid == INLINEE && inlined->parent == i && inlined->site == 5);
            assert_int_equal(inlined->probe_count, 2);
        }
    }
}

TEST(old_addresses_run_on_through_records_that_are_not_wanted)
{
    PG_CLEANUP(decoded_deinit) struct decoded decoded = {0};
    put_record(&decoded.section, 2, 1, 0);
    put_probe(&decoded.section, 1, 0, BASE + 40);
    add_function(&decoded, 1);
    assert_true(decode(&decoded, decoded.section.count, 1));
    assert_int_equal(decoded.probes.items[0].pc, 48);
}

TEST(a_record_that_is_cut_short_is_damage_whether_it_is_wanted_or_not)
{
    for (uint32_t guid = 1; guid <= 2; guid++) {
        PG_CLEANUP(decoded_deinit) struct decoded decoded = {0};
        add_function(&decoded, guid);
        for (size_t size = 1; size < decoded.section.count; size++)
            assert_false(decode(&decoded, size, 1));
    }
}

TEST_MAIN(cmocka_unit_test(wanted_records_come_in_order_at_any_number_of_threads),
          cmocka_unit_test(old_addresses_run_on_through_records_that_are_not_wanted),
          cmocka_unit_test(a_record_that_is_cut_short_is_damage_whether_it_is_wanted_or_not))
