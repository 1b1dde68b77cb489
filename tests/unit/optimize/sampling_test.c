#include "optimize/sampling.h"

#include "test.h"

TEST(a_line_is_emulated_only_if_all_its_programs_are)
{
    assert_true(pg_command_is_emulated("qemu-riscv64 -L /usr/riscv64-linux-gnu ./app"));
    assert_true(pg_command_is_emulated("cd out && QEMU_CPU=max exec /usr/bin/qemu-ppc-static app; valgrind ./app"));
    assert_false(pg_command_is_emulated(""));
    assert_false(pg_command_is_emulated("./grep valgrind qemu-8.tar"));
    assert_false(pg_command_is_emulated("qemu-riscv64 generate | ./app"));
    assert_false(pg_command_is_emulated("build/qemu-riscv64 guest"));
    assert_false(pg_command_is_emulated("qemu-img convert a b"));
}

TEST_MAIN(cmocka_unit_test(a_line_is_emulated_only_if_all_its_programs_are))
