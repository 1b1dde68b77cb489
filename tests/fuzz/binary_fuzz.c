/* An ELF file with its DWARF and probes: every instruction is counted once, flat and under a caller. Before that, only
 * a few are, so that most of the debug information is skipped. */
#include "collect/infer/infer.h"
#include "convert/namesakes.h"
#include "profgen/generate.h"
#include "target.h"
#include "writer/propeller/propeller.h"
#include "writer/writer.h"

enum { FEW_INSTRUCTIONS = 20, MAX_INSTRUCTIONS = 2000, MAX_TEXT = 1 << 20 };

static void convert(struct pg_binary *binary, enum pg_context_kind kind, bool by_lines, uint32_t instructions)
{
    const struct pg_code *code = &binary->code;
    PG_AUTO_COUNTERS struct pg_counters counters = {.kind = kind};
    uint32_t first = pg_code_search(code, 0), context = 0;
    for (uint32_t pc = first, count = 0, next; pc != PG_EXTERNAL && count < instructions; pc = next, count++) {
        next = pg_code_next(code, pc);
        pg_counter_add(&counters.ranges, context, pc, next == PG_EXTERNAL ? pc : next, 1 + pc % 3);
        pg_counter_add(&counters.branches, context, pc, pc % 2 || next == PG_EXTERNAL ? first : next, 1);
        if (kind != PG_CONTEXTS_NONE && pg_code_flow(code, pc) == PG_FLOW_CALL)
            context = pg_trie_child(&counters.contexts, pc % 4 ? context : 0, pc);
    }
    struct pg_generate_options options = pg_generate_defaults();
    options.dwarf_correlation = by_lines;
    options.symbol_list = options.fill_zero_for_all = by_lines && kind == PG_CONTEXTS_NONE;
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    PG_AUTO_FREE pg_buffer bytes = {0};
    PG_CLEANUP(pg_warnings_deinit) pg_warnings warnings = {0};
    struct pg_generate_stats stats = {0};
    struct pg_error *error = pg_build_profile(binary, &counters, &options, &profile, &stats);
    struct pg_binary_profile part = {binary, &profile, &stats.ledgers.counts};
    if (!error)
        error = pg_drop_namesakes(&part, 1, options.symbol_list ? 2 : 0, 1, &warnings);
    pg_error_destroy(
        error ? error : pg_profile_encode(&profile, &(struct pg_write_options){.format = PG_FORMAT_EXTBINARY}, &bytes));
}

/* Infers counters from some addresses, and writes both layouts. That reads the block map and the exception tables. */
static void lay_out(struct pg_binary *binary)
{
    PG_CLEANUP(pg_address_samples_deinit) struct pg_address_samples samples = {0};
    PG_AUTO_COUNTERS struct pg_counters counters = {0};
    PG_AUTO_FREE pg_u64s block_samples = {0};
    PG_AUTO_FREE pg_vtables vtables = {0};
    PG_AUTO_FREE pg_buffer bytes = {0};
    PG_CLEANUP(pg_warnings_deinit) pg_warnings warnings = {0};
    uint32_t pc = pg_code_search(&binary->code, 0);
    for (int i = 0; i < 10 * FEW_INSTRUCTIONS && pc != PG_EXTERNAL; i++, pc = pg_code_next(&binary->code, pc))
        pg_tally_add(&samples.hits, (struct pg_tally_key){.from = pc}, 1 + pc % 7);
    pg_infer_counters(&samples, &binary->code, &counters, &block_samples);
    pg_counters_sum(&counters, 1);
    pg_vtables_find(binary->elf, &vtables);
    PG_CLEANUP(pg_counted_blocks_deinit) struct pg_counted_blocks blocks = {0};
    struct pg_counted_binary counted = {binary, &counters, NULL, 1, &counters.ledger, &blocks, &warnings};
    struct pg_error *error = pg_output_format(PG_FORMAT_PROPELLER)->encode_counters(&counted, &bytes);
    if (!error) {
        struct pg_counted_blocks *only = &blocks;
        PG_CLEANUP(pg_function_groups_deinit) struct pg_function_groups groups = {0};
        pg_function_groups_init(&groups, &only, 1, &(struct pg_dropped_layouts){0});
        pg_propeller_write(&groups, &only, 1, 1, (struct pg_propeller_files){&bytes, &bytes});
    }
    pg_error_destroy(error);
    pg_error_destroy(pg_output_format(PG_FORMAT_BOLT)->encode_counters(&counted, &bytes));
}

static struct pg_error *try_binary(void *path)
{
    struct pg_binary *binary;
    PG_TRY(pg_binary_open(path, NULL, &binary));
    if (binary->text.size < MAX_TEXT)
        convert(binary, PG_CONTEXTS_NONE, false, FEW_INSTRUCTIONS);
    for (int mode = 0; mode < 4 && binary->text.size < MAX_TEXT; mode++)
        convert(binary, mode & 1 ? PG_CONTEXTS_OF_CALLS : PG_CONTEXTS_NONE, mode & 2, MAX_INSTRUCTIONS);
    if (binary->text.size < MAX_TEXT)
        lay_out(binary);
    pg_binary_close(binary);
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pg_error_destroy(pg_guard(try_binary, (void *)fuzz_file(data, size)));
    return 0;
}
