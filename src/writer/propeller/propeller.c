#include "writer/propeller/propeller.h"

#include "base/threads.h"
#include "binary/probes/probes.h"
#include "writer/propeller/ext_tsp.h"
#include "writer/propeller/function_order.h"

struct hot_function {
    struct pg_layout_node weight; /* the size of its blocks that ran, and their counts times their sizes */
    pg_u32s ids;                  /* of those blocks, in their new order */
};

struct propeller_job {
    const struct pg_function_groups *groups;
    PG_VEC(struct hot_function) functions; /* one for each group */
};

static void propeller_job_deinit(struct propeller_job *job)
{
    PG_EACH (function, &job->functions)
        free(function->ids.items);
    free(job->functions.items);
}

/* Both sums name a block by its index in the function. */
static void add_member(struct pg_group_member member, uint64_t *counts, struct pg_tally *edge_sums)
{
    struct pg_mapped_function mapped = pg_member_function(member);
    const struct pg_block_counts *own = &member.blocks->counts;
    for (uint32_t i = 0; i < mapped.block_count; i++)
        pg_count_add(&counts[i], own->by_block[mapped.first_block + i]);
    const struct pg_tallied *edges = own->edges.all.items;
    size_t at, edge_count = own->edges.all.count;
    PG_PARTITION(at, edge_count, edges[at].key.from < mapped.first_block);
    for (; at < edge_count && edges[at].key.from < mapped.first_block + mapped.block_count; at++) {
        struct pg_tally_key key = {.from = edges[at].key.from - mapped.first_block,
                                   .to = edges[at].key.to - mapped.first_block};
        if (edges[at].count)
            pg_tally_add(edge_sums, key, edges[at].count);
    }
}

static void lay_out_blocks(const struct pg_function_group *group, struct hot_function *function)
{
    struct pg_mapped_function mapped = pg_member_function(group->members.items[0]);
    const struct pg_mapped_block *blocks = group->members.items[0].blocks->map.blocks.items + mapped.first_block;
    PG_AUTO_FREE uint64_t *counts = pg_alloc(mapped.block_count, sizeof *counts);
    PG_AUTO_TALLY struct pg_tally edges = {0};
    PG_EACH (member, &group->members)
        add_member(*member, counts, &edges);
    pg_tally_sort(&edges);

    PG_CLEANUP(pg_layout_graph_deinit) struct pg_layout_graph graph = {0};
    PG_AUTO_FREE uint32_t *nodes = pg_alloc(mapped.block_count, sizeof *nodes);
    PG_AUTO_FREE uint32_t *ids = pg_alloc(mapped.block_count, sizeof *ids); /* by node */
    for (uint32_t i = 0; i < mapped.block_count; i++) {
        if (i && !counts[i])
            continue;
        uint64_t size = blocks[i].range.end - blocks[i].range.start;
        function->weight.size += counts[i] ? size : 0;
        pg_count_add(&function->weight.count, pg_count_times(counts[i], size));
        nodes[i] = (uint32_t)graph.nodes.count;
        pg_vec_push(&graph.nodes, (struct pg_layout_node){size, counts[i]});
        ids[nodes[i]] = blocks[i].id;
    }
    PG_EACH (edge, &edges.all)
        pg_vec_push(&graph.edges, (struct pg_layout_edge){nodes[edge->key.from], nodes[edge->key.to], edge->count});
    pg_ext_tsp_order(&graph, &function->ids);
    PG_EACH (id, &function->ids)
        *id = ids[*id];
}

static void lay_out_slice(void *context, unsigned worker, size_t first, size_t end)
{
    (void)worker;
    const struct propeller_job *job = context;
    for (size_t i = first; i < end; i++)
        lay_out_blocks(&job->groups->all.items[i], &job->functions.items[i]);
}

static void order_functions(const struct propeller_job *job, struct pg_counted_blocks *const *binaries, size_t count,
                            pg_u32s *ret)
{
    PG_AUTO_TALLY struct pg_tally calls = {0};
    const uint32_t *groups = job->groups->by_position.items;
    for (size_t i = 0; i < count; groups += binaries[i++]->map.functions.count) {
        PG_EACH (call, &binaries[i]->counts.calls.all) {
            struct pg_tally_key key = {.from = groups[call->key.from], .to = groups[call->key.to]};
            if (key.from != PG_NO_GROUP && key.to != PG_NO_GROUP && key.from != key.to)
                pg_tally_add(&calls, key, call->count);
        }
    }
    PG_CLEANUP(pg_layout_graph_deinit) struct pg_layout_graph graph = {0};
    PG_EACH (function, &job->functions)
        pg_vec_push(&graph.nodes, function->weight);
    PG_EACH (call, &calls.all)
        pg_vec_push(&graph.edges, (struct pg_layout_edge){call->key.from, call->key.to, call->count});
    pg_order_functions(&graph, ret);
}

/* Only the compiler knows which of a function's names it calls its own, so all of them are written. */
static void put_names(const struct propeller_job *job, uint32_t group, const char *before, const char *after,
                      pg_buffer *out)
{
    PG_EACH (name, &job->groups->all.items[group].names)
        pg_buffer_printf(out, "%s%s%s", before, pg_names_text(&job->groups->names, *name).data, after);
}

static void put_files(const struct propeller_job *job, const pg_u32s *order, struct pg_propeller_files files)
{
    pg_buffer_text(files.clusters, "v1\n");
    PG_EACH (index, order) {
        pg_buffer_text(files.clusters, "f");
        put_names(job, *index, " ", "", files.clusters);
        pg_buffer_text(files.clusters, "\nc");
        PG_EACH (id, &job->functions.items[*index].ids) {
            pg_vec_push(files.clusters, ' ');
            pg_buffer_decimal(files.clusters, *id);
        }
        pg_vec_push(files.clusters, '\n');
        put_names(job, *index, "", "\n", files.symbol_order);
    }
    PG_EACH (index, order) {
        struct pg_mapped_function mapped = pg_member_function(job->groups->all.items[*index].members.items[0]);
        if (job->functions.items[*index].ids.count < mapped.block_count)
            put_names(job, *index, "", ".cold\n", files.symbol_order);
    }
}

struct pg_error *pg_propeller_count(struct pg_counted_blocks *blocks, const struct pg_binary *binary,
                                    const struct pg_counters *counters, struct pg_ledger *ledger, pg_warnings *warnings)
{
    blocks->binary = binary;
    PG_TRY(pg_block_map_load(&blocks->map, binary));
    pg_block_counts_init(&blocks->counts, &blocks->map, &binary->code, counters, ledger);
    bool any_ran = false;
    for (size_t i = 0; i < blocks->map.blocks.count && !any_ran; i++)
        any_ran = blocks->counts.by_block[i];
    if (!any_ran)
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "the layout of %s would be empty\nno sample falls in a function that its map of basic "
                            "blocks lists; build all of its code with -fbasic-block-address-map",
                            binary->elf->path);
    if (pg_probes_file(binary))
        pg_warn(warnings,
                "%s has pseudo-probes, with which clang fails when it splits a function\n"
                "build it without -fpseudo-probe-for-profiling, and with a profile by lines",
                binary->elf->path);
    return NULL;
}

void pg_propeller_write(const struct pg_function_groups *groups, struct pg_counted_blocks *const *binaries,
                        size_t count, unsigned threads, struct pg_propeller_files files)
{
    PG_CLEANUP(propeller_job_deinit) struct propeller_job job = {.groups = groups};
    pg_vec_extend(&job.functions, groups->all.count);
    pg_for_slices(threads, job.functions.count, 1, lay_out_slice, &job);
    PG_AUTO_FREE pg_u32s order = {0};
    order_functions(&job, binaries, count, &order);
    put_files(&job, &order, files);
}
