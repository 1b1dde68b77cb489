#include "report/listing.h"

#include "base/sort.h"
#include "report/source_file.h"

/* Only the surroundings of counted lines go into the page, since one source file may hold a whole library. */
enum { SURROUNDING_LINES = 4, MAX_LINE_SIZE = 400 };

/* Without a binary, an offset is taken to lie outside its function if the next lower one is more than this away. */
enum { MAX_OFFSET_GAP = 1000 };

/* A row of a listing: a line that has counts, or a count that is on no line. */
struct item {
    uint32_t function;
    struct pg_report_position position; /* its line is 0 for a count that is on no line */
    uint32_t location;                  /* of such a count */
    uint64_t values[PG_REPORT_SIDES];
};

static bool is_in_own_file(const struct item *item)
{
    return item->position.line && !item->position.other_file;
}

struct listing_writer {
    const struct pg_report *report;
    const struct pg_report_order *order;
    struct pg_json *json;
    struct pg_missing_sources *missing;
    const struct pg_report_function *opened; /* the function for which `source` was looked up, or NULL */
    struct pg_source_file source;
};

static void open_source(struct listing_writer *writer, const struct pg_report_function *function)
{
    const struct pg_report *report = writer->report;
    const struct pg_report_function *opened = writer->opened;
    if (opened && opened->file == function->file && !memcmp(&opened->md5, &function->md5, sizeof function->md5))
        return;
    writer->opened = function;
    pg_source_file_find(&writer->source, pg_names_text(&report->strings, function->file), &function->md5,
                        report->source_map.items, report->source_map.count);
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

/* Adds the function's first line, and each counted line with its surroundings. */
static void put_rows(const struct listing_writer *writer, size_t first_line, const struct item *item,
                     const struct item *end)
{
    size_t next = 1, trailing_end = 0; /* the end of the lines that are shown after the previous counted line */
    for (; item < end; item++) {
        size_t number = item->position.line;
        put_plain_rows(writer, &next, next, PG_MIN(trailing_end, number));
        if (first_line < number)
            put_plain_rows(writer, &next, first_line, first_line + 1);
        size_t leading_start = number - PG_MIN(number, SURROUNDING_LINES);
        put_plain_rows(writer, &next, PG_MAX(leading_start, PG_MIN(first_line, number)), number);
        put_row(writer, number, item->values);
        next = number + 1;
        trailing_end = next + SURROUNDING_LINES;
    }
    if (next > 1)
        put_plain_rows(writer, &next, next, next + 1);
    else
        put_plain_rows(writer, &next, first_line, first_line + SURROUNDING_LINES);
}

/* Says what the listing lacks and why, if anything. `last_line` is the last line that has counts. */
static void put_problem(const struct listing_writer *writer, const struct pg_report_function *function,
                        uint32_t last_line)
{
    const struct pg_source_file *source = &writer->source;
    struct pg_json *json = writer->json;
    if (function->status == PG_REPORT_UNDECLARED) {
        pg_json_text(json, "problem", writer->report->binary_path ? "undeclared" : "noBinary");
    } else if (function->status == PG_REPORT_NO_FILE) {
        pg_json_text(json, "problem", "noFile");
    } else if (function->status == PG_REPORT_AMBIGUOUS) {
        pg_json_text(json, "problem", "ambiguous");
    } else if (function->status == PG_REPORT_OTHER_CHECKSUM) {
        pg_json_text(json, "problem", "otherChecksum");
    } else if (source->problem) {
        pg_json_text(json, "problem", source->has_changed ? "changed" : "unreadable");
        pg_json_text(json, "detail", pg_error_message(source->problem));
    } else if (PG_MAX(last_line, function->first_line) > source->lines.count) {
        pg_json_text(json, "problem", "tooShort");
        pg_json_u64(json, "detail", source->lines.count);
    } else if (!function->md5.is_known && source->time > writer->report->binary_time) {
        pg_json_text(json, "problem", "newer");
    }
}

/* Code without a line has line 0, and its offset wraps around to almost any value. With the function's first line, that
 * offset is known. Without it, an offset is taken for a line only if it is near `previous`, the last that was. */
static bool is_offset_of_a_line(const struct pg_report_function *function, uint32_t offset, uint32_t previous)
{
    if (offset > INT16_MAX)
        return false;
    if (function->status == PG_REPORT_HAS_SOURCE)
        return (uint16_t)(function->first_line + offset) != 0;
    return offset - previous <= MAX_OFFSET_GAP;
}

/* The items that have no line are sorted by location. One that counts nothing is left out. */
static void put_unplaced(const struct listing_writer *writer, const struct item *item, const struct item *end)
{
    const struct pg_report *report = writer->report;
    struct pg_json *json = writer->json;
    for (uint32_t previous_offset = 0; item < end; item++) {
        bool has_number = !item->position.line &&
                          (report->sides[0].kind.probes || is_offset_of_a_line(&report->functions.items[item->function],
                                                                               item->location, previous_offset));
        if (has_number)
            previous_offset = item->location;
        if (!item->values[0] && !item->values[1])
            continue;
        pg_json_begin_array(json, NULL);
        if (has_number) {
            pg_json_u64(json, NULL, item->location);
        } else {
            pg_json_begin_object(json, NULL);
            if (item->position.line) {
                pg_json_string(json, "file", pg_names_text(&report->strings, item->position.other_file));
                pg_json_u64(json, "line", item->position.line);
            }
            pg_json_end_object(json);
        }
        end_row(writer, item->values);
    }
}

/* The items are those of one function, and the lines of its own file come first. */
static void put_listing(struct listing_writer *writer, const struct item *first, const struct item *end)
{
    struct pg_json *json = writer->json;
    const struct pg_report_function *function = &writer->report->functions.items[first->function];
    bool has_file = function->file && function->status != PG_REPORT_AMBIGUOUS;
    if (has_file)
        open_source(writer, function);
    const struct item *unplaced = first;
    while (unplaced < end && is_in_own_file(unplaced))
        unplaced++;
    pg_json_begin_object(json, NULL);
    pg_json_u64(json, "function", writer->order->ranks.items[first->function]);
    pg_json_text(json, "file", has_file ? writer->source.path : "");
    put_problem(writer, function, unplaced > first ? unplaced[-1].position.line : 0);
    pg_json_begin_array(json, "rows");
    if (has_file)
        put_rows(writer, function->first_line, first, unplaced);
    pg_json_end_array(json);
    pg_json_begin_array(json, "unplaced");
    put_unplaced(writer, unplaced, end);
    pg_json_end_array(json);
    pg_json_end_object(json);
}

/* Functions are sorted by file, so that each file is read once. Those without a file come first. */
static bool function_before(const struct listing_writer *writer, uint32_t a, uint32_t b)
{
    uint32_t file_a = writer->report->functions.items[a].file, file_b = writer->report->functions.items[b].file;
    if (file_a == file_b)
        return writer->order->ranks.items[a] < writer->order->ranks.items[b];
    return !file_a || (file_b && pg_names_compare(&writer->report->strings, file_a, file_b) < 0);
}

static bool item_before(const struct item *a, const struct item *b, const void *context)
{
    if (a->function != b->function)
        return function_before(context, a->function, b->function);
    if (is_in_own_file(a) != is_in_own_file(b))
        return is_in_own_file(a);
    if (a->position.other_file != b->position.other_file)
        return a->position.other_file < b->position.other_file;
    return pg_pack(a->position.line, a->location) < pg_pack(b->position.line, b->location);
}

PG_DEFINE_SORT(sort_items, struct item, item_before)

void pg_report_listings(const struct pg_report *report, const struct pg_report_order *order, struct pg_json *json,
                        struct pg_missing_sources *missing)
{
    struct listing_writer writer = {.report = report, .order = order, .json = json, .missing = missing};
    PG_AUTO_FREE PG_VEC(struct item) items = {0};
    PG_EACH (line, &report->lines)
        pg_vec_push(&items, (struct item){line->function, line->position, 0, {line->values[0], line->values[1]}});
    PG_EACH (count, &report->counts)
        if (!count->is_placed)
            pg_vec_push(&items,
                        (struct item){count->function, {0}, count->location, {count->values[0], count->values[1]}});
    sort_items(items.items, items.count, &writer);
    for (size_t first = 0, end = 0; first < items.count; first = end) {
        while (end < items.count && items.items[end].function == items.items[first].function)
            end++;
        put_listing(&writer, items.items + first, items.items + end);
    }
    pg_source_file_deinit(&writer.source);
}
