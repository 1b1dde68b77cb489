#include "convert/request.h"

#include "base/threads.h"
#include "profile/density.h"

struct pg_request pg_request_defaults(void)
{
    return (struct pg_request){
        .weigh_by_period = true,
        .generate = pg_generate_defaults(),
        .density_threshold = (double)PG_DENSITY_THRESHOLD,
        .density_cutoff = PG_DENSITY_CUTOFF,
        .write.format = PG_FORMAT_EXTBINARY,
        .threads = pg_processor_count(),
    };
}

struct pg_generate_options pg_request_generate_options(const struct pg_request *request, enum pg_format format)
{
    struct pg_generate_options options = request->generate;
    options.threads = request->threads;
    options.gcov_version = request->write.gcov_version;

    /* As in llvm-profgen, a format that cannot hold a symbol list ignores the wish for one. */
    options.symbol_list &= pg_output_format(format)->holds_symbol_list;

    /* GCC knows neither probes nor LLVM's packing of discriminators. */
    options.for_gcc = pg_output_format(format)->for_gcc;
    options.dwarf_correlation |= options.for_gcc;

    options.counters_text.accepts_traces = format == PG_FORMAT_BOLT;
    options.counters_text.ignore_periods = !request->weigh_by_period;
    options.counters_text.trust_build = request->ignore_build_id;
    return options;
}

static enum pg_layout_use layout_use(enum pg_format format)
{
    if (!pg_output_format(format)->is_layout)
        return PG_NO_LAYOUT;
    return format == PG_FORMAT_BOLT ? PG_LAYOUT_FROM_TRACES : PG_LAYOUT_FROM_COUNTERS;
}

struct pg_collection_options pg_request_collection_options(const struct pg_request *request)
{
    struct pg_generate_options generate = pg_request_generate_options(request, request->write.format);
    enum pg_layout_use layout = layout_use(request->write.format);
    return (struct pg_collection_options){
        .recording = {.threads = request->threads,
                      .use = request->only_addresses ? PG_USE_ADDRESSES : PG_USE_BRANCHES,
                      .event = request->event,
                      .pids = request->pids,
                      .pid_count = request->pid_count,
                      .single_branches = request->single_branches},
        .binary = request->binary,
        .all_binaries = request->all_binaries,
        .kernel = request->kernel,
        .ignore_build_id = request->ignore_build_id,
        .ignore_stacks = request->ignore_stacks || generate.for_gcc || layout, /* those know no contexts */
        .ignore_periods = !request->weigh_by_period,
        .several_recordings = request->recordings.count > 1,
        .layout = layout,
        .prefix = request->prefix,
        .dwarf_correlation = generate.dwarf_correlation,
        .functions_from_symbols = generate.functions_from_symbols,
        .for_gcc = generate.for_gcc,
        .also_for_gcc = request->keep_gcc_profiles,
        .context = request->observer.context,
        .progress = request->observer.progress,
        .mapped = request->observer.mapped,
    };
}
