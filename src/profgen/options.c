#include "profgen/options.h"

#include "binary/probes/probes.h"
#include "profile/summary.h"

struct pg_generate_options pg_generate_defaults(void)
{
    return (struct pg_generate_options){
        .threads = 1,
        .functions_from_symbols = true,
        .compress_recursion = -1,
        .max_context_depth = -1,
        .max_unsymbolized_depth = -1,
        .infer_missing_frames = true,
        .max_search_depth = INT32_MAX,
        .hot_cutoff = PG_SUMMARY_HOT,
        .cold_cutoff = PG_SUMMARY_COLD,
        .preinliner = {.enabled = true,
                       .context_cost = true,
                       .sort_cycles = true,
                       .multiplier = 100,
                       .growth_limit = 12,
                       .limit_min = 100,
                       .limit_max = 50000,
                       .hot_threshold = 1500},
        .merge_cold = true,
        .max_cold_depth = 1,
        .nest = true,
        .counters_text.use_offset = true,
    };
}

bool pg_uses_probes(const struct pg_binary *binary, const struct pg_generate_options *options)
{
    return !options->dwarf_correlation && pg_probes_file(binary);
}
