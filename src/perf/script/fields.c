#include "perf/script/fields.h"

#include "perf/script/prefixes.h"

/* perf pads a pid to 5 or 7 columns, a period to 10, and a command to 16. */
enum { NARROW_PID_COLUMNS = 5, PID_COLUMNS = 7, PERIOD_COLUMNS = 10, COMMAND_COLUMNS = 16 };

/* The letters of -F misc are padded on the right to this width, and then a space follows. */
enum { MISC_COLUMNS = 5 };

/* Where in the word an entry, sound or broken, starts. Old perf prints the first right after the sample's address. */
static const char *entry_in(struct pg_str word)
{
    if (word.data[0] == '(' || word.data[0] == '/' || !memchr(word.data, '/', word.size))
        return NULL;
    size_t digits = pg_str_hex_digits(word);
    if (digits && pg_str_starts(pg_str_from(word, digits - 1), "0x"))
        return word.data + digits - 1;
    return pg_str_find(word, "/0x") || pg_script_has_prefix(word) ? word.data : NULL;
}

/* Whether the word is an entry's first address, which a space separates from its library. */
static bool starts_spaced_entry(struct pg_str word, const char *line_end)
{
    const char *word_end = word.data + word.size;
    struct pg_str after = {word_end, (size_t)(line_end - word_end)};
    return pg_str_eat(&word, "0x") && pg_str_hex_digits(word) == word.size && pg_str_starts(after, " (") &&
           pg_str_find(after, ")/0x");
}

struct pg_script_line pg_script_split(struct pg_str line)
{
    if (pg_script_is_comment(line))
        return (struct pg_script_line){.fields = line};
    const char *end = line.data + line.size;
    struct pg_str rest = line;
    for (struct pg_str word; (word = pg_str_cut_word(&rest)).size;) {
        const char *start = word.data;
        if (pg_str_is(word, "//"))
            break;
        if (pg_str_eat(&word, "PERF_RECORD_"))
            return (struct pg_script_line){pg_str_until(line, start), .event = {word.data, (size_t)(end - word.data)}};
        /* A library's path after the first address may hold spaces. */
        if (starts_spaced_entry(word, end) || (start = entry_in(word)))
            return (struct pg_script_line){pg_str_until(line, start), .entries = {start, (size_t)(end - start)}};
    }
    return (struct pg_script_line){.fields = line};
}

bool pg_script_ends_sample(struct pg_str line)
{
    if (pg_str_starts(line, "\t"))
        return false;
    struct pg_script_line parts = pg_script_split(line);
    return parts.entries.size || parts.event.size;
}

bool pg_script_is_source_line(struct pg_str line)
{
    return pg_str_eat(&line, "  ") && line.size && line.data[0] != ' ' && line.data[line.size - 1] != ' ' &&
           pg_str_hex_digits(line) < line.size && pg_script_pid(line) == PG_NO_PID;
}

int32_t pg_script_pid(struct pg_str fields)
{
    int32_t pid = PG_NO_PID;
    bool is_padded = false;
    const char *column = fields.data;
    for (struct pg_str rest = fields, word; (word = pg_str_cut_word(&rest)).size;) {
        bool first = column == fields.data;
        size_t columns = (size_t)(word.data + word.size - column);
        column = word.data + word.size + 1;
        /* The CPU, the time, the event and the address all come after the pid. */
        if (!first && (word.data[0] == '[' || word.data[word.size - 1] == ':' || columns >= PG_ADDRESS_COLUMNS))
            break;
        uint64_t number, thread;
        if (!pg_str_eat_decimal(&word, &number) || number > INT32_MAX)
            continue;
        if (pg_str_eat(&word, "/") && pg_str_to_decimal(word, &thread))
            return (int32_t)number;
        /* perf script --Latency prints the CPU after the pid, as a narrower number. */
        if (!word.size && columns <= PID_COLUMNS && (columns >= NARROW_PID_COLUMNS || !is_padded)) {
            pid = (int32_t)number;
            is_padded = columns >= NARROW_PID_COLUMNS;
        }
    }
    return pid;
}

bool pg_script_is_bare_column(struct pg_str line)
{
    uint64_t number;
    if (line.size < NARROW_PID_COLUMNS || line.size > PERIOD_COLUMNS)
        return false;
    while (pg_str_eat(&line, " "))
        ;
    return pg_str_to_decimal(line, &number);
}

enum field { FIELD_WORD, FIELD_PID, FIELD_PERIOD, FIELD_PROCESSOR, FIELD_TIME, FIELD_EVENT, FIELD_ADDRESS };

static bool eat_digits(struct pg_str *word)
{
    uint64_t number;
    return pg_str_eat_decimal(word, &number);
}

/* The most spaces that perf puts after the field that ends here, besides the one after every field. Only the thread id
 * of "pid/tid" and the letters of -F misc are padded on the right. */
static size_t padding_after(struct pg_str before)
{
    pg_str_eat_suffix(&before, " ");
    size_t start = before.size;
    while (start && before.data[start - 1] != ' ' && before.data[start - 1] != '/')
        start--;
    size_t size = before.size - start;
    if (!size)
        return 0;
    bool is_thread = start > 1 && before.data[start - 1] == '/' && pg_is_digit(before.data[start - 2]);
    size_t width = is_thread ? PID_COLUMNS : strchr("KUHGg", before.data[start]) ? MISC_COLUMNS : 0;
    return width - PG_MIN(size, width);
}

/* A number in any other width may be an address without letters, or part of a command. */
static bool is_period(struct pg_str word, size_t columns, struct pg_str before)
{
    if (columns < PERIOD_COLUMNS || word.size >= PG_ADDRESS_COLUMNS)
        return false;
    size_t width = PG_MAX(word.size, PERIOD_COLUMNS);
    return (columns == width || columns <= width + padding_after(before)) && eat_digits(&word) && !word.size;
}

/* Removes the next word, of which there must be one, and tells from its form and its padding which field it is. `rest`
 * is an end of `line`. */
static enum field cut_field(struct pg_str line, struct pg_str *rest, struct pg_str *ret)
{
    const char *start = rest->data;
    struct pg_str word = *ret = pg_str_cut_word(rest);
    size_t columns = (size_t)(word.data + word.size - start);
    pg_str_eat(rest, " ");
    if (is_period(word, columns, pg_str_until(line, start)))
        return FIELD_PERIOD;
    if (columns >= PG_ADDRESS_COLUMNS && pg_str_hex_digits(word) == word.size)
        return FIELD_ADDRESS;
    if (pg_str_eat(&word, "["))
        return eat_digits(&word) && pg_str_is(word, "]") ? FIELD_PROCESSOR : FIELD_WORD;
    if (eat_digits(&word)) {
        if (!word.size)
            return columns >= NARROW_PID_COLUMNS && columns <= PID_COLUMNS ? FIELD_PID : FIELD_WORD;
        if (pg_str_eat(&word, "/") && eat_digits(&word) && !word.size)
            return FIELD_PID;
        if (pg_str_eat(&word, ".") && eat_digits(&word) && pg_str_is(word, ":"))
            return FIELD_TIME;
    }
    return ret->size > 1 && ret->data[ret->size - 1] == ':' ? FIELD_EVENT : FIELD_WORD;
}

static struct pg_str without_last_blanks(struct pg_str text)
{
    while (text.size && pg_is_blank(text.data[text.size - 1]))
        text.size--;
    return text;
}

struct pg_script_fields pg_script_fields_of(struct pg_str text)
{
    struct pg_script_fields fields = {.pid = pg_script_pid(text)};
    struct pg_str *name = &fields.event, word;
    bool after_address = false;
    enum field field, previous = FIELD_WORD;
    for (struct pg_str rest = without_last_blanks(text); rest.size; previous = field) {
        field = cut_field(text, &rest, &word);
        const char *end = word.data + word.size;
        bool ends_command = end == text.data + COMMAND_COLUMNS;
        /* With -F addr, the address of the data comes before that of the instruction. */
        if (field == FIELD_ADDRESS) {
            fields.address_end = pg_str_to_hex(word, &fields.address) ? end : NULL;
            after_address |= !ends_command;
            continue;
        }
        if (after_address)
            break;
        /* What looked like an address was a command such as "dd". */
        if (field != FIELD_WORD)
            fields.address_end = NULL;

        /* Parts of a command may look like a period, or like an event as in "tmux: server". They are forgotten when a
         * field follows that perf prints before periods and events. */
        bool is_command = field == FIELD_WORD && ends_command && pg_str_hex_digits(word) < word.size;
        bool is_pid = field == FIELD_PID && name->size && (size_t)(end - name->data) > name->size + 2 + PID_COLUMNS;
        if (field == FIELD_EVENT) {
            *name = (struct pg_str){word.data, word.size - 1};
        } else if (field == FIELD_PERIOD && previous != FIELD_EVENT) {
            pg_str_to_decimal(word, &fields.period);
            name->size = 0;
        } else if (is_command || is_pid || field == FIELD_TIME || field == FIELD_PROCESSOR ||
                   (field == FIELD_PID && !name->size)) {
            fields.period = name->size = 0;
        }
    }
    if (!fields.address_end)
        fields.address = 0;
    return fields;
}

bool pg_script_has_sample_columns(struct pg_str line)
{
    enum field field = FIELD_WORD;
    bool after_word = false;
    for (struct pg_str rest = without_last_blanks(line), word; rest.size;) {
        after_word = rest.data != line.data && field == FIELD_WORD;
        field = cut_field(line, &rest, &word);
        if (field == FIELD_ADDRESS || field == FIELD_TIME)
            return true;
    }
    /* Without those, a sample's line ends in another of perf's fields and the space that follows each. */
    bool padded = line.data[0] == ' ' && line.size > COMMAND_COLUMNS && line.data[COMMAND_COLUMNS] == ' ';
    return line.data[line.size - 1] == ' ' && (field == FIELD_EVENT ? !after_word || padded : field != FIELD_WORD);
}
