/* Cuts the text into chunks of whole samples. */
#include "perf/script/reader.h"

#include "base/count.h"
#include "perf/expansion.h"
#include "perf/pipeline.h"
#include "perf/script/bare_numbers.h"
#include "perf/script/fields.h"
#include "perf/script/lines.h"
#include "perf/stored_file.h"

enum { SNIFFED_SIZE = 4096, LONGEST_START = 4 << 20, WINDOW_SIZE = 4096, LONG_SEARCH = 2 * PG_MAX_SCRIPT_LINE };

struct script_reader {
    struct pg_input *input;
    const struct pg_recording_options *options;
    struct pg_spaces *spaces;
    struct pg_recording_stats *stats;
    struct pg_stored_file file; /* zeroed if the input is a stream */
    struct pg_turn_sequence taking;
    uint64_t offset;
    pg_buffer carry; /* read from a stream but not yet taken; for a file, only room to search in */
    struct pg_event_choice choice;
    enum pg_bare_numbers bare_numbers;
};

/* Searches a block at a time, because AddressSanitizer checks all that memrchr is given. */
static const char *newline_before(struct pg_str text, const char *end)
{
    const char *found = NULL;
    for (size_t size; !found && (size = PG_MIN((size_t)(end - text.data), 512)); end -= size)
        found = memrchr(end - size, '\n', size);
    return found;
}

/* The parser passes over a stray line within a call stack, such as a warning, so that is no place to cut. A line that
 * starts like branches makes a header of the one before it. */
static bool surely_starts_sample(struct pg_str line)
{
    return !line.size ||
           (!pg_script_is_comment(line) && !pg_str_starts(line, " 0x") && pg_script_has_sample_columns(line));
}

/* Where the text may be cut, or 0. Its first line may be the end of a longer one. */
static size_t last_cut(struct pg_str text, enum pg_sample_use use)
{
    size_t before_header = 0;
    bool is_choosy = use == PG_USE_ADDRESSES && text.size < LONG_SEARCH;
    uint64_t repeats;
    const char *end = pg_str_find_last(text, '\n');
    for (const char *previous; end && (previous = newline_before(text, end)); end = previous) {
        struct pg_str line = {previous + 1, (size_t)(end - previous - 1)};
        if (pg_script_ends_sample(line))
            return (size_t)(end + 1 - text.data);
        bool is_its_count = before_header == (size_t)(end + 1 - text.data) &&
                            pg_str_to_decimal(pg_str_trim(line), &repeats) && pg_is_digit(line.data[0]);
        bool is_header = !before_header && (!is_choosy || surely_starts_sample(line));
        if ((is_header || is_its_count) && line.data[0] != '\t' && !pg_script_is_source_line(line))
            before_header = (size_t)(line.data - text.data);
    }
    /* The first line may be the count of the one after it. */
    if (is_choosy && end && before_header == (size_t)(end + 1 - text.data))
        return 0;

    /* A recording without branches must be cut somewhere too. */
    return text.size >= LONG_SEARCH || use != PG_USE_BRANCHES ? before_header : 0;
}

/* Looks only at the end of the chunk, and leaves the rest to be read out of turn. */
static struct pg_error *take_from_file(struct script_reader *script, struct pg_chunk *chunk)
{
    uint64_t left = script->file.size - script->offset;
    size_t size = pg_chunk_size(script->options), window = PG_MIN(WINDOW_SIZE, size), cut = 0;
    while (size < left && size <= PG_MAX_SAMPLE_TEXT) {
        struct pg_str text;
        PG_TRY(pg_stored_file_read(&script->file, script->offset + size - window, window, &script->carry, &text));
        if ((cut = last_cut(text, script->options->use)))
            break;
        size *= window == size ? 2 : 1;
        window = PG_MIN(4 * window, size);
    }
    chunk->last = !cut;
    chunk->file = &script->file;
    script->offset += cut ? size - window + cut : PG_MIN(size, left);
    chunk->progress = script->offset;
    return NULL;
}

static struct pg_error *take_from_stream(struct script_reader *script, struct pg_chunk *chunk)
{
    pg_buffer *bytes = &chunk->buffer;
    pg_buffer_put(bytes, pg_buffer_str(&script->carry));
    size_t cut = 0;
    for (size_t size = bytes->count + pg_chunk_size(script->options);; size *= 2) {
        PG_TRY(pg_input_read(script->input, size - bytes->count, bytes));
        if (bytes->count < size || (cut = last_cut(pg_buffer_str(bytes), script->options->use)) ||
            size > PG_MAX_SAMPLE_TEXT)
            break;
    }
    chunk->last = !cut;
    if (cut) {
        script->carry.count = 0;
        pg_buffer_put(&script->carry, pg_str_from(pg_buffer_str(bytes), cut));
        bytes->count = cut;
    }
    chunk->bytes = pg_buffer_str(bytes);
    script->offset += bytes->count;
    chunk->progress = pg_input_position(script->input);
    return pg_check_expansion(pg_input_name(script->input), script->offset, chunk->progress);
}

static struct pg_turn turn_of(void *context, uint64_t number)
{
    return (struct pg_turn){&((struct script_reader *)context)->taking, number};
}

static struct pg_error *take(void *context, uint64_t number, struct pg_chunk *chunk)
{
    (void)number;
    struct script_reader *script = context;
    chunk->name = pg_input_name(script->input);
    chunk->offset = script->offset;
    PG_TRY((script->file.input ? take_from_file : take_from_stream)(script, chunk));
    chunk->end = script->offset;
    return NULL;
}

static struct pg_error *read_from_file(struct pg_chunk *chunk)
{
    PG_TRY(pg_stored_file_read(chunk->file, chunk->offset, chunk->end - chunk->offset, &chunk->buffer, &chunk->bytes));
    if (chunk->file->mapped && (chunk->last || chunk->file->size - chunk->end < PG_SCRIPT_LOOKAHEAD)) {
        pg_buffer_put(&chunk->buffer, chunk->bytes);
        chunk->bytes = pg_buffer_str(&chunk->buffer);
    }
    return NULL;
}

static struct pg_error *parse(void *context, struct pg_chunk *chunk)
{
    const struct script_reader *script = context;
    if (chunk->file)
        PG_TRY(read_from_file(chunk));
    pg_script_parse(chunk, script->options, script->bare_numbers, chunk->last && pg_input_was_cut(script->input));
    if (chunk->last && chunk->bytes.size > PG_MAX_SAMPLE_TEXT && !chunk->refusal)
        chunk->refusal = "a sample is longer than the limit of 16 MiB\nprint it without symbols: -F pid,ip,brstack";
    return NULL;
}

static struct pg_error *check_start(struct script_reader *script)
{
    struct pg_input *input = script->input;
    PG_TRY(pg_input_read(input, SNIFFED_SIZE, &script->carry));
    struct pg_str start = pg_buffer_str(&script->carry);
    if (pg_str_starts(start, "\xff\xfe") || pg_str_starts(start, "\xfe\xff"))
        return pg_error_new(PG_ERROR_BAD_INPUT, "%s: the text is in UTF-16\nconvert it with: iconv -f UTF-16 -t UTF-8",
                            pg_input_name(input));
    if (memchr(start.data, 0, start.size))
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: neither perf.data nor the text of perf script\n"
                            "pass the file that `perf record -b` wrote, plain or compressed with gzip or zstd",
                            pg_input_name(input));
    const char *carriage_return = memchr(start.data, '\r', start.size);
    if (carriage_return && carriage_return + 1 < start.data + start.size && !memchr(start.data, '\n', start.size))
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: the lines end in carriage returns alone\nconvert them with: tr '\\r' '\\n'",
                            pg_input_name(input));
    return NULL;
}

/* perf script --header prints the machine in one of its first lines. */
static void find_machine(struct script_reader *script)
{
    struct pg_str start = pg_buffer_str(&script->carry);
    pg_str_eat_byte_order_mark(&start);
    while (pg_str_starts(start, "#")) {
        struct pg_str line = pg_str_cut_line(&start);
        if (pg_str_eat(&line, "# arch :"))
            pg_note_machine(script->stats, pg_str_trim(line));
    }
}

/* Reads on until the start of the text tells. Mappings may fill megabytes before the first sample. */
static struct pg_error *judge_bare_numbers(struct script_reader *script)
{
    pg_buffer *start = &script->carry;
    for (size_t size = SNIFFED_SIZE;; size *= 4) {
        PG_TRY(pg_input_read(script->input, size - start->count, start));
        bool is_settled;
        script->bare_numbers = pg_judge_bare_numbers(pg_buffer_str(start), &is_settled);
        if (is_settled || start->count < size || size >= LONGEST_START)
            return NULL;
    }
}

static bool names_event(struct pg_str text, const char *event)
{
    PG_AUTO_FREE char *word = pg_format("%s:", event);
    const char *end = text.data + text.size;
    for (const char *at; (at = pg_str_find(text, word));) {
        const char *after = at + strlen(word), *newline = newline_before(text, at);
        struct pg_str rest = pg_str_from(text, newline ? (size_t)(newline + 1 - text.data) : 0);
        struct pg_str line = pg_str_cut_line(&rest);
        if ((after == end || *after == '\n' || pg_is_blank(*after)) &&
            pg_str_is(pg_script_fields_of(pg_script_split(line).fields).event, event))
            return true;
        text = rest;
    }
    return false;
}

/* An event with exactly the wanted name is preferred to one with modifiers, even if its samples come later. */
static struct pg_error *look_for_exact_event(struct script_reader *script)
{
    PG_AUTO_FREE pg_buffer room = {0};
    for (struct pg_chunk chunk = {0}; !chunk.last && !script->choice.exact;) {
        PG_TRY(take(script, 0, &chunk));
        PG_TRY(pg_stored_file_read(&script->file, chunk.offset, chunk.end - chunk.offset, &room, &chunk.bytes));
        script->choice.exact = chunk.bytes.size && names_event(chunk.bytes, script->choice.wanted);
        pg_stored_file_release(&script->file, chunk.offset, chunk.end);
    }
    script->offset = 0;
    return NULL;
}

static struct pg_error *read_script(void *context)
{
    struct script_reader *script = context;
    struct pg_input *input = script->input;
    PG_TRY(check_start(script));
    find_machine(script);
    if (script->options->use != PG_USE_ACCESSES)
        PG_TRY(judge_bare_numbers(script));
    if (pg_input_is_seekable(input))
        PG_TRY(pg_stored_file_open(&script->file, input, script->options));
    if (script->choice.wanted && pg_input_is_seekable(input))
        PG_TRY(look_for_exact_event(script));
    struct pg_chunk_source source = {
        .context = script,
        .size = pg_input_size(input),
        .chunk_count = UINT64_MAX,
        .turn_of = turn_of,
        .take = take,
        .parse = parse,
        .choice = &script->choice,
    };
    PG_TRY(pg_pipeline_run(&source, script->spaces, script->stats));
    uint64_t of_other_events = 0;
    PG_TRY(pg_event_choice_finish(&script->choice, pg_input_name(input), &of_other_events));
    script->stats->without_branches -= of_other_events;
    pg_count_add(&script->stats->other_event, of_other_events);
    return NULL;
}

struct pg_error *pg_script_read(struct pg_input *input, struct pg_spaces *spaces, struct pg_recording_stats *stats)
{
    struct script_reader script = {
        .input = input,
        .options = spaces->options,
        .spaces = spaces,
        .stats = stats,
        .choice.wanted = spaces->options->event,
    };
    spaces->text = true;
    struct pg_error *error = pg_guard(read_script, &script);

    /* A file that was cut short explains any other error. */
    error = pg_error_first(pg_stored_file_check(&script.file), error);
    pg_stored_file_close(&script.file);
    pg_event_choice_deinit(&script.choice);
    free(script.carry.items);
    return error;
}
