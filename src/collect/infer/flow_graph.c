#include "collect/infer/flow_graph.h"

#include "binary/thunks.h"

enum function_role { LEFT_OUT, REACHED, SAMPLED };

struct graph_builder {
    struct pg_flow_graph *graph;
    const struct pg_code *code;
    uint8_t *roles;          /* by function */
    struct pg_table targets; /* of the direct jumps and calls */
};

static void graph_builder_deinit(struct graph_builder *builder)
{
    free(builder->roles);
    pg_table_deinit(&builder->targets);
}

/* The instruction to which the one at pc jumps or calls directly, or PG_EXTERNAL. */
static uint32_t target_of(const struct pg_code *code, uint32_t pc)
{
    uint32_t target = pg_code_is_removed_call(code, pc) ? PG_EXTERNAL : pg_code_direct_target(code, pc);
    return pg_code_flow(code, target) ? pg_thunks_follow(code, target) : PG_EXTERNAL;
}

static void note_targets(struct graph_builder *builder, enum function_role role)
{
    const struct pg_code *code = builder->code;
    for (size_t function = 0; function < code->ranges.count; function++) {
        const struct pg_symbol_range *range = &code->ranges.items[function];
        if (builder->roles[function] != role)
            continue;
        for (uint32_t pc = pg_code_search(code, range->start); pc < range->end; pc = pg_code_next(code, pc)) {
            uint32_t target = target_of(code, pc);
            if (target == PG_EXTERNAL)
                continue;
            pg_table_put(&builder->targets, target, 0, 1);
            uint8_t *reached = &builder->roles[pg_code_range_index(code, target)];
            if (role == SAMPLED && *reached == LEFT_OUT)
                *reached = REACHED;
        }
    }
}

static void add_blocks(struct graph_builder *builder, uint32_t function)
{
    const struct pg_code *code = builder->code;
    const struct pg_symbol_range *range = &code->ranges.items[function];
    struct pg_flow_graph *graph = builder->graph;
    enum pg_flow before = PG_FLOW_CONDITIONAL; /* so that the first instruction starts a block, whatever it is */
    for (uint32_t pc = pg_code_search(code, range->start); pc < range->end; pc = pg_code_next(code, pc)) {
        bool is_target = pg_table_get(&builder->targets, pc, 0);
        bool goes_on = before == PG_FLOW_PLAIN || before == PG_FLOW_CALL;
        if (!is_target && !goes_on && before != PG_FLOW_CONDITIONAL && pg_code_is_padding(code, pc))
            continue;
        if (is_target || !goes_on)
            pg_vec_push(&graph->blocks, (struct pg_flow_block){.first = pc, .function = function});
        pg_vec_last(&graph->blocks).last = pc;
        pg_vec_last(&graph->blocks).instructions++;
        before = pg_code_flow(code, pc);
    }
}

static void add_edge(struct pg_flow_graph *graph, enum pg_flow_edge_kind kind, uint32_t from, uint32_t source,
                     uint32_t target)
{
    pg_vec_push(&graph->edges, (struct pg_flow_edge){kind, from, pg_flow_block_at(graph, target), source, target});
}

static void add_edges(struct pg_flow_graph *graph, const struct pg_code *code, uint32_t index)
{
    const struct pg_flow_block *block = &graph->blocks.items[index];
    for (uint32_t pc = block->first; pc <= block->last; pc = pg_code_next(code, pc))
        if (pg_code_flow(code, pc) == PG_FLOW_CALL && target_of(code, pc) != PG_EXTERNAL)
            add_edge(graph, PG_EDGE_CALL, index, pc, target_of(code, pc));
    enum pg_flow flow = pg_code_flow(code, block->last);
    if (flow == PG_FLOW_JUMP || flow == PG_FLOW_CONDITIONAL)
        add_edge(graph, PG_EDGE_JUMP, index, block->last, target_of(code, block->last));
    bool has_next = index + 1 < graph->blocks.count && block[1].function == block->function;
    if (has_next && (flow == PG_FLOW_PLAIN || flow == PG_FLOW_CALL || flow == PG_FLOW_CONDITIONAL))
        add_edge(graph, PG_EDGE_FALL_THROUGH, index, block->last, block[1].first);
}

void pg_flow_graph_init(struct pg_flow_graph *graph, const struct pg_code *code, const pg_u32s *pcs)
{
    PG_CLEANUP(graph_builder_deinit) struct graph_builder builder = {.graph = graph, .code = code};
    builder.roles = pg_alloc(code->ranges.count, sizeof *builder.roles);
    PG_EACH (pc, pcs)
        builder.roles[pg_code_range_index(code, *pc)] = SAMPLED;
    note_targets(&builder, SAMPLED);
    note_targets(&builder, REACHED);
    for (uint32_t function = 0; function < code->ranges.count; function++)
        if (builder.roles[function] != LEFT_OUT)
            add_blocks(&builder, function);
    for (uint32_t block = 0; block < graph->blocks.count; block++)
        add_edges(graph, code, block);
}

uint32_t pg_flow_block_at(const struct pg_flow_graph *graph, uint32_t pc)
{
    size_t at;
    PG_PARTITION(at, graph->blocks.count, graph->blocks.items[at].last < pc);
    return at < graph->blocks.count && graph->blocks.items[at].first <= pc ? (uint32_t)at : PG_NO_BLOCK;
}

void pg_flow_graph_deinit(struct pg_flow_graph *graph)
{
    free(graph->blocks.items);
    free(graph->edges.items);
}
