#include "perf/data/catalog.h"

#include <inttypes.h>

#include "perf/event_choice.h"

enum {
    FIRST_ATTR_SIZE = 64,
    CONFIG3_OFFSET = 128, /* the member is newer than some linux/perf_event.h that this must build with */
    SEARCHED_ATTRS = 256,
    UPDATE_OF_NAME = 2,
};

static struct pg_str keep(struct pg_catalog *catalog, struct pg_str text)
{
    return (struct pg_str){pg_arena_copy(&catalog->arena, text.data, text.size), text.size};
}

bool pg_catalog_add_attr(struct pg_catalog *catalog, struct pg_str attr, struct pg_str ids)
{
    if (catalog->attrs.count == PG_MAX_DATA_EVENTS || catalog->attr_by_id.count + ids.size / 8 > PG_MAX_DATA_IDS)
        return false;
    struct perf_event_attr known = {0};
    memcpy(&known, attr.data, PG_MIN(attr.size, sizeof known));
    /* This name serves if the recording has none. The high half of a generic event's config is its kind of core. */
    bool is_generic = known.type == PERF_TYPE_HARDWARE || known.type == PERF_TYPE_HW_CACHE;
    uint64_t code = is_generic ? (uint32_t)known.config : known.config;
    PG_AUTO_FREE char *name = pg_format("%" PRIu32 "/0x%" PRIx64, known.type, code);
    struct pg_cursor config3 = pg_cursor_at(attr, CONFIG3_OFFSET);
    struct pg_attr added = {
        .name = keep(catalog, pg_str_of(name)),
        .type = known.type,
        .config = known.config,
        .config1 = known.config1,
        .config2 = known.config2,
        .config3 = pg_cursor_u64(&config3),
        .sample_type = known.sample_type,
        .read_format = known.read_format,
        .branch_sample_type = known.branch_sample_type,
        .period = known.freq ? 0 : known.sample_period,
        .sample_id_all = known.sample_id_all,
    };
    pg_vec_push(&catalog->attrs, added);
    for (struct pg_cursor in = pg_cursor_at(ids, 0); pg_cursor_left(&in) >= 8;)
        pg_table_put(&catalog->attr_by_id, pg_cursor_u64(&in), 0, (uint32_t)catalog->attrs.count);
    return true;
}

static void set_name(struct pg_catalog *catalog, size_t number, struct pg_str padded)
{
    struct pg_str name = {padded.data, strnlen(padded.data, padded.size)};
    if (number && number <= catalog->attrs.count && name.size)
        catalog->attrs.items[number - 1].name = keep(catalog, name);
}

static void add_names(struct pg_catalog *catalog, struct pg_cursor in)
{
    uint32_t count = pg_cursor_u32(&in), attr_size = pg_cursor_u32(&in);
    for (size_t i = 0; i < count && !in.failed; i++) {
        pg_cursor_skip(&in, attr_size);
        uint64_t id_count = pg_cursor_u32(&in);
        struct pg_str name = pg_cursor_take(&in, pg_cursor_u32(&in));
        struct pg_cursor ids = pg_cursor_at(pg_cursor_take(&in, 8 * id_count), 0);
        set_name(catalog, id_count ? pg_table_get(&catalog->attr_by_id, pg_cursor_u64(&ids), 0) : i + 1, name);
    }
}

static void add_build_id(struct pg_catalog *catalog, const struct pg_data_record *record)
{
    struct pg_data_build_id entry;
    struct pg_cursor in = pg_cursor_at(record->body, sizeof entry);
    struct pg_str path = pg_cursor_string(&in);
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (in.failed || mode >= PERF_RECORD_MISC_GUEST_KERNEL)
        return;
    memcpy(&entry, record->body.data, sizeof entry);
    struct pg_str id = {(const char *)entry.bytes, sizeof entry.bytes};
    if (record->misc & PG_MISC_BUILD_ID_SIZE)
        id.size = PG_MIN(id.size, entry.size);
    /* The kernel is listed by its file if perf found one. */
    if (mode == PERF_RECORD_MISC_KERNEL && !pg_str_starts(path, "[") && !pg_str_find(pg_str_base_name(path), ".ko"))
        path = pg_str_of(PG_KERNEL_NAME);

    size_t number = pg_str_set_intern(&catalog->paths, path);
    pg_vec_extend(&catalog->build_ids, number + 1);
    struct pg_str *known = &catalog->build_ids.items[number];
    if (!known->data)
        *known = keep(catalog, id);
    else if (!pg_str_equal(*known, id))
        known->size = 0; /* the file was replaced during the recording */
}

void pg_catalog_add_feature(struct pg_catalog *catalog, uint64_t feature, struct pg_str bytes)
{
    if (feature == PG_FEATURE_ARCH)
        catalog->machine = keep(catalog, pg_str_at(bytes, sizeof(uint32_t)));
    if (feature == PG_FEATURE_EVENT_DESC)
        add_names(catalog, pg_cursor_at(bytes, 0));
    for (struct pg_data_record record; feature == PG_FEATURE_BUILD_ID && pg_data_record_cut(&bytes, &record);)
        add_build_id(catalog, &record);
}

static struct pg_str take_rest(struct pg_cursor *in)
{
    return pg_cursor_take(in, pg_cursor_left(in));
}

bool pg_catalog_add_record(struct pg_catalog *catalog, const struct pg_data_record *record)
{
    if (record->type < PG_RECORD_ATTR)
        return true;
    struct pg_cursor in = pg_cursor_at(record->body, 0);
    uint64_t first = pg_cursor_u64(&in);
    if (record->type == PG_RECORD_ATTR) {
        size_t size = PG_MIN(PG_MAX(first >> 32, FIRST_ATTR_SIZE), record->body.size);
        in = pg_cursor_at(record->body, 0);
        struct pg_str attr = pg_cursor_take(&in, size);
        return pg_catalog_add_attr(catalog, attr, take_rest(&in));
    }
    if (record->type == PG_RECORD_BUILD_ID) {
        add_build_id(catalog, record);
    } else if (record->type == PG_RECORD_AUXTRACE_INFO) {
        catalog->trace_kind = (uint32_t)first;
        /* SPE's first version has two words. Later ones put a version and a size before the PMU's type. */
        pg_cursor_skip(&in, pg_cursor_left(&in) > 2 * sizeof(uint64_t) ? 2 * sizeof(uint64_t) : 0);
        catalog->trace_pmu = (uint32_t)pg_cursor_u64(&in);
    } else if (record->type == PG_RECORD_FEATURE) {
        pg_catalog_add_feature(catalog, first, take_rest(&in));
    } else if (record->type == PG_RECORD_EVENT_UPDATE && first == UPDATE_OF_NAME) {
        uint32_t number = pg_table_get(&catalog->attr_by_id, pg_cursor_u64(&in), 0);
        set_name(catalog, number, take_rest(&in));
    } else if (record->type == PG_RECORD_EVENT_TYPE && catalog->attrs.count <= SEARCHED_ATTRS) {
        size_t index = 0;
        while (index < catalog->attrs.count && catalog->attrs.items[index].config != first)
            index++;
        set_name(catalog, index + 1, take_rest(&in));
    }
    return true;
}

static bool has_field(const struct pg_attr *attr, uint64_t field)
{
    return attr->sample_type & field && !(attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY);
}

static bool has_branches(const struct pg_attr *attr)
{
    return has_field(attr, PERF_SAMPLE_BRANCH_STACK);
}

/* Between such entries the program did not run straight on. */
static bool has_only_some_branches(const struct pg_attr *attr)
{
    uint64_t kinds = PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN | PERF_SAMPLE_BRANCH_IND_CALL |
                     PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_CALL;
    uint64_t type = attr->branch_sample_type;
    return has_branches(attr) &&
           (type & PERF_SAMPLE_BRANCH_CALL_STACK || (type & kinds && !(type & PERF_SAMPLE_BRANCH_ANY)));
}

static struct pg_error *refuse_event(const struct pg_catalog *catalog, const char *name, const char *event)
{
    PG_AUTO_FREE pg_buffer list = {0};
    for (size_t i = 0; i < catalog->attrs.count; i++)
        pg_event_list_add(&list, i, catalog->attrs.items[i].name, has_branches(&catalog->attrs.items[i]));
    return pg_event_unknown(name, event, &list);
}

/* Higher for a better choice, and 0 if the event is not the one that the user named. */
static int suitability(const struct pg_attr *attr, const struct pg_recording_options *options)
{
    enum pg_name_match match = pg_event_name_match(attr->name, options->event);
    if (match == PG_OTHER_NAME)
        return 0;
    if (match == PG_EXACT_NAME)
        return 4;
    if (options->use == PG_USE_ADDRESSES)
        return has_field(attr, PERF_SAMPLE_IP) ? 3 : 1;
    return has_only_some_branches(attr) ? 2 : has_branches(attr) ? 3 : 1;
}

static struct pg_error *choose_accesses(struct pg_catalog *catalog, const char *name)
{
    bool any = false;
    PG_EACH (attr, &catalog->attrs)
        any |= attr->chosen = has_field(attr, PERF_SAMPLE_ADDR);
    if (any)
        return NULL;
    return pg_error_new(PG_ERROR_BAD_INPUT,
                        "%s: its samples have no data addresses\nrecord a precise event for loads with perf record -d",
                        name);
}

struct pg_error *pg_catalog_choose(struct pg_catalog *catalog, const char *name,
                                   const struct pg_recording_options *options)
{
    const char *event = options->event;
    if (!catalog->attrs.count)
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: the recording describes no event\ncheck that perf ran without an error", name);
    if (options->use == PG_USE_ACCESSES)
        return choose_accesses(catalog, name);
    const struct pg_attr *best = catalog->attrs.items;
    PG_EACH (attr, &catalog->attrs)
        if (suitability(attr, options) > suitability(best, options))
            best = attr;
    if (!suitability(best, options))
        return refuse_event(catalog, name, event);
    bool for_branches = options->use == PG_USE_BRANCHES;
    if (for_branches && has_only_some_branches(best))
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: the branch stacks of %.*s hold only some kinds of branch\n"
                            "record with -b, and with -g instead of --call-graph lbr",
                            name, PG_STR_ARGS(best->name));
    PG_EACH (attr, &catalog->attrs)
        attr->chosen = (for_branches && !event && !has_branches(best)) ||
                       (suitability(attr, options) == suitability(best, options) &&
                        pg_event_names_are_one_event(attr->name, best->name));
    return NULL;
}

bool pg_catalog_has_branches(const struct pg_catalog *catalog)
{
    PG_EACH (attr, &catalog->attrs)
        if (attr->chosen && has_branches(attr))
            return true;
    return false;
}

const struct pg_attr *pg_catalog_trace_event(const struct pg_catalog *catalog)
{
    PG_EACH (attr, &catalog->attrs)
        if (attr->type == catalog->trace_pmu)
            return attr;
    return catalog->attrs.items; /* perf record moves it to the front */
}

bool pg_catalog_is_timed(const struct pg_catalog *catalog)
{
    bool timed = catalog->attrs.count && catalog->attrs.items[0].sample_id_all;
    PG_EACH (attr, &catalog->attrs)
        timed &= attr->sample_type & PERF_SAMPLE_TIME || !attr->chosen;
    return timed;
}

void pg_catalog_fill_build_id(const struct pg_catalog *catalog, struct pg_process_event *event)
{
    if (event->kind != PG_PROCESS_MAP || event->build_id_size)
        return;
    size_t number = pg_str_set_find(
        &catalog->paths, pg_str_starts(event->path, PG_KERNEL_NAME) ? pg_str_of(PG_KERNEL_NAME) : event->path);
    if (!number)
        return;
    struct pg_str id = catalog->build_ids.items[number];
    memcpy(event->build_id, id.data, id.size);
    event->build_id_size = (uint8_t)id.size;
}

void pg_catalog_deinit(struct pg_catalog *catalog)
{
    free(catalog->attrs.items);
    free(catalog->build_ids.items);
    pg_table_deinit(&catalog->attr_by_id);
    pg_str_set_deinit(&catalog->paths);
    pg_arena_deinit(&catalog->arena);
}

struct pg_error *pg_data_too_many_events(const char *name)
{
    return pg_error_new(PG_ERROR_UNSUPPORTED,
                        "%s: more than the limit of 65536 events or 4194304 event ids\nrecord fewer events", name);
}
