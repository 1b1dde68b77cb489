#include "counters/bolt_traces.h"
#include "counters/branch_fit.h"
#include "counters/scale.h"
#include "counters/text.h"
#include "os/input.h"

/* One frame of a heading: a function and the site of its call of the next, or else the pc of a call. */
struct heading_frame {
    uint32_t name_or_pc;
    pg_location site;
};

struct counters_reader {
    struct pg_counters *counters;
    const struct pg_binary *binary;
    const struct pg_counters_text_options *options;
    bool for_probes;
    bool has_counters; /* an earlier file had some, so the kind of context is set */
    const char *path;
    struct pg_str rest, line;
    size_t number;
    uint64_t base;
    bool kind_is_known; /* some heading has shown whether the contexts are of calls or of names */
    struct pg_context_adder adder;

    /* The last heading. It becomes a context only when a counter needs it, so that no context stays empty. */
    PG_VEC(struct heading_frame) heading;
    uint32_t context;

    /* Counts with periods wait here, in events, until their mean is known. Their contexts are those of `counters`. */
    struct pg_counters weighted;

    /* Of the present file. */
    struct pg_periods stated;
    struct pg_counters *into; /* `counters` or `weighted` */
    uint64_t unit;
    struct pg_branch_fit fit;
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

static uint32_t current_context(struct counters_reader *reader)
{
    pg_location site = 0;
    PG_EACH (frame, &reader->heading) {
        reader->context = reader->counters->kind == PG_CONTEXTS_OF_CALLS
                              ? pg_trie_child(&reader->counters->contexts, reader->context, frame->name_or_pc)
                              : pg_context_child(&reader->adder, reader->context, site, frame->name_or_pc);
        site = frame->site;
    }
    reader->heading.count = 0;
    return reader->context;
}

static void add_range(struct counters_reader *reader, uint64_t first, uint64_t last, uint64_t count)
{
    const struct pg_binary *binary = reader->binary;
    struct pg_ledger *ledger = &reader->into->ledger;
    uint32_t from = pg_code_search(&binary->code, pg_text_pc(binary->text, first));
    uint32_t to = pg_code_previous(&binary->code, pg_text_pc(binary->text, last) + 1);
    pg_count_add(&ledger->read, count);
    if (to != PG_EXTERNAL && from <= to)
        pg_counter_add(&reader->into->ranges, current_context(reader), from, to, count);
    else
        pg_ledger_drop(ledger, PG_DROP_RANGE_OUTSIDE_BINARY, count);
}

/* The counts that follow are in the unit of these periods. */
static struct pg_error *use_periods(struct counters_reader *reader, struct pg_periods periods)
{
    if (!periods.unit || !periods.samples || periods.events / periods.samples < periods.unit)
        return refuse(reader, "the periods are malformed");
    if (reader->options->ignore_periods && periods.events != pg_count_times(periods.samples, periods.unit))
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: its samples were weighed by their periods, which cannot be undone\n"
                            "make the file again with the same setting as this conversion has",
                            reader->path);
    if (!reader->options->ignore_periods) {
        pg_periods_add(&reader->weighted.periods, periods);
        reader->into = &reader->weighted;
        reader->unit = periods.unit;
    }
    return NULL;
}

static struct pg_error *read_period_field(struct counters_reader *reader, uint64_t field, uint64_t value)
{
    if (field == PG_UNIT_ADDRESS)
        reader->stated = (struct pg_periods){.unit = value};
    else if (field == PG_SAMPLES_ADDRESS)
        reader->stated.samples = value;
    else
        return use_periods(reader, (struct pg_periods){reader->stated.samples, value, reader->stated.unit});
    return NULL;
}

static struct pg_error *read_counter(struct counters_reader *reader, bool branch)
{
    struct pg_str line = reader->line;
    uint64_t first, last, count;
    if (!pg_str_eat_hex(&line, &first) || !pg_str_eat(&line, branch ? "->" : "-") || !pg_str_eat_hex(&line, &last) ||
        !pg_str_eat(&line, ":") || !pg_str_to_decimal(line, &count))
        return refuse(reader, branch ? "expected FROM->TO:COUNT" : "expected START-END:COUNT");
    if (branch && !count && last >= PG_UNIT_ADDRESS && last <= PG_EVENTS_ADDRESS)
        return read_period_field(reader, last, first);
    count = pg_count_times(count, reader->unit);
    first += reader->base;
    last += reader->base;
    uint32_t from = instruction_at(reader, first), to = instruction_at(reader, last);
    if ((to == PG_EXTERNAL && !is_stub(reader, last)) ||
        (from == PG_EXTERNAL && !is_stub(reader, first) && !(branch && first == PG_EXTERNAL_ADDRESS)))
        return refuse(reader, "an address is not one of the binary's instructions");
    if (!branch && first > last)
        return refuse(reader, "the range ends before it starts");
    if (!branch) {
        add_range(reader, first, last, count);
    } else if (to != PG_EXTERNAL) {
        pg_branch_fit_add(&reader->fit, &reader->binary->code, from, to, count);
        pg_counter_add(&reader->into->branches, current_context(reader), from, to, count);
    }
    return NULL;
}

/* Leaves the reader at the line after them. */
static struct pg_error *read_counters(struct counters_reader *reader, bool branches)
{
    uint64_t count;
    if (!pg_str_to_decimal(reader->line, &count))
        return refuse(reader, branches ? "expected the number of branches" : "expected the number of ranges");
    for (; next_line(reader) && count; count--)
        PG_TRY(read_counter(reader, branches));
    return count ? refuse(reader, "the file is cut short") : NULL;
}

static bool read_frame(struct counters_reader *reader, struct pg_str *text)
{
    struct pg_str name;
    pg_location site;
    if (!pg_context_cut_frame(text, &name, &site))
        return false;
    uint32_t id = pg_names_intern(&reader->counters->names, name);
    pg_vec_push(&reader->heading, (struct heading_frame){id, site});
    return true;
}

/* A call in a stub cuts the context, as a frame of another binary does. */
static bool read_call(struct counters_reader *reader, struct pg_str *text)
{
    struct pg_str word = pg_str_cut(text, " @ ");
    uint64_t address;
    if (!pg_str_eat(&word, "0x") || !pg_str_to_hex(word, &address))
        return false;
    uint32_t pc = instruction_at(reader, address + reader->base);
    if (pc == PG_EXTERNAL)
        reader->heading.count = 0;
    else
        pg_vec_push(&reader->heading, (struct heading_frame){pc, 0});
    return pc != PG_EXTERNAL || is_stub(reader, address + reader->base);
}

static struct pg_error *read_heading(struct counters_reader *reader)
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
    if (text.size && reader->kind_is_known && kind != counters->kind)
        return refuse(reader, "contexts of names and of addresses are mixed");
    counters->kind = text.size ? kind : counters->kind;
    reader->kind_is_known |= text.size > 0;
    reader->heading.count = reader->context = 0;
    for (uint32_t depth = 0; text.size; depth++) {
        if (depth == PG_MAX_DEPTH)
            return refuse(reader, "the context is deeper than the limit of 4096 frames");
        if (!(of_calls ? read_call : read_frame)(reader, &text))
            return refuse(reader, "the context is malformed, or not of this binary");
    }
    next_line(reader);
    return NULL;
}

static struct pg_error *refuse_traces(const struct counters_reader *reader, const char *problem)
{
    return pg_error_new(PG_ERROR_BAD_INPUT,
                        "%s: line %zu: %s\nthe file must be whole, and hold profgen's traces of this same binary",
                        reader->path, reader->number, problem);
}

static struct pg_error *read_traces(struct counters_reader *reader, bool ends_with_newline)
{
    if (!reader->options->accepts_traces)
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: these are BOLT's traces, which can only be added up to more traces\n"
                            "for any other format, convert the recordings themselves",
                            reader->path);
    struct pg_trace_reader traces = {.binary = reader->binary};
    do {
        struct pg_periods periods;
        const char *problem = NULL;
        if (pg_trace_periods_read(reader->line, &periods))
            PG_TRY(use_periods(reader, periods));
        else
            problem = pg_trace_line_read(&traces, reader->line, reader->unit, reader->into);
        if (problem)
            return refuse_traces(reader, problem);
    } while (next_line(reader));
    reader->fit = traces.fit;
    if (!ends_with_newline)
        return refuse_traces(reader,
                             "the last line has no newline, so its count may be cut short; BOLT refuses that too");
    return pg_traces_look_cut(&traces) ? refuse_traces(reader, "the file is cut short: its ranges end at branches "
                                                               "that it does not have")
                                       : NULL;
}

static struct pg_error *read_file(struct counters_reader *reader, const char *path)
{
    PG_AUTO_FREE pg_buffer file = {0};
    PG_TRY(pg_input_load(path, &file));
    reader->path = path;
    reader->number = 0;
    reader->into = reader->counters;
    reader->unit = 1;
    reader->fit = (struct pg_branch_fit){0};
    reader->rest = pg_buffer_str(&file);
    pg_str_eat_byte_order_mark(&reader->rest);
    if (!next_line(reader))
        return refuse(reader, "the file is empty");
    if (pg_is_trace_line(reader->line))
        return read_traces(reader, strchr("\n\r", pg_vec_last(&file)));
    bool with_contexts = pg_str_starts(reader->line, "[");
    if (!reader->has_counters)
        reader->counters->kind = with_contexts ? PG_CONTEXTS_OF_CALLS : PG_CONTEXTS_NONE;
    else if (with_contexts != (reader->counters->kind != PG_CONTEXTS_NONE))
        return refuse(reader, "files with and without contexts cannot be summed");
    reader->has_counters = true;
    while (reader->line.size) {
        if (with_contexts)
            PG_TRY(read_heading(reader));
        PG_TRY(read_counters(reader, false));
        PG_TRY(read_counters(reader, true));
    }
    return NULL;
}

static void reader_deinit(struct counters_reader *reader)
{
    free(reader->heading.items);
    pg_counters_deinit(&reader->weighted);
}

/* So that memory follows the distinct counters, not the number of files. */
static void sum_if_many_wait(struct counters_reader *reader, unsigned threads)
{
    struct pg_counters *into = reader->into;
    if (into->branches.added.count <= 2 * into->branches.summed.count)
        return;
    pg_counter_set_sum(&into->ranges, pg_counters_context_count(reader->counters), threads);
    pg_counter_set_sum(&into->branches, pg_counters_context_count(reader->counters), threads);
}

static void add_weighted(struct pg_counters *counters, struct pg_counters *weighted)
{
    pg_counters_set_periods(counters, weighted->periods, counters->ledger.read);
    pg_counter_set_reopen(&weighted->ranges);
    pg_counter_set_reopen(&weighted->branches);
    pg_counter_set_take(&counters->ranges, &weighted->ranges, NULL);
    pg_counter_set_take(&counters->branches, &weighted->branches, NULL);
    pg_tally_take(&counters->traces, &weighted->traces);
    pg_tally_take(&counters->mispredictions, &weighted->mispredictions);
    pg_ledger_add(&counters->ledger, &weighted->ledger);
}

struct pg_error *pg_counters_read_text(struct pg_counters *counters, const struct pg_binary *binary,
                                       const char *const *paths, size_t count,
                                       const struct pg_counters_text_options *options, bool for_probes,
                                       unsigned threads)
{
    PG_CLEANUP(reader_deinit) struct counters_reader reader = {.adder.trie = &counters->named_contexts,
                                                               .counters = counters,
                                                               .binary = binary,
                                                               .options = options,
                                                               .for_probes = for_probes,
                                                               .base = pg_counters_text_base(binary, options)};
    counters->shortened = true;
    for (size_t i = 0; i < count; i++) {
        PG_TRY(read_file(&reader, paths[i]));
        if (!options->trust_build)
            PG_TRY(pg_branch_fit_check(reader.fit, binary, paths[i]));
        if (i + 1 < count)
            sum_if_many_wait(&reader, threads);
    }
    PG_TRY(pg_periods_check(reader.weighted.periods, count == 1 ? *paths : "the files of counters"));
    if (reader.weighted.periods.samples) {
        pg_counters_multiply(counters, pg_periods_mean(reader.weighted.periods));
        add_weighted(counters, &reader.weighted);
    }
    return NULL;
}
