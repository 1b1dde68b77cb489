#include "refresh/build_shapes.h"

#include "binary/probes/probes.h"
#include "profile/merge.h"
#include "refresh/inlined_names.h"
#include "refresh/line_shapes.h"
#include "refresh/probe_shapes.h"

typedef PG_VEC(struct pg_shape_reader) binary_readers;

static void readers_deinit(binary_readers *readers)
{
    PG_EACH (reader, readers) {
        pg_str_set_deinit(&reader->source_names);
        free(reader->unread.items);
        pg_table_deinit(&reader->starts);
        free(reader->calls.items);
    }
    free(readers->items);
}

/* A function without debug information has only its symbol, and a call target may be named after any of its aliases. */
static void add_symbols(struct pg_shape_reader *reader)
{
    const struct pg_symbols *symbols = &reader->binary->symbols;
    PG_EACH (symbol, &symbols->all) {
        struct pg_str name = pg_symbol_name(symbols, symbol);
        if (!symbol->is_function)
            continue;
        struct pg_str origin = pg_name_of_origin(name);
        pg_shape_reader_add_function(reader, origin, pg_str_of(""));
        if (origin.size != name.size &&
            (reader->profile->gcc.version || pg_names_find(&reader->profile->names, pg_name_canonical(name))))
            pg_shape_reader_add_function(reader, name, pg_str_of(""));
    }
}

/* Whether a sampled function has a symbol here, but no probes. */
static bool has_function_without_probes(const struct pg_shape_reader *reader, const struct pg_shapes *profiled)
{
    const struct pg_symbols *symbols = &reader->binary->symbols;
    PG_EACH (symbol, &symbols->all) {
        struct pg_str name = pg_name_of_origin(pg_symbol_name(symbols, symbol));
        if (profiled->all.items[pg_names_find(profiled->names, name)].weight &&
            !reader->program->shapes.all.items[pg_names_find(&reader->program->names, name)].checksum)
            return true;
    }
    return false;
}

static struct pg_error *read_profiled_code(struct pg_shape_reader *reader, const struct pg_shapes *profiled)
{
    struct pg_binary *binary = reader->binary;
    struct pg_elf *probes = pg_probes_file(binary);
    PG_TRY(pg_shapes_read_descriptors(reader, probes ?: binary->elf));
    if (reader->profile->kind.probes) {
        add_symbols(reader);
        if (probes)
            PG_TRY(pg_shapes_read_probes(reader));
        reader->traits->lacks_probes = !probes || has_function_without_probes(reader, profiled);
        if ((!reader->traits->lacks_probes && reader->has_call_probes) || (probes && !binary->debug_elf))
            return NULL;
    }
    reader->reads_lines = true;
    PG_TRY(pg_binary_need_debug(binary));
    return pg_shapes_read_profiled_lines(reader);
}

static void index_guids(struct pg_built_program *program, const struct pg_profile *profile)
{
    if (pg_profile_has_hashes(profile))
        for (uint32_t name = 1; name < program->names.all.count; name++)
            pg_table_put(&program->by_guid, pg_names_guid(&program->names, name), 0, name);
}

static bool lacks_sampled_function(struct pg_built_program *program, const struct pg_profile *profile,
                                   const struct pg_shapes *profiled)
{
    index_guids(program, profile);
    for (uint32_t name = 1; name < profile->names.all.count; name++)
        if (profiled->all.items[name].weight && !pg_built_program_find(program, profile, name))
            return true;
    return false;
}

struct pg_error *pg_built_program_read(struct pg_built_program *program, const struct pg_profile *profile,
                                       const struct pg_shapes *profiled, struct pg_binary *const *binaries,
                                       size_t count, unsigned threads)
{
    program->shapes.names = &program->names;
    program->shapes.gcc = &program->gcc;
    pg_vec_extend(&program->shapes.all, 1);
    pg_vec_extend(&program->traits, count);
    PG_CLEANUP(readers_deinit) binary_readers readers = {0};
    for (size_t i = 0; i < count; i++) {
        pg_vec_push(&readers, (struct pg_shape_reader){.program = program,
                                                       .profile = profile,
                                                       .binary = binaries[i],
                                                       .traits = &program->traits.items[i],
                                                       .threads = threads});
        PG_TRY(read_profiled_code(&pg_vec_last(&readers), profiled));
    }
    bool reads_all = lacks_sampled_function(program, profile, profiled);
    PG_EACH (reader, &readers)
        if (reads_all && reader->reads_lines)
            PG_TRY(pg_shapes_read_lines(reader, &reader->unread));
    PG_EACH (reader, &readers) {
        pg_shape_reader_add_calls(reader);
        if (!profile->kind.probes)
            add_symbols(reader);
        else if (reader->reads_lines && reader->traits->lacks_probes)
            pg_add_inlined_names(&program->shapes, profiled, &reader->source_names);
    }
    index_guids(program, profile);
    pg_shapes_finish(&program->shapes);
    return NULL;
}
