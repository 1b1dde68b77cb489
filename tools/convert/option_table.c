/* The names of a conversion's options, and where their values go. */
#include "settings.h"

void settings_offer_options(struct settings *settings, option_list *options)
{
    struct pg_request *request = &settings->request;
    struct pg_generate_options *generate = &request->generate;
    struct pg_preinliner_options *preinliner = &generate->preinliner;
    struct option offered[] = {
        OPTION("binary", &settings->binaries),
        OPTION("all-binaries", &request->all_binaries),
        BINARY_OPTIONS(&request->binary),
        OPTION("kernel", &request->kernel),
        OPTION("ignore-build-id", &request->ignore_build_id),

        OPTION("ignore-stack-samples", &request->ignore_stacks),
        OPTION("weigh-by-period", &request->weigh_by_period),

        OPTION("output-dir", &request->output_dir),
        OPTION("format", &settings->format),
        OPTION("symbol-order", &request->symbol_order),
        OPTION("gcov-version", &request->write.gcov_version),
        OPTION("use-md5", &request->write.md5),
        OPTION("compress-all-sections", &request->write.compress),
        OPTION("populate-profile-symbol-list", &generate->symbol_list),
        OPTION("skip-symbolization", &request->skip_symbolization),
        OPTION("use-offset", &generate->counters_text.use_offset),
        OPTION("use-first-loadable-segment-as-base", &generate->counters_text.first_segment_as_base),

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
        OPTION("preinliner-max-callee-size", &preinliner->max_callee_size),
        OPTION("sample-profile-hot-inline-threshold", &preinliner->hot_threshold),
        OPTION("sample-profile-cold-inline-threshold", &preinliner->cold_threshold),

        OPTION("show-density", &settings->show_density),
        OPTION_NOTED("profile-density-threshold", &request->density_threshold, &request->judge_by_density),
        OPTION_NOTED("profile-density-cutoff-hot", &request->density_cutoff, &request->judge_by_density),
        OPTION("show-mmap-events", &settings->show_mappings),
        OPTION("show-detailed-warning", &settings->show_details),

        OPTION("threads", &settings->threads),
        OPTION("quiet", &settings->quiet),
        OPTION("strict", &settings->strict),
        OPTION("stats", &settings->stats),
    };
    for (size_t i = 0; i < PG_LENGTH(offered); i++)
        if (!offered[i].given)
            offered[i].given = &settings->any_given;
    pg_vec_append(options, offered, PG_LENGTH(offered));
}

void settings_offer_main_options(struct settings *settings, option_list *options)
{
    struct pg_request *request = &settings->request;
    const struct option offered[] = {
        OPTION("perfscript ps", &settings->recordings),
        OPTION("perfdata pd", &settings->recordings),
        OPTION("unsymbolized-profile up", &settings->counter_files),
        OPTION("llvm-sample-profile", &request->sample_profile),
        OPTION("store", &settings->stores),
        OPTION_NOTED("half-life", &request->query.half_life, &settings->has_half_life),
        OPTION("since", &settings->since),
        OPTION("store-part", &settings->store_part),
        OPTION("pid", &settings->pid_texts),
        OPTION("event", &request->event),
        OPTION("spe-branch-profile", &request->single_branches),
        OPTION("basic-events ba", &request->only_addresses),
        OPTION("filter-build-id", &request->prefix),
        OPTION("data-access-perftrace", &settings->accesses),
        OPTION("output o", &request->output),
        OPTION("combine", &request->combine),
        OPTION("show-disassembly-only", &request->only_listing),
        OPTION("show-source-locations", &settings->listing.places),
        OPTION("show-pseudo-probe", &settings->listing.probes),
        OPTION("show-canonical-fname", &settings->listing.canonical_names),
        OPTION("disassemble-functions", &settings->listed_functions),
        OPTION("extbinary-write-vtable-type-prof", &settings->ignored),
        OPTION("color", &settings->ignored),
        OPTION_REFUSED("x86-asm-syntax", "listings are always in AT&T syntax; use objdump -M intel for Intel's"),
        LLVM_LIBRARY_OPTIONS_REFUSED,
        OPTION_REFUSED("profile-isfs", "a conversion tells flow-sensitive discriminators from the binary; to mark an "
                                       "existing profile, use profgen merge --profile-isfs"),
    };
    pg_vec_append(options, offered, PG_LENGTH(offered));
}
