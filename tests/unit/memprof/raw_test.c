/* The reader of raw heap profiles, on files that are assembled by hand. */
#include "memprof/raw.h"

#include <sys/mman.h>
#include <unistd.h>

#include "test.h"

/* A record of version 3 has 132 bytes of fields. Later ones add a histogram's length and a pointer. */
enum { FIELDS_SIZE = 132, OFFSET_OF_TOTAL_SIZE = 28 };

static void put_words(pg_buffer *out, const uint64_t *words, size_t count)
{
    pg_vec_append(out, words, count * sizeof *words);
}

/* The record of stack N counts N allocations of 100 * N bytes in all. Its histogram is the single bucket 4096. */
static void put_record(pg_buffer *out, uint64_t version, uint32_t stack)
{
    char fields[FIELDS_SIZE] = {0};
    memcpy(fields, &stack, sizeof stack);
    memcpy(fields + OFFSET_OF_TOTAL_SIZE, &(uint64_t){UINT64_C(100) * stack}, sizeof(uint64_t));
    pg_buffer_u64(out, stack);
    pg_vec_append(out, fields, sizeof fields);
    if (version == 3)
        return;
    pg_vec_append(out, &(uint32_t){1}, sizeof(uint32_t));
    pg_buffer_u64(out, 0xdeadbeef);
    if (version == 4)
        pg_buffer_u64(out, 4096);
    else
        pg_vec_append(out, &(uint16_t){1 << 12 | 2048}, sizeof(uint16_t));
}

/* The stacks come in the other order than the records. The second stack has the id `last_stack`. */
static void put_profile(pg_buffer *out, uint64_t version, uint64_t last_stack)
{
    uint64_t header[] = {0xff6d70726f667281, version, /* size */ 0, /* segments */ 48, /* records */ 0, /* stacks */ 0};
    size_t start = out->count;
    put_words(out, header, PG_LENGTH(header));
    put_words(out, (const uint64_t[]){1, 0x1000, 0x2000, 0x10, /* build id */ 2, 'i' | 'd' << 8, 0, 0, 0}, 9);
    header[4] = out->count - start;
    pg_buffer_u64(out, 2);
    put_record(out, version, 1);
    put_record(out, version, 2);
    pg_vec_extend(out, (out->count + 7) / 8 * 8);
    header[5] = out->count - start;
    put_words(out, (const uint64_t[]){2, 2, /* depth */ 1, 0x1200, last_stack, /* depth */ 2, 0x1100, 0x1300}, 8);
    header[2] = out->count - start;
    memcpy(out->items + start, header, sizeof header);
}

static struct pg_error *note_profile(void *log, const pg_raw_segments *segments)
{
    PG_EACH (segment, segments)
        pg_buffer_printf(log, "%.*s at %jx-%jx;", PG_STR_ARGS(pg_raw_build_id(segment)), (uintmax_t)segment->start,
                         (uintmax_t)segment->end);
    return NULL;
}

static struct pg_error *note_record(void *log, const struct pg_raw_record *record)
{
    pg_buffer_printf(log, " %ju of %ju from", (uintmax_t)record->values[0], (uintmax_t)record->values[1]);
    PG_EACH (address, &record->addresses)
        pg_buffer_printf(log, " %jx", (uintmax_t)*address);
    PG_EACH (bucket, &record->histogram)
        pg_buffer_printf(log, " [%ju]", (uintmax_t)*bucket);
    pg_buffer_text(log, ";");
    return NULL;
}

static struct pg_error *read_bytes(struct pg_str bytes, pg_buffer *log)
{
    int fd = memfd_create("raw", MFD_CLOEXEC);
    assert_int_equal(write(fd, bytes.data, bytes.size), bytes.size);
    PG_AUTO_FREE char *path = pg_format("/proc/self/fd/%d", fd);
    PG_AUTO_INPUT struct pg_input *input = NULL;
    assert_ok(pg_input_open(path, &input));
    close(fd);
    struct pg_heap_schema schema = pg_heap_schema(false);
    log->count = 0;
    return pg_raw_heap_read(input, &(struct pg_raw_visitor){&schema, true, note_profile, note_record, log});
}

#define WITH_HISTOGRAMS "id at 1000-2000; 2 of 200 from 1200 [4096]; 1 of 100 from 1100 1300 [4096];"

TEST(profiles_of_each_version_may_follow_one_another)
{
    PG_AUTO_FREE pg_buffer file = {0}, log = {0};
    for (uint64_t version = 3; version <= 5; version++)
        put_profile(&file, version, 1);
    assert_ok(read_bytes(pg_buffer_str(&file), &log));
    assert_text(pg_buffer_str(&log),
                "id at 1000-2000; 2 of 200 from 1200; 1 of 100 from 1100 1300;" WITH_HISTOGRAMS WITH_HISTOGRAMS);
}

TEST(every_cut_is_refused)
{
    PG_AUTO_FREE pg_buffer file = {0}, log = {0};
    put_profile(&file, 5, 1);
    for (size_t size = 0; size < file.count; size++)
        assert_fails(read_bytes((struct pg_str){file.items, size}, &log), "cut short");
}

TEST(damage_is_named)
{
    const struct {
        uint64_t version, last_stack;
        const char *message;
    } cases[] = {{6, 1, "version 6"}, {5, 2, "two stacks have the same id"}, {5, 3, "record has no stack"}};
    for (size_t i = 0; i < PG_LENGTH(cases); i++) {
        PG_AUTO_FREE pg_buffer file = {0}, log = {0};
        put_profile(&file, cases[i].version, cases[i].last_stack);
        assert_fails(read_bytes(pg_buffer_str(&file), &log), cases[i].message);
    }
}

TEST_MAIN(cmocka_unit_test(profiles_of_each_version_may_follow_one_another), cmocka_unit_test(every_cut_is_refused),
          cmocka_unit_test(damage_is_named))
