#include "collect/addresses.h"

#include "binary/leaves.h"

static uint32_t pc_of(const struct pg_binary *binary, const struct pg_placement *placement, uint64_t address)
{
    uint32_t pc;
    pg_placement_translate(placement, binary->text, &address, 1, &pc);
    return pc;
}

/* Returns whether the stack has any. */
static bool add_calls(struct pg_address_counts *counts, const struct pg_binary *binary, const uint64_t *frames,
                      const struct pg_sample *sample, uint64_t weight, const struct pg_placement *placement)
{
    const struct pg_code *code = &binary->code;
    bool any = false;
    frames = pg_placement_strip_frames(placement, code->arch, frames, sample->frame_count, &counts->stripped_frames);
    uint32_t inner = pc_of(binary, placement, frames[0]);

    /* Before a function has built its frame, the next frame is that of its caller's caller. */
    bool is_caller_missing = pg_code_lacks_frame(code, inner);
    for (uint32_t i = 1; i < sample->frame_count; i++, is_caller_missing = false) {
        uint32_t outer = pc_of(binary, placement, frames[i]);
        if (!is_caller_missing && pg_code_returns_to(code, outer)) {
            uint32_t callee =
                pg_code_flow(code, inner) ? code->ranges.items[pg_code_range_index(code, inner)].start : PG_EXTERNAL;
            pg_tally_add(&counts->samples.calls,
                         (struct pg_tally_key){.from = pg_code_call_before(code, outer), .to = callee}, weight);
            any = true;
        }
        inner = outer;
    }
    return any;
}

enum pg_address_use pg_address_counts_add(struct pg_address_counts *counts, const struct pg_binary *binary,
                                          const struct pg_batch *batch, const struct pg_sample *sample, uint64_t weight,
                                          const struct pg_placement *placement)
{
    bool has_calls = sample->frame_count &&
                     add_calls(counts, binary, batch->frames.items + sample->first_frame, sample, weight, placement);
    uint32_t pc = pc_of(binary, placement, sample->address);
    uint8_t mark = pg_code_mark(&binary->code, pc);
    if (mark == PG_MARK_OUTSIDE)
        return has_calls ? PG_ADDRESS_ONLY_CALLS : PG_ADDRESS_UNUSED;
    pg_count_add(&counts->stats.used, sample->repeats);
    pg_count_add(&counts->stats.walk.branches, weight);

    /* A jump may pass over a prefix, as glibc's does over a lock. */
    if (mark == PG_MARK_INSIDE) {
        pg_count_add(&counts->stats.walk.misplaced, weight);
        pc = pg_code_previous(&binary->code, pc);
    }
    if (pc != PG_EXTERNAL)
        pg_tally_add(&counts->samples.hits, (struct pg_tally_key){.from = pc}, weight);
    return PG_ADDRESS_USED;
}

bool pg_address_counts_add_access(struct pg_address_counts *counts, const struct pg_binary *binary,
                                  const pg_vtables *vtables, const struct pg_batch *batch,
                                  const struct pg_sample *sample, uint64_t weight, const struct pg_placement *placement)
{
    uint32_t pc = pc_of(binary, placement, sample->address), vtable;
    if (!pg_code_flow(&binary->code, pc))
        return false;

    /* A binary is loaded as a whole, so its data has moved as far as its code. */
    uint64_t bias = sample->address - (binary->text.base + pc);
    if (!pg_vtable_at(vtables, batch->branches.items[sample->first_branch].from - bias, &vtable))
        return false;
    pg_tally_add(&counts->vtable_loads, (struct pg_tally_key){.from = pc, .to = vtable}, weight);
    return true;
}

void pg_address_counts_deinit(struct pg_address_counts *counts)
{
    pg_address_samples_deinit(&counts->samples);
    pg_tally_deinit(&counts->vtable_loads);
    free(counts->stripped_frames.items);
}
