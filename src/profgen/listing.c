#include "profgen/listing.h"

#include <inttypes.h>

#include "arch/disassembler.h"
#include "base/quote.h"
#include "binary/elf/contents.h"
#include "profgen/generator.h"

enum { PLACE_COLUMN = 40 };

struct lister {
    struct pg_generator *generator;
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

static struct pg_str shown_name(const struct lister *lister, struct pg_str name)
{
    return lister->options->canonical_names ? pg_name_canonical(name) : name;
}

static void put_name(const struct lister *lister, uint32_t name)
{
    pg_buffer_printable(lister->out, shown_name(lister, pg_names_text(&lister->generator->profile->names, name)));
}

static void put_inliners(const struct lister *lister, const struct pg_probe_owner *owner)
{
    const struct pg_probe_owner *owners = lister->generator->probes.owners.items;
    if (owner->parent == PG_NO_OWNER)
        return;
    put_inliners(lister, &owners[owner->parent]);
    pg_buffer_text(lister->out, " @ ");
    put_name(lister, owners[owner->parent].name);
    pg_buffer_printf(lister->out, ":%u", owner->site);
}

static void put_probes(const struct lister *lister, uint32_t pc)
{
    static const char *const types[] = {"Block", "IndirectCall", "DirectCall", "Unknown"};
    const struct pg_probes *probes = &lister->generator->probes;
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

static void put_place(const struct lister *lister, uint32_t pc)
{
    struct pg_frames *frames = &lister->generator->frames;
    struct pg_place place = pg_source_at(&lister->generator->sources, pc).place;
    for (uint32_t at = place.name ? pg_inline_stack_at(frames, place) : 0; at;) {
        struct pg_trie_node node = frames->inline_stacks.nodes.items[at];
        pg_location location = frames->all.items[node.label].location;
        if (lister->options->probes)
            location = pg_location_of(pg_discriminator_probe_index(pg_location_discriminator(location)), 0);
        put_name(lister, frames->all.items[node.label].name);
        pg_buffer_text(lister->out, ":");
        pg_buffer_location(lister->out, location);
        at = node.parent;
        pg_buffer_text(lister->out, at ? " @ " : "");
    }
}

static void put_stretch(const struct lister *lister, const struct pg_symbol_range *stretch)
{
    const struct pg_binary *binary = lister->generator->binary;
    for (uint32_t pc = pg_code_search(&binary->code, stretch->start); pc < stretch->end;
         pc = pg_code_next(&binary->code, pc)) {
        if (lister->options->probes)
            put_probes(lister, pc);
        pg_buffer_printf(lister->out, "%8" PRIx64 ":", binary->text.base + pc);
        size_t start = lister->out->count;
        pg_disassembler_put(
            lister->disassembler, binary->text.base + pc,
            (struct pg_str){stretch->bytes.data + (pc - stretch->start), pg_code_size(&binary->code, pc)}, lister->out);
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

static bool put_symbols(const struct lister *lister, const struct pg_symbol_range *stretch)
{
    const struct pg_symbols *symbols = &lister->generator->binary->symbols;
    struct pg_symbol_slice run = pg_symbols_within(symbols, stretch->start, stretch->start + 1);
    bool wanted = !lister->options->function_count;
    PG_EACH (symbol, &run) {
        struct pg_str name = shown_name(lister, pg_symbol_name(symbols, symbol));
        if (is_wanted(lister->options, name)) {
            wanted = true;
            pg_buffer_text(lister->out, "<");
            pg_buffer_printable(lister->out, name);
            pg_buffer_text(lister->out, ">:\n");
        }
    }
    return wanted;
}

static struct pg_error *load_probes(struct pg_generator *generator)
{
    struct pg_function_options wanted = {NULL, true, true, generator->options->threads};
    PG_TRY(pg_functions_load(&generator->functions, generator->binary, &generator->profile->names, &wanted));
    PG_EACH (function, &generator->functions.all)
        function->sampled = true;
    return pg_probes_load(&generator->probes, &generator->functions);
}

struct pg_error *pg_list_code(struct pg_binary *binary, const struct pg_generate_options *options,
                              const struct pg_listing_options *listing, pg_buffer *out)
{
    PG_AUTO_PROFILE struct pg_profile names = {0};
    PG_AUTO_GENERATOR struct pg_generator generator;
    pg_generator_init(&generator, binary, options, &names);
    if (listing->probes && generator.by_probes)
        PG_TRY(load_probes(&generator));
    PG_CLEANUP(pg_disassembler_close) struct pg_disassembler disassembler = {0};
    PG_TRY(pg_disassembler_open(&disassembler, binary->elf->arch));
    struct lister lister = {&generator, listing, &disassembler, out};
    pg_buffer_printf(out, "\nDisassembly of %s:\n\n", binary->elf->path);
    bool found = false;
    PG_EACH (stretch, &binary->code.ranges) {
        if (put_symbols(&lister, stretch)) {
            put_stretch(&lister, stretch);
            found = true;
        }
    }
    if (!found)
        return pg_error_hinted(PG_ERROR_BAD_INPUT, PG_HINT_LISTED_FUNCTIONS,
                               "%s: has no symbol of the names that were asked for\nnm lists its symbols",
                               binary->elf->path);
    return pg_generator_take_error(&generator);
}
