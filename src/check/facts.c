#include "check/facts.h"

#include <ctype.h>

#include "base/demangle.h"
#include "base/threads.h"
#include "binary/discriminator.h"
#include "binary/dwarf/bodies.h"
#include "binary/elf/contents.h"
#include "binary/probes/probes.h"

/* Keys of `places` beside real callees and places. */
#define CODE UINT32_MAX
#define ANY_CALLEE (UINT32_MAX - 1)
#define ANYWHERE UINT32_MAX

enum { LINE_MASK = 0xffff, PROBE_MARK = 7 };

struct loader {
    struct pg_facts *facts;
    struct pg_profile *profile;
    struct pg_binary *binary;
    const struct pg_facts_options *options;
    struct pg_names names;
    struct pg_functions functions;
    struct pg_table by_guid; /* the profile's names */
    pg_u32s scope_ids;
    bool has_probe_discriminators;
    bool has_line_discriminators; /* in the functions that the profile names */
};

static void loader_deinit(struct loader *loader)
{
    pg_functions_deinit(&loader->functions);
    pg_names_deinit(&loader->names);
    pg_table_deinit(&loader->by_guid);
    free(loader->scope_ids.items);
}

void pg_facts_init(struct pg_facts *facts, const struct pg_profile *profile)
{
    *facts = (struct pg_facts){.functions = pg_alloc(profile->names.all.count + 1, sizeof *facts->functions)};
}

void pg_facts_deinit(struct pg_facts *facts)
{
    free(facts->functions);
    pg_table_deinit(&facts->places);
}

bool pg_facts_has_code(const struct pg_facts *facts, uint32_t function, uint32_t place)
{
    return pg_table_get(&facts->places, pg_pack(function, CODE), place);
}

bool pg_facts_may_call(const struct pg_facts *facts, uint32_t function, uint32_t place, uint32_t callee)
{
    return place != ANYWHERE && (pg_table_get(&facts->places, pg_pack(function, callee), place) ||
                                 pg_table_get(&facts->places, pg_pack(function, ANY_CALLEE), place));
}

bool pg_facts_find_call(const struct pg_facts *facts, uint32_t function, uint32_t callee, uint32_t *ret)
{
    uint32_t found = pg_table_get(&facts->places, pg_pack(function, callee), ANYWHERE);
    *ret = found - 1;
    return found;
}

/* With a unique suffix, clang also mangles the names of static C functions. */
static struct pg_str stem_of(struct pg_str name)
{
    struct pg_str rest = name;
    uint64_t size;
    if (pg_str_eat(&rest, "_ZL") && pg_str_eat_decimal(&rest, &size) && size <= rest.size)
        return (struct pg_str){rest.data, size};
    return pg_name_without_unique_suffix(name);
}

static uint32_t id_of_name(struct loader *loader, uint32_t name)
{
    return pg_table_get(&loader->by_guid, pg_names_guid(&loader->names, name), 0);
}

/* 0 for a function that the profile does not name. */
static uint32_t note_function(struct loader *loader, struct pg_str name)
{
    name = pg_name_canonical(name);
    if (loader->options->drop_unique_suffixes && pg_str_find(name, ".__uniq.")) {
        loader->facts->functions[id_of_name(loader, pg_names_intern(&loader->names, name))].has_namesake = true;
        name = pg_name_without_unique_suffix(name);
    }
    uint32_t id = name.size ? id_of_name(loader, pg_names_intern(&loader->names, name)) : 0;
    loader->facts->functions[id].present = true;
    return id;
}

static void add_place(struct pg_facts *facts, uint32_t function, uint32_t place, uint32_t callee)
{
    pg_table_put(&facts->places, pg_pack(function, callee), place, 1);
    pg_table_put(&facts->places, pg_pack(function, callee), ANYWHERE, place + 1);
}

static void note_place(struct loader *loader, const struct pg_body *body, uint32_t scope, struct pg_row row,
                       uint32_t callee)
{
    uint32_t function = loader->scope_ids.items[scope];
    bool by_probes = loader->profile->kind.probes;
    bool is_probe = (row.discriminator & PROBE_MARK) == PROBE_MARK;
    loader->has_probe_discriminators |= is_probe;
    loader->has_line_discriminators |= function && row.discriminator && !is_probe;
    if (!function || !callee || (by_probes ? !is_probe : !row.line))
        return;
    uint32_t place = by_probes ? pg_discriminator_probe_index(row.discriminator)
                               : (row.line - body->scopes.items[scope].function.line) & LINE_MASK;
    struct pg_function_facts *known = &loader->facts->functions[function];
    if (row.line >= body->scopes.items[scope].function.line)
        known->last_line = PG_MAX(known->last_line, place);
    add_place(loader->facts, function, place, callee);
}

/* 0 unless the instruction may call a function of the profile. */
static uint32_t callee_at(struct loader *loader, uint32_t pc)
{
    enum pg_flow flow = pg_code_flow(&loader->binary->code, pc);
    if (flow != PG_FLOW_CALL && flow != PG_FLOW_JUMP)
        return flow == PG_FLOW_INDIRECT_JUMP ? ANY_CALLEE : 0;
    uint32_t target = flow == PG_FLOW_CALL ? pg_code_call_target(&loader->binary->code, pc)
                                           : pg_code_jump_target(&loader->binary->code, pc);
    const struct pg_function_range *part = pg_functions_range_at(&loader->functions, target);
    if (!part)
        return ANY_CALLEE;
    uint32_t name = loader->functions.all.items[part->function].name;
    return part->range.start == target ? note_function(loader, pg_names_text(&loader->names, name)) : 0;
}

static void note_body(struct loader *loader, const struct pg_body *body)
{
    loader->scope_ids.count = 0;
    PG_EACH (scope, &body->scopes) {
        uint32_t id = note_function(loader, scope->function.name);
        pg_vec_push(&loader->scope_ids, id);
        if (scope->parent != PG_NO_SCOPE) {
            note_place(loader, body, scope->parent, scope->call, id);
            note_place(loader, body, scope->parent, scope->call, CODE);
        }
    }
    PG_EACH (site, &body->rows) {
        if (site->scope == PG_NO_SCOPE || !loader->scope_ids.items[site->scope])
            continue;
        note_place(loader, body, site->scope, site->row, CODE);
        uint32_t end = site == &pg_vec_last(&body->rows) ? body->range.end : site[1].row.pc;
        for (uint32_t pc = site->row.pc; pc < end; pc += PG_MAX(pg_code_size(&loader->binary->code, pc), 1))
            note_place(loader, body, site->scope, site->row, callee_at(loader, pc));
    }
}

static struct pg_error *read_body(void *context, size_t index)
{
    const struct loader *loader = context;
    const struct pg_body *body;
    return pg_body_at(loader->binary->debug, loader->functions.by_start.items[index].range.start, &body);
}

static struct pg_error *note_code(struct loader *loader)
{
    struct pg_function_options all = {.all = true, .threads = loader->options->threads};
    PG_TRY(pg_functions_load(&loader->functions, loader->binary, &loader->names, &all));
    PG_TRY(pg_parallel(all.threads, loader->functions.by_start.count, read_body, loader));
    PG_EACH (function, &loader->functions.all)
        note_function(loader, pg_names_text(&loader->names, function->name));
    PG_EACH (part, &loader->functions.by_start) {
        const struct pg_body *body;
        PG_TRY(pg_body_at(loader->binary->debug, part->range.start, &body));
        if (body)
            note_body(loader, body);
    }
    return NULL;
}

static struct pg_error *note_descriptors(struct loader *loader, struct pg_elf *elf)
{
    struct pg_str section;
    PG_TRY(pg_elf_contents(elf, ".pseudo_probe_desc", &section));
    struct pg_cursor in = pg_cursor_at(section, 0);
    for (struct pg_probe_descriptor descriptor; pg_probe_descriptor_read(&in, &descriptor);) {
        /* Several binaries can each have a function of one name, such as main. One that fits the profile is enough. */
        uint32_t id = note_function(loader, descriptor.name);
        uint64_t *checksum = &loader->facts->functions[id].checksum;
        const struct pg_node *node = pg_node_find(loader->profile, &loader->profile->root, 0, id);
        if (!*checksum || !node || node->checksum != *checksum)
            *checksum = descriptor.checksum;
    }
    return in.failed ? pg_error_new(PG_ERROR_BAD_INPUT,
                                    "%s: section .pseudo_probe_desc is damaged\nbuild the binary again", elf->path)
                     : NULL;
}

/* Probes outlive the instructions of an inlined call, and so know of calls that DWARF does not. */
static struct pg_error *note_inlined_probes(struct loader *loader)
{
    __attribute__((cleanup(pg_probes_deinit))) struct pg_probes probes = {0};
    PG_TRY(pg_probes_load(&probes, &loader->functions));
    PG_EACH (owner, &probes.owners) {
        if (owner->parent == PG_NO_OWNER)
            continue;
        uint32_t caller = pg_table_get(&loader->by_guid, probes.owners.items[owner->parent].guid, 0);
        uint32_t callee = pg_table_get(&loader->by_guid, owner->guid, 0);
        if (caller && callee)
            add_place(loader->facts, caller, owner->site, callee);
    }
    return NULL;
}

static void note_namesakes(struct loader *loader)
{
    struct pg_names stems = {0};
    for (uint32_t name = 1; name < loader->names.all.count; name++)
        if (!id_of_name(loader, name))
            pg_names_intern(&stems, stem_of(pg_names_text(&loader->names, name)));
    const struct pg_names *wanted = &loader->profile->names;
    for (uint32_t id = 1; id < wanted->all.count; id++)
        loader->facts->functions[id].has_namesake |= pg_names_find(&stems, stem_of(pg_names_text(wanted, id))) != 0;
    pg_names_deinit(&stems);
}

/* A function's own identifier, without its scopes, template arguments and parameters. All operators have the same. */
static struct pg_str identifier_of(struct pg_str name)
{
    struct pg_str last = {0};
    for (size_t at = 0, depth = 0; at < name.size && !pg_str_is(last, "operator");) {
        struct pg_str word = {name.data + at, 0};
        for (; at < name.size && (isalnum((unsigned char)name.data[at]) || name.data[at] == '_'); at++)
            word.size++;
        if (word.size && !depth && !pg_str_is(word, "const") && !pg_str_is(word, "volatile"))
            last = word;
        if (word.size)
            continue;
        char c = name.data[at++];
        depth += c == '(' || c == '<' || c == '[' || c == '{';
        depth -= depth && (c == ')' || c == '>' || c == ']' || c == '}');
    }
    return last;
}

/* Line tables name a function as the source does. That is all there is of a function that was inlined everywhere. */
static void note_functions_without_probes(struct loader *loader)
{
    PG_CLEANUP(pg_names_deinit) struct pg_names identifiers = {0};
    for (uint32_t name = 1; name < loader->names.all.count; name++)
        if (!pg_str_starts(pg_names_text(&loader->names, name), "_Z"))
            pg_names_intern(&identifiers, identifier_of(pg_names_text(&loader->names, name)));
    PG_CLEANUP(pg_names_deinit) struct pg_names stems = {0};
    const struct pg_symbols *symbols = &loader->binary->symbols;
    PG_EACH (symbol, &symbols->all) {
        struct pg_str name = pg_name_of_origin(pg_symbol_name(symbols, symbol));
        if (symbol->is_function && !note_function(loader, name))
            pg_names_intern(&stems, pg_name_without_unique_suffix(name));
    }
    for (uint32_t name = 1; name < loader->names.all.count; name++)
        loader->facts->functions[id_of_name(loader, name)].lost_probes = true;

    /* A symbol with another unique suffix shows that the profile's name is not the function's. */
    const struct pg_names *wanted = &loader->profile->names;
    for (uint32_t id = 1; id < wanted->all.count; id++) {
        struct pg_function_facts *known = &loader->facts->functions[id];
        struct pg_str name = pg_names_text(wanted, id);
        if (known->present || pg_names_find(&stems, pg_name_without_unique_suffix(name)))
            continue;
        PG_AUTO_FREE pg_buffer demangled = {0};
        pg_demangle(name, &demangled);
        struct pg_str identifier = identifier_of(pg_buffer_str(&demangled));
        known->present = known->lost_probes = identifier.size && pg_names_find(&identifiers, identifier);
    }
}

/* For a binary without probes, and a profile by probes. clang gives a build with a profile by lines discriminators of
 * the ordinary kind, and also a build that ignores a profile by probes because it has none. */
static struct pg_error *note_removed_probes(struct loader *loader)
{
    struct pg_elf *elf = loader->binary->elf;
    struct pg_str section = {0};
    PG_TRY(pg_section_contents(elf, pg_elf_section(elf, PG_LLVM_STATS_SECTION), &section));
    struct pg_staleness *staleness = &loader->facts->staleness;
    uint64_t samples_before = staleness->samples;
    if (!pg_llvm_stats_read(section, staleness))
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: section " PG_LLVM_STATS_SECTION " is damaged\nbuild the binary again", elf->path);
    bool has_staleness = staleness->samples != samples_before;
    if (has_staleness || loader->has_probe_discriminators ||
        (loader->options->seems_optimized && !loader->has_line_discriminators)) {
        loader->facts->lacks_staleness |= !has_staleness;
        note_functions_without_probes(loader);
    }
    return NULL;
}

struct pg_error *pg_facts_add(struct pg_facts *facts, struct pg_profile *profile, struct pg_binary *binary,
                              const struct pg_facts_options *options)
{
    __attribute__((cleanup(loader_deinit))) struct loader loader = {
        .facts = facts, .profile = profile, .binary = binary, .options = options};
    for (uint32_t id = 1; id < profile->names.all.count; id++)
        pg_table_put(&loader.by_guid, pg_names_guid(&profile->names, id), 0, id);
    struct pg_elf *probes = pg_probes_file(binary);
    if (probes)
        PG_TRY(note_descriptors(&loader, probes));
    if (!probes || !profile->kind.probes)
        PG_TRY(pg_binary_need_debug(binary));
    if (binary->debug_elf)
        PG_TRY(note_code(&loader));
    if (binary->debug_elf && probes && profile->kind.probes)
        PG_TRY(note_inlined_probes(&loader));
    if (!probes && profile->kind.probes)
        PG_TRY(note_removed_probes(&loader));
    note_namesakes(&loader);
    return NULL;
}
