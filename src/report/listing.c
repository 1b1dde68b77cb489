#include "report/listing.h"

#include <sys/stat.h>

#include "base/input.h"
#include "base/sort.h"

/* Only the surroundings of counted lines go into the page, since one source file may hold a whole library. */
enum { SURROUNDING_LINES = 4, MAX_LINE_SIZE = 400 };

struct source {
    uint32_t file;
    const char *path; /* where it was found, or else as recorded */
    pg_buffer bytes;
    PG_VEC(struct pg_str) lines;
};

struct listing_writer {
    const struct pg_report *report;
    const struct pg_report_order *order;
    struct source source;
    struct pg_json *json;
};

static bool load(const char *path, pg_buffer *ret)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return false;
    ret->count = 0;
    struct pg_error *error = pg_input_load(path, ret);
    bool loaded = !error, no_memory = pg_error_is(error, PG_ERROR_NO_MEMORY);
    pg_error_destroy(error);
    if (no_memory)
        pg_out_of_memory();
    return loaded;
}

/* A tree that has moved is found from the current folder, by the longest end of the path that exists. */
static void open_source(struct source *source, const struct pg_report *report, uint32_t file)
{
    source->file = file;
    source->lines.count = 0;
    source->path = file ? pg_names_text(&report->texts, file).data : "";
    for (const char *path = source->path; *path; path += strspn(path, "/")) {
        if (load(path, &source->bytes)) {
            source->path = path;
            for (struct pg_str text = pg_buffer_str(&source->bytes); text.size;)
                pg_vec_push(&source->lines, pg_str_cut_line(&text));
            return;
        }
        path += strcspn(path, "/");
    }
}

static void end_row(const struct listing_writer *writer, const uint64_t *counts)
{
    for (size_t side = 0; counts && side < writer->report->side_count; side++)
        pg_json_u64(writer->json, NULL, counts[side]);
    pg_json_end_array(writer->json);
}

static void put_row(const struct listing_writer *writer, size_t number, const uint64_t *counts)
{
    struct pg_str text = writer->source.lines.items[number - 1];
    pg_json_begin_array(writer->json, NULL);
    pg_json_u64(writer->json, NULL, number);
    pg_json_string(writer->json, NULL, (struct pg_str){text.data, PG_MIN(text.size, MAX_LINE_SIZE)});
    end_row(writer, counts);
}

static void put_plain_rows(const struct listing_writer *writer, size_t *next, size_t from, size_t end)
{
    for (*next = PG_MAX(*next, from); *next < PG_MIN(end, writer->source.lines.count + 1); ++*next)
        put_row(writer, *next, NULL);
}

static bool has_text(const struct listing_writer *writer, const struct pg_report_line *line)
{
    return line->source_line && line->source_line <= writer->source.lines.count;
}

static void put_rows(const struct listing_writer *writer, const struct pg_report_line *line,
                     const struct pg_report_line *end)
{
    size_t first = writer->report->functions.items[line->function].first_line, next = 1;
    for (size_t trail = 0; line < end;) {
        bool shown = has_text(writer, line);
        size_t number = line->source_line;
        uint64_t counts[PG_REPORT_SIDES] = {0};
        for (; line < end && line->source_line == number; line++)
            for (size_t side = 0; side < PG_REPORT_SIDES; side++)
                counts[side] = PG_MAX(counts[side], line->counts[side]);
        if (!shown)
            continue;
        put_plain_rows(writer, &next, next, PG_MIN(trail, number));
        if (first < number)
            put_plain_rows(writer, &next, first, first + 1);
        size_t lead = number - PG_MIN(number, SURROUNDING_LINES);
        put_plain_rows(writer, &next, PG_MAX(lead, PG_MIN(first, number)), number);
        put_row(writer, next++, counts);
        trail = next + SURROUNDING_LINES;
    }
    if (next > 1)
        put_plain_rows(writer, &next, next, next + 1);
}

static void put_listing(struct listing_writer *writer, const struct pg_report_line *first,
                        const struct pg_report_line *end)
{
    struct pg_json *json = writer->json;
    uint32_t file = writer->report->functions.items[first->function].file;
    if (file != writer->source.file)
        open_source(&writer->source, writer->report, file);
    pg_json_begin_object(json, NULL);
    pg_json_u64(json, "function", writer->order->ranks.items[first->function]);
    pg_json_text(json, "file", writer->source.path);
    pg_json_begin_array(json, "rows");
    put_rows(writer, first, end);
    pg_json_end_array(json);
    pg_json_begin_array(json, "unplaced");
    for (const struct pg_report_line *line = first; line < end; line++) {
        if (!has_text(writer, line)) {
            pg_json_begin_array(json, NULL);
            pg_json_i64(json, NULL, line->place);
            end_row(writer, line->counts);
        }
    }
    pg_json_end_array(json);
    pg_json_end_object(json);
}

/* By file first, so that each is read once. */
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

void pg_report_listings(const struct pg_report *report, const struct pg_report_order *order, struct pg_json *json)
{
    struct listing_writer writer = {report, order, {.path = ""}, json};
    PG_AUTO_FREE PG_VEC(struct pg_report_line) lines = {0};
    pg_vec_append(&lines, report->lines.items, report->lines.count);
    sort_lines(lines.items, lines.count, &writer);
    for (size_t first = 0, end = 0; first < lines.count; first = end) {
        while (end < lines.count && lines.items[end].function == lines.items[first].function)
            end++;
        put_listing(&writer, lines.items + first, lines.items + end);
    }
    free(writer.source.bytes.items);
    free(writer.source.lines.items);
}
