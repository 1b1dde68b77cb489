#include "binary/probes/probes.h"

#include "base/threads.h"
#include "binary/elf/contents.h"
#include "binary/probes/survey.h"

struct pg_elf *pg_probes_file(const struct pg_binary *binary)
{
    return binary->probe_survey->elf;
}

/* Records name functions and symbols by their GUIDs. */
static void list_wanted(struct pg_probe_request *request, const struct pg_functions *functions)
{
    const struct pg_symbols *symbols = &functions->binary->symbols;
    PG_EACH (alias, &functions->aliases)
        if (functions->all.items[alias->key].sampled)
            pg_table_put(&request->wanted, alias->value, 0, true);
    PG_EACH (function, &functions->all) {
        if (!function->sampled)
            continue;
        uint64_t guid = pg_names_guid(functions->names, function->name);
        pg_table_put(&request->wanted, guid, 0, true);
        struct pg_range_slice ranges = pg_ranges_of_function(functions, function);
        PG_EACH (range, &ranges) {
            struct pg_symbol_slice at_start = pg_symbols_within(symbols, range->start, range->start + 1);
            PG_EACH (symbol, &at_start) {
                struct pg_str name = pg_symbol_name(symbols, symbol);
                bool same = pg_str_equal(name, pg_names_text(functions->names, function->name));
                pg_table_put_index(&request->starts, same ? guid : pg_guid_of(name), 0, range->start);
            }
            if (!symbols->complete && function->range_count == 1)
                pg_table_put_index(&request->starts, guid, 0, range->start);
        }
    }
}

bool pg_probe_descriptor_read(struct pg_cursor *in, struct pg_probe_descriptor *ret)
{
    if (!pg_cursor_left(in))
        return false;
    ret->guid = pg_cursor_u64(in);
    ret->checksum = pg_cursor_u64(in);
    ret->name = pg_cursor_take(in, pg_cursor_uleb(in));
    return !in->failed;
}

/* Gives each owner the name and checksum of the first descriptor with its GUID. False if the section is damaged. */
static bool describe_owners(struct pg_probes *probes, struct pg_names *names, struct pg_str section,
                            struct pg_mapped_file *mapping)
{
    struct pg_probe_owner *owners = probes->owners.items;
    PG_CLEANUP(pg_table_deinit) struct pg_table by_guid = {0};
    PG_AUTO_FREE uint32_t *firsts = pg_alloc(probes->owners.count, sizeof *firsts); /* with each owner's GUID */
    for (uint32_t i = 0; i < probes->owners.count; i++) {
        if (!pg_table_find_index(&by_guid, owners[i].guid, 0, &firsts[i])) {
            pg_table_put_index(&by_guid, owners[i].guid, 0, i);
            firsts[i] = i;
        }
    }
    struct pg_cursor in = pg_cursor_at(section, 0);
    for (struct pg_probe_descriptor descriptor; pg_probe_descriptor_read(&in, &descriptor);) {
        uint32_t first;
        if (pg_table_find_index(&by_guid, descriptor.guid, 0, &first) && !owners[first].name && descriptor.name.size) {
            owners[first].name = pg_names_intern(names, descriptor.name);
            owners[first].checksum = descriptor.checksum;
        }
        pg_mapped_file_note_read(mapping, descriptor.name.size);
    }
    for (size_t i = 0; i < probes->owners.count; i++) {
        owners[i].name = owners[firsts[i]].name;
        owners[i].checksum = owners[firsts[i]].checksum;
    }
    return !in.failed;
}

/* `owners` is NULL while their names are not known. */
static bool is_usable(const struct pg_probe_owner *owners, const struct pg_code *code, const struct pg_probe *probe)
{
    return (!owners || owners[probe->owner].name) && pg_code_flow(code, probe->pc);
}

/* A counting sort into the buckets, of which there are about half as many as probes, and then a sort of each. */
static void order_by_pc(struct pg_probes *probes, const struct pg_code *code, const struct pg_probe_owner *owners)
{
    probes->buckets.count = 0;
    while (code->size >> probes->shift > probes->all.count / 2 + 1024)
        probes->shift++;
    size_t count = (size_t)(code->size >> probes->shift) + 1;
    pg_vec_extend(&probes->buckets, count + 1);
    uint32_t *buckets = probes->buckets.items;
    PG_EACH (probe, &probes->all)
        if (is_usable(owners, code, probe))
            buckets[probe->pc >> probes->shift]++;
    for (size_t i = 1; i <= count; i++)
        buckets[i] += buckets[i - 1];

    /* Each bucket is filled from its end, so that its number ends up at its start. */
    pg_vec_reserve(&probes->by_pc, buckets[count]);
    probes->by_pc.count = buckets[count];
    for (size_t i = probes->all.count; i--;) {
        const struct pg_probe *probe = &probes->all.items[i];
        if (is_usable(owners, code, probe))
            probes->by_pc.items[--buckets[probe->pc >> probes->shift]] = (struct pg_keyed){probe->pc, i};
    }
    for (size_t i = 0; i < count; i++)
        if (buckets[i + 1] - buckets[i] > 1)
            pg_sort_keyed(probes->by_pc.items + buckets[i], buckets[i + 1] - buckets[i]);
}

struct completion {
    struct pg_probes *probes;
    const struct pg_functions *functions;
    struct pg_elf *elf;
};

/* Nearly always all owners get a name, so task 0 orders the probes while task 1 looks for the names. */
static struct pg_error *complete_probes(void *context, size_t task)
{
    const struct completion *completion = context;
    if (!task) {
        order_by_pc(completion->probes, &completion->functions->binary->code, NULL);
        return NULL;
    }
    struct pg_str descriptors;
    PG_TRY(pg_elf_contents(completion->elf, ".pseudo_probe_desc", &descriptors));
    bool is_sound =
        describe_owners(completion->probes, completion->functions->names, descriptors, completion->elf->file);
    return is_sound ? NULL : pg_probes_damaged(completion->elf, ".pseudo_probe_desc");
}

static void request_deinit(struct pg_probe_request *request)
{
    pg_table_deinit(&request->wanted);
    pg_table_deinit(&request->starts);
}

struct pg_error *pg_probes_load(struct pg_probes *probes, const struct pg_functions *functions)
{
    const struct pg_binary *binary = functions->binary;
    struct pg_elf *elf = pg_probes_file(binary);
    struct pg_probe_survey *survey = binary->probe_survey;
    PG_TRY(pg_probe_survey_run(survey));
    PG_CLEANUP(request_deinit) struct pg_probe_request request = {.section = survey->section,
                                                                  .records = &survey->records,
                                                                  .text = binary->text,
                                                                  .code = &binary->code,
                                                                  .threads = functions->threads};
    list_wanted(&request, functions);
    bool records_damaged;
    PG_TRY(pg_probe_records_read(&request, &probes->owners, &probes->all, &records_damaged));
    if (records_damaged)
        return pg_probes_damaged(elf, ".pseudo_probe");
    PG_TRY(pg_parallel(functions->threads, 2, complete_probes, &(struct completion){probes, functions, elf}));
    PG_EACH (owner, &probes->owners)
        probes->undescribed += owner->name ? 0 : owner->probe_count;
    if (probes->undescribed)
        order_by_pc(probes, &binary->code, probes->owners.items);
    pg_mapped_file_drop_pages(elf->file);
    return NULL;
}

void pg_probes_deinit(struct pg_probes *probes)
{
    free(probes->owners.items);
    free(probes->all.items);
    free(probes->by_pc.items);
    free(probes->buckets.items);
}

size_t pg_probes_from(const struct pg_probes *probes, uint32_t pc)
{
    size_t bucket = pc >> probes->shift, at;
    if (bucket + 1 >= probes->buckets.count)
        return probes->by_pc.count;
    size_t first = probes->buckets.items[bucket];
    PG_PARTITION(at, probes->buckets.items[bucket + 1] - first, probes->by_pc.items[first + at].key < pc);
    return first + at;
}

const struct pg_probe *pg_probes_call_at(const struct pg_probes *probes, uint32_t pc)
{
    for (size_t at = pg_probes_from(probes, pc); at < probes->by_pc.count && probes->by_pc.items[at].key == pc; at++) {
        const struct pg_probe *probe = &probes->all.items[probes->by_pc.items[at].value];
        if (probe->type == PG_PROBE_DIRECT_CALL || probe->type == PG_PROBE_INDIRECT_CALL)
            return probe;
    }
    return NULL;
}
