#include "rare/plan.h"

#include "rare/entrances.h"

/* Each block has two counters: for itself, and for its conditional jump when that is not taken. */
enum { COUNTERS_IN_BLOCK = 2 };

/* More copies than this would not be in reach of the code. */
enum { MAX_COPIES_SIZE = 1 << 30 };

/* One function while it is planned. */
struct function_planning {
    struct pg_counting_plan *plan;
    const uint8_t *marks;
    struct pg_planned_function *function;
    const struct pg_symbol_range *symbol; /* it may reach beyond the function, over padding */
};

static struct pg_str bytes_at(const struct function_planning *planning, uint32_t pc)
{
    return (struct pg_str){planning->symbol->bytes.data + (pc - planning->symbol->start), planning->symbol->end - pc};
}

static bool goes_on(enum pg_flow flow)
{
    return flow != PG_FLOW_JUMP && flow != PG_FLOW_INDIRECT_JUMP && flow != PG_FLOW_RETURN;
}

/* Code that computes an address inside itself may add to it, as with differences of labels, and then any instruction
 * could be entered. A direct jump into the middle of an instruction skips a prefix. */
static bool is_hazardous(const struct function_planning *planning, uint32_t pc, uint32_t size)
{
    bool found = pc != planning->function->range.start && planning->marks[pc] & PG_ADDRESS_IN_CODE;
    for (uint32_t inside = pc + 1; inside < pc + size; inside++)
        found |= planning->marks[inside] & (PG_ADDRESS_IN_CODE | PG_ENTERED_NEARBY);
    return found;
}

/* Appends the function's blocks, without the padding that nothing leads to. Returns false if it must not be patched. */
static bool find_blocks(const struct function_planning *planning)
{
    struct pg_counting_plan *plan = planning->plan;
    struct pg_range range = planning->function->range;
    struct pg_rare_instruction before = {.flow = PG_FLOW_RETURN};
    bool has_indirect_jump = false, takes_own_address = false;
    for (uint32_t pc = range.start, next; pc < range.end; pc = next) {
        struct pg_rare_instruction instruction = pg_rare_host_decode(bytes_at(planning, pc));
        next = pc + instruction.size;
        if (!instruction.flow || next > range.end || is_hazardous(planning, pc, instruction.size))
            return false;
        uint8_t mark = planning->marks[pc];
        if (instruction.is_padding && !goes_on(before.flow) && !mark)
            continue;
        if (mark || before.flow != PG_FLOW_PLAIN || before.is_pinned || instruction.is_pinned)
            pg_vec_push(&plan->blocks, (struct pg_rare_block){.first = pc,
                                                              .is_entered = mark || before.flow != PG_FLOW_CONDITIONAL,
                                                              .has_unseen_entries = mark & ~PG_ENTERED_NEARBY,
                                                              .is_pinned = instruction.is_pinned});
        uint64_t target = pc + (uint64_t)instruction.distance;
        struct pg_rare_block *block = &pg_vec_last(&plan->blocks);
        block->last = pc;
        block->end = next;
        block->flow = instruction.flow;
        block->target = instruction.has_target && target < plan->binary->text.size ? (uint32_t)target : PG_EXTERNAL;
        has_indirect_jump |= instruction.flow == PG_FLOW_INDIRECT_JUMP;
        takes_own_address |= (instruction.has_address && target == range.start) ||
                             instruction.constant == plan->binary->text.base + range.start;
        before = instruction;
    }
    return !has_indirect_jump || !takes_own_address;
}

/* Whether a patch fits at the start of a stretch. It may reach into padding that nothing leads to. */
static bool has_room(const struct function_planning *planning, const struct pg_rare_block *first,
                     const struct pg_rare_block *last)
{
    uint32_t needed = first->first + PG_RARE_PATCH_SIZE, end = last->end;
    while (end < needed && end < planning->symbol->end && !goes_on(last->flow)) {
        struct pg_rare_instruction instruction = pg_rare_host_decode(bytes_at(planning, end));
        if (!instruction.is_padding)
            break;
        end += instruction.size;
    }
    for (uint32_t pc = last->end; pc < PG_MIN(end, needed); pc++)
        if (planning->marks[pc])
            return false;
    return end >= needed;
}

static void copy_stretch(const struct function_planning *planning, struct pg_rare_block *first,
                         struct pg_rare_block *last)
{
    struct pg_counting_plan *plan = planning->plan;
    struct pg_rare_copies *copies = &plan->copies;
    pg_vec_push(&plan->patches, (struct pg_rare_patch){first->first, (uint32_t)copies->bytes.count});
    for (struct pg_rare_block *block = first; block <= last; block++) {
        uint32_t number = (uint32_t)(block - plan->blocks.items);
        block->has_counter = true;
        pg_rare_host_count(copies, COUNTERS_IN_BLOCK * number);
        for (uint32_t pc = block->first; pc < block->end;) {
            struct pg_str bytes = bytes_at(planning, pc);
            bytes.size = pg_rare_host_decode(bytes).size;
            pg_rare_host_copy(copies, bytes, pc, number);
            pc += (uint32_t)bytes.size;
        }
    }
    last->has_exit_counter = last->flow == PG_FLOW_CONDITIONAL;
    if (last->has_exit_counter)
        pg_rare_host_count(copies, COUNTERS_IN_BLOCK * (uint32_t)(last - plan->blocks.items) + 1);
    if (last->flow == PG_FLOW_CONDITIONAL || last->flow == PG_FLOW_PLAIN)
        pg_rare_host_jump(copies, last->end);
}

static void copy_function(const struct function_planning *planning)
{
    struct pg_rare_block *first = planning->plan->blocks.items + planning->function->first_block;
    struct pg_rare_block *end = first + planning->function->block_count;
    for (struct pg_rare_block *last; first < end; first = last + 1) {
        last = first;
        while (!last->is_pinned && last + 1 < end && !last[1].is_entered && !last[1].is_pinned)
            last++;
        if (!first->is_pinned && has_room(planning, first, last))
            copy_stretch(planning, first, last);
    }
}

static struct function_planning planning_for(struct pg_counting_plan *plan, const uint8_t *marks,
                                             struct pg_planned_function *function)
{
    const struct pg_code *code = &plan->binary->code;
    return (struct function_planning){plan, marks, function,
                                      &code->ranges.items[pg_code_range_index(code, function->range.start)]};
}

bool pg_counting_plan_make(struct pg_counting_plan *plan)
{
    PG_AUTO_FREE uint8_t *marks = pg_alloc(plan->binary->text.size, sizeof *marks);
    if (!pg_find_entrances(plan->binary, marks))
        return false;
    PG_EACH (function, &plan->functions) {
        struct function_planning planning = planning_for(plan, marks, function);
        function->first_block = (uint32_t)plan->blocks.count;
        if (!find_blocks(&planning))
            plan->blocks.count = function->first_block;
        function->block_count = (uint32_t)plan->blocks.count - function->first_block;
    }
    PG_KEEP_IF(function, &plan->functions, function->block_count);

    uint64_t counters_size = plan->blocks.count * COUNTERS_IN_BLOCK * sizeof(uint64_t);
    plan->copies.counts_size = pg_rare_whole_pages(counters_size) + PG_RARE_TABLE_SIZE;
    pg_rare_host_begin(&plan->copies, plan->binary->text.size);
    PG_EACH (function, &plan->functions) {
        struct function_planning planning = planning_for(plan, marks, function);
        if (plan->copies.bytes.count < MAX_COPIES_SIZE)
            copy_function(&planning);
    }
    pg_vec_extend(&plan->copies.bytes, pg_rare_whole_pages(plan->copies.bytes.count));
    return plan->patches.count > 0;
}

static bool starts_function(const struct pg_code *code, uint32_t pc)
{
    size_t index = pg_code_range_index(code, pc);
    return index < code->ranges.count && code->ranges.items[index].start == pc && pg_code_flow(code, pc);
}

/* The entries of the table that are in use, by their keys. */
static void list_indirect_branches(const struct pg_counting_plan *plan, const void *counts, pg_keyeds *ret)
{
    const struct pg_rare_table_entry *end = (const void *)((const char *)counts + plan->copies.counts_size);
    for (const struct pg_rare_table_entry *entry = end - PG_RARE_TABLE_SIZE / sizeof *entry; entry < end; entry++)
        if (entry->key >> 32 && entry->count)
            pg_vec_push(ret, (struct pg_keyed){entry->key - (UINT64_C(1) << 32), entry->count});
    pg_sort_keyed(ret->items, ret->count);
}

/* Returns whether the function has run. */
static bool read_counters(struct pg_rare_block *blocks, size_t count, const uint64_t *counters)
{
    bool has_run = false;
    for (size_t i = 0; i < count; i++, counters += COUNTERS_IN_BLOCK) {
        blocks[i].count = blocks[i].has_counter ? counters[0] : PG_UNKNOWN_COUNT;
        blocks[i].passed = blocks[i].has_exit_counter ? counters[1] : PG_UNKNOWN_COUNT;
        blocks[i].jumped = PG_UNKNOWN_COUNT;
        has_run |= blocks[i].has_counter && blocks[i].count;
    }
    return has_run;
}

static void read_indirect_branches(const struct pg_counting_plan *plan, const struct pg_planned_function *function,
                                   const pg_keyeds *branches, struct pg_rare_function *ret)
{
    size_t next;
    PG_PARTITION(next, branches->count, branches->items[next].key >> 32 < function->first_block);
    for (; next < branches->count; next++) {
        struct pg_keyed branch = branches->items[next];
        uint32_t number = (uint32_t)(branch.key >> 32), target = (uint32_t)branch.key;
        if (number - function->first_block >= function->block_count)
            break;
        struct pg_rare_block *entered =
            pg_rare_block_at(plan->blocks.items + function->first_block, function->block_count, target);
        if (starts_function(&plan->binary->code, target))
            pg_vec_push(&ret->calls, (struct pg_counter){target, plan->blocks.items[number].last, branch.value});
        else if (entered)
            entered->indirect_entries += branch.value;
    }
}

void pg_counting_plan_read(struct pg_counting_plan *plan, const void *counts, struct pg_rare_binary *ret)
{
    const struct pg_code *code = &plan->binary->code;
    PG_AUTO_FREE pg_keyeds indirect_branches = {0};
    list_indirect_branches(plan, counts, &indirect_branches);
    PG_EACH (function, &plan->functions) {
        struct pg_rare_block *blocks = plan->blocks.items + function->first_block;
        if (!read_counters(blocks, function->block_count,
                           (const uint64_t *)counts + (size_t)COUNTERS_IN_BLOCK * function->first_block))
            continue;
        pg_vec_push(&ret->functions, (struct pg_rare_function){.range = function->range, .sampled = function->sampled});
        struct pg_rare_function *counted = &pg_vec_last(&ret->functions);
        read_indirect_branches(plan, function, &indirect_branches, counted);
        pg_rare_complete_flow(blocks, function->block_count);
        for (const struct pg_rare_block *block = blocks; block < blocks + function->block_count; block++) {
            /* A conversion decodes the code by other means, and refuses counts that do not fit its instructions. */
            if (!block->count || !pg_code_flow(code, block->first) || !pg_code_flow(code, block->last))
                continue;
            pg_vec_push(&counted->blocks, (struct pg_counter){block->last, block->first, block->count});
            uint64_t calls = block->flow == PG_FLOW_CALL ? block->count : block->jumped;
            if (calls && starts_function(code, block->target))
                pg_vec_push(&counted->calls, (struct pg_counter){block->target, block->last, calls});
        }
    }
}

void pg_counting_plan_deinit(struct pg_counting_plan *plan)
{
    free(plan->functions.items);
    free(plan->blocks.items);
    free(plan->patches.items);
    free(plan->copies.bytes.items);
    free(plan->copies.fixups.items);
}
