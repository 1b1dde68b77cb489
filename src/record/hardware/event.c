#include "record/hardware/event.h"

#include <cpuid.h>

#include "record/data_file.h"
#include "record/hardware/pfm.h"

enum { DEFAULT_FREQUENCY = 4000 };

static const struct {
    enum pg_vendor vendor;
    unsigned first_family, last_family;
    const char *name;
    uint64_t code;
} taken_branches[] = {
    {PG_VENDOR_INTEL, 0x06, 0x06, "BR_INST_RETIRED:NEAR_TAKEN", 0x20c4},
    {PG_VENDOR_INTEL, 0x12, 0x13, "BR_INST_RETIRED:NEAR_TAKEN", 0x20c4},
    {PG_VENDOR_AMD, 0x19, 0x1a, "RETIRED_TAKEN_BRANCH_INSTRUCTIONS", 0xc4},
};

uint64_t pg_event_of_processor(enum pg_vendor vendor, unsigned family)
{
    for (size_t i = 0; i < PG_LENGTH(taken_branches); i++)
        if (taken_branches[i].vendor == vendor && taken_branches[i].first_family <= family &&
            family <= taken_branches[i].last_family)
            return taken_branches[i].code;
    return 0;
}

static uint64_t event_of_this_processor(void)
{
    unsigned version = 0, vendor = 0, unused;
    __get_cpuid(0, &unused, &vendor, &unused, &unused);
    __get_cpuid(1, &version, &unused, &unused, &unused);
    return pg_event_of_processor(vendor == signature_INTEL_ebx ? PG_VENDOR_INTEL
                                 : vendor == signature_AMD_ebx ? PG_VENDOR_AMD
                                                               : PG_VENDOR_OTHER,
                                 (version >> 8 & 0xf) + (version >> 20 & 0xff));
}

static struct pg_error *default_code(struct pg_event_code *ret)
{
    for (size_t i = 0; i < PG_LENGTH(taken_branches); i++)
        if (!pg_pfm_encode(taken_branches[i].name, ret))
            return NULL;
    *ret = (struct pg_event_code){.type = PERF_TYPE_RAW, .config = event_of_this_processor()};
    return ret->config ? NULL
                       : pg_error_hinted(PG_ERROR_SYSTEM, PG_HINT_HARDWARE_EVENT,
                                         "no taken-branch event is known for this processor");
}

static struct pg_error *named_code(const char *name, struct pg_event_code *ret)
{
    struct pg_str raw = pg_str_of(name);
    *ret = (struct pg_event_code){.type = PERF_TYPE_RAW};
    if (pg_str_eat(&raw, "r") && pg_str_to_hex(raw, &ret->config))
        return NULL;
    const char *failure = pg_pfm_encode(name, ret);
    return failure ? pg_error_new(
                         PG_ERROR_SYSTEM,
                         "cannot encode the event %s: %s\ngive one of libpfm4's names, or a raw code such as r20c4",
                         name, failure)
                   : NULL;
}

struct pg_error *pg_event_attr(const struct pg_record_options *options, struct perf_event_attr *ret)
{
    struct pg_event_code code;
    PG_TRY(options->event ? named_code(options->event, &code) : default_code(&code));
    *ret = pg_data_file_layout(options->stacks);
    ret->type = code.type;
    ret->config = code.config;
    ret->config1 = code.config1;
    ret->config2 = code.config2;
    ret->sample_freq = options->frequency ? options->frequency : DEFAULT_FREQUENCY;
    ret->exclude_callchain_kernel = options->stacks;

    /* The kernel lowers its limit by itself when interrupts take too long. */
    PG_AUTO_FREE pg_buffer file = {0};
    pg_proc_read(&file, "/proc/sys/kernel/perf_event_max_sample_rate");
    struct pg_str text = pg_buffer_str(&file);
    uint64_t limit;
    if (!pg_str_eat_decimal(&text, &limit) || ret->sample_freq <= limit)
        return NULL;
    ret->sample_freq = limit;
    return options->frequency
               ? pg_error_hinted(PG_ERROR_UNSUPPORTED, PG_HINT_LOWER_FREQUENCY,
                                 "kernel.perf_event_max_sample_rate allows only %u samples a second", (unsigned)limit)
               : NULL;
}
