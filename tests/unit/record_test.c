#include <sys/wait.h>
#include <unistd.h>

#include "record/hardware/event.h"
#include "record/procfs.h"
#include "record/software/decode.h"
#include "test.h"

/* In a child, since libpfm reads its environment only once. */
static uint64_t code_on(const char *processor, const char *event)
{
    int ends[2];
    struct perf_event_attr attr = {0};
    assert_int_equal(pipe(ends), 0);
    if (!fork()) {
        setenv("LIBPFM_FORCE_PMU", processor, 1);
        pg_event_attr(&(struct pg_record_options){.event = event}, &attr);
        _exit(write(ends[1], &attr, sizeof attr) < 0);
    }
    assert_int_equal(read(ends[0], &attr, sizeof attr), sizeof attr);
    wait(NULL);
    close(ends[0]);
    close(ends[1]);
    assert_int_equal(attr.type, PERF_TYPE_RAW);
    return attr.config & 0xffff;
}

TEST(libpfm_encodes_the_taken_branches)
{
    static const char *const intel[] = {"hsw", "skl", "icx", "spr"};
    for (size_t i = 0; i < PG_LENGTH(intel); i++)
        assert_int_equal(code_on(intel[i], NULL), 0x20c4);
    assert_int_equal(code_on("amd64_fam19h_zen3", NULL), 0xc4);
    assert_int_equal(code_on("amd64_fam19h_zen4", NULL), 0xc4);
    assert_int_equal(code_on("skl", "BR_INST_RETIRED:NEAR_CALL"), 0x02c4);
    assert_int_equal(code_on("skl", "rc0c4"), 0xc0c4);
}

TEST(a_table_covers_newer_processors)
{
    assert_int_equal(pg_event_of_processor(PG_VENDOR_INTEL, 6), 0x20c4);
    assert_int_equal(pg_event_of_processor(PG_VENDOR_AMD, 0x1a), 0xc4);
    assert_int_equal(pg_event_of_processor(PG_VENDOR_AMD, 0x17), 0);
    assert_int_equal(pg_event_of_processor(PG_VENDOR_OTHER, 6), 0);
}

TEST(the_attributes_ask_only_for_user_branches)
{
    struct perf_event_attr attr;
    assert_ok(pg_event_attr(&(struct pg_record_options){.event = "r20c4", .frequency = 99, .stacks = true}, &attr));
    assert_int_equal(attr.branch_sample_type, PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER);
    assert_int_equal(attr.sample_type, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN |
                                           PERF_SAMPLE_BRANCH_STACK);
    assert_true(attr.exclude_kernel && attr.exclude_hv && !attr.exclude_user && attr.inherit && attr.mmap2);
    assert_true(attr.freq && attr.sample_freq == 99);
}

TEST(instructions_with_outside_effects_stop_the_emulator)
{
    static const char *const stops[] = {
        "\x0f\x05",                 /* syscall */
        "\xcd\x80",                 /* int 0x80 */
        "\xcc",                     /* int3 */
        "\x0f\x31",                 /* rdtsc */
        "\x0f\xc7\xf0",             /* rdrand */
        "\xf3\x90",                 /* pause */
        "\xfd",                     /* std */
        "\x9d",                     /* popf */
        "\x8e\xe0",                 /* mov %eax, %fs */
        "\xf3\x48\x0f\xae\xd0",     /* wrfsbase */
        "\x0f\x01\xef",             /* wrpkru */
        "\x0f\xae\x20",             /* xsave */
        "\x48\x0f\xab\x08",         /* bts %rcx, (%rax) */
        "\x66\x0f\xf7\xc1",         /* maskmovdqu */
        "\x66\x0f\x38\xf8\x08",     /* movdir64b */
        "\xc4\xe2\x69\x90\x04\x88", /* vpgatherdd */
        "\xc7\xf8\x01\x01\x01\x01", /* xbegin */
        "\xff\x28",                 /* ljmp */
        "\xd5\x10\x01\xc0",         /* APX */
        "\x62\xf4\x7c\x18\x01\xc8", /* APX */
        "\x48\x8b\x80\x01",         /* cut short */
    };
    struct pg_native_form form;
    for (size_t i = 0; i < PG_LENGTH(stops); i++)
        if (pg_decode_step(pg_str_of(stops[i]), &form).action != PG_DO_STOP)
            fail_msg("instruction %zu would run", i);
    assert_int_equal(pg_decode_step(pg_str_of("\x48\x01\x08"), &form).action, PG_DO_NATIVE);
}

TEST(a_thread_name_may_hold_anything)
{
    struct pg_thread_status status;
    assert_true(pg_thread_status_parse(
        pg_str_of("7 (a) S (b) R 3 7 7 0 -1 0 0 0 0 0 250 5 0 0 20 0 1 0 9 8192 1 99 4096 8192 12288 0\n"), &status));
    assert_string_equal(status.name, "a) S (b");
    assert_true(status.state == 'R' && status.parent == 3 && status.mapped_size == 8192);
    assert_int_equal(status.user_time, 50 * status.system_time);
    assert_false(pg_thread_status_parse(pg_str_of("7 (a) R 3 7"), &status));
}

TEST(only_code_mappings_are_listed)
{
    struct pg_str maps = pg_str_of("1000-2000 r--p 00000000 fe:01 12    /a\n"
                                   "2000-5000 r-xp 00001000 fe:01 12    /my app (deleted)\n"
                                   "7000-8000 rwxp 00000000 00:00 0 \n");
    struct pg_code_mapping mapping;
    assert_true(pg_code_mapping_next(&maps, &mapping));
    assert_true(mapping.start == 0x2000 && mapping.end == 0x5000 && mapping.offset == 0x1000 && mapping.inode == 12);
    assert_text(mapping.path, "/my app (deleted)");
    assert_true(pg_code_mapping_next(&maps, &mapping));
    assert_text(mapping.path, "//anon");
    assert_false(pg_code_mapping_next(&maps, &mapping));
}

TEST_MAIN(cmocka_unit_test(libpfm_encodes_the_taken_branches), cmocka_unit_test(a_table_covers_newer_processors),
          cmocka_unit_test(the_attributes_ask_only_for_user_branches),
          cmocka_unit_test(instructions_with_outside_effects_stop_the_emulator),
          cmocka_unit_test(a_thread_name_may_hold_anything), cmocka_unit_test(only_code_mappings_are_listed))
