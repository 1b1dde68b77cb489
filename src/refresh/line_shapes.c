#include "refresh/line_shapes.h"

#include "base/threads.h"
#include "binary/stems.h"
#include "profgen/symbolize/indexer.h"
#include "profile/encoding.h"
#include "profile/gcc_fold.h"
#include "profile/merge.h"

struct line_reading {
    struct pg_shape_reader *reader;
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
    struct pg_shape_reader *reader = reading->reader;
    struct pg_str name = pg_names_text(&reading->names, frame->name);
    uint32_t function = frame->caller ? 0 : pg_shape_reader_function_at(reader, body->range.start);
    if (!function && (pg_str_starts(name, "_Z") || pg_str_starts(name, "_R") || pg_str_find(name, PG_UNIQUE_SUFFIX) ||
                      pg_names_find(&reader->program->names, name) || pg_names_find(&reader->profile->names, name)))
        function = pg_shape_reader_add_function(reader, name, pg_str_of(""));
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
        *function =
            pg_shape_reader_add_function(reading->reader, name, pg_str_from(text, PG_MIN(name.size + 1, text.size)));
    }
    return *function;
}

static pg_spot spot_of_line(const struct pg_shape_reader *reader, uint32_t function, uint32_t line,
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
    struct pg_shape_reader *reader = reading->reader;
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
            pg_shape_reader_add_instruction(reader, function, spot, pc, body->range);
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

struct pg_error *pg_shapes_read_lines(struct pg_shape_reader *reader, const pg_ranges *wanted)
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

struct pg_error *pg_shapes_read_profiled_lines(struct pg_shape_reader *reader)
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
    return pg_shapes_read_lines(reader, &wanted);
}
