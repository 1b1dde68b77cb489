#include "perf/script/bare_numbers.h"

#include "base/table.h"
#include "perf/script/events.h"
#include "perf/script/fields.h"

enum { ENOUGH_NUMBERS = 256, ENOUGH_OTHER_LINES = 32, FEWEST_TO_RECUR = 16 };

/* No pid has as many digits as a period that fills its column. */
enum { SMALLEST_FULL_PERIOD = 1000000000 };

/* What the text says about numbers that are wide enough to fill a column. */
struct number_evidence {
    struct pg_table ids, numbers; /* sets: the processes and threads that events name, and the numbers above stacks */
    size_t count, known_ids, full_periods;
    bool events_have_column; /* a number stands before "PERF_RECORD_" */
    bool keeps_spaces;       /* a line of branches ends in a space, so nothing was trimmed */
};

static void deinit_evidence(struct number_evidence *evidence)
{
    pg_table_deinit(&evidence->ids);
    pg_table_deinit(&evidence->numbers);
}

static void free_events(struct pg_chunk *chunk)
{
    free(chunk->events.items);
}

static void note_event(struct number_evidence *evidence, struct pg_script_line line)
{
    PG_CLEANUP(free_events) struct pg_chunk chunk = {0};
    pg_script_event(line.event, &chunk);
    PG_EACH (event, &chunk.events) {
        pg_table_put(&evidence->ids, (uint32_t)event->pid, 0, 1);
        pg_table_put(&evidence->ids, (uint32_t)event->tid, 0, 1);
    }
    evidence->events_have_column |= pg_str_eat_suffix(&line.fields, " ") && pg_script_is_bare_column(line.fields);
}

static void note_number(struct number_evidence *evidence, uint64_t number)
{
    evidence->count++;
    evidence->known_ids += pg_table_get(&evidence->ids, number, 0);
    evidence->full_periods += number >= SMALLEST_FULL_PERIOD;
    pg_table_put(&evidence->numbers, number, 0, 1);
}

static bool shows_columns(const struct number_evidence *evidence)
{
    bool are_ids = 2 * evidence->known_ids > evidence->count;
    if (evidence->keeps_spaces)
        return are_ids && evidence->count > 1;

    /* Without events that could name them, ids and fixed periods differ from large counts only by recurring. */
    bool recur = evidence->count >= FEWEST_TO_RECUR && 4 * evidence->numbers.count <= evidence->count;
    return are_ids || (evidence->count && evidence->events_have_column) ||
           (recur && (!evidence->ids.count || evidence->full_periods));
}

/* Spaces may have replaced the tab. A sample's own address has only one space before its column. */
static bool starts_with_frame(struct pg_str text)
{
    if (pg_str_starts(text, "\t"))
        return true;
    struct pg_str rest = text;
    while (pg_str_eat(&rest, " "))
        ;
    size_t digits = pg_str_hex_digits(rest);
    return digits && text.size - rest.size + digits > PG_ADDRESS_COLUMNS + 1;
}

enum pg_bare_numbers pg_judge_bare_numbers(struct pg_str start, bool *ret_is_settled)
{
    PG_CLEANUP(deinit_evidence) struct number_evidence evidence = {0};
    size_t other_lines = 0;
    bool follows_number = false;
    *ret_is_settled = true;
    pg_str_eat_byte_order_mark(&start);
    while (start.size && evidence.count < ENOUGH_NUMBERS && other_lines < ENOUGH_OTHER_LINES) {
        struct pg_str line = pg_str_cut_line(&start);
        pg_str_eat_suffix(&line, "\r");
        if (pg_script_is_comment(line) || pg_str_starts(line, "\t"))
            continue;
        struct pg_script_line parts = pg_script_split(line);
        if (parts.event.size)
            note_event(&evidence, parts);
        evidence.keeps_spaces |= parts.entries.size && start.size && line.data[line.size - 1] == ' ';
        /* With -F pid,brstack, a sample without branches is a bare number too. */
        if (!follows_number && parts.entries.size && !evidence.keeps_spaces && pg_str_eat_suffix(&parts.fields, "  ") &&
            pg_script_is_bare_column(parts.fields))
            return PG_BARE_COLUMNS;
        uint64_t number;
        bool is_number = follows_number = pg_str_to_decimal(line, &number);
        if (!starts_with_frame(start)) {
            other_lines += !parts.event.size;
            continue;
        }
        /* perf pads a column on the left, and gives one to every sample. A count has no padding, and may be missing. */
        bool is_column = pg_script_is_bare_column(line);
        if (is_column && !is_number)
            return PG_BARE_COLUMNS;
        if (!is_column && (is_number || !line.size || parts.entries.size || parts.event.size))
            return PG_BARE_COUNTS;
        if (is_number) {
            note_number(&evidence, number);
            other_lines = 0;
        } else {
            other_lines += !evidence.count;
        }
    }
    *ret_is_settled = start.size;
    return shows_columns(&evidence) ? PG_BARE_COLUMNS : PG_BARE_COUNTS;
}
