#include "profgen/generator.h"

#include "base/threads.h"
#include "binary/dwarf/bodies.h"

enum { NO_CALLEE = UINT32_MAX };

void pg_generator_init(struct pg_generator *generator, struct pg_binary *binary,
                       const struct pg_generate_options *options, struct pg_profile *profile)
{
    *generator = (struct pg_generator){.options = options, .binary = binary, .profile = profile};
    generator->by_probes = !options->dwarf_correlation && pg_probes_file(binary);
    generator->frames.whole_discriminators = options->for_gcc || binary->symbols.flow_sensitive;
    pg_vec_extend(&generator->frames.all, 1);
    pg_sources_init(&generator->sources, binary, &profile->names, &generator->frames);
    if (options->for_gcc)
        generator->sources.gcc =
            (struct pg_gcc_namer){.binary = binary, .profile = profile, .error = &generator->sources.error};
}

void pg_generator_deinit(struct pg_generator *generator)
{
    pg_counters_deinit(&generator->counters);
    pg_functions_deinit(&generator->functions);
    pg_probes_deinit(&generator->probes);
    free(generator->owner_callers.items);
    pg_frames_deinit(&generator->frames);
    pg_sources_deinit(&generator->sources);
    pg_coverage_deinit(&generator->coverage);
    pg_table_deinit(&generator->callees);
}

struct pg_error *pg_generator_take_error(struct pg_generator *generator)
{
    struct pg_error *error = generator->sources.error;
    generator->sources.error = NULL;
    return error;
}

static void mark(uint64_t *bits, uint32_t pc)
{
    if (pc != PG_EXTERNAL)
        bits[pc / 64] |= UINT64_C(1) << pc % 64;
}

static void list_sampled(const struct pg_generator *generator, pg_u32s *ret)
{
    const struct pg_counters *counters = &generator->counters;
    size_t words = generator->binary->text.size / 64 + 1;
    PG_AUTO_FREE uint64_t *bits = pg_alloc(words, sizeof *bits);
    PG_EACH (range, &counters->ranges.summed)
        mark(bits, range->from);
    PG_EACH (branch, &counters->branches.summed) {
        mark(bits, branch->from);
        mark(bits, branch->to);
    }
    for (size_t i = 1; counters->kind == PG_CONTEXTS_OF_CALLS && i < counters->contexts.nodes.count; i++)
        mark(bits, counters->contexts.nodes.items[i].label);
    for (uint32_t i = 0; i < words; i++)
        for (uint64_t word = bits[i]; word; word &= word - 1)
            pg_vec_push(ret, 64 * i + (uint32_t)__builtin_ctzll(word));
}

/* By GUID, since the profile may have no more. */
static void mark_named(struct pg_generator *generator)
{
    struct pg_names *names = &generator->profile->names;
    PG_AUTO_FREE pg_nodes nodes = {0};
    struct pg_table named = {0};
    pg_profile_nodes(generator->profile, &nodes);
    PG_EACH (node, &nodes)
        pg_table_put(&named, pg_names_guid(names, (*node)->name), 0, 1);
    PG_EACH (function, &generator->functions.all)
        function->sampled = pg_table_get(&named, pg_names_guid(names, function->name), 0);
    pg_table_deinit(&named);
}

/* A call that was inlined at no known probe, or into a function without a descriptor, has no known callers. */
static void find_owner_callers(struct pg_generator *generator)
{
    const struct pg_probe_owner *owners = generator->probes.owners.items;
    PG_EACH (owner, &generator->probes.owners) {
        uint32_t callers = 0;
        if (owner->parent != PG_NO_OWNER && (!owner->site || !owners[owner->parent].name))
            callers = pg_trie_child(&generator->frames.inline_stacks, 0, PG_FRAME_CUT);
        else if (owner->parent != PG_NO_OWNER)
            callers = pg_inline_stack_at(&generator->frames,
                                         (struct pg_place){generator->owner_callers.items[owner->parent],
                                                           owners[owner->parent].name, pg_location_of(owner->site, 0)});
        pg_vec_push(&generator->owner_callers, callers);
    }
}

/* Only to do the work on all threads. An error comes up again when the body is needed. */
static struct pg_error *read_body(void *context, size_t index)
{
    const struct pg_functions *functions = context;
    const struct pg_function_range *part = &functions->by_start.items[index];
    const struct pg_body *body;
    if (functions->all.items[part->function].sampled)
        pg_error_destroy(pg_body_at(functions->binary->debug, part->range.start, &body));
    return NULL;
}

/* Judges by the sampled code, where each unit weighs as much as the ranges that start in it. */
static void find_producer(struct pg_generator *generator)
{
    const struct pg_debug *debug = generator->binary->debug;
    PG_AUTO_FREE uint64_t *weights = pg_alloc(debug->units.count, sizeof *weights);
    PG_EACH (range, &generator->counters.ranges.summed) {
        const struct pg_compile_unit *unit = pg_debug_unit_at(debug, range->from);
        if (unit)
            pg_count_add(&weights[unit - debug->units.items], range->count);
    }
    generator->producer = pg_producer_by_weight(debug, weights);
    generator->profile->gcc.version = pg_producer_gcov_version(generator->producer);
}

struct pg_error *pg_generator_load(struct pg_generator *generator, bool from_profile)
{
    const struct pg_generate_options *options = generator->options;
    struct pg_functions *functions = &generator->functions;
    PG_AUTO_FREE pg_u32s pcs = {0};
    list_sampled(generator, &pcs);
    struct pg_function_options wanted = {&pcs, from_profile || options->fill_zero_for_all || options->symbol_list,
                                         generator->by_probes && options->functions_from_symbols, options->threads};
    PG_TRY(pg_functions_load(functions, generator->binary, &generator->profile->names, &wanted));
    if (from_profile)
        mark_named(generator);
    else
        find_producer(generator);
    if (!generator->by_probes || (generator->profile->kind.contexts && options->preinliner.enabled))
        PG_TRY(pg_parallel(options->threads, functions->by_start.count, read_body, functions));
    if (generator->by_probes) {
        PG_TRY(pg_probes_load(&generator->probes, functions));
        find_owner_callers(generator);
    }
    return NULL;
}

/* Where DWARF and the symbols disagree, the probes tell the name that the compiler will look for. */
static uint32_t name_from_probes(const struct pg_generator *generator, const struct pg_function *function)
{
    const struct pg_probes *probes = &generator->probes;
    struct pg_range_slice ranges = pg_ranges_of_function(&generator->functions, function);
    PG_EACH (range, &ranges) {
        size_t at = pg_probes_from(probes, range->start);
        if (at == probes->by_pc.count || probes->by_pc.items[at].key >= range->end)
            continue;
        const struct pg_probe_owner *owner =
            &probes->owners.items[probes->all.items[probes->by_pc.items[at].value].owner];
        while (owner->parent != PG_NO_OWNER)
            owner = &probes->owners.items[owner->parent];
        if (owner->name)
            return owner->name;
    }
    return function->name;
}

/* The name of the function that a branch to pc enters, or 0. */
static uint32_t find_callee(struct pg_generator *generator, uint32_t pc)
{
    bool for_gcc = generator->options->for_gcc;
    const struct pg_function *function = pg_functions_entered_at(&generator->functions, pc, for_gcc);
    if (!function)
        return 0;
    if (for_gcc)
        return pg_sources_function_at(&generator->sources, pc);
    struct pg_names *names = &generator->profile->names;
    uint32_t name = function->naming == PG_NAMES_DISAGREE ? name_from_probes(generator, function) : function->name;
    struct pg_str canonical = pg_name_canonical(pg_names_text(names, name));
    return canonical.size ? pg_names_intern(names, canonical) : 0;
}

uint32_t pg_generator_callee(struct pg_generator *generator, uint32_t pc)
{
    uint32_t name = pg_table_get(&generator->callees, pc, 0);
    if (!name) {
        name = find_callee(generator, pc);
        name = name ? name : NO_CALLEE;
        pg_table_put(&generator->callees, pc, 0, name);
    }
    return name == NO_CALLEE ? 0 : name;
}

void pg_generator_cover_functions(struct pg_generator *generator)
{
    const struct pg_functions *functions = &generator->functions;
    struct pg_counter_slice ranges = pg_counters_in(&generator->counters.ranges, 0);
    PG_AUTO_FREE bool *covered = pg_alloc(functions->all.count, sizeof *covered);
    const struct pg_function_range *part = NULL;
    PG_EACH (range, &ranges) {
        part = pg_functions_range_near(functions, part, range->from);
        if (part)
            covered[part->function] = true;
    }
    for (size_t i = 0; i < functions->all.count; i++) {
        struct pg_range_slice own = pg_ranges_of_function(functions, &functions->all.items[i]);
        if (covered[i] || generator->options->fill_zero_for_all)
            PG_EACH (range, &own)
                pg_coverage_add(&generator->coverage, range->start, range->end, 0);
    }
    pg_coverage_sum(&generator->coverage, ranges);
}
