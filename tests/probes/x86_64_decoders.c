/* Why profgen has its own decoder of instruction lengths:
 *
 *     x86_64_decoders BINARY
 *
 * It gives each instruction that profgen finds to capstone and to Zydis, counts those that they refuse or size
 * differently, and times all three. tests/cli/test_instructions.py holds profgen's lengths equal to llvm-objdump's. */
#include <Zydis/Zydis.h>
#include <capstone/capstone.h>
#include <stdio.h>
#include <time.h>

#include "arch/x86_64/decode.h"
#include "binary/binary.h"

struct sized_code {
    struct pg_str bytes; /* up to the end of the section */
    size_t size;
};

typedef PG_VEC(struct sized_code) sized_codes;

static csh capstone;
static cs_insn *capstone_result;
static ZydisDecoder zydis;

static size_t size_by_profgen(struct pg_str bytes)
{
    return pg_x86_decode(bytes).size;
}

static size_t size_by_capstone(struct pg_str bytes)
{
    const uint8_t *code = (const uint8_t *)bytes.data;
    uint64_t address = 0;
    return cs_disasm_iter(capstone, &code, &bytes.size, &address, capstone_result) ? capstone_result->size : 0;
}

static size_t size_by_zydis(struct pg_str bytes)
{
    ZydisDecodedInstruction result;
    ZyanStatus status = ZydisDecoderDecodeInstruction(&zydis, NULL, bytes.data, bytes.size, &result);
    return ZYAN_SUCCESS(status) ? result.length : 0;
}

/* LLVM, and so profgen, makes an instruction of a LOCK prefix. That is no fault of the others, so it is left out. */
static void list_instructions(const struct pg_code *code, sized_codes *ret)
{
    PG_EACH (range, &code->ranges) {
        for (uint32_t pc = pg_code_search(code, range->start); pc < range->end; pc = pg_code_next(code, pc)) {
            struct sized_code found = {pg_str_from(range->bytes, pc - range->start), pg_code_size(code, pc)};
            if (found.size > 1 || ((uint8_t)*found.bytes.data & 0xfc) != 0xf0)
                pg_vec_push(ret, found);
        }
    }
}

static void measure(const char *name, size_t (*size_of)(struct pg_str), const sized_codes *instructions)
{
    size_t wrong = 0;
    clock_t start = clock();
    PG_EACH (instruction, instructions)
        wrong += size_of(instruction->bytes) != instruction->size;
    double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    printf("%s: differs on %zu of %zu instructions, and takes %.0f ns for each\n", name, wrong, instructions->count,
           1e9 * seconds / (double)instructions->count);
}

int main(int argc, char **argv)
{
    struct pg_binary *binary;
    struct pg_error *error = pg_binary_open(argv[argc - 1], NULL, &binary);
    if (error) {
        fprintf(stderr, "%s\n", pg_error_message(error));
        return 1;
    }
    if (cs_open(CS_ARCH_X86, CS_MODE_64, &capstone) != CS_ERR_OK)
        return 1;
    capstone_result = cs_malloc(capstone);
    ZydisDecoderInit(&zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&zydis, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);

    PG_AUTO_FREE sized_codes instructions = {0};
    list_instructions(&binary->code, &instructions);
    measure("profgen", size_by_profgen, &instructions);
    measure("capstone", size_by_capstone, &instructions);
    measure("Zydis", size_by_zydis, &instructions);
    cs_free(capstone_result, 1);
    cs_close(&capstone);
    pg_binary_close(binary);
    return 0;
}
