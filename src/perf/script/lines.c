/* Puts lines together into samples: a repeat count, a header, frames, then the line of branches. */
#include "perf/script/lines.h"

#include "perf/script/events.h"
#include "perf/script/fields.h"
#include "perf/script/vector.h"

enum { ADDRESS_COLUMNS = 16, PADDING = 128 };

/* What the lines so far say about the next sample. */
struct pending {
    uint64_t repeats;
    int32_t pid;
    struct pg_str event;
    size_t stray_words; /* frames without a tab or padding, which are no samples if no branches follow */
    bool has_header;
    bool tabbed;  /* the frames are certain to be frames, not samples without branches */
    bool inlined; /* the last frame is an inlined function's, so the next may repeat its address */
};

struct parser {
    struct pg_chunk *chunk;
    struct pg_batch *batch;
    const struct pg_script_vector *vector;
    struct pending pending;
    size_t first_frame;
};

static const struct pending nothing_pending = {.repeats = 1, .pid = PG_NO_PID};

static size_t frame_count(const struct parser *parser)
{
    return parser->batch->frames.count - parser->first_frame;
}

static void drop_frames(struct parser *parser)
{
    parser->batch->frames.count = parser->first_frame;
    parser->pending.tabbed = parser->pending.inlined = false;
    parser->pending.stray_words = 0;
}

static void count_without_branches(struct pg_chunk *chunk, size_t samples, struct pg_str event)
{
    chunk->stats.without_branches += samples;
    if (samples && event.size)
        pg_vec_push(&chunk->events_without_branches, event);
}

/* What is pending will get no branches. */
static void abandon(struct parser *parser)
{
    struct pending *pending = &parser->pending;
    size_t samples = pending->tabbed ? 1 : pending->has_header + frame_count(parser) - pending->stray_words;
    count_without_branches(parser->chunk, samples, pending->event);
    drop_frames(parser);
    uint64_t repeats = samples ? 1 : pending->repeats;
    *pending = nothing_pending;
    pending->repeats = repeats;
}

static void note_malformed(struct pg_chunk *chunk)
{
    if (!chunk->stats.malformed++)
        chunk->stats.first_malformed = chunk->lines;
}

/* An address or a pid in front of the branches starts a sample of its own. */
static void finish_sample(struct parser *parser, size_t first_branch, bool has_fields, struct pg_sample_details details)
{
    if (has_fields && !parser->pending.tabbed)
        abandon(parser);
    else
        details = (struct pg_sample_details){.pid = parser->pending.pid, .event = parser->pending.event};
    if (parser->batch->branches.count > first_branch && parser->pending.repeats) {
        pg_chunk_add_sample(parser->chunk, parser->first_frame, first_branch, parser->pending.repeats, details);
        parser->first_frame = parser->batch->frames.count;
    } else {
        count_without_branches(parser->chunk, 1, details.event);
        parser->batch->branches.count = first_branch;
        drop_frames(parser);
    }
    parser->pending = nothing_pending;
}

static void read_branches(struct parser *parser, struct pg_script_line line)
{
    size_t first_branch = parser->batch->branches.count;
    if (!(parser->vector && parser->vector->entries(line.entries.data, parser->batch)) &&
        !pg_script_entries(line.entries, parser->batch))
        note_malformed(parser->chunk);
    struct pg_str fields = pg_str_trim(line.fields);
    bool continues = !fields.size || (parser->pending.has_header && fields.data == line.fields.data + 2 &&
                                      pg_script_is_source_line((struct pg_str){line.fields.data, fields.size + 2}));
    struct pg_sample_details details = {.pid = pg_script_pid(line.fields), .event = pg_script_event_name(line.fields)};
    finish_sample(parser, first_branch, !continues, details);
}

static bool is_inlined(struct pg_str line)
{
    return pg_str_eat_suffix(&line, "(inlined)");
}

static void start_tabbed_frames(struct parser *parser)
{
    parser->pending.tabbed = true;
    if (frame_count(parser) > PG_MAX_SCRIPT_FRAMES) {
        parser->chunk->lines -= frame_count(parser) - PG_MAX_SCRIPT_FRAMES - 1;
        parser->chunk->refusal = "a call stack is deeper than the limit of 32768 frames\n"
                                 "print it with perf script --max-stack=1024";
    }
}

/* A tab, an address and perhaps a symbol; or spaces and an address. */
static bool read_frame(struct parser *parser, struct pg_str line)
{
    struct pg_str rest = line;
    uint64_t address;
    pg_str_eat_blanks(&rest);
    pg_str_eat(&rest, "0x");
    if (!pg_str_eat_hex(&rest, &address))
        return false;
    pg_u64s *frames = &parser->batch->frames;
    if (line.data[0] != '\t') {
        if (rest.size)
            return false;
        if (frame_count(parser) >= PG_MAX_SCRIPT_FRAMES)
            abandon(parser);
        pg_vec_push(frames, address);
        parser->pending.stray_words += line.data[0] != ' ' && line.size < ADDRESS_COLUMNS;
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

/* A comment or a warning. Unlike these, a sample's fields start with padding or end in a space, a number or a colon. */
static bool is_remark(struct pg_str line)
{
    char first = line.data[0], last = line.data[line.size - 1];
    return first == '#' || first == '\t' || pg_str_is(line, "Warning:") ||
           (first != ' ' && !pg_is_digit(first) && last != ' ' && last != ':' && !pg_is_digit(last));
}

static const char *line_after(struct pg_str line)
{
    const char *end = line.data + line.size;
    return end + (end[0] == '\r' ? 2 : 1);
}

/* Whether the line is a sample without branches, or the start of a sample whose frames or branches follow. */
static bool is_header(const struct parser *parser, struct pg_str line)
{
    if (line.data[0] == '#' || line.data[0] == '\t')
        return false;
    const char *next = line_after(line);
    bool goes_on = next[0] == '\t' || (!parser->pending.tabbed && memcmp(next, " 0x", 3) == 0);
    return pg_script_has_sample_columns(line) || (goes_on && !is_remark(line));
}

static void read_fields(struct parser *parser, struct pg_str line)
{
    if (!pg_str_trim(line).size) {
        abandon(parser);
    } else if (pg_script_is_source_line(line)) {
        if (parser->pending.tabbed) {
            parser->pending.inlined |= is_inlined(line);
        } else if (frame_count(parser)) {
            drop_frames(parser); /* it was the sample's address */
            parser->pending.has_header = true;
        }
    } else if (is_header(parser, line)) {
        abandon(parser);
        parser->pending.pid = pg_script_pid(line);
        parser->pending.event = pg_script_event_name(line);
        parser->pending.has_header = true;
    }
}

/* A pid that lost the space after it looks like a frame, but unlike the frames below it has no tab. */
static bool is_trimmed_header(struct pg_str line)
{
    return line.size && line.data[0] == ' ' && *line_after(line) == '\t' && pg_script_pid(line) != PG_NO_PID;
}

static void read_line(struct parser *parser, struct pg_str line)
{
    uint64_t repeats;
    if (line.size && pg_is_digit(line.data[0]) && pg_str_to_decimal(line, &repeats)) {
        abandon(parser);
        parser->pending.repeats = repeats;
        return;
    }
    if (!is_trimmed_header(line) && read_frame(parser, line))
        return;
    struct pg_script_line parts = pg_script_split(line);
    if (parts.entries.size) {
        read_branches(parser, parts);
    } else if (parts.event.size) {
        abandon(parser);
        parser->pending = nothing_pending;
        if (!pg_script_event(parts.event, parser->chunk))
            note_malformed(parser->chunk);
    } else {
        read_fields(parser, line);
    }
}

/* Reads the lines that -F ip,brstack prints. Returns `at` for any other. */
static const char *read_quickly(struct parser *parser, const char *at)
{
    const struct pg_script_vector *vector = parser->vector;
    if (at[0] == '\t' && !parser->pending.inlined) {
        size_t before = parser->batch->frames.count;
        const char *next = vector->frames(at, parser->batch);
        parser->chunk->lines += parser->batch->frames.count - before;
        if (next != at)
            start_tabbed_frames(parser);
        return next;
    }
    if (at[0] != ' ')
        return at;
    bool has_address = memcmp(at, " 0x", 3) != 0;
    if (has_address && !(at[2] == ' ' && at[ADDRESS_COLUMNS + 1] == ' ' && vector->is_address(at + 1)))
        return at;
    size_t first_branch = parser->batch->branches.count;
    const char *next = vector->entries(has_address ? at + ADDRESS_COLUMNS + 2 : at + 1, parser->batch);
    if (!next)
        return at;
    parser->chunk->lines++;
    finish_sample(parser, first_branch, has_address, (struct pg_sample_details){.pid = PG_NO_PID});
    return next;
}

static void read_next(struct parser *parser, struct pg_str line)
{
    parser->chunk->lines++;
    line.size -= line.size && line.data[line.size - 1] == '\r';
    if (line.size > PG_MAX_SCRIPT_LINE)
        parser->chunk->refusal = "longer than the limit of 1 MiB\npass perf.data, or the text that perf script prints";
    else
        read_line(parser, line);
}

/* Whether the last line, which has no newline, is all there. */
static bool is_whole(struct pg_str line)
{
    struct pg_script_line parts = pg_script_split(line);
    if (parts.entries.size)
        return pg_script_entries_are_whole(parts.entries);
    return parts.event.size ? pg_str_find(parts.event, "]: ") || !pg_str_starts(parts.event, "MM")
                            : line.data[0] != '\t' && is_remark(line);
}

/* The vector code reads past a line's end. A word that is no entry makes it refuse a last line without a newline. */
static void pad(pg_buffer *bytes)
{
    pg_vec_reserve(bytes, bytes->count + PADDING);
    char *padding = bytes->items + bytes->count;
    memset(padding, '\n', PADDING);
    padding[0] = ' ';
    padding[1] = '?';
}

void pg_script_parse(struct pg_chunk *chunk, const struct pg_recording_options *options, bool cut)
{
    struct parser parser = {chunk, &chunk->batch, options->portable ? NULL : pg_script_vector(), nothing_pending, 0};
    pad(&chunk->bytes);
    struct pg_str text = pg_buffer_str(&chunk->bytes);
    if (!chunk->offset)
        pg_str_eat_byte_order_mark(&text);
    const char *last_newline = pg_str_find_last(text, '\n'), *end = last_newline ? last_newline + 1 : text.data;
    struct pg_str tail = pg_str_from(text, (size_t)(end - text.data));

    for (const char *at = text.data; at < end && !chunk->refusal;) {
        if (at[0] == '\n') {
            chunk->lines++;
            abandon(&parser);
            at++;
            continue;
        }
        const char *next = parser.vector ? read_quickly(&parser, at) : at;
        if (next == at) {
            next = (const char *)memchr(at, '\n', (size_t)(end - at)) + 1;
            read_next(&parser, (struct pg_str){at, (size_t)(next - 1 - at)});
        }
        at = next;
    }
    if (chunk->refusal)
        return;
    bool broken = pg_str_trim(tail).size && (cut || !is_whole(tail));
    if (tail.size > PG_MAX_SCRIPT_LINE || (pg_str_trim(tail).size && !broken))
        read_next(&parser, tail);
    chunk->stats.cut = cut || broken || (chunk->last && parser.pending.tabbed);
    if (!chunk->stats.cut)
        abandon(&parser);
}
