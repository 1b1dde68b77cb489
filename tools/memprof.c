/* profgen memprof: heap profiles. */
#include <inttypes.h>

#include "memprof/indexed.h"
#include "memprof/show.h"
#include "messages.h"
#include "options.h"
#include "os/output.h"
#include "os/overwrite.h"
#include "writer/writer.h"

static const char help[] =
    "usage: profgen memprof merge FILE... [--profiled-binary=BINARY]... -o OUTPUT\n"
    "       profgen memprof show FILE... [--profiled-binary=BINARY]...\n"
    "\n"
    "Each FILE is a raw heap profile from clang's -fmemory-profile, or an indexed one.\n"
    "\n"
    "  --profiled-binary=FILE   the program that wrote the raw profiles; repeat it for shared libraries\n"
    "                           (default: found by build id, in the debug directory or by debuginfod)\n"
    "\n" DEBUG_INFO_HELP "Give a debug file or a package for each binary, in the same order.\n"
    "\n"
    "merge writes the indexed profile that clang's -fmemory-profile-use reads.\n"
    "  -o, --output=FILE        where to write it\n"
    "  --memprof-version=N      the format's version: 2, 3 or 4; clang 19 and 22 both read the default, 3\n"
    "  --memprof-full-schema    store all 27 fields, not only the 4 that clang uses\n"
    "\n"
    "show prints a summary and the records as YAML.\n"
    "  --function=NAME          show only functions whose name contains NAME, or whose GUID is 0xHEX\n"
    "  --top=N                  print tables of the N largest and the N coldest contexts instead\n"
    "  --yaml                   print the dialect of YAML that llvm-profdata 22 reads back\n";

static void report_losses(const struct pg_heap_symbolizer *symbolizer)
{
    PG_EACH (profiled, &symbolizer->binaries)
        if (profiled->unmatchable.size)
            say_warning(
                "%s: clang will not match some functions, such as %.*s\ncompile all of it with " PG_MEMPROF_FLAGS,
                profiled->binary->elf->path, PG_STR_ARGS(profiled->unmatchable));
    if (symbolizer->dropped_frames || symbolizer->dropped_contexts)
        say("dropped %" PRIu64 " frames that are the runtime's or cannot be symbolized, and %" PRIu64
            " contexts that had no others",
            symbolizer->dropped_frames, symbolizer->dropped_contexts);
}

/* The first debug file and the first package belong to the first binary, and so on. */
struct profiled_binaries {
    pg_words paths, debug_files, packages;
    const char *debug_root;
};

#define PROFILED_BINARY_OPTIONS(binaries)                                                                              \
    OPTION("profiled-binary", &(binaries)->paths),                                                                     \
        DEBUG_INFO_OPTIONS(&(binaries)->debug_files, &(binaries)->debug_root, &(binaries)->packages)

static void profiled_binaries_deinit(struct profiled_binaries *binaries)
{
    free((void *)binaries->paths.items);
    free((void *)binaries->debug_files.items);
    free((void *)binaries->packages.items);
}

static struct pg_error *open_binaries(struct pg_heap_symbolizer *symbolizer, const struct profiled_binaries *binaries)
{
    const pg_words *debug_files = &binaries->debug_files, *packages = &binaries->packages;
    if (PG_MAX(debug_files->count, packages->count) > binaries->paths.count)
        return pg_error_new(PG_ERROR_USAGE, "each %s needs a --profiled-binary",
                            debug_files->count > binaries->paths.count ? "--debug-binary" : "--dwp");
    for (size_t i = 0; i < binaries->paths.count; i++) {
        struct pg_binary_options options = {.debug_binary = i < debug_files->count ? debug_files->items[i] : NULL,
                                            .dwp = i < packages->count ? packages->items[i] : NULL,
                                            .debug_root = binaries->debug_root};
        PG_TRY(pg_heap_symbolizer_add_binary(symbolizer, binaries->paths.items[i], &options));
    }
    return NULL;
}

static struct pg_error *load(struct pg_heap_loader *loader, const struct profiled_binaries *binaries,
                             const pg_words *inputs)
{
    if (!inputs->count)
        return pg_error_new(PG_ERROR_USAGE, "no heap profile was given\nsee profgen memprof --help");
    PG_TRY(open_binaries(&loader->symbolizer, binaries));
    loader->finds_programs = !binaries->paths.count;
    loader->debug_root = binaries->debug_root;
    PG_EACH (path, inputs) {
        size_t indexed_before = loader->indexed_profiles;
        PG_TRY(pg_heap_loader_add(loader, *path));

        /* An indexed profile may be updated in place. A raw one holds more than the output would. */
        if (loader->indexed_profiles > indexed_before)
            pg_overwrite_allow_update(*path);
    }
    PG_TRY(pg_heap_loader_finish(loader));
    report_losses(&loader->symbolizer);
    return NULL;
}

static bool has_callees(const struct pg_heap *heap)
{
    PG_EACH (call, &heap->calls)
        if (call->callees.count)
            return true;
    return false;
}

static struct pg_error *merge(char **argv)
{
    PG_CLEANUP(profiled_binaries_deinit) struct profiled_binaries binaries = {0};
    const char *output = NULL;
    uint64_t version = PG_HEAP_WITH_STACK_TREE;
    bool full_schema = false;
    const struct option options[] = {
        PROFILED_BINARY_OPTIONS(&binaries),
        OPTION("output o", &output),
        OPTION("memprof-version", &version),
        OPTION("memprof-full-schema", &full_schema),
    };
    AUTO_COMMAND_LINE struct command_line line = {0};
    PG_TRY(parse_options(&line, argv, &memprof_command, options, PG_LENGTH(options)));
    if (!output)
        return pg_error_new(PG_ERROR_USAGE, "memprof merge needs an output\nname it with -o FILE");
    if (version < PG_HEAP_WITH_STACK_TABLE || version > PG_HEAP_NEWEST)
        return pg_error_new(PG_ERROR_USAGE, "--memprof-version must be 2, 3 or 4, not %" PRIu64, version);

    PG_CLEANUP(pg_heap_loader_deinit) struct pg_heap_loader loader;
    pg_heap_loader_init(&loader, full_schema, false);
    PG_TRY(load(&loader, &binaries, &line.operands));
    if (version < PG_HEAP_WITH_CALLEES && has_callees(&loader.heap))
        say_warning("the callees of call sites are left out\n--memprof-version=4 keeps them");
    PG_AUTO_FREE pg_buffer out = {0};
    PG_TRY(pg_indexed_heap_write(&loader.heap, (unsigned)version, &out));
    PG_TRY(pg_check_loadable_size(out.count));
    return pg_output_write(output, pg_buffer_str(&out));
}

static struct pg_error *print(struct pg_str text)
{
    return pg_output_write("-", text);
}

static struct pg_error *show(char **argv)
{
    PG_CLEANUP(profiled_binaries_deinit) struct profiled_binaries binaries = {0};
    const char *function = NULL;
    uint64_t top = 0;
    bool top_given = false, for_llvm = false;
    const struct option options[] = {
        PROFILED_BINARY_OPTIONS(&binaries),
        OPTION("function", &function),
        OPTION_NOTED("top", &top, &top_given),
        OPTION("yaml", &for_llvm),
    };
    AUTO_COMMAND_LINE struct command_line line = {0};
    PG_TRY(parse_options(&line, argv, &memprof_command, options, PG_LENGTH(options)));
    if (top_given && for_llvm)
        return pg_error_new(PG_ERROR_USAGE, "--top and --yaml exclude each other");

    PG_CLEANUP(pg_heap_loader_deinit) struct pg_heap_loader loader;
    pg_heap_loader_init(&loader, !top_given, true);
    PG_TRY(load(&loader, &binaries, &line.operands));
    PG_AUTO_FREE bool *chosen = NULL;
    PG_TRY(pg_heap_choose(&loader.heap, function, &chosen));
    struct pg_heap_view view = {&loader, chosen, print};
    return top_given ? pg_heap_show_top(&view, top) : pg_heap_show(&view, for_llvm);
}

static struct pg_error *run(char **argv, int *status)
{
    (void)status;
    if (*argv && strcmp(*argv, "merge") == 0)
        return merge(argv + 1);
    if (*argv && strcmp(*argv, "show") == 0)
        return show(argv + 1);
    AUTO_COMMAND_LINE struct command_line line = {0};
    pg_error_destroy(parse_options(&line, argv, &memprof_command, NULL, 0)); /* for --help */
    return pg_error_new(PG_ERROR_USAGE, "memprof must be followed by merge or show\nsee profgen memprof --help");
}

const struct command memprof_command = {"memprof", help, run};
