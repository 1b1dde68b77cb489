#include "memprof/symbolizer.h"

#include "base/names.h"
#include "binary/dwarf/debug.h"

enum { NOWHERE = 0 }; /* the index of an empty location, for the addresses that lie in none of the binaries */

struct pg_error *pg_heap_symbolizer_add_binary(struct pg_heap_symbolizer *symbolizer, const char *path,
                                               const struct pg_binary_options *options)
{
    pg_vec_reserve(&symbolizer->binaries, symbolizer->binaries.count + 1);
    struct pg_binary *binary;
    PG_TRY(pg_binary_open(path, options, &binary));
    PG_EACH (other, &symbolizer->binaries) {
        if (pg_str_equal(other->binary->elf->build_id, binary->elf->build_id)) {
            pg_binary_close(binary);
            return NULL;
        }
    }
    pg_vec_push(&symbolizer->binaries, (struct pg_profiled_binary){.binary = binary});
    if (!binary->elf->build_id.size)
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: has no build id, by which heap profiles name their binaries\n"
                            "link it with -Wl,--build-id, and record again",
                            path);
    return pg_binary_need_debug(binary);
}

void pg_heap_symbolizer_deinit(struct pg_heap_symbolizer *symbolizer)
{
    PG_EACH (profiled, &symbolizer->binaries)
        pg_binary_close(profiled->binary);
    free(symbolizer->binaries.items);
    pg_table_deinit(&symbolizer->by_address);
    pg_table_deinit(&symbolizer->by_pc);
    free(symbolizer->locations.items);
    free(symbolizer->chain_frames.items);
    free(symbolizer->stack.items);
    free(symbolizer->source.items);
}

static struct pg_profiled_binary *binary_of(const struct pg_heap_symbolizer *symbolizer,
                                            const struct pg_raw_segment *segment)
{
    PG_EACH (profiled, &symbolizer->binaries)
        if (pg_str_equal(profiled->binary->elf->build_id, pg_raw_build_id(segment)))
            return profiled;
    return NULL;
}

bool pg_heap_symbolizer_begin(struct pg_heap_symbolizer *symbolizer, const pg_raw_segments *segments)
{
    pg_heap_begin_profile(symbolizer->heap);
    if (!symbolizer->locations.count)
        pg_vec_push(&symbolizer->locations, (struct pg_heap_location){0});
    pg_table_deinit(&symbolizer->by_address);
    symbolizer->segments = segments;
    bool any = false;
    PG_EACH (segment, segments) {
        struct pg_profiled_binary *profiled = binary_of(symbolizer, segment);
        if (profiled)
            any = profiled->mapped = true;
    }
    return any;
}

/* clang counts lines from a function's first, which -gmlt alone leaves out along with the linkage name. The functions
 * that the compiler makes up have no first line under any flags. */
static void note_whether_matchable(struct pg_profiled_binary *profiled, const struct pg_source_frame *frame)
{
    static const char *const made_up[] = {"__cxx_global_", "_GLOBAL__", "__tls_init", "__dtor_", "__clang_", "_ZT"};
    if (frame->function_line) {
        profiled->matchable++;
        return;
    }
    for (size_t i = 0; i < PG_LENGTH(made_up); i++)
        if (pg_str_starts(frame->name, made_up[i]))
            return;
    if (!profiled->unmatchable.size)
        profiled->unmatchable = frame->name;
}

static uint32_t intern_frame(struct pg_heap *heap, const struct pg_source_frame *source, bool is_inline)
{
    struct pg_str name = pg_name_canonical(source->name);
    uint64_t guid = pg_guid_of(name);
    uint32_t function = pg_heap_function(heap, guid);
    pg_heap_name_function(heap, guid, name);
    return pg_heap_frame(
        heap, (struct pg_heap_frame){function, source->line - source->function_line, source->column, is_inline});
}

/* For a pc that has been symbolized. */
static bool is_runtime(const struct pg_binary *binary, uint32_t pc)
{
    static const char *const units[] = {"memprof_malloc_linux.cpp", "memprof_interceptors.cpp",
                                        "memprof_new_delete.cpp"};
    struct pg_str unit = pg_str_base_name(pg_debug_unit_at(binary->debug, pc)->name);
    for (size_t i = 0; i < PG_LENGTH(units); i++)
        if (pg_str_is(unit, units[i]))
            return true;
    return false;
}

static struct pg_error *locate_pc(struct pg_heap_symbolizer *symbolizer, struct pg_profiled_binary *profiled,
                                  uint32_t pc, uint32_t *ret)
{
    uint32_t binary_index = (uint32_t)(profiled - symbolizer->binaries.items);
    if (pg_table_find_index(&symbolizer->by_pc, pc, binary_index, ret))
        return NULL;
    pg_source_frames *source = &symbolizer->source;
    PG_TRY(pg_binary_symbolize(profiled->binary, pc, source));
    struct pg_heap_location location = {.first = (uint32_t)symbolizer->chain_frames.count};
    if (source->count && source->items[0].name.size && !is_runtime(profiled->binary, pc)) {
        location.count = (uint32_t)source->count;
        PG_EACH (frame, source) {
            note_whether_matchable(profiled, frame);
            pg_vec_push(&symbolizer->chain_frames,
                        intern_frame(symbolizer->heap, frame, frame != &pg_vec_last(source)));
        }
    }
    *ret = (uint32_t)symbolizer->locations.count;
    pg_vec_push(&symbolizer->locations, location);
    pg_table_put_index(&symbolizer->by_pc, pc, binary_index, *ret);
    return NULL;
}

static struct pg_error *locate(struct pg_heap_symbolizer *symbolizer, uint64_t address, uint32_t *ret)
{
    *ret = NOWHERE;
    PG_EACH (segment, symbolizer->segments) {
        struct pg_profiled_binary *profiled =
            address >= segment->start && address < segment->end ? binary_of(symbolizer, segment) : NULL;
        uint32_t pc = profiled ? pg_text_pc(profiled->binary->text, address - segment->load_bias) : PG_EXTERNAL;
        if (pc != PG_EXTERNAL) {
            PG_TRY(locate_pc(symbolizer, profiled, pc, ret));
            break;
        }
    }
    pg_table_put_index(&symbolizer->by_address, address, 0, *ret);
    return NULL;
}

/* Each function of the chain gets the whole chain as a call site, once. The frame that allocates is no call site. */
static void add_calls(struct pg_heap_symbolizer *symbolizer, struct pg_heap_location *location, bool is_leaf)
{
    struct pg_heap *heap = symbolizer->heap;
    const uint32_t *frames = symbolizer->chain_frames.items + location->first;
    PG_AUTO_FREE pg_u32s functions = {0};
    for (uint32_t depth = location->count; depth-- > is_leaf;) {
        uint32_t function = heap->frames.items[frames[depth]].function;
        bool added = location->seen_as_leaf && depth;
        PG_EACH (other, &functions)
            added |= *other == function;
        pg_vec_push(&functions, function);
        if (!added)
            pg_heap_add_call(heap, (struct pg_heap_call){function, pg_heap_stack(heap, frames, location->count), {0}});
    }
    location->seen_as_leaf = true;
    location->seen_as_caller = !is_leaf;
}

struct pg_error *pg_heap_symbolizer_add(struct pg_heap_symbolizer *symbolizer, const struct pg_raw_record *record)
{
    pg_u32s *stack = &symbolizer->stack;
    pg_vec_reserve(stack, PG_HEAP_MAX_FRAMES);
    size_t depth = 0;
    PG_EACH (address, &record->addresses) {
        uint32_t index;
        if (!pg_table_find_index(&symbolizer->by_address, *address, 0, &index))
            PG_TRY(locate(symbolizer, *address, &index));
        struct pg_heap_location *location = &symbolizer->locations.items[index];
        if (!location->count) {
            symbolizer->dropped_frames++;
            continue;
        }
        if (location->count > PG_HEAP_MAX_FRAMES - depth)
            return pg_error_new(PG_ERROR_UNSUPPORTED, "a call stack has more than %d frames", PG_HEAP_MAX_FRAMES);
        if (depth ? !location->seen_as_caller : !location->seen_as_leaf)
            add_calls(symbolizer, location, !depth);
        for (uint32_t i = 0; i < location->count; i++)
            stack->items[depth++] = symbolizer->chain_frames.items[location->first + i];
    }
    if (depth)
        pg_heap_add_allocation(symbolizer->heap, pg_heap_stack(symbolizer->heap, stack->items, depth), record->values,
                               record->histogram);
    symbolizer->dropped_contexts += !depth;
    return NULL;
}

static bool offer_name(struct pg_heap *heap, struct pg_str name)
{
    name = pg_name_canonical(name);
    return pg_heap_name_function(heap, pg_guid_of(name), name);
}

/* A function that was only ever inlined has no symbol, but shows at the calls in a function that has. */
static struct pg_error *name_inlined(struct pg_heap_symbolizer *symbolizer, struct pg_binary *binary,
                                     const struct pg_symbol *symbol)
{
    for (uint32_t pc = symbol->pc; pc - symbol->pc < symbol->size; pc = pg_code_next(&binary->code, pc)) {
        if (pg_code_flow(&binary->code, pc) != PG_FLOW_CALL)
            continue;
        PG_TRY(pg_binary_symbolize(binary, pc, &symbolizer->source));
        PG_EACH (frame, &symbolizer->source)
            offer_name(symbolizer->heap, frame->name);
    }
    return NULL;
}

struct pg_error *pg_heap_symbolizer_find_names(struct pg_heap_symbolizer *symbolizer)
{
    PG_EACH (profiled, &symbolizer->binaries) {
        const struct pg_symbols *symbols = &profiled->binary->symbols;
        PG_EACH (symbol, &symbols->all)
            if (offer_name(symbolizer->heap, pg_symbol_name(symbols, symbol)))
                PG_TRY(name_inlined(symbolizer, profiled->binary, symbol));
    }
    return NULL;
}
