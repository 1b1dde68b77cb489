#include "arch/x86_64/table.h"

#include <capstone/capstone.h>
#include <elf.h>

#include "arch/x86_64/decode.h"
#include "arch/x86_64/known_forms.h"

static size_t relocation_size(uint32_t type)
{
    switch (type) {
    case R_X86_64_64: return 8;
    case R_X86_64_32: return 4;
    default: return 0;
    }
}

/* A NOP of any length, or int3. */
static bool is_padding(struct pg_str instruction)
{
    while (pg_str_eat(&instruction, "\x66") || pg_str_eat(&instruction, "\x2e"))
        ;
    return pg_str_is(instruction, "\x90") || pg_str_is(instruction, "\xcc") || pg_str_starts(instruction, "\x0f\x1f");
}

const struct pg_arch pg_arch_x86_64 = {
    .name = "x86-64",
    .elf_machine = EM_X86_64,
    .kernel_name = "x86_64",
    .loaders = {"ld-linux-x86-64.so", "ld-musl-x86_64.so"},
    .decode = pg_x86_decode_remembering,
    .branch_distance = pg_x86_branch_distance,
    .is_padding = is_padding,
    .relocation_size = relocation_size,
    .unsafe_after_entry = 2,  /* push %rbp; mov %rsp, %rbp */
    .unsafe_until_return = 2, /* pop %rbp; ret */
    .ftrace_hook = "__fentry__",
    .ftrace_relocation_size = 4,
    .capstone = {CS_ARCH_X86, CS_MODE_64, CS_OPT_SYNTAX_ATT},
    .dwarf_registers = {.stack_pointer = 7, .frame_pointer = 6, .return_address = 16},
};
