#include "../sites.h"

TEST(constants_are_followed_through_registers)
{
    assert_call(LAST_SITE(direct, "mov x0, #22\n mov w8, #167\n str x8, [sp]\n svc 0"), 167, 22);
    assert_call(LAST_SITE(copied, "mov x20, #98\n bl .\n mov x0, xzr\n mov x8, x20\n svc 0"), 98, 0);
}

TEST(a_number_from_the_caller_or_from_memory_is_not_constant)
{
    assert_call(LAST_SITE(argument, "mov x0, #1\n ret\n mov x8, x0\n svc 0"), PG_NOT_CONSTANT, PG_NOT_CONSTANT);
    assert_call(LAST_SITE(loaded, "mov x8, #1\n ldr x8, [sp]\n svc 0"), PG_NOT_CONSTANT, PG_NOT_CONSTANT);
    assert_call(LAST_SITE(paired, "mov x8, #1\n mov x0, #1\n ldp x0, x8, [sp]\n svc 0"), PG_NOT_CONSTANT,
                PG_NOT_CONSTANT);
}

TEST_MAIN(cmocka_unit_test(constants_are_followed_through_registers),
          cmocka_unit_test(a_number_from_the_caller_or_from_memory_is_not_constant))
