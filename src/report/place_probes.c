#include "report/place_probes.h"

/* A probe is followed for at most this many instructions, so that the work is linear in a huge basic block. */
enum { MAX_REACH = 1000 };

#define UNBOUNDED UINT64_MAX

struct pg_line_bounds {
    struct pg_report_line line; /* its values are the lower bounds */
    uint64_t upper[PG_REPORT_SIDES];
    bool has_lower;
};

/* How many copies of a probe reach a line. */
struct pg_probe_reach {
    uint32_t count, line; /* indexes in the report's counts and in the placer's lines */
    uint32_t copies;
    uint32_t last_copy; /* the number of the last copy that did, so that each is counted once */
};

/* A basic block: ranges of indexes in the code's instructions and probes. */
struct block {
    size_t first, end;
    size_t first_probe, end_probe;
    uint64_t upper[PG_REPORT_SIDES]; /* it ran at most this often */
};

typedef PG_VEC(struct block) block_list;

void pg_probe_placer_deinit(struct pg_probe_placer *placer)
{
    free(placer->copies.items);
    free(placer->lines.items);
    free(placer->reaches.items);
    pg_table_deinit(&placer->line_ids);
    pg_table_deinit(&placer->reach_ids);
}

/* The index of a line, which is added if it is new. */
static uint32_t line_index(struct pg_probe_placer *placer, uint32_t function, struct pg_report_position position)
{
    uint64_t key = pg_pack(position.other_file, position.line);
    return pg_table_find_or_push(&placer->line_ids, key, function, &placer->lines,
                                 (struct pg_line_bounds){.line = {.function = function, .position = position}});
}

/* Starts a new copy of a probe. Returns the probe's count, or NULL if the profiles have none. */
static const struct pg_report_count *add_copy(struct pg_probe_placer *placer, uint32_t function, uint32_t index)
{
    const struct pg_report_count *count = pg_report_count_at(placer->report, function, index);
    pg_vec_extend(&placer->copies, placer->report->counts.count);
    if (count)
        placer->copies.items[count - placer->report->counts.items]++;
    return count;
}

/* Notes that the newest copy of a probe reaches a position in the probe's function. */
static void add_reach(struct pg_probe_placer *placer, const struct pg_report_count *count,
                      struct pg_report_position position)
{
    if (!position.line)
        return;
    uint32_t count_index = (uint32_t)(count - placer->report->counts.items);
    uint32_t line = line_index(placer, count->function, position);
    uint32_t index = pg_table_find_or_push(&placer->reach_ids, count_index, line, &placer->reaches,
                                           (struct pg_probe_reach){.count = count_index, .line = line});
    struct pg_probe_reach *reach = &placer->reaches.items[index];
    reach->copies += reach->last_copy != placer->copies.items[count_index];
    reach->last_copy = placer->copies.items[count_index];
}

void pg_probe_placer_add_inlined_call(struct pg_probe_placer *placer, uint32_t function, uint32_t index,
                                      struct pg_report_position position)
{
    const struct pg_report_count *count = add_copy(placer, function, index);
    if (count)
        add_reach(placer, count, position);
}

/* The end of the instructions that a copy reaches. It stops at the next copy of the same probe, because otherwise one
 * execution of an instruction would be counted for both. */
static size_t end_of_reach(const struct pg_probed_code *code, struct block block, size_t probe)
{
    const struct pg_probe_copy *copy = &code->probes.items[probe];
    size_t end = PG_MIN(block.end, copy->instruction + (size_t)(copy->is_call ? 1 : MAX_REACH));
    for (size_t i = probe + 1; i < block.end_probe && code->probes.items[i].instruction < end; i++)
        if (code->probes.items[i].function == copy->function && code->probes.items[i].index == copy->index)
            return code->probes.items[i].instruction;
    return end;
}

static void follow_probes(struct pg_probe_placer *placer, const struct pg_probed_code *code, struct block block)
{
    for (size_t probe = block.first_probe; probe < block.end_probe; probe++) {
        const struct pg_probe_copy *copy = &code->probes.items[probe];
        const struct pg_report_count *count = add_copy(placer, copy->function, copy->index);
        if (!count)
            continue;
        if (copy->index == PG_REPORT_ENTRY_PROBE)
            add_reach(placer, count,
                      (struct pg_report_position){.line = placer->report->functions.items[copy->function].first_line});
        for (size_t i = copy->instruction, end = end_of_reach(code, block, probe); i < end; i++)
            if (code->instructions.items[i].function == copy->function)
                add_reach(placer, count, code->instructions.items[i].position);
    }
}

static void limit_block(struct block *block, const uint64_t *counts)
{
    for (size_t side = 0; side < PG_REPORT_SIDES; side++)
        block->upper[side] = PG_MIN(block->upper[side], counts[side]);
}

/* Call probes are no bound, because a profile may leave out the calls into other binaries. */
static void limit_by_probes(const struct pg_report *report, const struct pg_probed_code *code, struct block *block)
{
    for (size_t probe = block->first_probe; probe < block->end_probe; probe++) {
        const struct pg_probe_copy *copy = &code->probes.items[probe];
        const struct pg_report_count *count = pg_report_count_at(report, copy->function, copy->index);
        if (count && !copy->is_call)
            limit_block(block, count->values);
    }
}

static void limit_by_successor(const struct pg_probed_code *code, const block_list *blocks, struct block *block)
{
    const struct pg_placed_instruction *last = &code->instructions.items[block->end - 1];
    if (last->flow != PG_FLOW_PLAIN && (last->flow != PG_FLOW_JUMP || !last->target))
        return;
    size_t next = last->flow == PG_FLOW_PLAIN ? block->end : last->target - 1, at;
    PG_PARTITION(at, blocks->count, blocks->items[at].end <= next);
    if (at < blocks->count)
        limit_block(block, blocks->items[at].upper);
}

static void raise_upper_bounds(struct pg_probe_placer *placer, const struct pg_probed_code *code, struct block block)
{
    for (size_t i = block.first; i < block.end; i++) {
        const struct pg_placed_instruction *instruction = &code->instructions.items[i];
        if (instruction->function == PG_NO_FUNCTION || !instruction->position.line)
            continue;
        uint32_t index = line_index(placer, instruction->function, instruction->position);
        struct pg_line_bounds *line = &placer->lines.items[index];
        for (size_t side = 0; side < PG_REPORT_SIDES; side++)
            line->upper[side] = PG_MAX(line->upper[side], block.upper[side]);
    }
}

/* The block after `previous`. A call ends a block if a probe follows it, since the call may be one that never returns.
 */
static struct block next_block(const struct pg_probed_code *code, struct block previous)
{
    struct block block = {previous.end, previous.end, previous.end_probe, previous.end_probe, {UNBOUNDED, UNBOUNDED}};
    for (bool goes_on = true; goes_on;) {
        enum pg_flow flow = code->instructions.items[block.end++].flow;
        while (block.end_probe < code->probes.count && code->probes.items[block.end_probe].instruction < block.end)
            block.end_probe++;
        bool probe_follows = block.end_probe < code->probes.count &&
                             code->probes.items[block.end_probe].instruction == block.end &&
                             !code->probes.items[block.end_probe].is_call;
        goes_on = (flow == PG_FLOW_PLAIN || (flow == PG_FLOW_CALL && !probe_follows)) &&
                  block.end < code->instructions.count && !code->instructions.items[block.end].is_jump_target;
    }
    return block;
}

/* Whether the only known way into the block is from the instruction before it. */
static bool is_entered_from_above(const struct pg_probed_code *code, struct block block)
{
    if (code->instructions.items[block.first].is_jump_target)
        return false;
    enum pg_flow flow = code->instructions.items[block.first - 1].flow;
    return flow == PG_FLOW_CONDITIONAL || flow == PG_FLOW_CALL;
}

void pg_probe_placer_add_code(struct pg_probe_placer *placer, const struct pg_probed_code *code)
{
    PG_AUTO_FREE block_list blocks = {0};
    for (struct block block = {0}; block.end < code->instructions.count;) {
        block = next_block(code, block);
        limit_by_probes(placer->report, code, &block);
        if (blocks.count && is_entered_from_above(code, block))
            limit_block(&block, pg_vec_last(&blocks).upper);
        pg_vec_push(&blocks, block);
    }
    for (size_t i = blocks.count; i--;)
        limit_by_successor(code, &blocks, &blocks.items[i]);
    PG_EACH (block, &blocks) {
        follow_probes(placer, code, *block);
        raise_upper_bounds(placer, code, *block);
    }
}

static bool gives_lower_bound(const struct pg_probe_placer *placer, const struct pg_probe_reach *reach)
{
    return reach->copies == placer->copies.items[reach->count] &&
           pg_report_count_is_known(&placer->report->counts.items[reach->count]);
}

/* The counts of blocks that ran equally often differ by chance, so the upper bound may be twice the lower one. */
static bool bounds_agree(const struct pg_report *report, const struct pg_line_bounds *bounds)
{
    for (size_t side = 0; side < report->side_count; side++) {
        uint64_t lower = bounds->line.values[side], upper = bounds->upper[side];
        if (upper > lower && upper - lower > lower)
            return false;
    }
    return bounds->has_lower;
}

void pg_probe_placer_finish(struct pg_probe_placer *placer)
{
    struct pg_report *report = placer->report;
    PG_EACH (reach, &placer->reaches) {
        if (!gives_lower_bound(placer, reach))
            continue;
        struct pg_line_bounds *bounds = &placer->lines.items[reach->line];
        bounds->has_lower = true;
        for (size_t side = 0; side < PG_REPORT_SIDES; side++)
            bounds->line.values[side] =
                PG_MAX(bounds->line.values[side], report->counts.items[reach->count].values[side]);
    }
    PG_EACH (reach, &placer->reaches)
        if (gives_lower_bound(placer, reach) && bounds_agree(report, &placer->lines.items[reach->line]))
            report->counts.items[reach->count].is_placed = true;
    PG_EACH (bounds, &placer->lines)
        if (bounds_agree(report, bounds))
            pg_vec_push(&report->lines, bounds->line);
}
