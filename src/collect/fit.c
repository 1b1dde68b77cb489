#include "collect/fit.h"

enum { MAX_EXACT = 3 };

enum evidence { NO_EVIDENCE, MISFITS, FITS, FITS_EXACTLY };

/* Whether an indirect branch is likely to lead there: to a function, or back from a call. */
static bool is_entry(const struct pg_binary *binary, uint32_t pc)
{
    return !binary->symbols.complete || pg_code_call_before(&binary->code, pc) != PG_EXTERNAL ||
           pg_symbols_within(&binary->symbols, pc, pc + 1).count;
}

static enum evidence judge_branch(const struct pg_binary *binary, struct pg_branch branch, uint64_t bias)
{
    const struct pg_code *code = &binary->code;
    uint32_t from = pg_text_pc(binary->text, branch.from - bias), to = pg_text_pc(binary->text, branch.to - bias);
    enum pg_flow flow = pg_code_flow(code, from);
    if (pg_code_mark(code, from) == PG_MARK_INSIDE || pg_code_mark(code, to) == PG_MARK_INSIDE)
        return MISFITS;
    if (!flow && !pg_code_flow(code, to))
        return NO_EVIDENCE;
    /* An interrupt leaves from any instruction, and comes back to it. */
    if (branch.from >= PG_KERNEL_SPACE || branch.to >= PG_KERNEL_SPACE)
        return FITS;
    if (flow == PG_FLOW_PLAIN)
        return MISFITS;
    if (flow == PG_FLOW_JUMP || flow == PG_FLOW_CONDITIONAL)
        return to != PG_EXTERNAL && pg_code_jump_target(code, from) == to ? FITS_EXACTLY : MISFITS;
    if (flow == PG_FLOW_CALL && pg_code_call_target(code, from) != PG_EXTERNAL)
        return pg_code_call_target(code, from) == to ? FITS_EXACTLY : MISFITS;
    return flow == PG_FLOW_INDIRECT_JUMP || !pg_code_flow(code, to) || is_entry(binary, to) ? FITS : MISFITS;
}

/* Whether the code between a branch's target and the next branch's source could not have run straight through. */
static bool is_impossible_range(const struct pg_binary *binary, uint64_t start, uint64_t end)
{
    uint32_t first = pg_text_pc(binary->text, start), last = pg_text_pc(binary->text, end);
    return pg_code_flow(&binary->code, first) && pg_code_flow(&binary->code, last) &&
           !pg_code_falls_through(&binary->code, first, last);
}

struct pg_fit pg_fit_of(const struct pg_binary *binary, const struct pg_image *image, const struct pg_batch *batch,
                        const struct pg_sample *sample)
{
    const struct pg_branch *branches = batch->branches.items + sample->first_branch;
    struct pg_fit fit = {0};
    if (batch->only_addresses) {
        uint32_t pc = pg_image_holds(image, sample->address) ? pg_text_pc(binary->text, sample->address - image->bias)
                                                             : PG_EXTERNAL;
        fit.fitting = pg_code_flow(&binary->code, pc) != PG_FLOW_INVALID;
        fit.misfitting = pg_code_mark(&binary->code, pc) == PG_MARK_INSIDE;
        return fit;
    }
    uint64_t exact_sources[MAX_EXACT] = {0};
    for (uint32_t i = 0; i < sample->branch_count; i++) {
        struct pg_branch branch = branches[i];
        if (!pg_image_holds(image, branch.from) && !pg_image_holds(image, branch.to))
            continue;
        enum evidence evidence = judge_branch(binary, branch, image->bias);
        if (evidence == FITS && i &&
            is_impossible_range(binary, branch.to - image->bias, branches[i - 1].from - image->bias))
            evidence = MISFITS;
        fit.fitting += evidence >= FITS;
        fit.misfitting += evidence == MISFITS;
        if (evidence == FITS_EXACTLY && fit.exact < MAX_EXACT && branch.from != exact_sources[0] &&
            branch.from != exact_sources[1])
            exact_sources[fit.exact++] = branch.from;
    }
    return fit;
}
