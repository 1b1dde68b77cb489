#include "arch/list.h"

#include <elf.h>

#include "arch/disassembler.h"
#include "test.h"

/* A new table is checked here without any change to this file. */
TEST(every_table_is_complete)
{
    size_t tables = 0;
    for (unsigned machine = 0; machine < EM_NUM; machine++) {
        const struct pg_arch *arch = pg_arch_of_elf_machine(machine);
        if (!arch)
            continue;
        tables++;
        PG_AUTO_FREE char *names = pg_arch_supported_names();
        assert_non_null(strstr(names, arch->name));
        assert_true(arch->branch_distance && arch->unsafe_after_entry && arch->unsafe_until_return);
        assert_int_equal(arch->relocation_size(0), 0);
        assert_ptr_equal(pg_arch_of_kernel_name(arch->kernel_name), arch);
        for (size_t i = 0; i < PG_LENGTH(arch->loaders); i++)
            assert_ptr_equal(pg_arch_of_loader(pg_str_of(arch->loaders[i])), arch);
        assert_int_not_equal(arch->dwarf_registers.stack_pointer, arch->dwarf_registers.frame_pointer);
        PG_CLEANUP(pg_disassembler_close) struct pg_disassembler disassembler = {0};
        assert_ok(pg_disassembler_open(&disassembler, arch));

        /* The bytes are on the heap, so that a sanitizer sees any read beyond them. */
        uint64_t seed = machine;
        for (int round = 0; round < 20000; round++) {
            size_t size = 1 + random_below(&seed, 20);
            PG_AUTO_FREE char *bytes = pg_alloc(size, 1);
            for (size_t i = 0; i < size; i++)
                bytes[i] = (char)random_next(&seed);
            struct pg_instruction found = arch->decode((struct pg_str){bytes, size});
            assert_in_range(found.size, 1, PG_MIN(size, PG_MAX_INSTRUCTION_SIZE));
        }
    }
    assert_true(tables);
}

TEST_MAIN(cmocka_unit_test(every_table_is_complete))
