#include "inputs.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "os/input.h"
#include "os/overwrite.h"

struct weight {
    uint64_t numerator, denominator;
};

static const struct weight once = {1, 1};

static struct pg_error *add_input(struct merge_inputs *inputs, struct pg_str path, struct weight weight);

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static struct pg_error *add_directory(struct merge_inputs *inputs, const char *directory, struct weight weight)
{
    struct dirent **entries;
    int count = scandir(directory, &entries, is_visible, alphasort);
    if (count < 0)
        return pg_error_system(errno, "list", directory);
    struct pg_error *error = NULL;
    for (int i = 0; i < count; i++) {
        PG_AUTO_FREE char *path = pg_format("%s/%s", directory, entries[i]->d_name);
        if (!error && !pg_overwrite_would_change(inputs->output, path)) /* an earlier result is no input */
            error = add_input(inputs, pg_str_of(path), weight);
        free(entries[i]);
    }
    free((void *)entries);
    return error;
}

static struct pg_error *add_input(struct merge_inputs *inputs, struct pg_str path, struct weight weight)
{
    const char *copy = pg_arena_copy(&inputs->paths, path.data, path.size);
    struct stat status = {0};
    if (!pg_str_is(path, "-") && stat(copy, &status) != 0)
        return pg_error_system(errno, "open", copy);
    if (S_ISDIR(status.st_mode))
        return add_directory(inputs, copy, weight);
    pg_vec_push(&inputs->files, (struct pg_merge_input){.path = copy,
                                                        .weight = weight.numerator,
                                                        .flow_sensitive = inputs->flow_sensitive,
                                                        .divisor = weight.denominator});
    return NULL;
}

/* A decimal number above 0, such as "3", "0.25" or ".5". It is kept exactly. */
static bool parse_weight(struct pg_str text, struct weight *ret)
{
    struct pg_str whole = pg_str_cut(&text, ".");
    *ret = (struct weight){0, 1};
    if (whole.size && !pg_str_to_decimal(whole, &ret->numerator))
        return false;
    for (size_t i = 0; i < text.size; i++)
        if (!pg_is_digit(text.data[i]) || __builtin_mul_overflow(ret->denominator, 10, &ret->denominator) ||
            __builtin_mul_overflow(ret->numerator, 10, &ret->numerator) ||
            __builtin_add_overflow(ret->numerator, text.data[i] - '0', &ret->numerator))
            return false;
    return ret->numerator;
}

static struct pg_error *add_weighted(struct merge_inputs *inputs, struct pg_str text)
{
    struct pg_str path = text;
    struct weight weight;
    if (!parse_weight(pg_str_cut(&path, ","), &weight) || !path.size)
        return pg_error_new(PG_ERROR_USAGE,
                            "expected WEIGHT,FILE with a weight above 0, such as 3 or 0.5, not \"%.*s\"",
                            PG_STR_ARGS(text));
    return add_input(inputs, path, weight);
}

static struct pg_error *add_listed(struct merge_inputs *inputs, const char *list)
{
    PG_AUTO_FREE pg_buffer bytes = {0};
    PG_TRY(pg_input_load(list, &bytes));
    struct pg_str text = pg_buffer_str(&bytes);
    pg_str_eat_byte_order_mark(&text);
    while (text.size) {
        struct pg_str line = pg_str_trim(pg_str_cut_line(&text));
        if (line.size && line.data[0] != '#')
            PG_TRY(pg_str_find(line, ",") ? add_weighted(inputs, line) : add_input(inputs, line, once));
    }
    return NULL;
}

static bool lies_in(const char *text, const char *word)
{
    return (uintptr_t)text - (uintptr_t)word <= strlen(word);
}

/* A string that lies in none of the arguments has come from a response file. */
static bool comes_from(const char *text, const char *word, char *const *argv)
{
    if (lies_in(text, word) || word[0] != '@')
        return lies_in(text, word);
    while (*argv && !lies_in(text, *argv))
        argv++;
    return !*argv;
}

struct pg_error *merge_inputs_find(struct merge_inputs *inputs, char *const *argv, const pg_words *operands,
                                   const char *output)
{
    inputs->output = output;
    size_t plain = 0, weighted = 0, lists = 0;
    for (char *const *word = argv; *word; word++) {
        while (plain < operands->count && comes_from(operands->items[plain], *word, argv))
            PG_TRY(add_input(inputs, pg_str_of(operands->items[plain++]), once));
        while (weighted < inputs->weighted.count && comes_from(inputs->weighted.items[weighted], *word, argv))
            PG_TRY(add_weighted(inputs, pg_str_of(inputs->weighted.items[weighted++])));
        while (lists < inputs->lists.count && comes_from(inputs->lists.items[lists], *word, argv))
            PG_TRY(add_listed(inputs, inputs->lists.items[lists++]));
    }
    return inputs->files.count ? NULL
                               : pg_error_new(PG_ERROR_USAGE, "no profile to merge\nprofgen merge --help has examples");
}

void merge_inputs_deinit(struct merge_inputs *inputs)
{
    free((void *)inputs->weighted.items);
    free((void *)inputs->lists.items);
    free(inputs->files.items);
    pg_arena_deinit(&inputs->paths);
}
