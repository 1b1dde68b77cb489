#include "report/listing.h"

#include "base/sort.h"
#include "report/source_file.h"

/* Only the surroundings of counted lines go into the page, since one source file may hold a whole library. */
enum { SURROUNDING_LINES = 4, MAX_LINE_SIZE = 400 };

struct listing_writer {
    const struct pg_report *report;
    const struct pg_report_order *order;
    struct pg_json *json;
    struct pg_missing_sources *missing;
    uint32_t file; /* the one in `source`, or 0 before the first */
    struct pg_source_file source;
};

static void open_source(struct listing_writer *writer, uint32_t file)
{
    const struct pg_report *report = writer->report;
    writer->file = file;
    pg_source_file_find(&writer->source, pg_names_text(&report->texts, file), report->source_map.items,
                        report->source_map.count);
    if (writer->source.problem && !writer->missing->count++)
        pg_buffer_text(&writer->missing->first_problem, pg_error_message(writer->source.problem));
}

static void end_row(const struct listing_writer *writer, const uint64_t *counts)
{
    for (size_t side = 0; counts && side < writer->report->side_count; side++)
        pg_json_u64(writer->json, NULL, counts[side]);
    pg_json_end_array(writer->json);
}

static void put_row(const struct listing_writer *writer, size_t number, const uint64_t *counts)
{
    struct pg_str text = number <= writer->source.lines.count ? writer->source.lines.items[number - 1] : pg_str_of("");
    pg_json_begin_array(writer->json, NULL);
    pg_json_u64(writer->json, NULL, number);
    pg_json_string(writer->json, NULL, (struct pg_str){text.data, PG_MIN(text.size, MAX_LINE_SIZE)});
    end_row(writer, counts);
}

/* Adds the lines from `from` up to `end` that the file has, without counts. `next` is the first line not yet added. */
static void put_plain_rows(const struct listing_writer *writer, size_t *next, size_t from, size_t end)
{
    for (*next = PG_MAX(*next, from); *next < PG_MIN(end, writer->source.lines.count + 1); ++*next)
        put_row(writer, *next, NULL);
}

/* The function's first line, and each counted line with its surroundings. */
static void put_rows(const struct listing_writer *writer, const struct pg_report_line *line,
                     const struct pg_report_line *end)
{
    size_t first = writer->report->functions.items[line->function].first_line, next = 1;
    for (size_t trail = 0; line < end;) {
        size_t number = line->source_line;
        uint64_t counts[PG_REPORT_SIDES] = {0};
        for (; line < end && line->source_line == number; line++)
            for (size_t side = 0; side < PG_REPORT_SIDES; side++)
                counts[side] = PG_MAX(counts[side], line->counts[side]);
        if (!number)
            continue;
        put_plain_rows(writer, &next, next, PG_MIN(trail, number));
        if (first < number)
            put_plain_rows(writer, &next, first, first + 1);
        size_t lead = number - PG_MIN(number, SURROUNDING_LINES);
        put_plain_rows(writer, &next, PG_MAX(lead, PG_MIN(first, number)), number);
        put_row(writer, number, counts);
        next = number + 1;
        trail = next + SURROUNDING_LINES;
    }
    if (next > 1)
        put_plain_rows(writer, &next, next, next + 1);
    else if (first)
        put_plain_rows(writer, &next, first, first + SURROUNDING_LINES);
}

/* Says why the listing lacks some or all of its text, if it does. `last_line` is the last that has counts. */
static void put_problem(const struct listing_writer *writer, const struct pg_report_function *function,
                        uint32_t last_line)
{
    const struct pg_source_file *source = &writer->source;
    struct pg_json *json = writer->json;
    if (function->placement == PG_REPORT_UNDECLARED) {
        pg_json_text(json, "problem", writer->report->binary_path ? "undeclared" : "noBinary");
    } else if (function->placement == PG_REPORT_NO_FILE) {
        pg_json_text(json, "problem", "noFile");
    } else if (function->placement == PG_REPORT_OTHER_CHECKSUM) {
        pg_json_text(json, "problem", "otherChecksum");
    } else if (source->problem) {
        pg_json_text(json, "problem", "unreadable");
        pg_json_text(json, "detail", pg_error_message(source->problem));
    } else if (PG_MAX(last_line, function->first_line) > source->lines.count) {
        pg_json_text(json, "problem", "tooShort");
        pg_json_u64(json, "detail", source->lines.count);
    }
}

static void put_place(const struct listing_writer *writer, const struct pg_report_line *line)
{
    if (!line->other_file) {
        pg_json_i64(writer->json, NULL, line->place);
        return;
    }
    pg_json_begin_object(writer->json, NULL);
    pg_json_string(writer->json, "file", pg_names_text(&writer->report->texts, line->other_file));
    pg_json_u64(writer->json, "line", line->other_line);
    pg_json_end_object(writer->json);
}

static void put_listing(struct listing_writer *writer, const struct pg_report_line *first,
                        const struct pg_report_line *end)
{
    struct pg_json *json = writer->json;
    const struct pg_report_function *function = &writer->report->functions.items[first->function];
    if (function->file != writer->file)
        open_source(writer, function->file);
    pg_json_begin_object(json, NULL);
    pg_json_u64(json, "function", writer->order->ranks.items[first->function]);
    pg_json_text(json, "file", function->file ? writer->source.path : "");
    put_problem(writer, function, end[-1].source_line);
    pg_json_begin_array(json, "rows");
    put_rows(writer, first, end);
    pg_json_end_array(json);
    pg_json_begin_array(json, "unplaced");
    for (const struct pg_report_line *line = first; line < end && !line->source_line; line++) {
        pg_json_begin_array(json, NULL);
        put_place(writer, line);
        end_row(writer, line->counts);
    }
    pg_json_end_array(json);
    pg_json_end_object(json);
}

/* By file first, so that each is read once. The functions without a file come before all others. */
static bool line_before(const struct pg_report_line *a, const struct pg_report_line *b, const void *context)
{
    const struct listing_writer *writer = context;
    if (a->function == b->function)
        return a->source_line != b->source_line ? a->source_line < b->source_line : a->place < b->place;
    uint32_t file_a = writer->report->functions.items[a->function].file;
    uint32_t file_b = writer->report->functions.items[b->function].file;
    if (file_a == file_b)
        return writer->order->ranks.items[a->function] < writer->order->ranks.items[b->function];
    return !file_a || (file_b && pg_names_compare(&writer->report->texts, file_a, file_b) < 0);
}

PG_DEFINE_SORT(sort_lines, struct pg_report_line, line_before)

void pg_report_listings(const struct pg_report *report, const struct pg_report_order *order, struct pg_json *json,
                        struct pg_missing_sources *missing)
{
    struct listing_writer writer = {.report = report, .order = order, .json = json, .missing = missing};
    PG_AUTO_FREE PG_VEC(struct pg_report_line) lines = {0};
    pg_vec_append(&lines, report->lines.items, report->lines.count);
    sort_lines(lines.items, lines.count, &writer);
    for (size_t first = 0, end = 0; first < lines.count; first = end) {
        while (end < lines.count && lines.items[end].function == lines.items[first].function)
            end++;
        put_listing(&writer, lines.items + first, lines.items + end);
    }
    pg_source_file_deinit(&writer.source);
}
