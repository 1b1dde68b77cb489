#include "layout/propeller.h"

#include "base/threads.h"
#include "binary/probes/probes.h"
#include "layout/block_counts.h"
#include "layout/ext_tsp.h"
#include "layout/function_order.h"

#define NOT_LISTED UINT32_MAX

struct hot_function {
    uint32_t index; /* in the map */
    struct pg_symbol_slice symbols;
    struct pg_layout_node weight; /* the size of its blocks that ran, and their counts times their sizes */
    pg_u32s ids;                  /* of those blocks, in their new order */
};

struct propeller_job {
    const struct pg_binary *binary;
    struct pg_block_map map;
    struct pg_block_counts counts;
    PG_VEC(struct hot_function) functions; /* the hottest first */
};

static void propeller_job_deinit(struct propeller_job *job)
{
    PG_EACH (function, &job->functions)
        free(function->ids.items);
    free(job->functions.items);
    pg_block_counts_deinit(&job->counts);
    pg_block_map_deinit(&job->map);
}

/* The symbol's name, or nothing if it is no function or the files cannot hold it. They have no quoting. */
static struct pg_str name_of(const struct pg_binary *binary, const struct pg_symbol *symbol)
{
    struct pg_str name = pg_symbol_name(&binary->symbols, symbol);
    for (size_t i = 0; i < name.size; i++)
        if ((uint8_t)name.data[i] <= ' ' || name.data[i] == '#')
            return (struct pg_str){0};
    return symbol->is_function ? name : (struct pg_str){0};
}

static struct hot_function weigh_function(const struct propeller_job *job, uint32_t index)
{
    struct pg_mapped_function mapped = job->map.functions.items[index];
    const struct pg_mapped_block *blocks = job->map.blocks.items;
    struct hot_function function = {.index = index};
    for (uint32_t block = mapped.first_block; block < mapped.first_block + mapped.block_count; block++) {
        uint64_t count = job->counts.by_block[block], size = blocks[block].range.end - blocks[block].range.start;
        function.weight.size += count ? size : 0;
        pg_count_add(&function.weight.count, pg_count_times(count, size));
    }

    /* With -fpatchable-function-entry or a marker for indirect branches, the first block may follow the symbol. */
    uint32_t start = pg_symbols_start_up_to(&job->binary->symbols, blocks[mapped.first_block].range.start);
    function.symbols = pg_symbols_within(&job->binary->symbols, start, start + 1);
    return function;
}

static bool is_hotter(const struct hot_function *a, const struct hot_function *b, const void *context)
{
    (void)context;
    return a->weight.count > b->weight.count;
}

PG_DEFINE_SORT(sort_hottest_first, struct hot_function, is_hotter)

/* clang refuses a name that is listed twice, so of static functions with one name only the hottest stays. */
static void drop_namesakes(struct propeller_job *job, pg_warnings *warnings)
{
    PG_CLEANUP(pg_names_deinit) struct pg_names taken = {0};
    size_t kept = 0, dropped = 0;
    struct pg_str example = {0};
    PG_EACH (function, &job->functions) {
        struct pg_str namesake = {0};
        size_t before = taken.all.count;
        PG_EACH (symbol, &function->symbols)
            if (name_of(job->binary, symbol).size && pg_names_find(&taken, name_of(job->binary, symbol)))
                namesake = name_of(job->binary, symbol);
        PG_EACH (symbol, &function->symbols)
            if (name_of(job->binary, symbol).size && !namesake.size)
                pg_names_intern(&taken, name_of(job->binary, symbol));
        if (namesake.size && !dropped++)
            example = namesake;
        if (taken.all.count > before)
            job->functions.items[kept++] = *function;
    }
    job->functions.count = kept;
    if (dropped)
        pg_warn(warnings,
                "%zu sampled functions of %s, such as %.*s, will get the layout of a hotter one of the same name\n"
                "build with -funique-internal-linkage-names",
                dropped, job->binary->elf->path, PG_STR_ARGS(example));
}

static void find_hot_functions(struct propeller_job *job, pg_warnings *warnings)
{
    for (uint32_t i = 0; i < job->map.functions.count; i++) {
        struct hot_function function = weigh_function(job, i);
        if (function.weight.count)
            pg_vec_push(&job->functions, function);
    }
    sort_hottest_first(job->functions.items, job->functions.count, NULL);
    drop_namesakes(job, warnings);
}

static void lay_out_blocks(const struct propeller_job *job, struct hot_function *function)
{
    struct pg_mapped_function mapped = job->map.functions.items[function->index];
    const struct pg_mapped_block *blocks = job->map.blocks.items + mapped.first_block;
    const uint64_t *counts = job->counts.by_block + mapped.first_block;
    PG_CLEANUP(pg_layout_graph_deinit) struct pg_layout_graph graph = {0};
    PG_AUTO_FREE uint32_t *nodes = pg_alloc(mapped.block_count, sizeof *nodes);
    PG_AUTO_FREE uint32_t *ids = pg_alloc(mapped.block_count, sizeof *ids); /* by node */
    for (uint32_t i = 0; i < mapped.block_count; i++) {
        if (i && !counts[i])
            continue;
        nodes[i] = (uint32_t)graph.nodes.count;
        pg_vec_push(&graph.nodes, (struct pg_layout_node){blocks[i].range.end - blocks[i].range.start, counts[i]});
        ids[nodes[i]] = blocks[i].id;
    }
    const struct pg_tallied *edges = job->counts.edges.all.items;
    size_t at, edge_count = job->counts.edges.all.count;
    PG_PARTITION(at, edge_count, edges[at].key.from < mapped.first_block);
    for (; at < edge_count && edges[at].key.from < mapped.first_block + mapped.block_count; at++)
        if (edges[at].count)
            pg_vec_push(&graph.edges,
                        (struct pg_layout_edge){nodes[edges[at].key.from - mapped.first_block],
                                                nodes[edges[at].key.to - mapped.first_block], edges[at].count});
    pg_ext_tsp_order(&graph, &function->ids);
    PG_EACH (id, &function->ids)
        *id = ids[*id];
}

static void lay_out_slice(void *context, unsigned worker, size_t first, size_t end)
{
    (void)worker;
    const struct propeller_job *job = context;
    for (size_t i = first; i < end; i++)
        lay_out_blocks(job, &job->functions.items[i]);
}

static void order_functions(const struct propeller_job *job, pg_u32s *ret)
{
    PG_CLEANUP(pg_layout_graph_deinit) struct pg_layout_graph graph = {0};
    PG_AUTO_FREE uint32_t *nodes = pg_alloc(job->map.functions.count, sizeof *nodes);
    for (size_t i = 0; i < job->map.functions.count; i++)
        nodes[i] = NOT_LISTED;
    PG_EACH (function, &job->functions) {
        nodes[function->index] = (uint32_t)graph.nodes.count;
        pg_vec_push(&graph.nodes, function->weight);
    }
    PG_EACH (call, &job->counts.calls.all)
        if (nodes[call->key.from] != NOT_LISTED && nodes[call->key.to] != NOT_LISTED)
            pg_vec_push(&graph.edges, (struct pg_layout_edge){nodes[call->key.from], nodes[call->key.to], call->count});
    pg_order_functions(&graph, ret);
}

/* Only the compiler knows which of a function's names it calls its own, so all of them are written. */
static void put_names(const struct propeller_job *job, const struct hot_function *function, const char *before,
                      const char *after, pg_buffer *out)
{
    PG_EACH (symbol, &function->symbols) {
        struct pg_str name = name_of(job->binary, symbol);
        if (name.size)
            pg_buffer_printf(out, "%s%.*s%s", before, PG_STR_ARGS(name), after);
    }
}

static void put_files(const struct propeller_job *job, const pg_u32s *order, struct pg_propeller_files files)
{
    pg_buffer_text(files.clusters, "v1\n");
    PG_EACH (index, order) {
        const struct hot_function *function = &job->functions.items[*index];
        pg_buffer_text(files.clusters, "f");
        put_names(job, function, " ", "", files.clusters);
        pg_buffer_text(files.clusters, "\nc");
        PG_EACH (id, &function->ids) {
            pg_vec_push(files.clusters, ' ');
            pg_buffer_decimal(files.clusters, *id);
        }
        pg_vec_push(files.clusters, '\n');
        put_names(job, function, "", "\n", files.symbol_order);
    }
    PG_EACH (index, order) {
        const struct hot_function *function = &job->functions.items[*index];
        if (function->ids.count < job->map.functions.items[function->index].block_count)
            put_names(job, function, "", ".cold\n", files.symbol_order);
    }
}

struct pg_error *pg_propeller_write(const struct pg_binary *binary, const struct pg_counters *counters,
                                    unsigned threads, struct pg_propeller_files files, struct pg_ledger *ledger,
                                    uint64_t *ret_functions, pg_warnings *warnings)
{
    PG_CLEANUP(propeller_job_deinit) struct propeller_job job = {.binary = binary};
    PG_TRY(pg_block_map_load(&job.map, binary));
    pg_block_counts_init(&job.counts, &job.map, &binary->code, counters, ledger);
    find_hot_functions(&job, warnings);
    if (!job.functions.count)
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "the layout of %s would be empty\nno sample falls in a function that its map of basic "
                            "blocks lists; build all of its code with -fbasic-block-address-map",
                            binary->elf->path);
    if (pg_probes_file(binary))
        pg_warn(warnings,
                "%s has pseudo-probes, with which clang fails when it splits a function\n"
                "build it without -fpseudo-probe-for-profiling, and with a profile by lines",
                binary->elf->path);
    pg_for_slices(threads, job.functions.count, 1, lay_out_slice, &job);
    PG_AUTO_FREE pg_u32s order = {0};
    order_functions(&job, &order);
    put_files(&job, &order, files);
    *ret_functions = job.functions.count;
    return NULL;
}

uint64_t pg_propeller_append(struct pg_propeller_files to, struct pg_str clusters, struct pg_str symbol_order)
{
    PG_CLEANUP(pg_names_deinit) struct pg_names taken = {0};
    for (struct pg_str rest = pg_buffer_str(to.symbol_order); rest.size;)
        pg_names_intern(&taken, pg_str_cut_line(&rest));
    uint64_t added = 0;
    for (pg_str_cut_line(&clusters); clusters.size;) {
        struct pg_str function = clusters, names = pg_str_cut_line(&clusters);
        pg_str_cut_line(&clusters);
        bool is_new = true;
        for (pg_str_cut_word(&names); names.size;)
            is_new &= !pg_names_find(&taken, pg_str_cut_word(&names));
        if (is_new)
            pg_buffer_put(to.clusters, pg_str_until(function, clusters.data));
        added += is_new;
    }
    while (symbol_order.size) {
        struct pg_str name = pg_str_cut_line(&symbol_order);
        if (!pg_names_find(&taken, name))
            pg_buffer_printf(to.symbol_order, "%.*s\n", PG_STR_ARGS(name));
    }
    return added;
}
