#include "counters/branch_fit.h"

#include "binary/thunks.h"

/* The kernel rewrites its own NOPs, jumps and calls when it boots. In another build nearly all branches misfit. */
static const double most_misfitting = 0.02, most_misfitting_in_kernel = 0.6;

/* A branch that enters or leaves the binary's functions says nothing, because an interrupt can do so anywhere. */
void pg_branch_fit_add(struct pg_branch_fit *fit, const struct pg_code *code, uint32_t from, uint32_t to,
                       uint64_t count)
{
    if (!pg_code_flow(code, from) || !pg_code_flow(code, to))
        return;
    uint32_t target = pg_code_direct_target(code, from);
    bool fits = target == PG_EXTERNAL ? pg_code_flow(code, from) != PG_FLOW_PLAIN
                                      : target == to || pg_thunks_follow(code, target) == to;
    fit->judged += (double)count;
    fit->misfitting += fits ? 0 : (double)count;
}

struct pg_error *pg_branch_fit_check(struct pg_branch_fit fit, const struct pg_binary *binary, const char *path)
{
    bool in_kernel = binary->elf->kind == PG_ELF_RELOCATABLE || binary->text.base >> 63;
    if (fit.misfitting <= fit.judged * (in_kernel ? most_misfitting_in_kernel : most_misfitting))
        return NULL;
    return pg_error_new(PG_ERROR_BAD_INPUT,
                        "%s: %.0f%% of its branches start at no branch instruction of %s, or at one that leads "
                        "elsewhere\nthe file is of another build; pass the binary that it was made with",
                        path, 100 * fit.misfitting / fit.judged, binary->elf->path);
}
