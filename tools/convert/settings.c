#include "settings.h"

#include <sys/stat.h>

#include "base/overwrite.h"
#include "profile/density.h"
#include "profile/summary.h"

static struct pg_error *parse(struct settings *settings, char **words, const char **format, uint64_t *threads)
{
    struct pg_collection_options *collection = &settings->collection;
    struct pg_generate_options *generate = &settings->generate;
    struct pg_preinliner_options *preinliner = &generate->preinliner;
    bool ignored;
    const struct option options[] = {
        OPTION("binary", &settings->binaries),
        OPTION("all-binaries", &collection->all_binaries),
        OPTION("debug-binary", &collection->binary.debug_binary),
        OPTION("debug-file-directory", &collection->binary.debug_root),
        OPTION("dwp", &collection->binary.dwp),
        OPTION("kernel", &collection->kernel),
        OPTION("ignore-build-id", &collection->ignore_build_id),

        OPTION("perfscript ps", &settings->recordings),
        OPTION("perfdata pd", &settings->recordings),
        OPTION("unsymbolized-profile up", &settings->unsymbolized),
        OPTION("llvm-sample-profile", &settings->sample_profile),
        OPTION("pid", &settings->pid_texts),
        OPTION("event", &collection->recording.event),
        OPTION("ignore-stack-samples", &collection->ignore_stacks),

        OPTION("output o", &settings->output),
        OPTION("output-dir", &settings->output_dir),
        OPTION("format", format),
        OPTION("gcov-version", &settings->write.gcov_version),
        OPTION("use-md5", &settings->write.md5),
        OPTION("compress-all-sections", &settings->write.compress),
        OPTION("populate-profile-symbol-list", &generate->symbol_list),
        OPTION("skip-symbolization", &settings->skip_symbolization),
        OPTION("use-offset", &generate->use_offset),
        OPTION("use-first-loadable-segment-as-base", &generate->first_segment_as_base),

        OPTION("use-dwarf-correlation", &generate->dwarf_correlation),
        OPTION("load-function-from-symbol", &generate->functions_from_symbols),
        OPTION("fill-zero-for-all-funcs", &generate->fill_zero_for_all),
        OPTION("update-total-samples", &generate->update_totals),
        OPTION("trim-cold-profile", &generate->trim_cold),
        OPTION("mark-all-context-preinlined", &generate->mark_all_preinlined),
        OPTION("profile-summary-cutoff-hot", &generate->hot_cutoff),
        OPTION("profile-summary-cutoff-cold", &generate->cold_cutoff),
        OPTION_NOTED("profile-summary-hot-count", &generate->hot_count, &generate->hot_count_given),
        OPTION_NOTED("profile-summary-cold-count", &generate->cold_count, &generate->cold_count_given),

        OPTION("compress-recursion", &generate->compress_recursion),
        OPTION("csprof-max-context-depth", &generate->max_context_depth),
        OPTION("csprof-max-unsymbolized-context-depth", &generate->max_unsymbolized_depth),
        OPTION_NOTED("csprof-merge-cold-context", &generate->merge_cold, &generate->merge_cold_given),
        OPTION("csprof-max-cold-context-depth", &generate->max_cold_depth),
        OPTION("infer-missing-frames", &generate->infer_missing_frames),
        OPTION("max-search-depth", &generate->max_search_depth),
        OPTION("gen-cs-nested-profile", &generate->nest),
        OPTION("generate-merged-base-profiles", &generate->duplicate_into_base),

        OPTION("csspgo-preinliner", &preinliner->enabled),
        OPTION("use-context-cost-for-preinliner", &preinliner->context_cost),
        OPTION("csspgo-replay-preinline", &preinliner->replay),
        OPTION("csspgo-preinliner-multiplier-for-previous-inlining", &preinliner->multiplier),
        OPTION("sort-profiled-scc-member", &preinliner->sort_cycles),
        OPTION("sample-profile-inline-growth-limit", &preinliner->growth_limit),
        OPTION("sample-profile-inline-limit-min", &preinliner->limit_min),
        OPTION("sample-profile-inline-limit-max", &preinliner->limit_max),
        OPTION("sample-profile-hot-inline-threshold", &preinliner->hot_threshold),
        OPTION("sample-profile-cold-inline-threshold", &preinliner->cold_threshold),

        OPTION("show-density", &settings->show_density),
        OPTION("profile-density-threshold", &settings->density_threshold),
        OPTION("profile-density-cutoff-hot", &settings->density_cutoff),
        OPTION("show-mmap-events", &settings->show_mappings),
        OPTION("show-detailed-warning", &settings->show_details),
        OPTION("show-disassembly-only", &settings->show_code),
        OPTION("show-source-locations", &settings->listing.places),
        OPTION("show-pseudo-probe", &settings->listing.probes),
        OPTION("show-canonical-fname", &settings->listing.canonical_names),
        OPTION("disassemble-functions", &settings->listed_functions),

        OPTION("threads", threads),
        OPTION("quiet", &settings->quiet),
        OPTION("strict", &settings->strict),
        OPTION("stats", &settings->stats),
        OPTION("color", &ignored),
        OPTION_REFUSED("data-access-perftrace", "profgen makes no profiles of data accesses, such as the types of "
                                                "virtual calls; use llvm-profgen for those"),
        OPTION_REFUSED("x86-asm-syntax", "listings are always in AT&T syntax; use objdump -M intel for Intel's"),
        LLVM_LIBRARY_OPTIONS_REFUSED,
        OPTION_REFUSED("profile-isfs", "a conversion tells flow-sensitive discriminators from the binary; to mark an "
                                       "existing profile, use profgen merge --profile-isfs"),
    };
    return parse_options(&settings->line, words, &convert_command, options, PG_LENGTH(options));
}

static struct pg_error *check_inputs(const struct settings *settings)
{
    const struct pg_collection_options *collection = &settings->collection;
    int kinds = !!settings->recordings.count + !!settings->unsymbolized.count + !!settings->sample_profile;
    if (settings->line.operands.count)
        return pg_error_new(
            PG_ERROR_USAGE,
            "\"%s\" follows no option\nname a recording with --perfdata or --perfscript, and the program with --binary",
            settings->line.operands.items[0]);
    if (!settings->binaries.count && !collection->all_binaries)
        return pg_error_new(PG_ERROR_USAGE,
                            "no binary is given\nname the sampled program with --binary; --help has examples");
    if (!kinds && !settings->show_code)
        return pg_error_new(PG_ERROR_USAGE,
                            "no input is given\nname a recording with --perfdata or --perfscript; --help has examples");
    if (kinds > 1)
        return pg_error_new(PG_ERROR_USAGE,
                            "recordings, --unsymbolized-profile and --llvm-sample-profile cannot be mixed\nconvert "
                            "each kind alone, and join the results with profgen merge");
    if (has_many_binaries(settings) && (!settings->recordings.count || settings->show_code))
        return pg_error_new(PG_ERROR_USAGE,
                            "several binaries can only be used to convert recordings\ngive one --binary");
    if (settings->skip_symbolization && !settings->recordings.count)
        return pg_error_new(PG_ERROR_USAGE,
                            "--skip-symbolization needs a recording\nname one with --perfdata or --perfscript");
    if (settings->binaries.count != 1 && (collection->binary.debug_binary || collection->binary.dwp))
        return pg_error_new(PG_ERROR_USAGE,
                            "--debug-binary and --dwp need exactly one --binary\nfor several, put each debug file "
                            "where its debuglink or build id leads, and each package at BINARY.dwp");
    return NULL;
}

static bool is_among(const char *path, const texts *paths)
{
    struct stat own, other;
    if (!path || stat(path, &own) != 0 || !S_ISREG(own.st_mode))
        return false;
    PG_EACH (candidate, paths)
        if (stat(*candidate, &other) == 0 && other.st_dev == own.st_dev && other.st_ino == own.st_ino)
            return true;
    return false;
}

static void drop_repeats(texts *paths)
{
    texts kept = {paths->items, 0, paths->capacity};
    PG_EACH (path, paths)
        if (!is_among(*path, &kept))
            kept.items[kept.count++] = *path;
    *paths = kept;
}

/* Refuses a mistaken name before the long work starts, and protects the inputs that turn out not to be needed. */
static struct pg_error *check_overwriting(const struct settings *settings)
{
    const texts *lists[] = {&settings->binaries, &settings->recordings, &settings->unsymbolized};
    for (size_t i = 0; i < PG_LENGTH(lists); i++)
        PG_EACH (path, lists[i])
            pg_overwrite_note_input(*path);
    pg_overwrite_note_input(settings->sample_profile);
    pg_overwrite_note_input(settings->collection.binary.debug_binary);
    pg_overwrite_note_input(settings->collection.binary.dwp);
    const char *outputs[] = {settings->output, settings->stats};
    return pg_overwrite_check(outputs, PG_LENGTH(outputs));
}

static struct pg_error *check_outputs(const struct settings *settings)
{
    if (settings->output && (settings->output_dir || has_many_binaries(settings)))
        return pg_error_new(
            PG_ERROR_USAGE,
            "--output names one file, but there may be a profile for each binary\nuse only --output-dir");
    PG_TRY(check_overwriting(settings));
    const struct pg_generate_options *generate = &settings->generate;
    if (PG_MAX(generate->hot_cutoff, generate->cold_cutoff) >= PG_CUTOFF_SCALE ||
        settings->density_cutoff > PG_CUTOFF_SCALE)
        return pg_error_new(PG_ERROR_USAGE, "a cutoff counts millionths, and may be at most 999999");
    if (!generate->max_cold_depth)
        return pg_error_new(PG_ERROR_USAGE, "--csprof-max-cold-context-depth must be 1 or more");
    return settings->skip_symbolization ? NULL : pg_write_options_check(&settings->write);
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
    settings->collection.recording.pids = settings->pids.items;
    settings->collection.recording.pid_count = settings->pids.count;
    return NULL;
}

struct pg_error *settings_read(struct settings *settings, char **words)
{
    struct pg_collection_options *collection = &settings->collection;
    struct pg_generate_options *generate = &settings->generate;
    *generate = pg_generate_defaults();
    settings->density_threshold = (double)PG_DENSITY_THRESHOLD;
    settings->density_cutoff = PG_DENSITY_CUTOFF;
    const char *format = "extbinary";
    uint64_t threads = 0;
    PG_TRY(parse(settings, words, &format, &threads));
    PG_TRY(pg_format_parse(format, &settings->write.format));
    PG_TRY(thread_count(threads, &generate->threads));
    PG_TRY(read_pids(settings));
    drop_repeats(&settings->binaries);

    /* As in llvm-profgen, the formats that cannot hold these ignore them. */
    settings->md5_ignored = settings->write.md5 && settings->write.format != PG_FORMAT_EXTBINARY;
    settings->write.md5 &= !settings->md5_ignored;
    generate->symbol_list &= settings->write.format == PG_FORMAT_EXTBINARY;

    /* GCC knows neither contexts nor probes, nor LLVM's packing of discriminators. */
    if (settings->write.format == PG_FORMAT_GCC)
        collection->ignore_stacks = collection->for_gcc = generate->dwarf_correlation = generate->for_gcc = true;
    generate->gcov_version = settings->write.gcov_version;
    collection->recording.threads = generate->threads;
    collection->read_ahead = !settings->skip_symbolization;
    collection->dwarf_correlation = generate->dwarf_correlation;
    collection->functions_from_symbols = generate->functions_from_symbols;
    settings->listing.functions = settings->listed_functions.items;
    settings->listing.function_count = settings->listed_functions.count;
    PG_TRY(check_inputs(settings));
    return check_outputs(settings);
}

void settings_deinit(struct settings *settings)
{
    command_line_deinit(&settings->line);
    free((void *)settings->binaries.items);
    free((void *)settings->recordings.items);
    free((void *)settings->unsymbolized.items);
    free((void *)settings->listed_functions.items);
    free((void *)settings->pid_texts.items);
    free(settings->pids.items);
}
