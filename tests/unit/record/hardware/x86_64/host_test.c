#include "record/hardware/host.h"

#include <sys/wait.h>
#include <unistd.h>

#include "test.h"

struct outcome {
    uint64_t large, small; /* the table's codes; 0 for none */
    uint64_t libpfm;       /* that of the event's name */
};

/* In a child, since libpfm reads its environment only once. `pmu` is the processor that libpfm is told it runs on. */
static struct outcome codes_of(const char *pmu, const char *vendor, unsigned family, unsigned model, const char *name)
{
    int ends[2];
    struct outcome outcome = {0};
    assert_int_equal(pipe(ends), 0);
    if (!fork()) {
        setenv("LIBPFM_FORCE_PMU", pmu, 1);
        char *cpuinfo =
            pg_format("vendor_id\t: %s\ncpu family\t: %u\nmodel name\t: 7\nmodel\t\t: %u\n", vendor, family, model);
        pg_branch_events events = {0};
        struct pg_event_code code = {0};
        if (!pg_host_branch_events(pg_str_of(cpuinfo), &events))
            outcome = (struct outcome){events.items[0].code.config & 0xffff,
                                       events.count > 1 ? events.items[1].code.config : 0, 0};
        if (name && !pg_pfm_encode(name, &code))
            outcome.libpfm = code.config & 0xffff;
        _exit(write(ends[1], &outcome, sizeof outcome) < 0);
    }
    close(ends[1]);
    assert_int_equal(read(ends[0], &outcome, sizeof outcome), sizeof outcome);
    wait(NULL);
    close(ends[0]);
    return outcome;
}

static struct outcome intel_codes(unsigned family, unsigned model)
{
    return codes_of("ix86arch", "GenuineIntel", family, model, NULL);
}

TEST(the_table_agrees_with_libpfm)
{
    static const char near_taken[] = "BR_INST_RETIRED:NEAR_TAKEN", all_taken[] = "BR_INST_RETIRED:ALL_TAKEN_BRANCHES";
    static const char amd[] = "RETIRED_TAKEN_BRANCH_INSTRUCTIONS";
    static const struct {
        const char *pmu, *name;
        unsigned family, model;
    } known[] = {
        {"snb", near_taken, 6, 0x2a},           {"ivb", near_taken, 6, 0x3a}, {"hsw", near_taken, 6, 0x3c},
        {"bdw", near_taken, 6, 0x3d},           {"skl", near_taken, 6, 0x5e}, {"icx", near_taken, 6, 0x6a},
        {"spr", near_taken, 6, 0x8f},           {"glm", all_taken, 6, 0x5c},  {"amd64_fam19h_zen3", amd, 0x19, 1},
        {"amd64_fam19h_zen4", amd, 0x19, 0x11},
    };
    for (size_t i = 0; i < PG_LENGTH(known); i++) {
        const char *vendor = known[i].name == amd ? "AuthenticAMD" : "GenuineIntel";
        struct outcome outcome = codes_of(known[i].pmu, vendor, known[i].family, known[i].model, known[i].name);
        assert_int_not_equal(outcome.libpfm, 0);
        assert_int_equal(outcome.large, outcome.libpfm);
    }
}

TEST(newer_processors_have_their_own_codes)
{
    assert_int_equal(intel_codes(6, 0xad).large, 0x20c4); /* Granite Rapids */
    assert_int_equal(intel_codes(6, 0xaf).large, 0xc0c4); /* Sierra Forest */
    assert_int_equal(intel_codes(6, 0xb6).large, 0xc0c4); /* Grand Ridge */
    assert_int_equal(intel_codes(6, 0xbe).large, 0xc0c4); /* Alder Lake-N */
    assert_int_equal(intel_codes(6, 0xb7).small, 0xc0c4); /* Raptor Lake */
    assert_int_equal(intel_codes(6, 0xcc).large, 0xfbc4); /* Panther Lake */
    assert_int_equal(intel_codes(6, 0xcc).small, 0xfbc4);
    assert_int_equal(intel_codes(6, 0xdd).large, 0xfbc4); /* Clearwater Forest */
    assert_int_equal(intel_codes(18, 1).large, 0xfbc4);   /* Nova Lake */
    assert_int_equal(intel_codes(18, 1).small, 0);
    assert_int_equal(codes_of("ix86arch", "AuthenticAMD", 0x1a, 2, NULL).large, 0xc4); /* Zen 5 */
}

TEST(an_unknown_processor_gets_only_what_libpfm_knows)
{
    assert_int_equal(intel_codes(6, 0).large, 0);
    assert_int_equal(intel_codes(6, 0xfe).large, 0);
    assert_int_equal(intel_codes(6, 0x155).large, 0);
    assert_int_equal(intel_codes(19, 1).large, 0);
    assert_int_equal(codes_of("ix86arch", "AuthenticAMD", 0x1b, 1, NULL).large, 0);
    assert_int_equal(codes_of("ix86arch", "CentaurHauls", 6, 0x55, NULL).large, 0);
    assert_int_equal(codes_of("spr", "GenuineIntel", 6, 0xfe, NULL).large, 0x20c4);
}

TEST_MAIN(cmocka_unit_test(the_table_agrees_with_libpfm), cmocka_unit_test(newer_processors_have_their_own_codes),
          cmocka_unit_test(an_unknown_processor_gets_only_what_libpfm_knows))
