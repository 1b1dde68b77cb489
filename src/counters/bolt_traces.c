#include "counters/bolt_traces.h"

#include <inttypes.h>

#include "binary/elf/landing_pads.h"

#define OTHER_BINARY "X:0"
#define UNKNOWN_END "ffffffffffffffff"

/* Where single branches are sampled, a rarer range may end at a branch that no sample happened to hit. */
enum { FREQUENT_RANGE = 16 };

void pg_pair_into_traces(struct pg_counters *counters)
{
    /* In both, `from` is the pc at which the range starts. */
    PG_AUTO_TALLY struct pg_tally arrivals = {0};
    PG_AUTO_TALLY struct pg_tally ranges = {0};
    PG_EACH (branch, &counters->branches.summed)
        pg_tally_add(&arrivals, (struct pg_tally_key){.from = branch->to, .to = branch->from}, branch->count);
    PG_EACH (range, &counters->ranges.summed)
        pg_tally_add(&ranges, (struct pg_tally_key){.from = range->from, .to = range->to}, range->count);
    pg_counter_set_clear(&counters->branches);
    pg_counter_set_clear(&counters->ranges);
    pg_tally_sort(&arrivals);
    pg_tally_sort(&ranges);

    size_t next = 0;
    PG_EACH (range, &ranges.all) {
        uint32_t start = range->key.from;
        while (range->count && next < arrivals.all.count && arrivals.all.items[next].key.from <= start) {
            struct pg_tallied *arrival = &arrivals.all.items[next];
            uint64_t paired = arrival->key.from == start ? PG_MIN(arrival->count, range->count) : 0;
            if (paired)
                pg_tally_add(&counters->traces, (struct pg_tally_key){arrival->key.to, start, range->key.to}, paired);
            range->count -= paired;
            arrival->count -= paired;
            next += !paired || !arrival->count;
        }
        if (range->count)
            pg_tally_add(&counters->traces, (struct pg_tally_key){PG_UNKNOWN_PC, start, range->key.to}, range->count);
    }
    PG_EACH (arrival, &arrivals.all)
        if (arrival->count)
            pg_tally_add(&counters->traces, (struct pg_tally_key){arrival->key.to, arrival->key.from, PG_UNKNOWN_PC},
                         arrival->count);
}

static void put_address(const struct pg_binary *binary, uint32_t pc, pg_buffer *out)
{
    if (pc >= PG_UNKNOWN_PC)
        pg_buffer_text(out, pc == PG_EXTERNAL ? OTHER_BINARY : UNKNOWN_END);
    else
        pg_buffer_hex(out, binary->text.base + pc);
    pg_vec_push(out, ' ');
}

/* With damaged tables, the pads of the other functions will do. */
static void list_landing_pads(const struct pg_binary *binary, struct pg_table *ret)
{
    PG_AUTO_FREE pg_u64s addresses = {0};
    pg_find_landing_pads(binary->elf, &addresses);
    PG_EACH (address, &addresses)
        if (pg_text_pc(binary->text, *address) != PG_EXTERNAL)
            pg_table_put(ret, pg_text_pc(binary->text, *address), 0, 1);
}

/* A function or a landing pad may follow a call that never returns, and is reached from other binaries too. */
static bool is_return_from_outside(const struct pg_binary *binary, const struct pg_table *landing_pads,
                                   struct pg_tally_key branch)
{
    return branch.from == PG_EXTERNAL && pg_code_returns_to(&binary->code, branch.to) &&
           !pg_table_get(landing_pads, branch.to, 0);
}

void pg_traces_write_text(struct pg_counters *counters, const struct pg_binary *binary, pg_buffer *out)
{
    PG_CLEANUP(pg_table_deinit) struct pg_table landing_pads = {0};
    list_landing_pads(binary, &landing_pads);
    pg_tally_sort(&counters->traces);
    pg_tally_sort(&counters->mispredictions);
    struct pg_periods periods = counters->periods;
    uint64_t unit = periods.unit ?: 1;
    if (periods.samples)
        pg_buffer_printf(out, "E unit=%" PRIu64 ",samples=%" PRIu64 ",events=%" PRIu64 "\n", unit, periods.samples,
                         periods.events);
    PG_EACH (trace, &counters->traces.all) {
        if (trace->key.from == PG_UNKNOWN_PC) {
            pg_buffer_text(out, "F ");
        } else {
            pg_buffer_text(out, is_return_from_outside(binary, &landing_pads, trace->key) ? "R " : "T ");
            put_address(binary, trace->key.from, out);
        }
        put_address(binary, trace->key.to, out);
        put_address(binary, trace->key.end, out);
        pg_buffer_decimal(out, PG_MIN(trace->count / unit, INT64_MAX));
        pg_vec_push(out, '\n');
    }

    /* BOLT has no edge for a return, and would take one from outside for a call. */
    PG_EACH (branch, &counters->mispredictions.all) {
        if (pg_code_flow(&binary->code, branch->key.from) == PG_FLOW_RETURN ||
            is_return_from_outside(binary, &landing_pads, branch->key))
            continue;
        pg_buffer_text(out, "B ");
        put_address(binary, branch->key.from, out);
        put_address(binary, branch->key.to, out);
        pg_buffer_text(out, "0 ");
        pg_buffer_decimal(out, PG_MIN(branch->count / unit, INT64_MAX));
        pg_vec_push(out, '\n');
    }
}

bool pg_is_trace_line(struct pg_str line)
{
    return line.size > 1 && line.data[0] && strchr("TRBFE", line.data[0]) && line.data[1] == ' ';
}

bool pg_trace_periods_read(struct pg_str line, struct pg_periods *ret)
{
    return pg_str_eat(&line, "E unit=") && pg_str_to_decimal(pg_str_cut(&line, ",samples="), &ret->unit) &&
           pg_str_to_decimal(pg_str_cut(&line, ",events="), &ret->samples) && pg_str_to_decimal(line, &ret->events);
}

/* Removes a word. False unless it is `special`, which gives `special_pc`, or an instruction or stub of the binary. */
static bool cut_pc(struct pg_str *line, const struct pg_binary *binary, const char *special, uint32_t special_pc,
                   uint32_t *ret)
{
    struct pg_str word = pg_str_cut_word(line);
    uint64_t address;
    if (special && pg_str_is(word, special)) {
        *ret = special_pc;
        return true;
    }
    *ret = pg_str_to_hex(word, &address) ? pg_text_pc(binary->text, address) : PG_EXTERNAL;
    return *ret != PG_EXTERNAL && pg_code_mark(&binary->code, *ret) != PG_MARK_INSIDE;
}

static void note_trace(struct pg_trace_reader *reader, struct pg_tally_key trace, uint64_t count)
{
    const struct pg_code *code = &reader->binary->code;
    pg_branch_fit_add(&reader->fit, code, trace.from, trace.to, count);
    reader->last_source = PG_MAX(reader->last_source, trace.from);
    if (count >= FREQUENT_RANGE && trace.end != PG_UNKNOWN_PC &&
        pg_code_flow(code, pg_code_direct_target(code, trace.end)))
        reader->last_end = PG_MAX(reader->last_end, trace.end);
}

const char *pg_trace_line_read(struct pg_trace_reader *reader, struct pg_str line, uint64_t unit,
                               struct pg_counters *counters)
{
    const struct pg_binary *binary = reader->binary;
    if (!pg_is_trace_line(line) || line.data[0] == 'E')
        return "expected a trace that starts with T, R, B or F";
    char kind = pg_str_cut_word(&line).data[0];
    struct pg_tally_key key = {.from = PG_UNKNOWN_PC, .end = PG_UNKNOWN_PC};
    if ((kind != 'F' && !cut_pc(&line, binary, OTHER_BINARY, PG_EXTERNAL, &key.from)) ||
        !cut_pc(&line, binary, kind == 'F' ? NULL : OTHER_BINARY, PG_EXTERNAL, &key.to) ||
        (kind != 'B' && !cut_pc(&line, binary, kind == 'F' ? NULL : UNKNOWN_END, PG_UNKNOWN_PC, &key.end)))
        return "an address is missing, or is not one of the binary's instructions";
    uint64_t count, mispredicted = 0;
    if (!pg_str_to_decimal(pg_str_cut_word(&line), &count) ||
        (kind == 'B' && !pg_str_to_decimal(pg_str_cut_word(&line), &mispredicted)) || pg_str_trim(line).size)
        return kind == 'B' ? "expected two counts after the addresses" : "expected one count after the addresses";
    if (key.end != PG_UNKNOWN_PC && key.end < key.to)
        return "the range ends before it starts";
    note_trace(reader, key, count);
    count = pg_count_times(count, unit);
    mispredicted = pg_count_times(mispredicted, unit);
    if (count)
        pg_tally_add(&counters->traces, key, count);
    if (key.end != PG_UNKNOWN_PC)
        pg_count_add(&counters->ledger.read, count);
    if (mispredicted)
        pg_tally_add(&counters->mispredictions, (struct pg_tally_key){key.from, key.to, PG_UNKNOWN_PC}, mispredicted);
    return NULL;
}
