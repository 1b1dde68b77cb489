#include <Zydis/Zydis.h>

#include "arch/disassembler.h"
#include "arch/x86_64/table.h"
#include "test.h"

#define BYTES(text) ((struct pg_str){text, sizeof(text) - 1})

enum { INDIRECT = INT32_MIN };

TEST(lengths_flows_and_targets)
{
    const struct {
        struct pg_str bytes;
        enum pg_flow flow;
        int64_t distance;
    } examples[] = {
        {BYTES("\x55"), PG_FLOW_PLAIN, INDIRECT},                             /* push %rbp */
        {BYTES("\x48\xb8\1\2\3\4\5\6\7\x08"), PG_FLOW_PLAIN, INDIRECT},       /* movabs */
        {BYTES("\x62\xf1\x7d\x48\x6f\x44\x24\x01"), PG_FLOW_PLAIN, INDIRECT}, /* vmovdqa32 64(%rsp), %zmm0 */
        {BYTES("\xd5\x18\x01\xc0"), PG_FLOW_PLAIN, INDIRECT},                 /* APX: add %rax, %r16 */
        {BYTES("\x74\xfe"), PG_FLOW_CONDITIONAL, 0},                          /* je . */
        {BYTES("\x0f\x85\x00\x01\0\0"), PG_FLOW_CONDITIONAL, 262},            /* jne */
        {BYTES("\xeb\x10"), PG_FLOW_JUMP, 18},                                /* jmp */
        {BYTES("\xe9\xf0\xff\xff\xff"), PG_FLOW_JUMP, -11},                   /* jmp */
        {BYTES("\x3e\xff\xe0"), PG_FLOW_INDIRECT_JUMP, INDIRECT},             /* notrack jmp *%rax */
        {BYTES("\x67\xe8\x02\0\0\0"), PG_FLOW_CALL, 8},                       /* a call that ld has relaxed */
        {BYTES("\xff\x15\x02\0\0\0"), PG_FLOW_CALL, INDIRECT},                /* call *2(%rip) */
        {BYTES("\xff\x14\xe8"), PG_FLOW_CALL, INDIRECT},                      /* call *(%rax,%rbp,8) */
        {BYTES("\x41\xff\x94\xe8\x00\x01\0\0"), PG_FLOW_CALL, INDIRECT},      /* call *256(%r8,%rbp,8) */
        {BYTES("\xf3\xc3"), PG_FLOW_RETURN, INDIRECT},                        /* rep ret */
    };
    for (size_t i = 0; i < PG_LENGTH(examples); i++) {
        struct pg_instruction found = pg_arch_x86_64.decode(examples[i].bytes);
        assert_int_equal(found.size, examples[i].bytes.size);
        assert_int_equal(found.flow, examples[i].flow);
        int64_t distance = INDIRECT;
        assert_int_equal(pg_arch_x86_64.branch_distance(examples[i].bytes, found.flow, &distance),
                         examples[i].distance != INDIRECT);
        assert_int_equal(distance, examples[i].distance);
    }
}

TEST(an_instruction_that_is_cut_short_is_none)
{
    assert_int_equal(pg_arch_x86_64.decode(BYTES("\xe8\0\0\0")).flow, PG_FLOW_INVALID);
}

/* LLVM does not know the first Xeon Phi. */
static bool is_xeon_phi(ZydisISAExt extension)
{
    return extension == ZYDIS_ISA_EXT_KNC || extension == ZYDIS_ISA_EXT_KNCE || extension == ZYDIS_ISA_EXT_KNCV;
}

/* The two differ on purpose where profgen follows LLVM: it takes some prefixes for instructions, and it shortens the
 * distance of a branch with an operand-size prefix as AMD's processors do. */
TEST(random_instructions_have_the_lengths_and_targets_that_zydis_gives)
{
    ZydisDecoder zydis;
    ZydisDecoderInit(&zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    static const uint8_t escapes[] = {0x0f, 0x62, 0xc4, 0xc5, 0x48, 0x66, 0xff};
    uint64_t seed = 1;
    size_t compared = 0;
    for (int round = 0; round < 300000; round++) {
        uint64_t words[2] = {random_next(&seed), random_next(&seed)};
        uint8_t *bytes = (uint8_t *)words;
        if (round % 2)
            bytes[0] = escapes[random_below(&seed, PG_LENGTH(escapes))];
        ZydisDecodedInstruction theirs;
        if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&zydis, NULL, words, sizeof words, &theirs)))
            continue;
        bool relative = theirs.raw.imm[0].is_relative;
        struct pg_instruction ours = pg_arch_x86_64.decode((struct pg_str){(const char *)words, sizeof words});
        if ((ours.size == 1 && (bytes[0] & 0xfc) == 0xf0) ||
            (relative && memchr(bytes, 0x66, theirs.raw.prefix_count)) || is_xeon_phi(theirs.meta.isa_ext))
            continue;
        if (ours.size != theirs.length || !ours.flow)
            fail_msg("%016lx %016lx has %u bytes, not %u", __builtin_bswap64(words[0]), __builtin_bswap64(words[1]),
                     theirs.length, ours.size);
        int64_t distance = 0;
        bool direct =
            pg_arch_x86_64.branch_distance((struct pg_str){(const char *)words, ours.size}, ours.flow, &distance);
        assert_int_equal(direct, relative && theirs.mnemonic != ZYDIS_MNEMONIC_XBEGIN);
        if (direct)
            assert_int_equal(distance, theirs.length + theirs.raw.imm[0].value.s);
        compared++;
    }
    assert_true(compared > 100000);
}

TEST(listings_show_unknown_instructions_as_bytes)
{
    PG_CLEANUP(pg_disassembler_close) struct pg_disassembler disassembler = {0};
    assert_ok(pg_disassembler_open(&disassembler, &pg_arch_x86_64));
    PG_AUTO_FREE pg_buffer out = {0};
    pg_disassembler_put(&disassembler, 0x1000, BYTES("\x48\x89\xe5"), &out);
    pg_disassembler_put(&disassembler, 0x1003, BYTES("\x06\x07"), &out);
    assert_text(pg_buffer_str(&out), "\tmovq\t%rsp, %rbp\t.byte\t0x06, 0x07");
}

TEST_MAIN(cmocka_unit_test(lengths_flows_and_targets), cmocka_unit_test(an_instruction_that_is_cut_short_is_none),
          cmocka_unit_test(random_instructions_have_the_lengths_and_targets_that_zydis_gives),
          cmocka_unit_test(listings_show_unknown_instructions_as_bytes))
