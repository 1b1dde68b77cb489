#include "options.h"

#include <errno.h>
#include <math.h>
#include <strings.h>

#include "base/threads.h"
#include "hints.h"
#include "messages.h"
#include "os/input.h"
#include "os/output.h"

static const struct option *find_option(const struct option *options, size_t count, struct pg_str name)
{
    for (size_t i = 0; i < count; i++)
        for (struct pg_str names = pg_str_of(options[i].names); names.size;)
            if (pg_str_equal(pg_str_cut_word(&names), name))
                return &options[i];
    return NULL;
}

static const char *dashes(struct pg_str name)
{
    return name.size == 1 ? "-" : "--";
}

static size_t common_ends(struct pg_str a, struct pg_str b)
{
    size_t limit = PG_MIN(a.size, b.size), front = 0, back = 0;
    while (front < limit && a.data[front] == b.data[front])
        front++;
    while (front + back < limit && a.data[a.size - 1 - back] == b.data[b.size - 1 - back])
        back++;
    return front + back;
}

static struct pg_error *unknown(const struct option *options, size_t count, struct pg_str name)
{
    /* Other tools take a number straight after a letter, as in -j8. */
    const struct option *letter =
        name.size > 1 && pg_is_digit(name.data[1]) ? find_option(options, count, (struct pg_str){name.data, 1}) : NULL;
    if (letter && letter->kind != OPTION_SWITCH && letter->kind != OPTION_REFUSAL)
        return pg_error_new(PG_ERROR_USAGE, "unknown option -%.*s\ndid you mean -%c %.*s?", PG_STR_ARGS(name),
                            name.data[0], PG_STR_ARGS(pg_str_from(name, 1)));
    for (size_t i = 0; i < count; i++) {
        struct pg_str names = pg_str_of(options[i].names), known = pg_str_cut_word(&names);
        if (known.size > 3 && common_ends(known, name) + 2 >= PG_MAX(known.size, name.size))
            return pg_error_new(PG_ERROR_USAGE, "unknown option --%.*s\ndid you mean --%.*s?", PG_STR_ARGS(name),
                                PG_STR_ARGS(known));
    }
    return pg_error_new(PG_ERROR_USAGE, "unknown option %s%.*s\n--help lists the options", dashes(name),
                        PG_STR_ARGS(name));
}

/* These return what the value should have been, or NULL. */
static const char *store_switch(const struct option *option, const char *value)
{
    bool is_on = strcmp(value, "1") == 0 || strcasecmp(value, "true") == 0 || !*value;
    if (is_on || strcmp(value, "0") == 0 || strcasecmp(value, "false") == 0)
        *(bool *)option->value = is_on;
    else if (option->other_values)
        pg_vec_push(option->other_values, value);
    else
        return "true, false, 1 or 0";
    return NULL;
}

static const char *store(const struct option *option, const char *value)
{
    char *end = NULL;
    errno = 0;
    switch (option->kind) {
    case OPTION_SWITCH: return store_switch(option, value);
    case OPTION_COUNT:
        *(uint64_t *)option->value = strtoull(value, &end, 0);
        return pg_is_digit(*value) && !*end && !errno ? NULL : "a whole number, 0 or more";
    case OPTION_INTEGER:
        *(int64_t *)option->value = strtoll(value, &end, 0);
        return *value && !*end && !errno ? NULL : "a whole number";
    case OPTION_REAL:
        *(double *)option->value = strtod(value, &end);
        return *value && !*end && isfinite(*(double *)option->value) ? NULL : "a number";
    case OPTION_TEXTS: pg_vec_push((pg_words *)option->value, value); break;
    default: *(const char **)option->value = value;
    }
    return *value ? NULL : "a value";
}

/* Words are separated by white space; quotes and backslashes protect it. */
static struct pg_error *read_response_file(const char *path, struct pg_arena *arena, pg_words *argv)
{
    PG_AUTO_FREE pg_buffer file = {0};
    PG_AUTO_FREE pg_buffer word = {0};
    PG_TRY(pg_input_load(path, &file));
    struct pg_str text = pg_buffer_str(&file);
    pg_str_eat_byte_order_mark(&text);
    char quote = 0;
    for (size_t i = 0; i <= text.size; i++) {
        if (i == text.size || (!quote && (pg_is_blank(text.data[i]) || text.data[i] == '\n'))) {
            if (word.count)
                pg_vec_push(argv, pg_arena_copy(arena, word.items, word.count));
            word.count = 0;
        } else if (quote ? text.data[i] == quote : text.data[i] == '"' || text.data[i] == '\'') {
            quote = (char)(quote ? 0 : text.data[i]);
        } else {
            i += text.data[i] == '\\' && i + 1 < text.size;
            pg_vec_push(&word, text.data[i]);
        }
    }
    return NULL;
}

static struct pg_error *expand(struct command_line *line, char **argv, pg_words *ret)
{
    for (bool literal = line->operand_ends_options; *argv; argv++) {
        literal |= strcmp(*argv, "--") == 0;
        if (**argv == '@' && !literal)
            PG_TRY(read_response_file(*argv + 1, &line->arena, ret));
        else
            pg_vec_push(ret, *argv);
    }
    return NULL;
}

static _Noreturn void print_and_exit(const char *text)
{
    struct pg_error *error = pg_output_write("-", pg_str_of(text));
    if (error)
        say_error(error);
    _Exit(error ? 1 : 0);
}

/* The values that an option was given. */
struct history {
    const char *last, *overridden; /* the second is the latest that differs from the first, or NULL */
    struct pg_str name;            /* as it was last spelled */
};

static void remember(struct history *history, struct pg_str name, const char *value)
{
    if (history->last && strcmp(history->last, value) != 0)
        history->overridden = history->last;
    history->last = value;
    history->name = name;
}

static void note_overridden(const struct option *options, size_t count, const struct history *histories)
{
    const struct option *quiet = find_option(options, count, pg_str_of("quiet"));
    if (quiet && *(const bool *)quiet->value)
        return;
    for (size_t i = 0; i < count; i++)
        if (histories[i].overridden && options[i].kind != OPTION_SWITCH && options[i].kind != OPTION_TEXTS)
            say("note: %s%.*s takes one value, so the last, \"%s\", is used and \"%s\" is ignored",
                dashes(histories[i].name), PG_STR_ARGS(histories[i].name), histories[i].last, histories[i].overridden);
}

static void enable_hints(const struct option *options, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (struct pg_str names = pg_str_of(options[i].names); names.size && options[i].kind != OPTION_REFUSAL;)
            hints_enable(pg_str_cut_word(&names));
}

struct pg_error *parse_options(struct command_line *line, char **argv, const struct command *command,
                               const struct option *options, size_t count)
{
    enable_hints(options, count);
    PG_AUTO_FREE pg_words all = {0};
    PG_TRY(expand(line, argv, &all));
    PG_AUTO_FREE struct history *histories = pg_alloc(count, sizeof *histories);
    bool ended = false;
    for (size_t i = 0; i < all.count; i++) {
        const char *word = all.items[i];
        if (ended || word[0] != '-' || !word[1]) {
            pg_vec_push(&line->operands, word);
            ended |= line->operand_ends_options;
            continue;
        }
        ended = strcmp(word, "--") == 0;
        if (ended)
            continue;
        word += word[1] == '-' ? 2 : 1;
        struct pg_str name = {word, strcspn(word, "=")};
        if (pg_str_is(name, "h") || pg_str_is(name, "help") || pg_str_starts(name, "help-"))
            print_and_exit(command->help);
        if (pg_str_is(name, "version"))
            print_and_exit("profgen " PG_VERSION "\n");
        const struct option *option = find_option(options, count, name);
        if (!option)
            return unknown(options, count, name);
        if (option->kind == OPTION_REFUSAL)
            return pg_error_new(PG_ERROR_UNSUPPORTED, "%s%.*s is not supported\n%s", dashes(name), PG_STR_ARGS(name),
                                option->refusal);
        const char *value = word[name.size] ? word + name.size + 1 : "";
        if (!word[name.size] && option->kind != OPTION_SWITCH && i + 1 < all.count)
            value = all.items[++i];
        const char *wanted = store(option, value);
        if (wanted)
            return pg_error_new(PG_ERROR_USAGE, "%s%.*s needs %s, not \"%s\"", dashes(name), PG_STR_ARGS(name), wanted,
                                value);
        if (option->given)
            *option->given = true;
        remember(&histories[option - options], name, value);
    }
    note_overridden(options, count, histories);
    return NULL;
}

void command_line_deinit(struct command_line *line)
{
    free((void *)line->operands.items);
    pg_arena_deinit(&line->arena);
}

struct pg_error *thread_count(uint64_t option, unsigned *ret)
{
    if (option > PG_MAX_THREADS)
        return pg_error_new(PG_ERROR_USAGE, "--threads may be at most %d", PG_MAX_THREADS);
    *ret = option ? (unsigned)option : pg_cpu_count();
    return NULL;
}
