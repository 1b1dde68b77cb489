#include "unwind/exceptions.h"

#include "arch/arch.h"

static bool is_kernel(uint64_t address)
{
    return !address || address >= PG_KERNEL_SPACE;
}

bool pg_is_exception(struct pg_branch branch)
{
    return is_kernel(branch.from) || is_kernel(branch.to);
}

/* Both addresses of a branch are tested at once. Taking 1 from 0 sets the bit that the kernel's addresses have. */
bool pg_has_exception(const struct pg_branch *branches, size_t count)
{
    uint64_t __attribute__((vector_size(sizeof *branches))) addresses, bits = {0};
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        memcpy(&addresses, &branches[i], sizeof addresses);
        bits |= addresses | (addresses - 1);
    }
    return (bits[0] | bits[1]) >= PG_KERNEL_SPACE;
}

size_t pg_exceptions_remove_all(const struct pg_branch *branches, size_t count, struct pg_branch *ret)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!pg_is_exception(branches[i]))
            ret[kept++] = branches[i];
    return kept;
}

size_t pg_exceptions_remove(const struct pg_branch *branches, size_t count, struct pg_branch *ret)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_kernel(branches[i].from) || is_kernel(branches[i].to)) {
            ret[kept++] = branches[i];
            continue;
        }
        size_t entry = i + 1;
        while (entry < count && is_kernel(branches[entry].from))
            entry++;

        /* The record begins inside this visit. The newest branch must stay, since it stands for the sample. */
        if (entry == count && kept)
            break;

        /* After an interrupt or a fault the same instruction runs again, and after a system call the next one. */
        if (entry < count && is_kernel(branches[entry].to) &&
            branches[i].to - branches[entry].from <= PG_MAX_INSTRUCTION_SIZE && (kept || entry + 1 < count))
            i = entry;
        else
            ret[kept++] = branches[i];
    }
    return kept;
}
