#include "perf/script/lines.h"

#include "perf/script/entries.h"
#include "perf/script/events.h"
#include "perf/script/pending.h"
#include "perf/script/prefixes.h"
#include "perf/script/vector.h"

enum { PADDING = 256 };

/* The latest line with branches that had an address column: what stood before that column, what stood between it and
 * the entries, and what all that said. Most lines differ from it only in the address and the entries. */
struct usual_line {
    struct pg_str before, after;
    struct pg_script_fields fields;
};

struct line_parser {
    struct pg_chunk *chunk;
    const struct pg_recording_options *options;
    const char *end;                       /* of the last whole line */
    const struct pg_script_vector *vector; /* may be NULL */
    enum pg_bare_numbers bare_numbers;
    struct pg_pending_sample pending;
    struct usual_line usual;

    /* The latest header that frames followed, with its line end and their first tab. */
    struct pg_str usual_header;
    struct pg_script_fields usual_header_fields;
};

static size_t frame_count(const struct line_parser *parser)
{
    return pg_pending_frame_count(&parser->pending, parser->chunk);
}

static void abandon(struct line_parser *parser)
{
    pg_pending_abandon(&parser->pending, parser->chunk);
}

static void note_malformed(struct pg_chunk *chunk)
{
    if (!chunk->stats.malformed++)
        chunk->stats.first_malformed = chunk->lines;
}

static void remember_line(struct line_parser *parser, struct pg_script_line line, struct pg_script_fields fields)
{
    const char *start = line.fields.data, *end = fields.address_end;
    if (end && end - start > PG_ADDRESS_COLUMNS && start[0] != '\t' && end[-PG_ADDRESS_COLUMNS - 1] == ' ')
        parser->usual = (struct usual_line){
            {start, (size_t)(end - start) - PG_ADDRESS_COLUMNS}, {end, (size_t)(line.entries.data - end)}, fields};
}

/* A source line has come, so what looked like a frame without a tab was the sample's address. */
static void take_frame_for_address(struct line_parser *parser)
{
    if (parser->pending.tabbed || !frame_count(parser))
        return;
    parser->pending.header.address = pg_vec_last(&parser->chunk->batch.frames);
    parser->pending.has_header = true;
    pg_pending_drop_frames(&parser->pending, parser->chunk);
}

static void start_header(struct line_parser *parser, struct pg_script_fields fields)
{
    abandon(parser);
    parser->pending.header = fields;
    parser->pending.has_header = true;
}

/* In a batch of addresses, a line of branches only ends the sample. */
static void pass_branches(struct line_parser *parser, struct pg_script_line line)
{
    if (!parser->pending.tabbed && pg_str_trim(line.fields).size && !pg_script_is_source_line(line.fields))
        start_header(parser, pg_script_fields_of(line.fields));
    abandon(parser);
}

static void read_branches(struct line_parser *parser, struct pg_script_line line)
{
    struct pg_batch *batch = &parser->chunk->batch;
    size_t first_branch = batch->branches.count;
    if (!(parser->vector && parser->vector->entries(line.entries.data, batch)) &&
        !pg_script_entries(line.entries, parser->options, batch))
        note_malformed(parser->chunk);
    size_t count = batch->branches.count - first_branch;
    if (batch->single_branches && (count > 2 || (count == 2 && pg_vec_last(&batch->branches).from)))
        parser->chunk->refusal = PG_NO_SINGLE_BRANCH;
    if (parser->pending.count_may_be_frame && !line.fields.size)
        parser->chunk->refusal = "the lines have lost their indentation, so frames cannot be told from repeat counts\n"
                                 "pass the text as perf script printed it, or perf.data itself";
    struct pg_str words = pg_str_trim(line.fields);
    bool has_source_line = words.size && words.data == line.fields.data + 2 &&
                           pg_script_is_source_line((struct pg_str){line.fields.data, words.size + 2});
    if (has_source_line)
        take_frame_for_address(parser);
    bool continues = !words.size || (has_source_line && parser->pending.has_header);
    struct pg_script_fields fields = pg_script_fields_of(line.fields);
    /* A period has a space of its own after it. Without that, the number is an address that lost its padding. */
    if (fields.period && !fields.address_end && pg_is_digit(line.entries.data[-2]))
        fields.period = 0;
    remember_line(parser, line, fields);
    pg_pending_finish(&parser->pending, parser->chunk, first_branch, continues ? NULL : &fields);
}

static bool is_inlined(struct pg_str line)
{
    return pg_str_eat_suffix(&line, "(inlined)");
}

static void start_tabbed_frames(struct line_parser *parser)
{
    parser->pending.tabbed = true;
    if (frame_count(parser) > PG_MAX_SCRIPT_FRAMES) {
        parser->chunk->lines -= frame_count(parser) - PG_MAX_SCRIPT_FRAMES - 1;
        parser->chunk->refusal = "a call stack is deeper than the limit of 32768 frames\n"
                                 "print it with perf script --max-stack=1024";
    }
}

/* False unless the line is a tab, an address and perhaps a symbol; or spaces and an address. */
static bool read_frame(struct line_parser *parser, struct pg_str line)
{
    struct pg_str rest = line;
    uint64_t address;
    pg_str_eat_blanks(&rest);
    uint64_t bias = pg_script_eat_prefix(&rest, parser->options, &parser->chunk->batch);
    pg_str_eat(&rest, "0x");
    if (!pg_str_eat_hex(&rest, &address))
        return false;
    address += bias;
    pg_u64s *frames = &parser->chunk->batch.frames;
    if (line.data[0] != '\t') {
        if (rest.size)
            return false;
        bool is_stray = line.data[0] != ' ' && line.size < PG_ADDRESS_COLUMNS;
        if (frame_count(parser) >= PG_MAX_SCRIPT_FRAMES || parser->chunk->batch.only_addresses)
            abandon(parser);
        if (is_stray && parser->chunk->batch.only_addresses)
            return true;
        pg_vec_push(frames, address);
        parser->pending.stray_words += is_stray;
        return true;
    }
    if (rest.size && (rest.data[0] != ' ' || pg_str_starts(rest, " 0x")))
        return false;
    if (!parser->pending.inlined || pg_vec_last(frames) != address)
        pg_vec_push(frames, address);
    parser->pending.inlined = is_inlined(rest);
    start_tabbed_frames(parser);
    return true;
}

/* A comment or a warning. Unlike these, a sample's fields start with padding or end in a space, a number, a colon or
 * the bracket after a CPU's number. */
static bool is_remark(struct pg_str line)
{
    char first = line.data[0], last = line.data[line.size - 1];
    return pg_script_is_comment(line) || first == '\t' || pg_str_is(line, "Warning:") ||
           (first != ' ' && !pg_is_digit(first) && last != ' ' && last != ':' && last != ']' && !pg_is_digit(last));
}

static const char *line_after(struct pg_str line)
{
    const char *end = line.data + line.size;
    return end + (end[0] == '\r' ? 2 : 1);
}

/* Whether the line is a sample without branches, or the start of a sample whose frames or branches follow. */
static bool is_header(const struct line_parser *parser, struct pg_str line)
{
    if (pg_script_is_comment(line) || line.data[0] == '\t')
        return false;
    const char *next = line_after(line);
    bool goes_on = next[0] == '\t' || (!parser->pending.tabbed && memcmp(next, " 0x", 3) == 0);
    return pg_script_has_sample_columns(line) || (goes_on && !is_remark(line));
}

static void read_fields(struct line_parser *parser, struct pg_str line)
{
    if (!pg_str_trim(line).size) {
        abandon(parser);
    } else if (pg_script_is_source_line(line)) {
        parser->pending.inlined |= parser->pending.tabbed && is_inlined(line);
        take_frame_for_address(parser);
    } else if (is_header(parser, line)) {
        start_header(parser, pg_script_fields_of(line));
        if (*line_after(line) == '\t') {
            parser->usual_header = pg_str_until(line, line_after(line) + 1);
            parser->usual_header_fields = parser->pending.header;
        }
    }
}

/* A pid, a period or a command such as "dd" that lost the space after it looks like a frame, but unlike the frames
 * below it has no tab. */
static bool is_trimmed_header(struct pg_str line)
{
    if (!line.size || line.data[0] == '\t' || *line_after(line) != '\t')
        return false;
    if (line.data[0] != ' ')
        return line.size < PG_ADDRESS_COLUMNS;
    struct pg_script_fields fields = pg_script_fields_of(line);
    return fields.pid != PG_NO_PID || fields.period;
}

/* Among address samples, a repeat count holds only for the very next line, because a chunk may end after any other. */
static void drop_unused_count(struct line_parser *parser)
{
    if (parser->chunk->batch.only_addresses && !parser->pending.has_header && !frame_count(parser))
        parser->pending.repeats = 1;
}

static void read_count(struct line_parser *parser, uint64_t repeats)
{
    struct pg_pending_sample *pending = &parser->pending;
    bool may_be_frame = pending->stray_words || pending->has_count;
    abandon(parser);
    pending->repeats = repeats;
    pending->has_count = true;
    pending->count_may_be_frame = may_be_frame;
}

static void read_line(struct line_parser *parser, struct pg_str line)
{
    uint64_t repeats;
    if (parser->bare_numbers == PG_BARE_COLUMNS && pg_script_is_bare_column(line)) {
        start_header(parser, pg_script_fields_of(line));
        return;
    }
    if (line.size && pg_is_digit(line.data[0]) && pg_str_to_decimal(line, &repeats)) {
        read_count(parser, repeats);
        return;
    }
    if (!is_trimmed_header(line) && read_frame(parser, line)) {
        drop_unused_count(parser);
        return;
    }
    struct pg_script_line parts = pg_script_split(line);
    if (parts.entries.size) {
        (parser->chunk->batch.only_addresses ? pass_branches : read_branches)(parser, parts);
    } else if (parts.event.size) {
        abandon(parser);
        pg_pending_start(&parser->pending, parser->chunk);
        if (!pg_script_event(parts.event, parser->chunk))
            note_malformed(parser->chunk);
    } else {
        read_fields(parser, line);
    }
    drop_unused_count(parser);
}

static bool eat_hex_after(struct pg_str *text, const char *label, uint64_t *ret)
{
    pg_str_cut(text, label);
    pg_str_eat(text, "0x");
    return pg_str_eat_hex(text, ret);
}

/* Takes what follows "PERF_RECORD_" in a line of perf report -D, and returns false if it is broken:
 * "SAMPLE(IP, 0x4002): 4242/4242: 0x2608a2 period: 233 addr: 0x3b3fb0" */
static bool add_dumped_sample(struct pg_str text, struct pg_chunk *chunk)
{
    uint64_t pid, address, period = 0, data;
    pg_str_cut(&text, "): ");
    bool has_pid = !pg_str_eat(&text, "-");
    if (!pg_str_eat_decimal(&text, &pid) || pid > INT32_MAX || !eat_hex_after(&text, ": ", &address))
        return false;
    if (pg_str_eat(&text, " period: "))
        pg_str_eat_decimal(&text, &period);
    if (!eat_hex_after(&text, " addr: ", &data))
        return false;
    struct pg_sample *sample =
        pg_chunk_add_address(chunk, chunk->batch.frames.count, has_pid ? (int32_t)pid : PG_NO_PID, (struct pg_str){0},
                             (struct pg_branch){data, address});
    if (sample)
        sample->period = period;
    return true;
}

/* Most lines of perf report -D are bytes in hexadecimal, and other details that no one needs. */
static void read_dumped_line(struct pg_chunk *chunk, struct pg_str line)
{
    pg_str_cut(&line, "PERF_RECORD_");
    if (!(pg_str_starts(line, "SAMPLE(") ? add_dumped_sample : pg_script_event)(line, chunk))
        note_malformed(chunk);
}

static inline bool starts_with(const struct line_parser *parser, const char *at, struct pg_str text)
{
    if (text.size == 1)
        return at[0] == text.data[0];
    return text.size && (ptrdiff_t)text.size <= parser->end - at && memcmp(at, text.data, text.size) == 0;
}

/* Reads frames, a line of entries alone, or a line like the usual ones. Returns where the next line starts, which is
 * `at` if this line is none of those. */
static const char *read_quickly(struct line_parser *parser, const char *at)
{
    const struct pg_script_vector *vector = parser->vector;
    struct pg_chunk *chunk = parser->chunk;
    if (at[0] == '\t') {
        size_t before = chunk->batch.frames.count;
        const char *next = parser->pending.inlined ? at : vector->frames(at, parser->end, &chunk->batch);
        chunk->lines += chunk->batch.frames.count - before;
        if (next != at)
            start_tabbed_frames(parser);
        return next;
    }
    struct usual_line *usual = &parser->usual;
    const char *entries = at + 1;
    bool has_fields = memcmp(at, " 0x", 3) != 0;
    if (has_fields) {
        if (starts_with(parser, at, parser->usual_header)) {
            chunk->lines++;
            start_header(parser, parser->usual_header_fields);
            return at + parser->usual_header.size - 1;
        }
        const char *address = at + usual->before.size, *after = address + PG_ADDRESS_COLUMNS;
        if (parser->pending.has_header || !starts_with(parser, at, usual->before) ||
            !vector->address(address, &usual->fields.address) || !starts_with(parser, after, usual->after))
            return at;
        entries = after + usual->after.size;
    }
    size_t first_branch = chunk->batch.branches.count;
    const char *next = vector->entries(entries, &chunk->batch);
    if (!next)
        return at;
    chunk->lines++;
    pg_pending_finish(&parser->pending, chunk, first_branch, has_fields ? &usual->fields : NULL);
    return next;
}

static void read_next(struct line_parser *parser, struct pg_str line)
{
    parser->chunk->lines++;
    line.size -= line.size && line.data[line.size - 1] == '\r';
    if (line.size > PG_MAX_SCRIPT_LINE)
        parser->chunk->refusal = "longer than the limit of 1 MiB\npass perf.data, or the text that perf script prints";
    else if (parser->options->use == PG_USE_ACCESSES)
        read_dumped_line(parser->chunk, line);
    else
        read_line(parser, line);
}

/* Whether the last line, which has no newline, is all there. */
static bool is_whole(struct pg_str line, enum pg_sample_use use)
{
    struct pg_script_line parts = pg_script_split(line);
    if (use == PG_USE_ACCESSES || (use == PG_USE_ADDRESSES && pg_script_fields_of(parts.fields).address_end))
        return true;
    if (parts.entries.size)
        return pg_script_entries_are_whole(parts.entries);
    return parts.event.size ? pg_str_find(parts.event, "]: ") || !pg_str_starts(parts.event, "MM")
                            : line.data[0] != '\t' && is_remark(line);
}

/* The parser looks past a line's end. A word that is no entry makes the vector code refuse a last line that has no
 * newline. */
static struct pg_str pad(pg_buffer *bytes)
{
    pg_vec_reserve(bytes, bytes->count + PADDING);
    char *padding = bytes->items + bytes->count;
    memset(padding, '\n', PADDING);
    padding[0] = ' ';
    padding[1] = '?';
    return pg_buffer_str(bytes);
}

void pg_script_parse(struct pg_chunk *chunk, const struct pg_recording_options *options,
                     enum pg_bare_numbers bare_numbers, bool cut)
{
    if (chunk->bytes.data == chunk->buffer.items)
        chunk->bytes = pad(&chunk->buffer);
    struct pg_str text = chunk->bytes;
    if (!chunk->offset)
        pg_str_eat_byte_order_mark(&text);
    const char *last_newline = pg_str_find_last(text, '\n'), *end = last_newline ? last_newline + 1 : text.data;
    struct pg_str tail = pg_str_from(text, (size_t)(end - text.data));
    bool is_usual = !options->portable && !options->single_branches && options->use == PG_USE_BRANCHES;
    struct line_parser parser = {.chunk = chunk,
                                 .options = options,
                                 .bare_numbers = bare_numbers,
                                 .end = end,
                                 .vector = is_usual ? pg_script_vector() : NULL};
    pg_pending_start(&parser.pending, chunk);

    for (const char *at = text.data; at < end && !chunk->refusal;) {
        if (at[0] == '\n') {
            chunk->lines++;
            abandon(&parser);
            drop_unused_count(&parser);
            at++;
            continue;
        }
        const char *next = parser.vector ? read_quickly(&parser, at) : at;
        if (next == at) {
            /* The newline is only missing if the mapped file has changed. */
            const char *newline = memchr(at, '\n', (size_t)(end - at));
            next = newline ? newline + 1 : end;
            read_next(&parser, (struct pg_str){at, (size_t)(next - 1 - at)});
        }
        at = next;
    }
    if (chunk->refusal)
        return;
    bool broken = pg_str_trim(tail).size && (cut || !is_whole(tail, options->use));
    if (tail.size > PG_MAX_SCRIPT_LINE || (pg_str_trim(tail).size && !broken))
        read_next(&parser, tail);
    bool lacks_branches = chunk->last && parser.pending.tabbed && options->use == PG_USE_BRANCHES;
    chunk->stats.cut = cut || broken || lacks_branches;
    if (!chunk->stats.cut || options->use == PG_USE_ADDRESSES)
        abandon(&parser);
}
