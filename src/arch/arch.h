/* Everything that depends on the architecture of the sampled machine. Each ELF file points to one constant table,
 * and no code outside src/arch asks which one it is.
 *
 * To add an architecture:
 *  1. Make src/arch/NAME/table.c with a `struct pg_arch`, and list its files in src/arch/meson.build. Each member
 *     below says what it must do.
 *  2. Add the table to the list in list.c. From then on pg_elf_open accepts such files.
 *  3. Test the decoder in tests/unit/arch/NAME, and compare it with llvm-objdump on a large library, as
 *     tests/cli/test_instructions.py does. One wrong boundary changes counts without any other sign.
 *  4. Record with tests/lbrsim and compare the profiles with those of llvm-profgen.
 * That is all that converting needs. To record on such a machine, the samplers in src/record need a back end too.
 *
 * The rest of profgen takes for granted that the files are 64-bit and little-endian, that no instruction is longer
 * than PG_MAX_INSTRUCTION_SIZE, and that a call returns to the instruction after it. */
#pragma once

#include "base/str.h"

enum { PG_MAX_INSTRUCTION_SIZE = 15 };

/* What an instruction does to the flow of control. Those from PG_FLOW_JUMP on never go on to the next instruction
 * without a taken branch. */
enum pg_flow {
    PG_FLOW_INVALID, /* not an instruction */
    PG_FLOW_PLAIN,
    PG_FLOW_CONDITIONAL,
    PG_FLOW_INDIRECT_JUMP,
    PG_FLOW_JUMP,
    PG_FLOW_CALL, /* direct or indirect */
    PG_FLOW_RETURN,
};

struct pg_instruction {
    uint8_t size; /* at least 1; for bytes that are no instruction, how many to step over */
    enum pg_flow flow;
};

/* Some architectures keep data among the code, and mark where each begins with a symbol such as $d or $x. */
enum pg_mapping_symbol { PG_NO_MAPPING_SYMBOL, PG_MAPPING_SYMBOL_CODE, PG_MAPPING_SYMBOL_DATA };

struct pg_thunk_code {
    uint32_t size; /* up to the end of its branch */
    uint64_t target;
};

struct pg_arch {
    const char *name;     /* as messages spell it */
    uint16_t elf_machine; /* e_machine */

    /* How a recording's architecture is recognised: by the name in its header, as uname -m prints it, or by the
     * prefixes of the file names of glibc's and musl's dynamic loaders. */
    const char *kernel_name, *loaders[2];

    /* The length and flow of the instruction at the start of `bytes`, which is not empty. It reads nothing beyond
     * them, and any thread may call it. */
    struct pg_instruction (*decode)(struct pg_str bytes);

    /* Given exactly the bytes of a jump or call and its flow, gives the distance from its first byte to its target.
     * False if the instruction does not state its target. */
    bool (*branch_distance)(struct pg_str instruction, enum pg_flow flow, int64_t *ret);

    /* Given exactly the bytes of an instruction, tells whether compilers or linkers fill gaps in the code with it. */
    bool (*is_padding)(struct pg_str instruction);

    /* Debug sections of kernel modules need relocating. If a relocation of this type stores a symbol's value plus the
     * addend, this gives the number of bytes that it stores; otherwise 0. */
    size_t (*relocation_size)(uint32_t type);

    /* A frame-pointer walk misses the caller while a function's frame is not yet built or already gone. That may affect
     * this many instructions at the start of a function, and this many up to and including a return. */
    unsigned unsafe_after_entry, unsafe_until_return;

    /* Copies return addresses without the signatures or tags that they have on the stack. `known` is a plain address in
     * the binary. A return address that needs more address bits than `known` may lose them, since it is outside the
     * binary anyway. NULL if return addresses are plain. */
    void (*strip_return_addresses)(const uint64_t *frames, size_t count, uint64_t known, uint64_t *ret);

    /* Recognises mapping symbols by name. NULL if the architecture has none. */
    enum pg_mapping_symbol (*mapping_symbol)(struct pg_str name);

    /* False unless the code of this symbol is a linker's thunk. `bytes` reach up to the next symbol. NULL if every
     * direct branch reaches its target without a thunk. */
    bool (*read_thunk)(struct pg_str name, struct pg_str bytes, uint64_t address, struct pg_thunk_code *ret);

    /* Whether a program's branches are joined around its visits to the kernel; see unwind/exceptions.h. Where they are
     * not, a visit counts as a call of another binary, as it does in llvm-profgen. */
    bool joins_around_exceptions;

    /* Whether the architecture has hardware that samples single branches; see unwind/single_branches.h. */
    bool samples_single_branches;

    /* The kernel's functions start with a call of this function, which the kernel turns into a NOP as it loads them.
     * In a module, the call ends this many bytes after the place of its relocation. NULL if there are no such calls. */
    const char *ftrace_hook;
    unsigned ftrace_relocation_size;

    /* For listings: capstone's cs_arch, cs_mode and value for CS_OPT_SYNTAX. */
    struct {
        int arch, mode, syntax;
    } capstone;

    /* The numbers by which call frame information names these registers. */
    struct {
        unsigned stack_pointer, frame_pointer, return_address;
    } dwarf_registers;
};
