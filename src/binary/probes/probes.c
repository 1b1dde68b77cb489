#include "binary/probes/probes.h"

#include "base/location.h"
#include "binary/elf/contents.h"

enum { TYPE_MASK = 0x0f, SENTINEL = 0x20, HAS_DISCRIMINATOR = 0x40, RELATIVE = 0x80 };

struct probe_decoder {
    struct pg_probes *probes;
    struct pg_text text;
    struct pg_cursor in;
    struct pg_table wanted; /* GUIDs of functions */
    struct pg_table starts; /* from a symbol's GUID to its pc plus one */
    uint64_t address;
    bool anchored; /* the address is known */
    bool absolute; /* the old encoding, in which addresses do not start from symbols */
};

struct pg_elf *pg_probes_file(const struct pg_binary *binary)
{
    struct pg_elf *files[] = {binary->elf, binary->debug_elf};
    for (size_t i = 0; i < PG_LENGTH(files); i++)
        if (files[i] && pg_elf_section(files[i], ".pseudo_probe") && pg_elf_section(files[i], ".pseudo_probe_desc"))
            return files[i];
    return NULL;
}

static void list_wanted(struct probe_decoder *decoder, const struct pg_functions *functions)
{
    const struct pg_symbols *symbols = &functions->binary->symbols;
    PG_EACH (alias, &functions->aliases)
        if (functions->all.items[alias->key].sampled)
            pg_table_put(&decoder->wanted, alias->value, 0, 1);
    PG_EACH (function, &functions->all) {
        if (!function->sampled)
            continue;
        uint64_t guid = pg_names_guid(functions->names, function->name);
        pg_table_put(&decoder->wanted, guid, 0, 1);
        struct pg_range_slice ranges = pg_ranges_of_function(functions, function);
        PG_EACH (range, &ranges) {
            struct pg_symbol_slice run = pg_symbols_within(symbols, range->start, range->start + 1);
            PG_EACH (symbol, &run) {
                struct pg_str name = pg_symbol_name(symbols, symbol);
                bool same = pg_str_equal(name, pg_names_text(functions->names, function->name));
                pg_table_put(&decoder->starts, same ? guid : pg_guid_of(name), 0, range->start + 1);
            }
            if (!symbols->complete && function->range_count == 1)
                pg_table_put(&decoder->starts, guid, 0, range->start + 1);
        }
    }
}

static void anchor_at(struct probe_decoder *decoder, uint64_t guid)
{
    uint32_t start = pg_table_get(&decoder->starts, guid, 0);
    decoder->anchored = start;
    decoder->address = decoder->text.base + start - 1;
}

static void read_probe(struct probe_decoder *decoder, uint32_t owner)
{
    struct pg_cursor *in = &decoder->in;
    uint32_t index = (uint32_t)pg_cursor_uleb(in);
    uint8_t flags = pg_cursor_u8(in);
    if (flags & RELATIVE) {
        decoder->address += pg_cursor_sleb(in);
    } else if (flags & SENTINEL) {
        anchor_at(decoder, pg_cursor_u64(in));
    } else {
        decoder->address = pg_cursor_u64(in);
        decoder->anchored = decoder->absolute = true;
    }
    uint32_t discriminator = flags & HAS_DISCRIMINATOR ? (uint32_t)pg_cursor_uleb(in) : 0;
    if (owner == PG_NO_OWNER || flags & SENTINEL)
        return;
    uint32_t pc = decoder->anchored ? pg_text_pc(decoder->text, decoder->address) : PG_EXTERNAL;
    pg_vec_push(&decoder->probes->all, (struct pg_probe){pc, index, discriminator, owner, flags & TYPE_MASK});
    decoder->probes->owners.items[owner].probe_count++;
}

/* Below the top, a record without a parent is only skipped. */
static void read_record(struct probe_decoder *decoder, uint32_t parent, unsigned depth)
{
    struct pg_cursor *in = &decoder->in;
    struct pg_probes *probes = decoder->probes;
    uint32_t site = depth ? (uint32_t)pg_cursor_uleb(in) : 0, owner = PG_NO_OWNER;
    uint64_t guid = pg_cursor_u64(in), probe_count = pg_cursor_uleb(in), child_count = pg_cursor_uleb(in);
    if (depth == PG_MAX_DEPTH / 2)
        pg_cursor_fail(in);
    if (depth ? parent != PG_NO_OWNER : pg_table_get(&decoder->wanted, guid, 0)) {
        owner = (uint32_t)probes->owners.count;
        pg_vec_push(&probes->owners,
                    (struct pg_probe_owner){
                        .guid = guid, .parent = parent, .site = site, .first_probe = (uint32_t)probes->all.count});
        if (!depth && !decoder->absolute)
            anchor_at(decoder, guid);
    }
    for (; probe_count && !in->failed; probe_count--)
        read_probe(decoder, owner);
    for (; child_count && !in->failed; child_count--)
        read_record(decoder, owner, depth + 1);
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

static bool describe_owners(struct pg_probes *probes, struct pg_names *names, struct pg_str section)
{
    struct pg_table first_owners = {0};
    for (size_t i = probes->owners.count; i--;)
        pg_table_put(&first_owners, probes->owners.items[i].guid, 0, (uint32_t)i + 1);
    struct pg_cursor in = pg_cursor_at(section, 0);
    for (struct pg_probe_descriptor descriptor; pg_probe_descriptor_read(&in, &descriptor);) {
        uint32_t number = pg_table_get(&first_owners, descriptor.guid, 0);
        struct pg_probe_owner *owner = number ? &probes->owners.items[number - 1] : NULL;
        if (owner && !owner->name && descriptor.name.size) {
            owner->name = pg_names_intern(names, descriptor.name);
            owner->checksum = descriptor.checksum;
        }
    }
    PG_EACH (owner, &probes->owners) {
        const struct pg_probe_owner *first = &probes->owners.items[pg_table_get(&first_owners, owner->guid, 0) - 1];
        owner->name = first->name;
        owner->checksum = first->checksum;
    }
    pg_table_deinit(&first_owners);
    return !in.failed;
}

static void order_by_pc(struct pg_probes *probes, const struct pg_code *code)
{
    pg_vec_reserve(&probes->by_pc, probes->all.count);
    for (size_t i = 0; i < probes->all.count; i++) {
        const struct pg_probe *probe = &probes->all.items[i];
        if (!probes->owners.items[probe->owner].name)
            probes->undescribed++;
        else if (pg_code_flow(code, probe->pc))
            pg_vec_push(&probes->by_pc, (struct pg_keyed){probe->pc, i});
    }
    pg_sort_keyed(probes->by_pc.items, probes->by_pc.count);
    while (code->size >> probes->shift > probes->by_pc.count + 1024)
        probes->shift++;
    pg_vec_extend(&probes->buckets, (size_t)(code->size >> probes->shift) + 2);
    PG_EACH (probe, &probes->by_pc)
        probes->buckets.items[(probe->key >> probes->shift) + 1]++;
    for (size_t i = 1; i < probes->buckets.count; i++)
        probes->buckets.items[i] += probes->buckets.items[i - 1];
}

static struct pg_error *damaged(const struct pg_elf *elf, const char *section)
{
    return pg_error_hinted(PG_ERROR_BAD_INPUT, PG_HINT_BY_LINES, "%s: section %s is damaged\nbuild the binary again",
                           elf->path, section);
}

struct pg_error *pg_probes_load(struct pg_probes *probes, const struct pg_functions *functions)
{
    struct pg_elf *elf = pg_probes_file(functions->binary);
    struct pg_str records, descriptors;
    PG_TRY(pg_elf_contents(elf, ".pseudo_probe", &records));
    PG_TRY(pg_elf_contents(elf, ".pseudo_probe_desc", &descriptors));

    struct probe_decoder decoder = {.probes = probes, .text = functions->binary->text, .in = pg_cursor_at(records, 0)};
    list_wanted(&decoder, functions);
    while (pg_cursor_left(&decoder.in))
        read_record(&decoder, PG_NO_OWNER, 0);
    pg_table_deinit(&decoder.wanted);
    pg_table_deinit(&decoder.starts);
    if (decoder.in.failed)
        return damaged(elf, ".pseudo_probe");
    if (!describe_owners(probes, functions->names, descriptors))
        return damaged(elf, ".pseudo_probe_desc");
    order_by_pc(probes, &functions->binary->code);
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
