#include "memprof/load.h"

#include "base/cursor.h"
#include "binary/elf/debug_file.h"
#include "memprof/container.h"
#include "memprof/indexed.h"

#define RAW_COUNTERS_MAGIC UINT64_C(0xff6c70726f667281)

struct raw_file {
    struct pg_heap_loader *loader;
    const char *name;
};

void pg_heap_loader_init(struct pg_heap_loader *loader, bool full_schema, bool for_display)
{
    *loader = (struct pg_heap_loader){.symbolizer.heap = &loader->heap, .for_display = for_display};
    pg_heap_init(&loader->heap, full_schema);
}

void pg_heap_loader_deinit(struct pg_heap_loader *loader)
{
    pg_heap_symbolizer_deinit(&loader->symbolizer);
    pg_heap_deinit(&loader->heap);
    free(loader->segments.items);
}

static void describe_binary(pg_buffer *out, const struct pg_binary *binary)
{
    PG_AUTO_FREE char *id = pg_build_id_text(binary->elf->build_id);
    pg_buffer_printf(out, "%s has build id %s\n", binary->elf->path, id);
}

/* The runtime lists the executable first. */
static void describe_program(pg_buffer *out, const pg_raw_segments *segments)
{
    PG_AUTO_FREE char *id = pg_build_id_text(segments->count ? pg_raw_build_id(segments->items) : (struct pg_str){0});
    pg_buffer_printf(out, "the program that ran has %s%s\n", *id ? "build id " : "no build id", id);
}

static struct pg_error *no_binary_matches(const struct raw_file *file, const pg_raw_segments *segments)
{
    const struct pg_heap_symbolizer *symbolizer = &file->loader->symbolizer;
    PG_AUTO_FREE pg_buffer ids = {0};
    describe_program(&ids, segments);
    PG_EACH (profiled, &symbolizer->binaries)
        describe_binary(&ids, profiled->binary);
    return pg_error_hinted(
        PG_ERROR_BAD_INPUT, PG_HINT_PROFILED_BINARY, "%s: %s\n%.*spass the binary that wrote the profile", file->name,
        symbolizer->binaries.count ? "was written by another binary" : "a raw heap profile needs its binary",
        PG_STR_ARGS(pg_buffer_str(&ids)));
}

/* It is no error if the program is not found. */
static struct pg_error *add_program_by_build_id(struct pg_heap_loader *loader, const pg_raw_segments *segments)
{
    if (!segments->count || !pg_raw_build_id(segments->items).size)
        return NULL;
    PG_EACH (profiled, &loader->symbolizer.binaries)
        if (pg_str_equal(profiled->binary->elf->build_id, pg_raw_build_id(segments->items)))
            return NULL;
    PG_AUTO_FREE char *id = pg_build_id_text(pg_raw_build_id(segments->items));
    PG_CLEANUP(pg_elf_close_variable) struct pg_elf *elf = NULL;
    PG_TRY(pg_program_find(id, loader->debug_root, &elf));
    if (!elf)
        PG_TRY(pg_program_fetch(id, &elf));
    struct pg_binary_options options = {.debug_root = loader->debug_root};
    return elf ? pg_heap_symbolizer_add_binary(&loader->symbolizer, elf->path, &options) : NULL;
}

static struct pg_error *begin_raw_profile(void *context, const pg_raw_segments *segments)
{
    struct raw_file *file = context;
    file->loader->raw_profiles++;
    if (file->loader->finds_programs)
        PG_TRY(add_program_by_build_id(file->loader, segments));
    pg_vec_append(&file->loader->segments, segments->items, segments->count);
    return pg_heap_symbolizer_begin(&file->loader->symbolizer, segments) ? NULL : no_binary_matches(file, segments);
}

static struct pg_error *add_raw_record(void *context, const struct pg_raw_record *record)
{
    struct raw_file *file = context;
    return pg_heap_symbolizer_add(&file->loader->symbolizer, record);
}

static struct pg_error *add_indexed(struct pg_heap_loader *loader, struct pg_input *input)
{
    const char *name = pg_input_name(input);
    PG_AUTO_FREE pg_buffer bytes = {0};
    PG_TRY(pg_input_read_whole(input, &bytes));
    PG_TRY(pg_indexed_heap_read(&loader->heap, name, pg_buffer_str(&bytes)));
    loader->indexed_profiles++;
    for (size_t slot = 0; slot < loader->heap.schema.count && !loader->for_display; slot++) {
        uint8_t field = loader->heap.schema.fields[slot];
        if (loader->heap.missing_fields >> field & 1 && field < PG_HEAP_HISTOGRAM_SIZE)
            return pg_error_hinted(PG_ERROR_BAD_INPUT, PG_HINT_NO_FULL_SCHEMA,
                                   "%s: does not store %s, which the output would hold\n"
                                   "merge its raw files instead",
                                   name, pg_heap_fields[field].name);
    }
    return NULL;
}

static struct pg_error *add_input(struct pg_heap_loader *loader, struct pg_input *input)
{
    struct raw_file file = {loader, pg_input_name(input)};
    struct pg_cursor head = pg_cursor_at(pg_input_head(input), 0);
    switch (pg_cursor_u64(&head)) {
    case PG_RAW_HEAP_MAGIC:
        return pg_raw_heap_read(input, &(struct pg_raw_visitor){&loader->heap.schema, loader->for_display,
                                                                begin_raw_profile, add_raw_record, &file});
    case PG_INDEXED_MAGIC: return add_indexed(loader, input);
    case RAW_COUNTERS_MAGIC: return pg_container_holds_more(file.name, "instrumentation counters");
    default:
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: %s\na program built with -fmemory-profile writes memprof.profraw.PID when it exits",
                            file.name, pg_input_head(input).size ? "not a raw or indexed heap profile" : "is empty");
    }
}

static struct pg_error *check_unchanged(const struct pg_heap_loader *loader, struct pg_error *error)
{
    PG_EACH (profiled, &loader->symbolizer.binaries)
        error = pg_binary_check_intact(profiled->binary, error);
    return error;
}

struct pg_error *pg_heap_loader_add(struct pg_heap_loader *loader, const char *path)
{
    PG_AUTO_INPUT struct pg_input *input = NULL;
    PG_TRY(pg_input_open(path, &input));
    struct pg_error *error = add_input(loader, input);
    return error ? check_unchanged(loader, error) : NULL;
}

static struct pg_error *check_binary(const struct pg_heap_loader *loader, const struct pg_profiled_binary *profiled)
{
    const char *path = profiled->binary->elf->path;
    if (!profiled->mapped) {
        PG_AUTO_FREE pg_buffer ids = {0};
        describe_binary(&ids, profiled->binary);
        describe_program(&ids, &loader->segments);
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: no raw profile maps this binary\n%.*spass the build that was running, or leave it out",
                            path, PG_STR_ARGS(pg_buffer_str(&ids)));
    }
    if (profiled->unmatchable.size && !profiled->matchable)
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: clang could not match any of its frames\n"
                            "its debug information lacks the linkage names and first lines of functions such as %.*s\n"
                            "compile it with " PG_MEMPROF_FLAGS ", and record again",
                            path, PG_STR_ARGS(profiled->unmatchable));
    return NULL;
}

static struct pg_error *finish(struct pg_heap_loader *loader)
{
    struct pg_heap_symbolizer *symbolizer = &loader->symbolizer;
    if (loader->raw_profiles)
        PG_EACH (profiled, &symbolizer->binaries)
            PG_TRY(check_binary(loader, profiled));
    if (symbolizer->dropped_contexts && !symbolizer->chain_frames.count)
        return pg_error_hinted(PG_ERROR_BAD_INPUT, PG_HINT_PROFILED_BINARY,
                               "no allocation was made from a function that %s describes\n"
                               "compile it with " PG_MEMPROF_FLAGS " -fno-omit-frame-pointer, and pass the shared "
                               "libraries that allocate too",
                               symbolizer->binaries.items[0].binary->elf->path);
    return loader->for_display && loader->indexed_profiles ? pg_heap_symbolizer_find_names(symbolizer) : NULL;
}

struct pg_error *pg_heap_loader_finish(struct pg_heap_loader *loader)
{
    return check_unchanged(loader, finish(loader));
}
