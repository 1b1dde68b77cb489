/* The taken-branch events of Intel's and AMD's CPUs.
 *
 * libpfm4 4.13 knows neither Zen 5 nor Intel's client CPUs since Alder Lake and servers since Emerald Rapids, so
 * the codes stand here. Intel's follow the event lists of github.com/intel/perfmon. A later libpfm4 is asked about
 * CPUs that are later than this table. */
#include "record/hardware/host.h"

#include <linux/perf_event.h>

/* Intel's BR_INST_RETIRED is event 0xc4, and the mask that selects all taken branches depends on the core. */
enum {
    CORE = 0x20c4,
    EARLY_ATOM = 0x80c4,
    ATOM = 0xc0c4,
    SINCE_PANTHER_LAKE = 0xfbc4, /* here the mask 0x20 counts only direct calls */
    AMD = 0xc4,
    NONE = 0,
};

static const struct intel_generation {
    uint16_t code, small_core_code;
    uint8_t family, models[24]; /* up to the first 0 */
} intel[] = {
    /* Sandy Bridge to Comet Lake; Ice Lake to Granite Rapids */
    {CORE,
     NONE,
     6,
     {0x2a, 0x2d, 0x3a, 0x3e, 0x3c, 0x3f, 0x45, 0x46, 0x3d, 0x47, 0x4f, 0x56, 0x4e, 0x5e, 0x55, 0x8e, 0x9e, 0xa5,
      0xa6}},
    {CORE, NONE, 6, {0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7, 0x8f, 0xcf, 0xad, 0xae}},
    /* Alder Lake, Raptor Lake, Meteor Lake, Lunar Lake and Arrow Lake */
    {CORE, ATOM, 6, {0x97, 0x9a, 0xb7, 0xba, 0xbf, 0xaa, 0xac, 0xb5, 0xbd, 0xc5, 0xc6}},
    /* Silvermont and Goldmont */
    {EARLY_ATOM, NONE, 6, {0x37, 0x4a, 0x4c, 0x4d, 0x5a, 0x5c, 0x5f, 0x7a}},
    /* Alder Lake-N, Sierra Forest and Grand Ridge */
    {ATOM, NONE, 6, {0xbe, 0xaf, 0xb6}},
    /* Panther Lake; Clearwater Forest; Nova Lake, for whose small cores Intel lists no such event */
    {SINCE_PANTHER_LAKE, SINCE_PANTHER_LAKE, 6, {0xcc, 0xd5, 0xe5}},
    {SINCE_PANTHER_LAKE, NONE, 6, {0xdd}},
    {SINCE_PANTHER_LAKE, NONE, 18, {0x01, 0x03}},
};

/* The value of the first line "NAME : VALUE". */
static struct pg_str field(struct pg_str cpuinfo, const char *name)
{
    while (cpuinfo.size) {
        struct pg_str line = pg_str_cut_line(&cpuinfo);
        if (pg_str_is(pg_str_trim(pg_str_cut(&line, ":")), name))
            return pg_str_trim(line);
    }
    return cpuinfo;
}

static void add(pg_branch_events *events, const char *pmu, uint64_t code)
{
    pg_vec_push(events, (struct pg_branch_event){pmu, {.type = PERF_TYPE_RAW, .config = code}});
}

static bool add_intel(pg_branch_events *events, uint64_t family, uint64_t model)
{
    for (const struct intel_generation *generation = intel; generation < intel + PG_LENGTH(intel); generation++) {
        if (generation->family != family || !model || model > UINT8_MAX ||
            !memchr(generation->models, (int)model, sizeof generation->models))
            continue;
        add(events, NULL, generation->code);
        if (generation->small_core_code != NONE) {
            add(events, "cpu_atom", generation->small_core_code);
            add(events, "cpu_lowpower", generation->small_core_code);
        }
        return true;
    }
    return false;
}

struct pg_error *pg_host_branch_events(struct pg_str cpuinfo, pg_branch_events *ret)
{
    struct pg_str vendor = field(cpuinfo, "vendor_id");
    uint64_t family = 0, model = 0;
    pg_str_to_decimal(field(cpuinfo, "cpu family"), &family);
    pg_str_to_decimal(field(cpuinfo, "model"), &model);
    bool is_intel = pg_str_is(vendor, "GenuineIntel"), is_amd = pg_str_is(vendor, "AuthenticAMD");
    if (is_intel && add_intel(ret, family, model))
        return NULL;
    if (is_amd && (family == 0x19 || family == 0x1a)) { /* Zen 3 to Zen 5 */
        add(ret, NULL, AMD);
        return NULL;
    }
    struct pg_branch_event event = {0};
    if (!pg_pfm_encode(is_amd ? "RETIRED_TAKEN_BRANCH_INSTRUCTIONS" : "BR_INST_RETIRED:NEAR_TAKEN", &event.code)) {
        pg_vec_push(ret, event);
        return NULL;
    }
    return pg_error_hinted(PG_ERROR_UNSUPPORTED, PG_HINT_HARDWARE_EVENT,
                           "no taken-branch event is known for this processor (%.*s, family %u, model 0x%x)\n"
                           "`perf list --details` may show its code",
                           PG_STR_ARGS(vendor), (unsigned)family, (unsigned)model);
}
