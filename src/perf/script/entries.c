#include "perf/script/entries.h"

#include "perf/script/prefixes.h"

/* Removes an address such as "0x401158", and perhaps a library such as "(/opt/app)", which `next` must follow.
 * perf 6.12 prints a space before the library, and perf 6.1 does not. */
static bool eat_address(struct pg_str *text, const char *next, uint64_t *ret)
{
    if (!pg_str_eat(text, "0x") || !pg_str_eat_hex(text, ret))
        return false;
    if (pg_str_starts(*text, "(") || pg_str_starts(*text, " (")) {
        const char *close = text->data;
        const char *end = text->data + text->size;
        while ((close = memchr(close + 1, ')', (size_t)(end - close - 1)))) {
            /* A directory's name may end in a parenthesis, but what follows it is no address and no flag. */
            struct pg_str after = {close + 1, (size_t)(end - close - 1)};
            if (pg_str_starts(after, next) && (next[1] || memchr(after.data + 1, '/', PG_MIN(after.size - 1, 3))))
                break;
        }
        if (!close)
            return false;
        *text = pg_str_from(*text, (size_t)(close + 1 - text->data));
    }
    return true;
}

/* Removes an entry, and returns its flags from the first slash on. */
static bool eat_entry(struct pg_str *text, const struct pg_recording_options *options, struct pg_batch *batch,
                      struct pg_branch *branch, struct pg_str *flags)
{
    uint64_t from_bias = pg_script_eat_prefix(text, options, batch);
    if (!eat_address(text, "/0x", &branch->from) || !pg_str_eat(text, "/"))
        return false;
    uint64_t to_bias = pg_script_eat_prefix(text, options, batch);
    if (!eat_address(text, "/", &branch->to))
        return false;
    *branch = (struct pg_branch){branch->from + from_bias, branch->to + to_bias};
    size_t size = 0;
    while (size < text->size && text->data[size] != ' ')
        size++;
    *flags = (struct pg_str){text->data, size};
    *text = pg_str_from(*text, size);
    return !size || flags->data[0] == '/';
}

/* The mark is an N after the prediction. */
static bool is_marked_not_taken(struct pg_str flags)
{
    return flags.size > 2 && flags.data[2] == 'N';
}

/* A branch on a wrong path was never retired. */
static bool was_taken(struct pg_str flags)
{
    enum { LONG_ENOUGH = sizeof "SPEC_WRONG_PATH" };
    return !is_marked_not_taken(flags) &&
           !(flags.size >= LONG_ENOUGH && memchr(flags.data, 'W', flags.size) && pg_str_find(flags, "SPEC_WRONG_PATH"));
}

bool pg_script_entries(struct pg_str entries, const struct pg_recording_options *options, struct pg_batch *batch)
{
    while (entries.size) {
        struct pg_str start = entries, flags;
        struct pg_branch branch;
        /* Other fields may follow the entries. */
        if (!eat_entry(&entries, options, batch, &branch, &flags))
            return !pg_str_starts(start, "0x") && !pg_str_find(start, "/0x") && !pg_script_has_prefix(start);
        if (was_taken(flags))
            pg_batch_add_branch(batch, branch, flags.size > 1 ? flags.data[1] : (char)PG_PREDICTION_UNKNOWN);
        else if (batch->single_branches && is_marked_not_taken(flags))
            pg_batch_add_branch(batch, branch, PG_NOT_TAKEN);
        while (pg_str_eat(&entries, " "))
            ;
    }
    return true;
}

bool pg_script_entries_are_whole(struct pg_str entries)
{
    struct pg_str flags = {0};
    for (struct pg_branch branch; pg_str_starts(entries, "0") || pg_script_has_prefix(entries);
         pg_str_eat_blanks(&entries))
        if (!eat_entry(&entries, &(struct pg_recording_options){0}, &(struct pg_batch){0}, &branch, &flags))
            return false;
    for (int field = 0; field < 4; field++)
        pg_str_cut(&flags, "/");
    return flags.size && pg_is_digit(flags.data[0]);
}
