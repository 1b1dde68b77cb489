#include "refresh/build_shapes.h"

#include "base/threads.h"
#include "binary/elf/contents.h"
#include "binary/probes/probes.h"
#include "binary/stems.h"
#include "binary/thunks.h"
#include "profgen/symbolize/indexer.h"
#include "profile/encoding.h"
#include "profile/gcc_fold.h"
#include "profile/merge.h"
#include "refresh/inlined_names.h"

/* A direct call. Its callee is named last, when the debug information of that callee may have been read. */
struct direct_call {
    uint32_t function;
    pg_spot spot;
    uint32_t target;
};

struct binary_reader {
    struct pg_built_program *program;
    const struct pg_profile *profile;
    struct pg_binary *binary;
    unsigned threads;
    struct pg_binary_traits *traits;
    bool reads_lines;
    bool has_call_probes;           /* for some architectures, clang writes their indexes only into discriminators */
    struct pg_str_set source_names; /* of inlined functions whose symbols the debug information does not give */
    pg_ranges unread;               /* the code whose debug information is still to be read */
    struct pg_table starts;         /* from the pc of a function's start to its name */
    PG_VEC(struct direct_call) calls;
};

typedef PG_VEC(struct binary_reader) binary_readers;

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

void pg_built_program_deinit(struct pg_built_program *program)
{
    pg_shapes_deinit(&program->shapes);
    pg_names_deinit(&program->names);
    pg_gcc_details_deinit(&program->gcc);
    free(program->traits.items);
    pg_table_deinit(&program->by_guid);
}

static struct pg_str name_in_compiler(const struct pg_profile *profile, struct pg_str name)
{
    return profile->gcc.version ? pg_name_in_gcc(name, profile->gcc.version) : pg_name_canonical(name);
}

uint32_t pg_built_program_find(const struct pg_built_program *program, const struct pg_profile *profile, uint32_t name)
{
    const struct pg_name *wanted = &profile->names.all.items[name];
    if (wanted->hashed)
        return pg_table_get(&program->by_guid, wanted->guid, 0);
    uint32_t found = pg_names_find(&program->names, name_in_compiler(profile, wanted->text));
    struct pg_str file = pg_gcc_file(&profile->gcc, name);
    if (!found || !file.size || !pg_gcc_function(&program->gcc, found).file)
        return found;
    return pg_table_get(&program->gcc.by_name_and_file, found, pg_str_set_find(&program->gcc.files, file));
}

/* The path matters only to the versions of GCC's format that have files. Returns 0 for an empty name. */
static uint32_t add_function(struct binary_reader *reader, struct pg_str name, struct pg_str path)
{
    struct pg_built_program *program = reader->program;
    name = name_in_compiler(reader->profile, name);
    if (!name.size)
        return 0;
    bool has_files = reader->profile->gcc.version >= PG_GCOV_WITH_FILES;
    uint32_t id = pg_gcc_intern(&program->gcc, &program->names, name, has_files ? path : pg_str_of(""));
    pg_shapes_add(&program->shapes, id);
    return id;
}

/* Adds the call that the instruction makes, if any. A jump is a call if it leads to the start of another function. */
static void add_instruction(struct binary_reader *reader, uint32_t function, pg_spot spot, uint32_t pc,
                            struct pg_range own)
{
    const struct pg_code *code = &reader->binary->code;
    enum pg_flow flow = pg_code_flow(code, pc);
    if (flow != PG_FLOW_CALL && flow != PG_FLOW_JUMP && flow != PG_FLOW_INDIRECT_JUMP)
        return;
    uint32_t target = pg_code_direct_target(code, pc);
    if (target == PG_EXTERNAL)
        pg_shapes_add_feature(&reader->program->shapes,
                              (struct pg_feature){function, spot, 0, PG_FEATURE_CALLS_ANYTHING});
    else if (flow == PG_FLOW_CALL || target < own.start || target >= own.end)
        pg_vec_push(&reader->calls, (struct direct_call){function, spot, pg_thunks_follow(code, target)});
}

static uint32_t function_starting_at(struct binary_reader *reader, uint32_t pc)
{
    const struct pg_symbols *symbols = &reader->binary->symbols;
    uint32_t known = pg_table_get(&reader->starts, pc, 0);
    if (known || pc == PG_EXTERNAL)
        return known;
    struct pg_symbol_slice at_start = pg_symbols_within(symbols, pc, pc + 1);
    PG_EACH (symbol, &at_start)
        if (symbol->is_function && !known)
            known = add_function(reader, pg_name_of_origin(pg_symbol_name(symbols, symbol)), pg_str_of(""));
    if (known)
        pg_table_put(&reader->starts, pc, 0, known);
    return known;
}

static bool starts_cold_part(const struct pg_symbols *symbols, uint32_t pc)
{
    struct pg_symbol_slice at_start = pg_symbols_within(symbols, pc, pc + 1);
    return at_start.count && pg_str_find(pg_symbol_name(symbols, at_start.items), ".cold");
}

static void add_direct_calls(struct binary_reader *reader)
{
    PG_EACH (call, &reader->calls) {
        uint32_t callee = function_starting_at(reader, call->target);
        if (callee && callee == call->function && starts_cold_part(&reader->binary->symbols, call->target))
            continue;
        pg_shapes_add_feature(&reader->program->shapes, (struct pg_feature){call->function, call->spot, callee,
                                                                            callee ? 0 : PG_FEATURE_CALLS_OUTSIDE});
    }
}

/* Reading by lines. */

struct line_reading {
    struct binary_reader *reader;
    struct pg_source_index index;
    struct pg_names names; /* of the index's frames */
    pg_u32s functions;     /* for each of those names, the program's */
    pg_u32s by_frame;      /* the same for each frame of the body at hand */
};

static void line_reading_deinit(struct line_reading *reading)
{
    pg_source_index_deinit(&reading->index);
    pg_names_deinit(&reading->names);
    free(reading->functions.items);
    free(reading->by_frame.items);
}

/* A build for probes needs no -fdebug-info-for-profiling, and its line tables then name functions as the source does.
 * The symbols have been added already. */
static uint32_t function_without_probes(struct line_reading *reading, const struct pg_indexed_body *body,
                                        const struct pg_inline_frame *frame)
{
    struct binary_reader *reader = reading->reader;
    struct pg_str name = pg_names_text(&reading->names, frame->name);
    uint32_t function = frame->caller ? 0 : function_starting_at(reader, body->range.start);
    if (!function && (pg_str_starts(name, "_Z") || pg_str_starts(name, "_R") || pg_str_find(name, PG_UNIQUE_SUFFIX) ||
                      pg_names_find(&reader->program->names, name) || pg_names_find(&reader->profile->names, name)))
        function = add_function(reader, name, pg_str_of(""));
    if (!function)
        pg_str_set_intern(&reader->source_names, name);
    return function;
}

/* For GCC, a frame's name is followed by a NUL and its file. */
static uint32_t function_of_frame(struct line_reading *reading, const struct pg_inline_frame *frame)
{
    uint32_t *function = &reading->functions.items[frame->name];
    if (!*function) {
        struct pg_str text = pg_names_text(&reading->names, frame->name), name = pg_str_of(text.data);
        *function = add_function(reading->reader, name, pg_str_from(text, PG_MIN(name.size + 1, text.size)));
    }
    return *function;
}

static pg_spot spot_of_line(const struct binary_reader *reader, uint32_t function, uint32_t line,
                            uint32_t discriminator)
{
    enum { PROBE_MARK = 7 };
    const struct pg_profile *profile = reader->profile;
    if (profile->kind.probes) {
        bool is_probe = (discriminator & PROBE_MARK) == PROBE_MARK;
        pg_spot spot = is_probe ? pg_spot_of(pg_discriminator_probe_index(discriminator), 0) : 0;
        if (!function || reader->program->shapes.all.items[function].has_probes)
            return is_probe && !reader->has_call_probes ? spot : PG_NO_SPOT;
        reader->traits->has_probe_discriminators |= is_probe;
        reader->traits->has_line_discriminators |= discriminator && !is_probe;
        return spot;
    }
    if (profile->kind.flow_sensitive || profile->gcc.version >= PG_GCOV_WITH_FILES)
        discriminator &= UINT8_MAX;
    else if (!profile->gcc.version)
        discriminator = pg_discriminator_base(discriminator);
    return pg_spot_of(line, discriminator);
}

/* Whether two frames were inlined through the same calls. They may still be different functions. */
static bool have_same_callers(const struct pg_inline_frame *a, const struct pg_inline_frame *b)
{
    for (; a != b; a = a->caller, b = b->caller)
        if (!a->caller || !b->caller || a->site != b->site || a->caller->name != b->caller->name)
            return false;
    return true;
}

/* llvm-profgen gives a range one context as long as the callers of its code stay the same. So where several functions
 * are inlined at one site, each may get the lines of the others. profgen's contexts are the same. */
static void add_borrowed_lines(struct line_reading *reading, const struct pg_indexed_body *body)
{
    const struct pg_source_row *first = body->rows;
    for (const struct pg_source_row *row = first + 1; row[-1].end < body->range.end; row++) {
        if (first->frame == PG_NO_FRAME || row->frame == PG_NO_FRAME ||
            !have_same_callers(&body->frames[first->frame], &body->frames[row->frame])) {
            first = row;
            continue;
        }
        uint32_t function = reading->by_frame.items[row->frame];
        for (const struct pg_source_row *earlier = row; body->frames[row->frame].caller && earlier-- != first;) {
            uint32_t other = reading->by_frame.items[earlier->frame];
            if (other == function)
                continue;
            struct pg_table *borrowed = &reading->reader->program->shapes.borrowed_spots;
            pg_table_put(borrowed, function,
                         spot_of_line(reading->reader, other, earlier->line, earlier->discriminator), true);
            pg_table_put(borrowed, other, spot_of_line(reading->reader, function, row->line, row->discriminator), true);
        }
    }
}

static void add_body(struct line_reading *reading, const struct pg_indexed_body *body)
{
    struct binary_reader *reader = reading->reader;
    struct pg_shapes *shapes = &reader->program->shapes;
    const struct pg_code *code = &reader->binary->code;
    reading->by_frame.count = 0;
    for (const struct pg_inline_frame *frame = body->frames; frame < body->frames + body->frame_count; frame++) {
        uint32_t function = reader->profile->kind.probes ? function_without_probes(reading, body, frame)
                                                         : function_of_frame(reading, frame);
        pg_vec_push(&reading->by_frame, function);
        if (frame->caller) {
            uint32_t caller = reading->by_frame.items[frame->caller - body->frames];
            pg_spot site =
                spot_of_line(reader, caller, pg_location_line(frame->site), pg_location_discriminator(frame->site));
            pg_shapes_add_feature(shapes, (struct pg_feature){caller, site, function, PG_FEATURE_INLINED});
        } else if (function) {
            pg_table_put(&reader->starts, body->range.start, 0, function);
        }
    }
    PG_EACH (mark, &body->marks) {
        uint32_t function = mark->frame == PG_NO_FRAME ? 0 : reading->by_frame.items[mark->frame];
        pg_spot spot = spot_of_line(reader, function, mark->line, mark->discriminator);
        pg_shapes_add_feature(shapes, (struct pg_feature){function, spot, 0, 0});
    }
    uint32_t pc = body->range.start;
    for (const struct pg_source_row *row = body->rows; pc < body->range.end; pc = row++->end) {
        if (row->frame == PG_NO_FRAME)
            continue;
        uint32_t function = reading->by_frame.items[row->frame];
        pg_spot spot = spot_of_line(reader, function, row->line, row->discriminator);
        pg_shapes_add_feature(shapes, (struct pg_feature){function, spot, 0, 0});
        for (; pc < row->end; pc += PG_MAX(pg_code_size(code, pc), 1))
            add_instruction(reader, function, spot, pc, body->range);
    }
    struct pg_profile_kind kind = reader->profile->kind;
    if ((kind.contexts || kind.preinlined) && !kind.probes && body->range.start < body->range.end)
        add_borrowed_lines(reading, body);
}

static struct pg_error *decode_bodies(void *context, unsigned worker, size_t first, size_t end)
{
    (void)worker;
    const struct line_reading *reading = context;
    for (size_t i = first; i < end; i++)
        pg_code_mark(&reading->reader->binary->code, reading->index.bodies.items[i].range.start);
    return NULL;
}

static struct pg_error *read_lines(struct binary_reader *reader, const pg_ranges *wanted)
{
    enum { BODIES_PER_TASK = 64 };
    PG_CLEANUP(line_reading_deinit) struct line_reading reading = {.reader = reader};
    struct pg_index_options options = {
        .wanted = wanted, .for_gcc = reader->profile->gcc.version, .threads = reader->threads};
    PG_TRY(pg_source_index_build(&reading.index, reader->binary, &reading.names, &options));
    PG_TRY(pg_parallel_slices(reader->threads, reading.index.bodies.count, BODIES_PER_TASK, decode_bodies, &reading));
    pg_vec_extend(&reading.functions, reading.names.all.count + 1);
    PG_EACH (body, &reading.index.bodies)
        add_body(&reading, body);
    return NULL;
}

/* GCC's debug information names a static C++ function by its identifier, and a constructor by a variant that has no
 * symbol. What these stems miss is found when the rest is read. */
static void add_stems(struct pg_stems *stems, struct pg_str name)
{
    pg_str_eat(&name, "~");
    if (pg_str_starts(name, "operator()"))
        pg_stems_add_function(stems, name, pg_str_of("_ZclEv"));
    name = pg_str_cut(&name, "<");
    if (name.size)
        pg_stems_add_symbol(stems, name);
    PG_AUTO_FREE char *symbol = pg_format("%.*s", PG_STR_ARGS(name));
    for (char *at = symbol + (*symbol != 0); (at = strchr(at, '4')); at++) {
        if (at[-1] != 'C' && at[-1] != 'D')
            continue;
        *at = '2';
        pg_stems_add_function(stems, name, pg_str_of(symbol));
        *at = '4';
    }
}

/* Only a function that the sampled build did not inline is expected to have a symbol. */
static void add_stems_below(struct pg_stems *stems, const struct pg_profile *profile, const struct pg_node *node,
                            bool *is_added)
{
    PG_EACH (child, &node->children) {
        const struct pg_node *callee = child->node;
        if (!is_added[callee->name] && (node == &profile->root || !(callee->attributes & PG_WAS_INLINED))) {
            is_added[callee->name] = true;
            add_stems(stems, pg_names_text(&profile->names, callee->name));
        }
        if (profile->kind.contexts || profile->kind.preinlined)
            add_stems_below(stems, profile, callee, is_added);
    }
}

/* Reads the code under the symbols that may belong to the profile's functions, and notes the rest as unread. */
static struct pg_error *read_profiled_lines(struct binary_reader *reader)
{
    const struct pg_profile *profile = reader->profile;
    const struct pg_symbols *symbols = &reader->binary->symbols;
    PG_CLEANUP(pg_stems_deinit) struct pg_stems stems = {0};
    PG_AUTO_FREE bool *is_added = pg_alloc(profile->names.all.count + 1, sizeof *is_added);
    add_stems_below(&stems, profile, &profile->root, is_added);
    PG_AUTO_FREE pg_ranges wanted = {0};
    uint32_t done = 0;
    PG_EACH (symbol, &symbols->all) {
        struct pg_str name = pg_symbol_name(symbols, symbol);
        if (!symbol->is_function || !symbol->size || symbol->pc < done || symbol->pc >= reader->binary->code.size ||
            (!pg_stems_match(&stems, name) && !pg_names_find(&profile->names, name)))
            continue;
        if (done < symbol->pc)
            pg_vec_push(&reader->unread, (struct pg_range){done, symbol->pc});
        done = symbol->pc + PG_MIN(symbol->size, reader->binary->code.size - symbol->pc);
        pg_vec_push(&wanted, (struct pg_range){symbol->pc, done});
    }
    if (done < reader->binary->code.size)
        pg_vec_push(&reader->unread, (struct pg_range){done, reader->binary->code.size});
    return read_lines(reader, &wanted);
}

/* Reading by probes. */

static struct pg_error *read_descriptors(struct binary_reader *reader, struct pg_elf *elf)
{
    struct pg_str section = {0};
    PG_TRY(pg_section_contents(elf, pg_elf_section(elf, ".pseudo_probe_desc"), &section));
    struct pg_cursor in = pg_cursor_at(section, 0);
    for (struct pg_probe_descriptor descriptor; pg_probe_descriptor_read(&in, &descriptor);) {
        uint32_t function = add_function(reader, descriptor.name, pg_str_of(""));
        if (function && reader->profile->kind.probes)
            pg_shapes_add_checksum(&reader->program->shapes, function, descriptor.checksum);
    }
    return in.failed ? pg_error_new(PG_ERROR_BAD_INPUT,
                                    "%s: section .pseudo_probe_desc is damaged\nbuild the binary again", elf->path)
                     : NULL;
}

static void add_probe(struct binary_reader *reader, uint32_t function, const struct pg_probe *probe)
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
        add_instruction(reader, function, spot, probe->pc, (struct pg_range){0});
}

static struct pg_error *read_probes(struct binary_reader *reader)
{
    PG_CLEANUP(pg_names_deinit) struct pg_names names = {0};
    PG_CLEANUP(pg_functions_deinit) struct pg_functions functions = {0};
    PG_CLEANUP(pg_probes_deinit) struct pg_probes probes = {0};
    struct pg_function_options all = {.all = true, .from_symbols = true, .threads = reader->threads};
    PG_TRY(pg_functions_load(&functions, reader->binary, &names, &all));
    PG_TRY(pg_probes_load(&probes, &functions));
    PG_EACH (part, &functions.by_start) {
        uint32_t function =
            add_function(reader, pg_names_text(&names, functions.all.items[part->function].name), pg_str_of(""));
        if (function)
            pg_table_put(&reader->starts, part->range.start, 0, function);
    }

    PG_AUTO_FREE uint32_t *owners = pg_alloc(probes.owners.count + 1, sizeof *owners);
    for (size_t i = 0; i < probes.owners.count; i++) {
        const struct pg_probe_owner *owner = &probes.owners.items[i];
        owners[i] = owner->name ? add_function(reader, pg_names_text(&names, owner->name), pg_str_of("")) : 0;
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

/* The steps. */

/* A function without debug information has only its symbol, and a call target may be named after any of its aliases. */
static void add_symbols(struct binary_reader *reader)
{
    const struct pg_symbols *symbols = &reader->binary->symbols;
    PG_EACH (symbol, &symbols->all) {
        struct pg_str name = pg_symbol_name(symbols, symbol);
        if (!symbol->is_function)
            continue;
        struct pg_str origin = pg_name_of_origin(name);
        add_function(reader, origin, pg_str_of(""));
        if (origin.size != name.size &&
            (reader->profile->gcc.version || pg_names_find(&reader->profile->names, pg_name_canonical(name))))
            add_function(reader, name, pg_str_of(""));
    }
}

/* Whether a sampled function has a symbol here, but no probes. */
static bool has_function_without_probes(const struct binary_reader *reader, const struct pg_shapes *profiled)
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

static struct pg_error *read_profiled_code(struct binary_reader *reader, const struct pg_shapes *profiled)
{
    struct pg_binary *binary = reader->binary;
    struct pg_elf *probes = pg_probes_file(binary);
    PG_TRY(read_descriptors(reader, probes ?: binary->elf));
    if (reader->profile->kind.probes) {
        add_symbols(reader);
        if (probes)
            PG_TRY(read_probes(reader));
        reader->traits->lacks_probes = !probes || has_function_without_probes(reader, profiled);
        if ((!reader->traits->lacks_probes && reader->has_call_probes) || (probes && !binary->debug_elf))
            return NULL;
    }
    reader->reads_lines = true;
    PG_TRY(pg_binary_need_debug(binary));
    return read_profiled_lines(reader);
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
        pg_vec_push(&readers, (struct binary_reader){.program = program,
                                                     .profile = profile,
                                                     .binary = binaries[i],
                                                     .traits = &program->traits.items[i],
                                                     .threads = threads});
        PG_TRY(read_profiled_code(&pg_vec_last(&readers), profiled));
    }
    bool reads_all = lacks_sampled_function(program, profile, profiled);
    PG_EACH (reader, &readers)
        if (reads_all && reader->reads_lines)
            PG_TRY(read_lines(reader, &reader->unread));
    PG_EACH (reader, &readers) {
        add_direct_calls(reader);
        if (!profile->kind.probes)
            add_symbols(reader);
        else if (reader->reads_lines && reader->traits->lacks_probes)
            pg_add_inlined_names(&program->shapes, profiled, &reader->source_names);
    }
    index_guids(program, profile);
    pg_shapes_finish(&program->shapes);
    return NULL;
}
