/* The parts of one line, without vector instructions. */
#include "perf/script/fields.h"

/* perf pads a pid to 5 or 7 columns, a period to 10, and a command and an address to 16. */
enum { NARROW_PID_COLUMNS = 5, PID_COLUMNS = 7, COMMAND_COLUMNS = 16, ADDRESS_COLUMNS = 16 };

static int hex_digit(char c)
{
    static const int8_t plus_one[256] = {
        ['0'] = 1,  2,  3,  4,  5,  6,  7, 8, 9, 10, // digits
        ['A'] = 11, 12, 13, 14, 15, 16,              // upper case
        ['a'] = 11, 12, 13, 14, 15, 16,
    };
    return plus_one[(uint8_t)c] - 1;
}

static size_t hex_digits(struct pg_str text)
{
    size_t count = 0;
    while (count < text.size && hex_digit(text.data[count]) >= 0)
        count++;
    return count;
}

/* Where in the word an entry, sound or broken, starts. Old perf prints the first right after the sample's address. */
static const char *entry_in(struct pg_str word)
{
    if (word.data[0] == '(' || word.data[0] == '/' || !memchr(word.data, '/', word.size))
        return NULL;
    size_t digits = hex_digits(word);
    if (digits && pg_str_starts(pg_str_from(word, digits - 1), "0x"))
        return word.data + digits - 1;
    return pg_str_find(word, "/0x") ? word.data : NULL;
}

struct pg_script_line pg_script_split(struct pg_str line)
{
    if (pg_str_starts(line, "# "))
        return (struct pg_script_line){.fields = line};
    const char *end = line.data + line.size;
    struct pg_str rest = line;
    for (struct pg_str word; (word = pg_str_cut_word(&rest)).size;) {
        const char *start = word.data;
        if (pg_str_eat(&word, "PERF_RECORD_"))
            return (struct pg_script_line){pg_str_until(line, start), .event = {word.data, (size_t)(end - word.data)}};
        /* A library's path after the first address may hold spaces. */
        if ((start = entry_in(word)))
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
           hex_digits(line) < line.size && pg_script_pid(line) == PG_NO_PID;
}

int32_t pg_script_pid(struct pg_str fields)
{
    int32_t pid = PG_NO_PID;
    const char *column = fields.data;
    for (struct pg_str rest = fields, word; (word = pg_str_cut_word(&rest)).size;) {
        bool first = column == fields.data;
        size_t columns = (size_t)(word.data + word.size - column);
        column = word.data + word.size + 1;
        /* The processor, the time, the event and the address all come after the pid. */
        if (!first && (word.data[0] == '[' || word.data[word.size - 1] == ':' || columns >= ADDRESS_COLUMNS))
            break;
        uint64_t number, thread;
        if (!pg_str_eat_decimal(&word, &number) || number > INT32_MAX)
            continue;
        if (pg_str_eat(&word, "/") && pg_str_to_decimal(word, &thread))
            return (int32_t)number;
        if (!word.size && columns <= PID_COLUMNS)
            pid = (int32_t)number;
    }
    return pid;
}

enum field { FIELD_WORD, FIELD_PID, FIELD_PERIOD, FIELD_PROCESSOR, FIELD_TIME, FIELD_EVENT, FIELD_ADDRESS };

static bool eat_digits(struct pg_str *word)
{
    uint64_t number;
    return pg_str_eat_decimal(word, &number);
}

/* Removes the next word, of which there must be one, and tells from its form and its padding which field it is. */
static enum field cut_field(struct pg_str *rest, struct pg_str *ret)
{
    const char *start = rest->data;
    struct pg_str word = *ret = pg_str_cut_word(rest);
    size_t columns = (size_t)(word.data + word.size - start);
    pg_str_eat(rest, " ");
    if (columns >= ADDRESS_COLUMNS && hex_digits(word) == word.size)
        return FIELD_ADDRESS;
    if (pg_str_eat(&word, "["))
        return eat_digits(&word) && pg_str_is(word, "]") ? FIELD_PROCESSOR : FIELD_WORD;
    if (eat_digits(&word)) {
        if (!word.size)
            return columns > PID_COLUMNS ? FIELD_PERIOD : columns >= NARROW_PID_COLUMNS ? FIELD_PID : FIELD_WORD;
        if (pg_str_eat(&word, "/") && eat_digits(&word) && !word.size)
            return FIELD_PID;
        if (pg_str_eat(&word, ".") && eat_digits(&word) && pg_str_is(word, ":"))
            return FIELD_TIME;
    }
    return ret->size > 1 && ret->data[ret->size - 1] == ':' ? FIELD_EVENT : FIELD_WORD;
}

struct pg_str pg_script_event_name(struct pg_str fields)
{
    struct pg_str name = {0}, word;
    if (!fields.size || !memchr(fields.data, ':', fields.size))
        return name;
    for (struct pg_str rest = fields; pg_str_trim(rest).size;) {
        enum field field = cut_field(&rest, &word);
        bool ends_command = word.data + word.size == fields.data + COMMAND_COLUMNS;
        if (field == FIELD_ADDRESS && !ends_command)
            break;
        /* A command such as "tmux: server" looks like an event, until it is followed by what precedes events. */
        bool is_command = field == FIELD_WORD && ends_command && hex_digits(word) < word.size;
        bool is_pid = field == FIELD_PID && name.size &&
                      (size_t)(word.data + word.size - name.data) > name.size + 2 + PID_COLUMNS;
        if (field == FIELD_EVENT)
            name = (struct pg_str){word.data, word.size - 1};
        else if (is_command || is_pid || field == FIELD_TIME || field == FIELD_PROCESSOR)
            name.size = 0;
    }
    return name;
}

bool pg_script_has_sample_columns(struct pg_str line)
{
    enum field field = FIELD_WORD;
    bool after_word = false;
    for (struct pg_str rest = line, word; pg_str_trim(rest).size;) {
        after_word = rest.data != line.data && field == FIELD_WORD;
        field = cut_field(&rest, &word);
        if (field == FIELD_ADDRESS || field == FIELD_TIME)
            return true;
    }
    /* Without those, a sample's line ends in another of perf's fields and the space that follows each. */
    bool padded = line.data[0] == ' ' && line.size > COMMAND_COLUMNS && line.data[COMMAND_COLUMNS] == ' ';
    return line.data[line.size - 1] == ' ' && (field == FIELD_EVENT ? !after_word || padded : field != FIELD_WORD);
}

/* "0x401158", and perhaps "(/opt/app)" followed by `next`. */
static bool eat_address(struct pg_str *text, const char *next, uint64_t *ret)
{
    if (!pg_str_eat(text, "0x"))
        return false;
    uint64_t value = 0;
    size_t count = 0;
    for (int digit; count < text->size && (digit = hex_digit(text->data[count])) >= 0; count++) {
        if (value >> 60)
            return false;
        value = value << 4 | (uint64_t)digit;
    }
    *ret = value;
    *text = pg_str_from(*text, count);
    if (pg_str_starts(*text, "(")) {
        const char *close = text->data;
        const char *end = text->data + text->size;
        while ((close = memchr(close + 1, ')', (size_t)(end - close - 1)))) {
            /* A folder's name may end in a parenthesis, but what follows it is no address and no flag. */
            struct pg_str after = {close + 1, (size_t)(end - close - 1)};
            if (pg_str_starts(after, next) && (next[1] || memchr(after.data + 1, '/', PG_MIN(after.size - 1, 3))))
                break;
        }
        if (!close)
            return false;
        *text = pg_str_from(*text, (size_t)(close + 1 - text->data));
    }
    return count != 0;
}

/* Removes an entry, and returns its flags from the first slash on. */
static bool eat_entry(struct pg_str *text, struct pg_branch *branch, struct pg_str *flags)
{
    if (!eat_address(text, "/0x", &branch->from) || !pg_str_eat(text, "/") || !eat_address(text, "/", &branch->to))
        return false;
    size_t size = 0;
    while (size < text->size && text->data[size] != ' ')
        size++;
    *flags = (struct pg_str){text->data, size};
    *text = pg_str_from(*text, size);
    return !size || flags->data[0] == '/';
}

static bool was_taken(struct pg_str flags)
{
    enum { LONG_ENOUGH = sizeof "SPEC_WRONG_PATH" };
    return !(flags.size > 2 && flags.data[2] == 'N') &&
           !(flags.size >= LONG_ENOUGH && memchr(flags.data, 'W', flags.size) && pg_str_find(flags, "SPEC_WRONG_PATH"));
}

bool pg_script_entries(struct pg_str entries, struct pg_batch *batch)
{
    while (entries.size) {
        struct pg_str start = entries, flags;
        struct pg_branch branch;
        /* Other fields may follow the entries. */
        if (!eat_entry(&entries, &branch, &flags))
            return !pg_str_starts(start, "0x") && !pg_str_find(start, "/0x");
        if (was_taken(flags))
            pg_vec_push(&batch->branches, branch);
        while (pg_str_eat(&entries, " "))
            ;
    }
    return true;
}

bool pg_script_entries_are_whole(struct pg_str entries)
{
    struct pg_str flags = {0};
    for (struct pg_branch branch; pg_str_starts(entries, "0"); pg_str_eat_blanks(&entries))
        if (!eat_entry(&entries, &branch, &flags))
            return false;
    for (int field = 0; field < 4; field++)
        pg_str_cut(&flags, "/");
    return flags.size && pg_is_digit(flags.data[0]);
}
