#include "profgen/count/lookups.h"

#include "base/phases.h"
#include "base/threads.h"
#include "profgen/count/flat.h"
#include "profgen/count/pc_set.h"
#include "profgen/symbolize/callees.h"
#include "profgen/symbolize/gcc_names.h"
#include "profgen/symbolize/indexer.h"

enum { COUNTERS_PER_TASK = 16384 };

/* The code that counters touch. Either set may be left zeroed, and then stays empty. */
struct touched_code {
    const struct pg_counters *counters;
    struct pg_pc_set sampled; /* where ranges start, and where branches start and end */
    struct pg_pc_set placed;  /* the ranges and the sources of branches, whose places a profile by lines needs */
};

static void touched_code_deinit(struct touched_code *touched)
{
    pg_pc_set_deinit(&touched->sampled);
    pg_pc_set_deinit(&touched->placed);
}

static void mark_counters(void *context, unsigned worker, size_t first, size_t end)
{
    (void)worker;
    struct touched_code *touched = context;
    const struct pg_counters *counters = touched->counters;
    for (size_t i = first; i < PG_MIN(end, counters->ranges.summed.count); i++) {
        const struct pg_counter *range = &counters->ranges.summed.items[i];
        pg_pc_set_add(&touched->sampled, range->from);
        pg_pc_set_add_range(&touched->placed, (struct pg_range){range->from, range->to + 1});
    }
    for (size_t i = first; i < PG_MIN(end, counters->branches.summed.count); i++) {
        const struct pg_counter *branch = &counters->branches.summed.items[i];
        pg_pc_set_add(&touched->sampled, branch->from);
        pg_pc_set_add(&touched->sampled, branch->to);
        pg_pc_set_add(&touched->placed, branch->from);
    }
}

static void find_touched_code(struct touched_code *touched, unsigned threads)
{
    size_t count = PG_MAX(touched->counters->ranges.summed.count, touched->counters->branches.summed.count);
    pg_for_slices(threads, count, COUNTERS_PER_TASK, mark_counters, touched);
}

static void add_calls_on_stacks(const struct pg_counters *counters, struct pg_pc_set *set)
{
    for (size_t i = 1; i < counters->contexts.nodes.count; i++)
        pg_pc_set_add(set, counters->contexts.nodes.items[i].label);
}

static void add_sampled_functions(const struct pg_functions *functions, struct pg_pc_set *set)
{
    PG_EACH (function, &functions->all) {
        struct pg_range_slice ranges = pg_ranges_of_function(functions, function);
        if (function->sampled)
            PG_EACH (range, &ranges)
                pg_pc_set_add_range(set, *range);
    }
}

struct pg_symbolizer pg_symbolizer_for(struct pg_binary *binary, const struct pg_generate_options *options,
                                       struct pg_names *names)
{
    return (struct pg_symbolizer){.binary = binary,
                                  .names = names,
                                  .by_probes = pg_uses_probes(binary, options),
                                  .whole_discriminators = options->for_gcc || binary->symbols.flow_sensitive};
}

static struct pg_error *load_functions(struct pg_symbolizer *symbolizer, const struct pg_generate_options *options,
                                       const struct pg_pc_set *sampled, bool all)
{
    PG_AUTO_FREE pg_u32s pcs = {0};
    if (sampled)
        pg_pc_set_list(sampled, &pcs);
    struct pg_function_options wanted = {&pcs, all, symbolizer->by_probes && options->functions_from_symbols,
                                         options->threads};
    return pg_functions_load(&symbolizer->functions, symbolizer->binary, symbolizer->names, &wanted);
}

static struct pg_error *index_places(struct pg_symbolizer *symbolizer, struct pg_names *names,
                                     const struct pg_pc_set *placed, bool for_gcc, unsigned threads)
{
    pg_phase("index_places");
    PG_AUTO_FREE pg_ranges wanted = {0};
    pg_pc_set_list_ranges(placed, &wanted);
    struct pg_index_options options = {&wanted, for_gcc, threads};
    return wanted.count ? pg_source_index_build(&symbolizer->sources, symbolizer->binary, names, &options) : NULL;
}

/* A range can run on from one function into the next, which is then sampled too once the range has been split. */
static void add_functions_run_into(const struct pg_symbols *symbols, struct touched_code *touched)
{
    PG_EACH (symbol, &symbols->all)
        if (pg_pc_set_has(&touched->placed, symbol->pc))
            pg_pc_set_add(&touched->sampled, symbol->pc);

    /* Without a table of symbols, the ends of the ranges have to tell. */
    if (!symbols->complete)
        PG_EACH (range, &touched->counters->ranges.summed)
            pg_pc_set_add(&touched->sampled, range->to);
}

/* Among namesakes of different files, the one that ran keeps the plain name. So the functions are named in this order:
 * where ranges start, then all that get counts or zeros, then the two ends of each call. */
static void list_gcc_naming_order(const struct pg_symbolizer *symbolizer, const struct pg_counters *counters,
                                  const pg_ranges *filled, pg_u32s *ret)
{
    PG_EACH (range, &counters->ranges.summed)
        pg_vec_push(ret, range->from);
    PG_EACH (range, filled)
        pg_vec_push(ret, range->start);
    PG_EACH (branch, &counters->branches.summed) {
        if (pg_functions_entered_at(&symbolizer->functions, branch->to, true)) {
            pg_vec_push(ret, branch->to);
            pg_vec_push(ret, branch->from);
        }
    }
}

static struct pg_error *index_places_for_gcc(struct pg_symbolizer *symbolizer, struct touched_code *touched,
                                             const pg_ranges *filled, unsigned threads, struct pg_profile *profile)
{
    PG_EACH (branch, &touched->counters->branches.summed)
        pg_pc_set_add(&touched->placed, branch->to);
    PG_EACH (first, &touched->counters->first_times.all)
        pg_pc_set_add(&touched->placed, (uint32_t)first->key);
    PG_CLEANUP(pg_names_deinit) struct pg_names provisional = {0};
    PG_TRY(index_places(symbolizer, &provisional, &touched->placed, true, threads));
    PG_AUTO_FREE pg_u32s order = {0};
    list_gcc_naming_order(symbolizer, touched->counters, filled, &order);
    pg_gcc_finish_names(&symbolizer->sources, &provisional, &order, &profile->names, &profile->gcc);
    return NULL;
}

struct pg_error *pg_look_up_counters(struct pg_symbolizer *symbolizer, const struct pg_counters *counters,
                                     const struct pg_generate_options *options, struct pg_profile *profile)
{
    bool by_lines = !symbolizer->by_probes, contexts = counters->kind != PG_CONTEXTS_NONE;
    bool sizes = pg_needs_sizes(options, contexts);
    uint32_t text_size = symbolizer->binary->text.size;
    PG_CLEANUP(touched_code_deinit) struct touched_code touched = {.counters = counters};
    pg_pc_set_init(&touched.sampled, text_size);
    if (by_lines)
        pg_pc_set_init(&touched.placed, text_size);
    find_touched_code(&touched, options->threads);
    PG_EACH (load, &counters->vtable_loads.all) {
        pg_pc_set_add(&touched.sampled, load->key.from);
        pg_pc_set_add(&touched.placed, load->key.from);
    }
    if (by_lines && sizes)
        add_functions_run_into(&symbolizer->binary->symbols, &touched);
    add_calls_on_stacks(counters, by_lines ? &touched.placed : &touched.sampled);
    PG_TRY(load_functions(symbolizer, options, &touched.sampled, options->fill_zero_for_all || options->symbol_list));
    pg_pc_set_deinit(&touched.sampled);
    if (!by_lines) {
        pg_phase("load_probes");
        PG_TRY(pg_symbolizer_load_probes(symbolizer));
        pg_pc_set_init(&touched.placed, sizes ? text_size : 0);
    }

    PG_AUTO_FREE pg_ranges filled = {0};
    if (by_lines && !contexts)
        pg_list_zero_filled(&symbolizer->functions, counters, options->fill_zero_for_all, &filled);
    PG_EACH (range, &filled)
        pg_pc_set_add_range(&touched.placed, *range);
    if (sizes)
        add_sampled_functions(&symbolizer->functions, &touched.placed);
    if (options->for_gcc && by_lines)
        PG_TRY(index_places_for_gcc(symbolizer, &touched, &filled, options->threads, profile));
    else
        PG_TRY(index_places(symbolizer, symbolizer->names, &touched.placed, false, options->threads));
    pg_callees_find(symbolizer, options->for_gcc && by_lines, options->threads);
    return NULL;
}

struct pg_error *pg_look_up_places(struct pg_symbolizer *symbolizer, const struct pg_counters *counters,
                                   unsigned threads)
{
    PG_CLEANUP(touched_code_deinit) struct touched_code touched = {.counters = counters};
    pg_pc_set_init(&touched.placed, symbolizer->binary->text.size);
    find_touched_code(&touched, threads);
    add_calls_on_stacks(counters, &touched.placed);
    return index_places(symbolizer, symbolizer->names, &touched.placed, false, threads);
}

/* By GUID, since the profile may have no more. */
static void mark_named_functions(struct pg_functions *functions, struct pg_profile *profile)
{
    PG_AUTO_FREE pg_nodes nodes = {0};
    PG_CLEANUP(pg_table_deinit) struct pg_table named = {0};
    pg_profile_nodes(profile, &nodes);
    PG_EACH (node, &nodes)
        pg_table_put(&named, pg_names_guid(&profile->names, (*node)->name), 0, 1);
    PG_EACH (function, &functions->all)
        function->sampled = pg_table_get(&named, pg_names_guid(&profile->names, function->name), 0);
}

struct pg_error *pg_look_up_profile(struct pg_symbolizer *symbolizer, const struct pg_generate_options *options,
                                    struct pg_profile *profile)
{
    PG_TRY(load_functions(symbolizer, options, NULL, true));
    mark_named_functions(&symbolizer->functions, profile);
    if (symbolizer->by_probes)
        PG_TRY(pg_symbolizer_load_probes(symbolizer));
    if (!pg_needs_sizes(options, profile->kind.contexts))
        return NULL;
    PG_CLEANUP(pg_pc_set_deinit) struct pg_pc_set placed = {0};
    pg_pc_set_init(&placed, symbolizer->binary->text.size);
    add_sampled_functions(&symbolizer->functions, &placed);
    return index_places(symbolizer, symbolizer->names, &placed, false, options->threads);
}

void pg_mark_sampled_functions(struct pg_symbolizer *symbolizer, const struct pg_counters *counters, unsigned threads)
{
    PG_CLEANUP(touched_code_deinit) struct touched_code touched = {.counters = counters};
    pg_pc_set_init(&touched.sampled, symbolizer->binary->text.size);
    find_touched_code(&touched, threads);
    add_calls_on_stacks(counters, &touched.sampled);
    PG_AUTO_FREE pg_u32s pcs = {0};
    pg_pc_set_list(&touched.sampled, &pcs);

    struct pg_functions *functions = &symbolizer->functions;
    PG_EACH (function, &functions->all)
        function->sampled = false;
    const struct pg_function_range *range = NULL;
    PG_EACH (pc, &pcs)
        if ((range = pg_functions_range_near(functions, range, *pc)))
            functions->all.items[range->function].sampled = true;
}
