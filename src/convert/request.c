#include "convert/request.h"

#include "base/threads.h"
#include "profile/density.h"
#include "profile/summary.h"

struct pg_request pg_request_defaults(void)
{
    return (struct pg_request){
        .weigh_by_period = true,
        .query.half_life = PG_DEFAULT_HALF_LIFE,
        .generate = pg_generate_defaults(),
        .density_threshold = (double)PG_DENSITY_THRESHOLD,
        .density_cutoff = PG_DENSITY_CUTOFF,
        .write.format = PG_FORMAT_EXTBINARY,
        .threads = pg_cpu_count(),
    };
}

void pg_request_complete_for_recorder(struct pg_request *request, struct pg_paths programs, bool has_format)
{
    request->programs = programs;
    request->find_own_binaries = !request->binaries.count && !request->all_binaries;
    request->combine = request->output && pg_request_has_many_binaries(request);
    request->choose_format = !has_format && !request->skip_symbolization && !request->write.md5 &&
                             !request->write.compress && !request->generate.symbol_list;
}

/* The first option that has no meaning for a store, or NULL. */
static const char *option_unfit_for_stores(const struct pg_request *request)
{
    const struct {
        bool is_given;
        const char *name;
    } options[] = {
        {request->counter_files.count, "--unsymbolized-profile"},
        {request->sample_profile, "--llvm-sample-profile"},
        {request->all_binaries, "--all-binaries"},
        {request->skip_symbolization, "--skip-symbolization"},
        {request->only_addresses, "--basic-events"},
        {request->single_branches, "--spe-branch-profile"},
        {request->accesses.count, "--data-access-perftrace"},
        {request->prefix, "--filter-build-id"},
        {request->kernel, "--kernel"},
        {request->ignore_build_id, "--ignore-build-id"},
        {!request->weigh_by_period, "--weigh-by-period=0"},
        {request->pid_count && request->stores.count, "--pid"},
        {request->event && request->stores.count, "--event"},
    };
    for (size_t i = 0; i < PG_LENGTH(options); i++)
        if (options[i].is_given)
            return options[i].name;
    return NULL;
}

static struct pg_error *check_stores(const struct pg_request *request)
{
    const char *unfit = option_unfit_for_stores(request);
    if (unfit)
        return pg_error_new(PG_ERROR_USAGE, "%s does not work with a store or a directory of recordings\nleave it out",
                            unfit);
    if (!request->binaries.count && !request->query.part_count)
        return pg_error_new(PG_ERROR_USAGE, "no binary is given\nname the build that the profile is for with --binary");
    if (!(request->query.half_life >= 0))
        return pg_error_new(PG_ERROR_USAGE, "--half-life needs a number of days, or 0 for equal weights");
    return NULL;
}

static struct pg_error *check_inputs(const struct pg_request *request)
{
    int kinds = !!request->recordings.count + !!request->counter_files.count + !!request->sample_profile;
    if (!request->binaries.count && !request->all_binaries && !request->find_own_binaries)
        return pg_error_new(PG_ERROR_USAGE,
                            "no binary is given\nname the sampled program with --binary; --help has examples");
    if (!kinds && !request->only_listing)
        return pg_error_new(PG_ERROR_USAGE,
                            "no input is given\nname a recording with --perfdata or --perfscript; --help has examples");
    if (kinds > 1)
        return pg_error_new(PG_ERROR_USAGE,
                            "recordings, --unsymbolized-profile and --llvm-sample-profile cannot be mixed\nconvert "
                            "each kind alone, and join the results with profgen merge");
    if (pg_request_has_many_binaries(request) && (!request->recordings.count || request->only_listing))
        return pg_error_new(PG_ERROR_USAGE,
                            "several binaries can only be used to convert recordings\ngive one --binary");
    if (request->skip_symbolization && !request->recordings.count)
        return pg_error_new(PG_ERROR_USAGE,
                            "--skip-symbolization needs a recording\nname one with --perfdata or --perfscript");
    if (request->sample_profile && pg_request_format(request)->is_layout)
        return pg_error_new(PG_ERROR_USAGE,
                            "--format=%s needs addresses, which a profile no longer has\nname a "
                            "recording with --perfdata or --perfscript",
                            pg_request_format(request)->name);
    return NULL;
}

static struct pg_error *check_kinds_of_sample(const struct pg_request *request)
{
    if (request->only_addresses && (request->single_branches || request->sample_profile))
        return pg_error_new(PG_ERROR_USAGE,
                            "--basic-events is for a recording that has only addresses\n"
                            "leave out either it or %s",
                            request->sample_profile ? "--llvm-sample-profile" : "--spe-branch-profile");
    if (request->prefix && (request->binaries.count != 1 || !*request->prefix ||
                            pg_str_hex_digits(pg_str_of(request->prefix)) != strlen(request->prefix)))
        return pg_error_new(PG_ERROR_USAGE,
                            "--filter-build-id needs a build id in hexadecimal, and exactly one --binary");
    const struct pg_output_format *format = pg_request_format(request);
    if (request->accesses.count && (request->sample_profile || !format->holds_vtables))
        return pg_error_new(
            PG_ERROR_USAGE,
            "--data-access-perftrace adds vtable counts to a new profile, and only "
            "--format=extbinary and --format=text can hold them\nconvert a recording or counters to one of those");
    return NULL;
}

static struct pg_error *check_outputs(const struct pg_request *request)
{
    if (request->symbol_order && request->write.format != PG_FORMAT_PROPELLER)
        return pg_error_new(PG_ERROR_USAGE, "--symbol-order is one of Propeller's files\nadd --format=propeller");
    if (request->symbol_order && request->output && strcmp(request->symbol_order, "-") == 0 &&
        strcmp(request->output, "-") == 0)
        return pg_error_new(PG_ERROR_USAGE, "Propeller's two files cannot both go to standard output\n"
                                            "give --symbol-order a file");
    if (request->symbol_order && pg_request_has_many_binaries(request) && !request->combine)
        return pg_error_new(PG_ERROR_USAGE, "--symbol-order names one file, but there may be a layout for each binary\n"
                                            "give one --binary, or add --combine");
    if (request->combine && request->skip_symbolization)
        return pg_error_new(PG_ERROR_USAGE, "the counters of several binaries cannot share a file\n"
                                            "give one --binary, or use only --output-dir");
    if (request->output && (request->output_dir || (pg_request_has_many_binaries(request) && !request->combine)))
        return pg_error_new(PG_ERROR_USAGE, "--output names one file, but there may be a profile for each binary\nuse "
                                            "only --output-dir, or add --combine");
    const struct pg_generate_options *generate = &request->generate;
    if (PG_MAX(generate->hot_cutoff, generate->cold_cutoff) >= PG_CUTOFF_SCALE ||
        request->density_cutoff > PG_CUTOFF_SCALE)
        return pg_error_new(PG_ERROR_USAGE, "a cutoff counts millionths, and may be at most 999999");
    if (!generate->max_cold_depth)
        return pg_error_new(PG_ERROR_USAGE, "--csprof-max-cold-context-depth must be 1 or more");
    return request->skip_symbolization ? NULL : pg_write_options_check(&request->write);
}

struct pg_error *pg_request_check(const struct pg_request *request)
{
    PG_TRY(pg_request_reads_stores(request) ? check_stores(request) : check_inputs(request));
    if (request->binaries.count != 1 && (request->binary.debug_binary || request->binary.dwp))
        return pg_error_new(PG_ERROR_USAGE,
                            "--debug-binary and --dwp need exactly one --binary\nfor several, put each debug file "
                            "where its debuglink or build id leads, and each package at BINARY.dwp");
    PG_TRY(check_kinds_of_sample(request));
    return check_outputs(request);
}

struct pg_error *pg_request_check_binary(const struct pg_request *request, const struct pg_binary *binary)
{
    const struct pg_output_format *format = pg_request_format(request);
    if (format == pg_output_format(PG_FORMAT_PROPELLER))
        return pg_block_map_check(binary);
    struct pg_generate_options options = pg_request_generate_options(request, request->write.format);
    bool makes_profile = format->encode_profile && request->recordings.count && !request->only_listing;
    return makes_profile ? pg_generate_check(binary, &options) : NULL;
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
        /* The counts have no jumps, which a layout needs, and tell neither events nor processes apart. */
        .joins_rare_counts = request->weigh_by_period && !layout && !request->only_addresses && !request->pid_count,
        .layout = layout,
        .prefix = request->prefix,
        .dwarf_correlation = generate.dwarf_correlation,
        .functions_from_symbols = generate.functions_from_symbols,
        .keep_first_times = generate.for_gcc,
        .keep_first_times_if_flat = request->keep_gcc_profiles,
        .context = request->observer.context,
        .progress = request->observer.progress,
        .mapped = request->observer.mapped,
    };
}
