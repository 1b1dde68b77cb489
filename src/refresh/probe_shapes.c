#include "refresh/probe_shapes.h"

#include "binary/elf/contents.h"
#include "binary/probes/probes.h"

struct pg_error *pg_shapes_read_descriptors(struct pg_shape_reader *reader, struct pg_elf *elf)
{
    struct pg_str section = {0};
    PG_TRY(pg_section_contents(elf, pg_elf_section(elf, ".pseudo_probe_desc"), &section));
    struct pg_cursor in = pg_cursor_at(section, 0);
    for (struct pg_probe_descriptor descriptor; pg_probe_descriptor_read(&in, &descriptor);) {
        uint32_t function = pg_shape_reader_add_function(reader, descriptor.name, pg_str_of(""));
        if (function && reader->profile->kind.probes)
            pg_shapes_add_checksum(&reader->program->shapes, function, descriptor.checksum);
    }
    return in.failed ? pg_error_new(PG_ERROR_BAD_INPUT,
                                    "%s: section .pseudo_probe_desc is damaged\nbuild the binary again", elf->path)
                     : NULL;
}

static void add_probe(struct pg_shape_reader *reader, uint32_t function, const struct pg_probe *probe)
{
    static const uint32_t flags[] = {[PG_PROBE_BLOCK] = PG_FEATURE_BLOCK_PROBE,
                                     [PG_PROBE_INDIRECT_CALL] = PG_FEATURE_CALLS_ANYTHING,
                                     [PG_PROBE_DIRECT_CALL] = 0};
    pg_spot spot = pg_spot_of(probe->index, 0);
    pg_shapes_add_feature(
        &reader->program->shapes,
        (struct pg_feature){function, spot, 0, probe->type < PG_LENGTH(flags) ? flags[probe->type] : 0});
    reader->has_call_probes |= probe->type != PG_PROBE_BLOCK;
    if (probe->type == PG_PROBE_DIRECT_CALL)
        pg_shape_reader_add_instruction(reader, function, spot, probe->pc, (struct pg_range){0});
}

struct pg_error *pg_shapes_read_probes(struct pg_shape_reader *reader)
{
    PG_CLEANUP(pg_names_deinit) struct pg_names names = {0};
    PG_CLEANUP(pg_functions_deinit) struct pg_functions functions = {0};
    PG_CLEANUP(pg_probes_deinit) struct pg_probes probes = {0};
    struct pg_function_options all = {.all = true, .from_symbols = true, .threads = reader->threads};
    PG_TRY(pg_functions_load(&functions, reader->binary, &names, &all));
    PG_TRY(pg_probes_load(&probes, &functions));
    PG_EACH (part, &functions.by_start) {
        uint32_t function = pg_shape_reader_add_function(
            reader, pg_names_text(&names, functions.all.items[part->function].name), pg_str_of(""));
        if (function)
            pg_table_put(&reader->starts, part->range.start, 0, function);
    }

    PG_AUTO_FREE uint32_t *owners = pg_alloc(probes.owners.count + 1, sizeof *owners);
    for (size_t i = 0; i < probes.owners.count; i++) {
        const struct pg_probe_owner *owner = &probes.owners.items[i];
        owners[i] =
            owner->name ? pg_shape_reader_add_function(reader, pg_names_text(&names, owner->name), pg_str_of("")) : 0;
        if (owners[i])
            reader->program->shapes.all.items[owners[i]].has_probes = true;
        if (owners[i] && owner->parent != PG_NO_OWNER)
            pg_shapes_add_feature(
                &reader->program->shapes,
                (struct pg_feature){owners[owner->parent], pg_spot_of(owner->site, 0), owners[i], PG_FEATURE_INLINED});
    }
    PG_EACH (probe, &probes.all)
        add_probe(reader, owners[probe->owner], probe);
    return NULL;
}
