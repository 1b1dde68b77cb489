#include "arch/aarch64/table.h"

#include <capstone/capstone.h>
#include <elf.h>

#include "arch/aarch64/decode.h"
#include "arch/aarch64/thunk.h"

#if CS_API_MAJOR >= 6
#define CS_ARCH_ARM64 CS_ARCH_AARCH64
#endif

/* A signature fills the bits above the address, except for the one that tells the kernel's half from the user's. */
enum { KERNEL_HALF_BIT = 55, FEWEST_ADDRESS_BITS = 39 };

static size_t relocation_size(uint32_t type)
{
    switch (type) {
    case R_AARCH64_ABS64: return 8;
    case R_AARCH64_ABS32: return 4;
    default: return 0;
    }
}

static bool is_in_kernel_half(uint64_t address)
{
    return address >> KERNEL_HALF_BIT & 1;
}

/* A kernel has addresses of 39 to 52 bits, and no recording says how many. Keeping as many bits as `known` has is
 * enough for the frames in the same binary. */
static void strip_return_addresses(const uint64_t *frames, size_t count, uint64_t known, uint64_t *ret)
{
    uint64_t used = (is_in_kernel_half(known) ? ~known : known) | UINT64_C(1) << (FEWEST_ADDRESS_BITS - 1);
    uint64_t mask = UINT64_MAX >> __builtin_clzll(used);
    for (size_t i = 0; i < count; i++)
        ret[i] = is_in_kernel_half(frames[i]) ? frames[i] | ~mask : frames[i] & mask;
}

/* The names may go on after a dot, as in $d.12. */
static enum pg_mapping_symbol mapping_symbol(struct pg_str name)
{
    if (name.size < 2 || name.data[0] != '$' || (name.size > 2 && name.data[2] != '.'))
        return PG_NO_MAPPING_SYMBOL;
    if (name.data[1] == 'd')
        return PG_MAPPING_SYMBOL_DATA;
    return name.data[1] == 'x' ? PG_MAPPING_SYMBOL_CODE : PG_NO_MAPPING_SYMBOL;
}

/* A NOP. */
static bool is_padding(struct pg_str instruction)
{
    return pg_str_is(instruction, "\x1f\x20\x03\xd5");
}

const struct pg_arch pg_arch_aarch64 = {
    .name = "AArch64",
    .elf_machine = EM_AARCH64,
    .kernel_name = "aarch64",
    .loaders = {"ld-linux-aarch64.so", "ld-musl-aarch64.so"},
    .decode = pg_a64_decode,
    .branch_distance = pg_a64_branch_distance,
    .is_padding = is_padding,
    .relocation_size = relocation_size,
    .unsafe_after_entry = 2,  /* stp x29, x30, [sp, #-16]!; mov x29, sp */
    .unsafe_until_return = 2, /* ldp x29, x30, [sp], #16; ret */
    .strip_return_addresses = strip_return_addresses,
    .mapping_symbol = mapping_symbol,
    .read_thunk = pg_a64_read_thunk,
    .joins_around_exceptions = true,
    .samples_single_branches = true,
    .ftrace_hook = "_mcount",
    .ftrace_relocation_size = PG_A64_SIZE,
    .capstone = {CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, CS_OPT_SYNTAX_DEFAULT},
    .dwarf_registers = {.stack_pointer = 31, .frame_pointer = 29, .return_address = 30},
};
