#include "profgen/listing.h"

#include <inttypes.h>

#include "arch/disassembler.h"
#include "base/quote.h"
#include "binary/elf/contents.h"
#include "profgen/count/lookups.h"
#include "profgen/symbolize/gcc_names.h"
#include "profgen/symbolize/indexer.h"

enum { PLACE_COLUMN = 40 };

struct code_lister {
    const struct pg_symbolizer *symbolizer;
    const struct pg_listing_options *options;
    const struct pg_disassembler *disassembler;
    pg_buffer *out;
};

struct pg_error *pg_list_probe_descriptors(const struct pg_binary *binary, pg_buffer *out)
{
    struct pg_elf *elf = pg_probes_file(binary);
    struct pg_str section;
    if (!elf)
        return NULL;
    PG_TRY(pg_elf_contents(elf, ".pseudo_probe_desc", &section));
    PG_AUTO_FREE pg_keyeds offsets = {0};
    struct pg_cursor in = pg_cursor_at(section, 0);
    struct pg_probe_descriptor descriptor;
    for (size_t offset = 0; pg_probe_descriptor_read(&in, &descriptor); offset = pg_cursor_offset(&in))
        pg_vec_push(&offsets, (struct pg_keyed){descriptor.guid, offset});
    pg_sort_keyed(offsets.items, offsets.count);
    pg_buffer_text(out, "Pseudo Probe Desc:\n");
    PG_EACH (offset, &offsets) {
        in = pg_cursor_at(section, offset->value);
        pg_probe_descriptor_read(&in, &descriptor);
        pg_buffer_printf(out, "GUID: %" PRIu64 " Name: ", descriptor.guid);
        pg_buffer_printable(out, descriptor.name);
        pg_buffer_printf(out, "\nHash: %" PRIu64 "\n", descriptor.checksum);
    }
    return NULL;
}

static struct pg_str shown_name(const struct code_lister *lister, struct pg_str name)
{
    return lister->options->canonical_names ? pg_name_canonical(name) : name;
}

static void put_name(const struct code_lister *lister, uint32_t name)
{
    pg_buffer_printable(lister->out, shown_name(lister, pg_names_text(lister->symbolizer->names, name)));
}

static void put_inliners(const struct code_lister *lister, const struct pg_probe_owner *owner)
{
    const struct pg_probe_owner *owners = lister->symbolizer->probes.owners.items;
    if (owner->parent == PG_NO_OWNER)
        return;
    put_inliners(lister, &owners[owner->parent]);
    pg_buffer_text(lister->out, " @ ");
    put_name(lister, owners[owner->parent].name);
    pg_buffer_printf(lister->out, ":%u", owner->site);
}

static void put_probes(const struct code_lister *lister, uint32_t pc)
{
    static const char *const types[] = {"Block", "IndirectCall", "DirectCall", "Unknown"};
    const struct pg_probes *probes = &lister->symbolizer->probes;
    for (size_t at = pg_probes_from(probes, pc); at < probes->by_pc.count && probes->by_pc.items[at].key == pc; at++) {
        const struct pg_probe *probe = &probes->all.items[probes->by_pc.items[at].value];
        const struct pg_probe_owner *owner = &probes->owners.items[probe->owner];
        pg_buffer_text(lister->out, " [Probe]:\tFUNC: ");
        put_name(lister, owner->name);
        pg_buffer_printf(lister->out, " Index: %u  ", probe->index);
        if (probe->discriminator)
            pg_buffer_printf(lister->out, "Discriminator: %u  ", probe->discriminator);
        pg_buffer_printf(lister->out, "Type: %s  %s", types[PG_MIN(probe->type, PG_LENGTH(types) - 1)],
                         owner->parent == PG_NO_OWNER ? "" : "Inlined:");
        put_inliners(lister, owner);
        pg_buffer_text(lister->out, "\n");
    }
}

static void put_place(const struct code_lister *lister, uint32_t pc)
{
    struct pg_source_cursor cursor = {&lister->symbolizer->sources, NULL};
    for (struct pg_place place = pg_source_at(&cursor, pc).place; place.frame;) {
        pg_location location = place.location;
        if (lister->options->probes)
            location = pg_location_of(pg_discriminator_probe_index(pg_location_discriminator(location)), 0);
        put_name(lister, place.frame->name);
        pg_buffer_text(lister->out, ":");
        pg_buffer_location(lister->out, location);
        place = (struct pg_place){place.frame->caller, place.frame->site};
        pg_buffer_text(lister->out, place.frame ? " @ " : "");
    }
}

static void put_code(const struct code_lister *lister, const struct pg_symbol_range *code)
{
    const struct pg_binary *binary = lister->symbolizer->binary;
    for (uint32_t pc = pg_code_search(&binary->code, code->start); pc < code->end;
         pc = pg_code_next(&binary->code, pc)) {
        if (lister->options->probes)
            put_probes(lister, pc);
        pg_buffer_printf(lister->out, "%8" PRIx64 ":", binary->text.base + pc);
        size_t start = lister->out->count;
        pg_disassembler_put(lister->disassembler, binary->text.base + pc,
                            (struct pg_str){code->bytes.data + (pc - code->start), pg_code_size(&binary->code, pc)},
                            lister->out);
        if (lister->options->places) {
            pg_buffer_spaces(lister->out, PLACE_COLUMN - PG_MIN(lister->out->count - start, PLACE_COLUMN - 1));
            put_place(lister, pc);
        }
        pg_buffer_text(lister->out, "\n");
    }
    pg_buffer_text(lister->out, "\n");
}

static bool is_wanted(const struct pg_listing_options *options, struct pg_str name)
{
    for (size_t i = 0; i < options->function_count; i++)
        for (struct pg_str list = pg_str_of(options->functions[i]); list.size;)
            if (pg_str_equal(pg_str_cut(&list, ","), name))
                return true;
    return !options->function_count;
}

/* Returns whether the code is to be listed. With `show`, it also puts the names that were asked for. */
static bool find_symbols(const struct code_lister *lister, const struct pg_symbol_range *code, bool show)
{
    const struct pg_symbols *symbols = &lister->symbolizer->binary->symbols;
    struct pg_symbol_slice at_start = pg_symbols_within(symbols, code->start, code->start + 1);
    bool wanted = !lister->options->function_count;
    PG_EACH (symbol, &at_start) {
        struct pg_str name = shown_name(lister, pg_symbol_name(symbols, symbol));
        if (!is_wanted(lister->options, name))
            continue;
        wanted = true;
        if (show) {
            pg_buffer_text(lister->out, "<");
            pg_buffer_printable(lister->out, name);
            pg_buffer_text(lister->out, ">:\n");
        }
    }
    return wanted;
}

static struct pg_error *index_listed_code(struct pg_symbolizer *symbolizer, const pg_ranges *listed,
                                          const struct pg_generate_options *options)
{
    struct pg_index_options index = {listed, options->for_gcc, options->threads};
    if (!options->for_gcc)
        return pg_source_index_build(&symbolizer->sources, symbolizer->binary, symbolizer->names, &index);
    PG_CLEANUP(pg_names_deinit) struct pg_names provisional = {0};
    PG_CLEANUP(pg_gcc_details_deinit) struct pg_gcc_details details = {0};
    PG_TRY(pg_source_index_build(&symbolizer->sources, symbolizer->binary, &provisional, &index));
    pg_gcc_finish_names(&symbolizer->sources, &provisional, &(pg_u32s){0}, symbolizer->names, &details);
    return NULL;
}

struct pg_error *pg_list_code(struct pg_binary *binary, const struct pg_generate_options *options,
                              const struct pg_listing_options *listing, pg_buffer *out)
{
    PG_CLEANUP(pg_names_deinit) struct pg_names names = {0};
    PG_AUTO_SYMBOLIZER struct pg_symbolizer symbolizer = pg_symbolizer_for(binary, options, &names);
    PG_CLEANUP(pg_disassembler_close) struct pg_disassembler disassembler = {0};
    struct code_lister lister = {&symbolizer, listing, &disassembler, out};
    PG_AUTO_FREE pg_ranges listed = {0};
    PG_EACH (code, &binary->code.ranges)
        if (find_symbols(&lister, code, false))
            pg_vec_push(&listed, (struct pg_range){code->start, code->end});
    if (!listed.count)
        return pg_error_hinted(PG_ERROR_BAD_INPUT, PG_HINT_LISTED_FUNCTIONS,
                               "%s: has no symbol of the names that were asked for\nnm lists its symbols",
                               binary->elf->path);
    if (listing->probes && symbolizer.by_probes) {
        struct pg_function_options all = {.all = true, .from_symbols = true, .threads = options->threads};
        PG_TRY(pg_functions_load(&symbolizer.functions, binary, &names, &all));
        PG_TRY(pg_symbolizer_load_probes(&symbolizer));
    }
    if (listing->places)
        PG_TRY(index_listed_code(&symbolizer, &listed, options));
    PG_TRY(pg_disassembler_open(&disassembler, binary->elf->arch));
    pg_buffer_printf(out, "\nDisassembly of %s:\n\n", binary->elf->path);
    PG_EACH (code, &binary->code.ranges)
        if (find_symbols(&lister, code, true))
            put_code(&lister, code);
    return NULL;
}
