#include "settings.h"

#include "profile/summary.h"

struct settings settings_defaults(void)
{
    return (struct settings){.request = pg_request_defaults()};
}

bool settings_any_given(const struct settings *settings)
{
    const struct pg_generate_options *generate = &settings->request.generate;
    return settings->any_given || settings->request.judge_by_density || generate->hot_count_given ||
           generate->cold_count_given || generate->merge_cold_given;
}

static struct pg_error *check_inputs(const struct settings *settings)
{
    const struct pg_request *request = &settings->request;
    int kinds = !!request->recordings.count + !!request->counter_files.count + !!request->sample_profile;
    if (!request->binaries.count && !request->all_binaries && !request->find_own_binaries)
        return pg_error_new(PG_ERROR_USAGE,
                            "no binary is given\nname the sampled program with --binary; --help has examples");
    if (!kinds && !settings->show_code)
        return pg_error_new(PG_ERROR_USAGE,
                            "no input is given\nname a recording with --perfdata or --perfscript; --help has examples");
    if (kinds > 1)
        return pg_error_new(PG_ERROR_USAGE,
                            "recordings, --unsymbolized-profile and --llvm-sample-profile cannot be mixed\nconvert "
                            "each kind alone, and join the results with profgen merge");
    if (pg_request_has_many_binaries(request) && (!request->recordings.count || settings->show_code))
        return pg_error_new(PG_ERROR_USAGE,
                            "several binaries can only be used to convert recordings\ngive one --binary");
    if (request->skip_symbolization && !request->recordings.count)
        return pg_error_new(PG_ERROR_USAGE,
                            "--skip-symbolization needs a recording\nname one with --perfdata or --perfscript");
    if (request->sample_profile && pg_request_format(request)->is_layout)
        return pg_error_new(PG_ERROR_USAGE,
                            "--format=%s needs addresses, which a profile no longer has\nname a "
                            "recording with --perfdata or --perfscript",
                            settings->format);
    if (request->binaries.count != 1 && (request->binary.debug_binary || request->binary.dwp))
        return pg_error_new(PG_ERROR_USAGE,
                            "--debug-binary and --dwp need exactly one --binary\nfor several, put each debug file "
                            "where its debuglink or build id leads, and each package at BINARY.dwp");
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

static struct pg_error *read_pids(struct settings *settings)
{
    PG_EACH (text, &settings->pid_texts) {
        for (struct pg_str list = pg_str_of(*text); list.size;) {
            uint64_t pid;
            if (!pg_str_to_decimal(pg_str_cut(&list, ","), &pid))
                return pg_error_new(PG_ERROR_USAGE, "--pid needs process ids, not \"%s\"", *text);
            pg_vec_push(&settings->pids, pid);
        }
    }
    settings->request.pids = settings->pids.items;
    settings->request.pid_count = settings->pids.count;
    return NULL;
}

static struct pg_paths paths_of(const texts *list)
{
    return (struct pg_paths){list->items, list->count};
}

struct pg_error *settings_complete(struct settings *settings)
{
    struct pg_request *request = &settings->request;
    if (settings->format)
        PG_TRY(pg_format_parse(settings->format, &request->write.format));
    PG_TRY(thread_count(settings->threads, &request->threads));
    PG_TRY(read_pids(settings));

    /* A binary that is named twice is still one, so --output suits it. */
    pg_list_distinct_files(paths_of(&settings->binaries), &settings->distinct_binaries);
    request->binaries = (struct pg_paths){settings->distinct_binaries.items, settings->distinct_binaries.count};
    request->recordings = paths_of(&settings->recordings);
    request->counter_files = paths_of(&settings->counter_files);
    request->accesses = paths_of(&settings->accesses);
    request->caller_output = settings->stats;
    settings->listing.functions = settings->listed_functions.items;
    settings->listing.function_count = settings->listed_functions.count;
    PG_TRY(check_inputs(settings));
    PG_TRY(check_kinds_of_sample(request));
    return check_outputs(request);
}

void settings_deinit(struct settings *settings)
{
    free((void *)settings->binaries.items);
    free((void *)settings->distinct_binaries.items);
    free((void *)settings->recordings.items);
    free((void *)settings->counter_files.items);
    free((void *)settings->accesses.items);
    free((void *)settings->listed_functions.items);
    free((void *)settings->pid_texts.items);
    free(settings->pids.items);
}
