#include "base/input.h"
#include "counters/text.h"

struct counters_reader {
    struct pg_counters *counters;
    const struct pg_binary *binary;
    bool for_probes;
    const char *path;
    struct pg_str rest, line;
    size_t number;
    uint64_t base;
};

static struct pg_error *refuse(const struct counters_reader *reader, const char *problem)
{
    return pg_error_hinted(PG_ERROR_BAD_INPUT, PG_HINT_MAKE_COUNTERS,
                           "%s: line %zu: %s\nthe file must hold counters of this same binary", reader->path,
                           reader->number, problem);
}

static bool next_line(struct counters_reader *reader)
{
    for (reader->line.size = 0; !reader->line.size && reader->rest.size; reader->number++)
        reader->line = pg_str_trim(pg_str_cut_line(&reader->rest));
    return reader->line.size;
}

/* PG_EXTERNAL where no instruction starts. */
static uint32_t instruction_at(const struct counters_reader *reader, uint64_t address)
{
    uint32_t pc = pg_text_pc(reader->binary->text, address);
    return pg_code_flow(&reader->binary->code, pc) ? pc : PG_EXTERNAL;
}

/* Whether the address lies among the binary's code, but in no function: in the PLT, for example. */
static bool is_stub(const struct counters_reader *reader, uint64_t address)
{
    uint32_t pc = pg_text_pc(reader->binary->text, address);
    return pc != PG_EXTERNAL && pg_code_mark(&reader->binary->code, pc) == PG_MARK_OUTSIDE;
}

static void add_range(struct counters_reader *reader, uint32_t context, uint64_t first, uint64_t last, uint64_t count)
{
    const struct pg_binary *binary = reader->binary;
    struct pg_ledger *ledger = &reader->counters->ledger;
    uint32_t from = pg_code_search(&binary->code, pg_text_pc(binary->text, first));
    uint32_t to = pg_code_previous(&binary->code, pg_text_pc(binary->text, last) + 1);
    pg_count_add(&ledger->read, count);
    if (to != PG_EXTERNAL && from <= to)
        pg_counter_add(&reader->counters->ranges, context, from, to, count);
    else
        pg_ledger_drop(ledger, PG_DROP_RANGE_OUTSIDE_BINARY, count);
}

static struct pg_error *read_counter(struct counters_reader *reader, uint32_t context, bool branch)
{
    struct pg_str line = reader->line;
    uint64_t first, last, count;
    if (!pg_str_eat_hex(&line, &first) || !pg_str_eat(&line, branch ? "->" : "-") || !pg_str_eat_hex(&line, &last) ||
        !pg_str_eat(&line, ":") || !pg_str_to_decimal(line, &count))
        return refuse(reader, branch ? "expected FROM->TO:COUNT" : "expected START-END:COUNT");
    first += reader->base;
    last += reader->base;
    uint32_t from = instruction_at(reader, first), to = instruction_at(reader, last);
    if ((to == PG_EXTERNAL && !is_stub(reader, last)) ||
        (from == PG_EXTERNAL && !is_stub(reader, first) && !(branch && first == PG_EXTERNAL_ADDRESS)))
        return refuse(reader, "an address is not one of the binary's instructions");
    if (!branch && first > last)
        return refuse(reader, "the range ends before it starts");
    if (!branch)
        add_range(reader, context, first, last, count);
    else if (to != PG_EXTERNAL)
        pg_counter_add(&reader->counters->branches, context, from, to, count);
    return NULL;
}

/* Leaves the reader at the line after them. */
static struct pg_error *read_counters(struct counters_reader *reader, uint32_t context, bool branches)
{
    uint64_t count;
    if (!pg_str_to_decimal(reader->line, &count))
        return refuse(reader, branches ? "expected the number of branches" : "expected the number of ranges");
    for (; next_line(reader) && count; count--)
        PG_TRY(read_counter(reader, context, branches));
    return count ? refuse(reader, "the file is cut short") : NULL;
}

static bool read_label(const struct counters_reader *reader, struct pg_str *text, bool of_calls, uint32_t *ret)
{
    struct pg_str name;
    uint64_t value;
    if (of_calls) {
        name = pg_str_cut(text, " @ ");
        return pg_str_eat(&name, "0x") && pg_str_to_hex(name, &value) &&
               ((*ret = instruction_at(reader, value + reader->base)) != PG_EXTERNAL ||
                is_stub(reader, value + reader->base));
    }
    if (!pg_context_cut_frame(text, &name, &value))
        return false;
    *ret = pg_frame_id(&reader->counters->frames, pg_names_intern(&reader->counters->names, name), value);
    return true;
}

static struct pg_error *read_context(struct counters_reader *reader, uint32_t *ret)
{
    struct pg_counters *counters = reader->counters;
    struct pg_str text = reader->line;
    if (!pg_str_eat(&text, "[") || !pg_str_eat_suffix(&text, "]"))
        return refuse(reader, "expected a context in brackets");
    bool of_calls = pg_str_starts(text, "0x");
    enum pg_context_kind kind = of_calls ? PG_CONTEXTS_OF_CALLS : PG_CONTEXTS_OF_FRAMES;
    if (text.size && reader->for_probes && !of_calls)
        return pg_error_hinted(PG_ERROR_BAD_INPUT, PG_HINT_BY_LINES,
                               "%s: line %zu: a context of names, but the binary has pseudo-probes", reader->path,
                               reader->number);
    if (text.size && counters->contexts.nodes.count && kind != counters->kind)
        return refuse(reader, "contexts of names and of addresses are mixed");
    counters->kind = text.size ? kind : counters->kind;
    for (uint32_t depth = 0, label; text.size; depth++) {
        if (depth == PG_MAX_DEPTH)
            return refuse(reader, "the context is deeper than the limit of 4096 frames");
        if (!read_label(reader, &text, of_calls, &label))
            return refuse(reader, "the context is malformed, or not of this binary");
        *ret = label == PG_EXTERNAL ? 0 : pg_trie_child(&counters->contexts, *ret, label); /* a stub cuts it */
    }
    next_line(reader);
    return NULL;
}

static struct pg_error *read_file(struct counters_reader reader, bool first)
{
    PG_AUTO_FREE pg_buffer file = {0};
    PG_TRY(pg_input_load(reader.path, &file));
    reader.rest = pg_buffer_str(&file);
    pg_str_eat_byte_order_mark(&reader.rest);
    if (!next_line(&reader))
        return refuse(&reader, "the file is empty");
    bool with_contexts = pg_str_starts(reader.line, "[");
    if (first)
        reader.counters->kind = with_contexts ? PG_CONTEXTS_OF_CALLS : PG_CONTEXTS_NONE;
    else if (with_contexts != (reader.counters->kind != PG_CONTEXTS_NONE))
        return refuse(&reader, "files with and without contexts cannot be summed");
    while (reader.line.size) {
        uint32_t context = 0;
        if (with_contexts)
            PG_TRY(read_context(&reader, &context));
        PG_TRY(read_counters(&reader, context, false));
        PG_TRY(read_counters(&reader, context, true));
    }
    return NULL;
}

struct pg_error *pg_counters_read_text(struct pg_counters *counters, const struct pg_binary *binary,
                                       const char *const *paths, size_t count,
                                       const struct pg_counters_text_options *options, bool for_probes,
                                       unsigned threads)
{
    struct counters_reader reader = {.counters = counters,
                                     .binary = binary,
                                     .for_probes = for_probes,
                                     .base = pg_counters_text_base(binary, options)};
    counters->shortened = true;
    counters->frames.whole_discriminators = binary->symbols.flow_sensitive;
    for (size_t i = 0; i < count; i++) {
        reader.path = paths[i];
        PG_TRY(read_file(reader, i == 0));

        /* So that memory follows the distinct counters, not the number of files. */
        if (i + 1 < count && counters->branches.added.count > 2 * counters->branches.summed.count)
            PG_TRY(pg_counters_sum(counters, threads));
    }
    return NULL;
}
