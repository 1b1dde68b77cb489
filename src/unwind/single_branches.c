#include "unwind/single_branches.h"

#include "base/count.h"

/* The `to` of a branch that was not taken, and the previous target of a sample that has none. */
#define ABSENT (PG_EXTERNAL - 1)

struct range_counting {
    const struct pg_code *code;
    struct pg_counters *counters;
    struct pg_walk_stats *stats;
};

void pg_single_branch_forms_add(struct pg_single_branch_forms *forms, const struct pg_batch *batch)
{
    PG_EACH (sample, &batch->samples) {
        forms->not_taken |= batch->predictions[sample->first_branch] == PG_NOT_TAKEN;
        forms->previous_targets |= sample->branch_count > 1;
    }
}

bool pg_single_branches_add(struct pg_single_branches *tally, const struct pg_binary *binary,
                            const struct pg_batch *batch, const struct pg_sample *sample, uint64_t weight,
                            const struct pg_placement *placement)
{
    struct pg_pc_branch pcs[2] = {[1].to = ABSENT};
    pg_placement_translate(placement, binary->text, batch->branches.items + sample->first_branch,
                           2 * (size_t)PG_MIN(sample->branch_count, 2), pcs);
    struct pg_single_branch added = {pcs[0], pcs[1].to, 0};
    if (added.branch.from == PG_EXTERNAL && added.branch.to == PG_EXTERNAL)
        return false;

    /* Some CPUs call other branches not taken too, and text does not always say which kind a branch is. */
    if (batch->predictions[sample->first_branch] == PG_NOT_TAKEN &&
        pg_code_flow(&binary->code, added.branch.from) == PG_FLOW_CONDITIONAL)
        added = (struct pg_single_branch){{added.branch.from, ABSENT}, added.previous_target == ABSENT ? ABSENT : 0, 0};
    uint64_t key = pg_pack(added.branch.from, added.branch.to);
    uint32_t index = pg_table_find_or_push(&tally->indexes, key, added.previous_target, &tally->all, added);
    pg_count_add(&tally->all.items[index].count, weight);
    return true;
}

/* The first branch instruction from pc on, or the last instruction before a gap in the code. */
static uint32_t end_of_block(const struct pg_code *code, uint32_t pc)
{
    for (;;) {
        enum pg_flow flow = pg_code_flow(code, pc);
        uint32_t next = pc + pg_code_size(code, pc);
        bool goes_on = flow == PG_FLOW_PLAIN || (flow == PG_FLOW_CALL && pg_code_falls_through(code, pc, next));
        if (!goes_on || !pg_code_flow(code, next))
            return pc;
        pc = next;
    }
}

static void count_range(const struct range_counting *counting, uint32_t first, uint32_t last, uint64_t count)
{
    struct pg_ledger *ledger = &counting->counters->ledger;
    struct pg_pc_branch ends =
        pg_between_instructions(counting->code, (struct pg_pc_branch){.from = first, .to = last});
    pg_count_add(&ledger->read, count);
    if (!pg_range_touches_binary(ends.from, ends.to)) {
        pg_ledger_drop(ledger, PG_DROP_RANGE_OUTSIDE_BINARY, count);
        return;
    }
    pg_count_add(&counting->stats->ranges, count);
    if (ends.from != PG_EXTERNAL && ends.to != PG_EXTERNAL && pg_code_falls_through(counting->code, first, last)) {
        pg_counter_add(&counting->counters->ranges, 0, first, last, count);
    } else {
        pg_count_add(&counting->stats->bogus_ranges, count);
        pg_ledger_drop(ledger, PG_DROP_IMPOSSIBLE, count);
    }
}

void pg_single_branches_count(const struct pg_single_branches *tally, const struct pg_code *code,
                              struct pg_single_branch_forms forms, bool for_layout, struct pg_counters *counters,
                              struct pg_walk_stats *stats)
{
    const struct range_counting counting = {code, counters, stats};
    PG_EACH (sampled, &tally->all) {
        struct pg_pc_branch branch = sampled->branch;
        uint64_t weight = pg_count_times(sampled->count, pg_single_branch_weight(forms));
        bool was_taken = branch.to != ABSENT, has_previous = sampled->previous_target != ABSENT;
        if (!was_taken)
            branch.to = branch.from + pg_code_size(code, branch.from);
        pg_walk_stats_add_branch(stats, code, branch, sampled->count);

        uint32_t target = pg_counted_target(code, pg_between_instructions(code, branch));
        if (was_taken && target != PG_EXTERNAL)
            pg_counter_add(&counters->branches, 0, pg_between_instructions(code, branch).from, target, weight);
        if (was_taken && has_previous)
            count_range(&counting, sampled->previous_target, branch.from, sampled->count);
        if (forms.not_taken || !has_previous)
            count_range(&counting, for_layout && !was_taken ? branch.from : branch.to, end_of_block(code, branch.to),
                        has_previous ? sampled->count : weight);
    }
}

void pg_single_branches_deinit(struct pg_single_branches *tally)
{
    free(tally->all.items);
    pg_table_deinit(&tally->indexes);
    *tally = (struct pg_single_branches){0};
}
