#include "record/software/x86_64/decode.h"
#include "test.h"

#define BYTES(text) ((struct pg_str){text, sizeof(text) - 1})
#define BIT(number) (UINT64_C(1) << (number))

static struct pg_x86_step decode(struct pg_str code)
{
    return pg_x86_decode_step(code, &(struct pg_x86_native_form){0});
}

TEST(instructions_with_outside_effects_stop_the_emulator)
{
    static const char *const stops[] = {
        "\x0f\x05",                 /* syscall */
        "\xcd\x80",                 /* int 0x80 */
        "\xcc",                     /* int3 */
        "\x0f\x31",                 /* rdtsc */
        "\x0f\xc7\xf0",             /* rdrand */
        "\xf3\x90",                 /* pause */
        "\xfd",                     /* std */
        "\x9d",                     /* popf */
        "\x8e\xe0",                 /* mov %eax, %fs */
        "\xf3\x48\x0f\xae\xd0",     /* wrfsbase */
        "\x0f\x01\xef",             /* wrpkru */
        "\x0f\xae\x20",             /* xsave */
        "\x48\x0f\xab\x08",         /* bts %rcx, (%rax) */
        "\x66\x0f\xf7\xc1",         /* maskmovdqu */
        "\x66\x0f\x38\xf8\x08",     /* movdir64b */
        "\xc4\xe2\x69\x90\x04\x88", /* vpgatherdd */
        "\xc7\xf8\x01\x01\x01\x01", /* xbegin */
        "\x0f\xa2",                 /* cpuid */
        "\xd7",                     /* xlat */
        "\x0f\xae\x01",             /* fxsave */
        "\xe2\x01",                 /* loop */
        "\xf3\xa6",                 /* repe cmpsb */
        "\x48\xcf",                 /* iretq */
        "\xff\x28",                 /* ljmp */
        "\xd5\x10\x01\xc0",         /* APX */
        "\x62\xf4\x7c\x18\x01\xc8", /* APX */
        "\x62\xf9\x7c\x48\x10\x07", /* APX: vmovups (%r23), %zmm0 */
        "\x62\xe1\x7e\x08\x2d\xc1", /* APX: vcvtss2si %xmm1, %r16d */
        "\x48\x8b\x80\x01",         /* cut short */
    };
    struct pg_x86_native_form form;
    for (size_t i = 0; i < PG_LENGTH(stops); i++)
        if (pg_x86_decode_step(pg_str_of(stops[i]), &form).action != PG_DO_STOP)
            fail_msg("instruction %zu would run", i);
}

TEST(the_native_form_reaches_memory_through_a_register_that_it_does_not_use)
{
    struct pg_x86_native_form form;
    struct pg_x86_step step =
        pg_x86_decode_step(BYTES("\x64\x48\x6b\x6c\x88\x10\x07"), &form); /* imul $7, %fs:16(%rax,%rcx,4), %rbp */
    assert_int_equal(step.action, PG_DO_NATIVE);
    assert_true(step.base == PG_RAX && step.index == PG_RCX && step.scale == 4 && step.displacement == 16);
    assert_int_equal(step.needs, BIT(PG_FS_BASE_BIT));
    assert_int_equal(step.pointer, PG_RSI);
    assert_int_equal(form.size, 5);
    assert_memory_equal(form.bytes, "\x48\x6b\x6e\x00\x07", 5); /* imul $7, 0(%rsi), %rbp */
}

TEST(evex_scales_a_short_displacement)
{
    assert_int_equal(decode(BYTES("\x62\xf1\xfe\x48\x6f\x47\x02")).displacement, 128); /* vmovdqu64 128(%rdi), %zmm0 */
}

TEST(a_step_says_which_vector_registers_it_needs_and_defines)
{
    struct pg_x86_step load = decode(BYTES("\x0f\x10\x1f")); /* movups (%rdi), %xmm3 */
    assert_true(!load.needs && load.defines == 3 && !load.defines_upper);
    struct pg_x86_step half = decode(BYTES("\x0f\x16\x1f")); /* movhps (%rdi), %xmm3 */
    assert_int_equal(half.defines, PG_NO_BIT);
    struct pg_x86_step zero = decode(BYTES("\xc5\xe9\xef\xca")); /* vpxor %xmm2, %xmm2, %xmm1 */
    assert_true(!zero.needs && zero.defines == 1 && zero.defines_upper);
    struct pg_x86_step add = decode(BYTES("\xc5\xed\xfe\xcb")); /* vpaddd %ymm3, %ymm2, %ymm1 */
    assert_true(add.needs == (BIT(2) | BIT(3)) && add.needs_upper);
    struct pg_x86_step merge = decode(BYTES("\x62\xf1\xfe\x4a\x6f\x0f")); /* vmovdqu64 (%rdi), %zmm1{%k2} */
    assert_int_equal(merge.needs, BIT(1) | BIT(PG_FIRST_MASK_BIT + 2));
    assert_int_equal(decode(BYTES("\xd9\xe8")).needs, BIT(PG_OTHER_STATE_BIT)); /* fld1 */
}

TEST_MAIN(cmocka_unit_test(instructions_with_outside_effects_stop_the_emulator),
          cmocka_unit_test(the_native_form_reaches_memory_through_a_register_that_it_does_not_use),
          cmocka_unit_test(evex_scales_a_short_displacement),
          cmocka_unit_test(a_step_says_which_vector_registers_it_needs_and_defines))
