#include "arch/aarch64/decode.h"

#include "base/memory.h"

struct branch_form {
    uint32_t mask, bits;
    enum pg_flow flow;
    uint8_t distance_low, distance_width; /* the field that counts the instructions to the target, if there is one */
};

static const struct branch_form forms[] = {
    {0xfc000000, 0x14000000, PG_FLOW_JUMP, 0, 26},         /* b */
    {0xfc000000, 0x94000000, PG_FLOW_CALL, 0, 26},         /* bl */
    {0xff000000, 0x54000000, PG_FLOW_CONDITIONAL, 5, 19},  /* b.cond, bc.cond */
    {0x7e000000, 0x34000000, PG_FLOW_CONDITIONAL, 5, 19},  /* cbz, cbnz */
    {0x7e000000, 0x36000000, PG_FLOW_CONDITIONAL, 5, 14},  /* tbz, tbnz */
    {0x7e000000, 0x74000000, PG_FLOW_CONDITIONAL, 5, 9},   /* cbgt and the other comparing branches */
    {0xfefff000, 0xd61f0000, PG_FLOW_INDIRECT_JUMP, 0, 0}, /* br, braa, brab, braaz, brabz */
    {0xfefff000, 0xd63f0000, PG_FLOW_CALL, 0, 0},          /* blr, blraa, blrab, blraaz, blrabz */
    {0xfffff000, 0xd65f0000, PG_FLOW_RETURN, 0, 0},        /* ret, retaa, retab, retaasppcr, retabsppcr */
    {0xffc0001f, 0x5500001f, PG_FLOW_RETURN, 0, 0},        /* retaasppc, retabsppc */
    {0xfffff000, 0xd69f0000, PG_FLOW_RETURN, 0, 0},        /* eret, eretaa, eretab */
};

static const struct branch_form *find_form(uint32_t word)
{
    /* These three bits mark the group of branches and system instructions. */
    if (pg_a64_field(word, 26, 3) != 5)
        return NULL;
    for (size_t i = 0; i < PG_LENGTH(forms); i++)
        if ((word & forms[i].mask) == forms[i].bits)
            return &forms[i];
    return NULL;
}

struct pg_instruction pg_a64_decode(struct pg_str bytes)
{
    if (bytes.size < PG_A64_SIZE)
        return (struct pg_instruction){(uint8_t)bytes.size, PG_FLOW_INVALID};
    uint32_t word;
    memcpy(&word, bytes.data, sizeof word);
    const struct branch_form *form = find_form(word);
    return (struct pg_instruction){PG_A64_SIZE, form ? form->flow : PG_FLOW_PLAIN};
}

bool pg_a64_branch_distance(struct pg_str instruction, enum pg_flow flow, int64_t *ret)
{
    if (flow <= PG_FLOW_PLAIN)
        return false;
    uint32_t word;
    memcpy(&word, instruction.data, sizeof word);
    const struct branch_form *form = find_form(word);
    if (!form || !form->distance_width)
        return false;
    *ret = PG_A64_SIZE * pg_a64_signed_field(word, form->distance_low, form->distance_width);
    return true;
}
