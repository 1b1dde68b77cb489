#include "optimize/recipe_file.h"

#include <inttypes.h>

#include "os/input.h"

#define MAGIC "profgen-recipe"
#define ADVICE_TO_UPGRADE "correct the line, or use the release of profgen that wrote the file"

enum { VERSION = 1 };

enum key {
    KEY_COMPILER,
    KEY_PROFILE,
    KEY_BUILD,
    KEY_PROJECT,
    KEY_TUNINGS,
    KEY_POST_LINK,
    KEY_BOLT_ARG,
    KEY_EXCEPT,
    KEY_COUNT
};
static const char *const key_names[KEY_COUNT] = {"compiler", "profile",   "build",    "project",
                                                 "tunings",  "post-link", "bolt-arg", "except"};

static const char *const place_names[] = {"lines", "probes"};
static const char *const context_names[] = {"flat", "contexts"};

enum build_choice { UNIQUE_NAMES, NO_WARNINGS };
static const char *const build_names[] = {"unique-names", "no-warnings"};

enum project_fact { DEBUG_INFO, LTO, STRIPS_DEBUG_INFO, STRIPS_SYMBOLS };
static const char *const project_names[] = {"debug-info", "lto", "strips-debug-info", "strips-symbols"};

void pg_recipe_file_deinit(struct pg_recipe_file *file)
{
    free((void *)file->excluded.items);
    free((void *)file->bolt_args.items);
    pg_arena_deinit(&file->arena);
}

void pg_recipe_file_exclude(struct pg_recipe_file *file, const char *project, const char *path)
{
    PG_AUTO_FREE pg_buffer relative = {0};
    struct pg_str rest = pg_str_of(path + 1);
    for (struct pg_str directories = pg_str_of(project + 1); directories.size;) {
        struct pg_str directory = pg_str_cut(&directories, "/"), after = rest;
        if (!relative.count && pg_str_equal(pg_str_cut(&after, "/"), directory) && after.size)
            rest = after;
        else
            pg_buffer_text(&relative, "../");
    }
    pg_vec_append(&relative, rest.data, rest.size);
    const char *copy = pg_arena_copy(&file->arena, relative.items, relative.count);
    pg_vec_push(&file->excluded, copy);
}

/* Writes nothing for an empty set. */
static void put_set(pg_buffer *out, enum key key, uint32_t set, const char *const *names, size_t count)
{
    if (!set)
        return;
    pg_buffer_printf(out, "%s:", key_names[key]);
    for (size_t i = 0; i < count; i++)
        if (set >> i & 1)
            pg_buffer_printf(out, " %s", names[i]);
    pg_vec_push(out, '\n');
}

/* As in a URL, '%' and two hexadecimal digits stand for a byte that would not survive in a line of text. */
static void put_words(pg_buffer *out, enum key key, const pg_words *words)
{
    PG_EACH (word, words) {
        pg_buffer_printf(out, "%s: ", key_names[key]);
        for (const unsigned char *at = (const unsigned char *)*word; *at; at++)
            if (*at <= ' ' || *at == '%')
                pg_buffer_printf(out, "%%%02X", *at);
            else
                pg_vec_push(out, (char)*at);
        pg_vec_push(out, '\n');
    }
}

void pg_recipe_file_format(const struct pg_recipe_file *file, pg_buffer *out)
{
    const struct pg_recipe *recipe = &file->recipe;
    pg_buffer_printf(out, MAGIC " %d\n# How to build with the profile beside this file.\n", VERSION);
    pg_buffer_printf(out, "%s: %s %" PRIu32 ".%" PRIu32 "\n", key_names[KEY_COMPILER],
                     pg_compiler_name(file->producer.compiler), file->producer.major, file->producer.minor);
    pg_buffer_printf(out, "%s: %s %s\n", key_names[KEY_PROFILE], place_names[recipe->by_probes],
                     context_names[recipe->kind == PG_RECIPE_CONTEXTS]);
    put_set(out, KEY_BUILD,
            (uint32_t)recipe->has_unique_names << UNIQUE_NAMES | (uint32_t)recipe->hides_warnings << NO_WARNINGS,
            build_names, PG_LENGTH(build_names));
    put_set(out, KEY_PROJECT,
            (uint32_t)file->has_full_debug_info << DEBUG_INFO | (uint32_t)file->has_lto << LTO |
                (uint32_t)file->strips_debug_info << STRIPS_DEBUG_INFO |
                (uint32_t)file->strips_symbols << STRIPS_SYMBOLS,
            project_names, PG_LENGTH(project_names));
    put_set(out, KEY_TUNINGS, recipe->tunings, pg_tuning_names, PG_TUNING_COUNT);
    if (file->post_link)
        pg_buffer_printf(out, "%s: %s\n", key_names[KEY_POST_LINK], pg_post_link_names[file->post_link]);
    put_words(out, KEY_BOLT_ARG, &file->bolt_args);
    put_words(out, KEY_EXCEPT, &file->excluded);
}

struct parser {
    const char *name;
    size_t line_number;
    struct pg_str rest; /* of the line */
    struct pg_recipe_file *file;
};

static struct pg_error *expected(const struct parser *parser, const char *what, struct pg_str found)
{
    found.size = PG_MIN(found.size, 80);
    return pg_error_new(PG_ERROR_BAD_INPUT, "%s:%zu: expected %s, but found \"%.*s\"\n" ADVICE_TO_UPGRADE, parser->name,
                        parser->line_number, what, PG_STR_ARGS(found));
}

static struct pg_error *find_name(const struct parser *parser, struct pg_str word, const char *const *names,
                                  size_t count, size_t *ret)
{
    PG_AUTO_FREE pg_buffer choices = {0};
    for (*ret = 0; *ret < count; ++*ret) {
        if (pg_str_is(word, names[*ret]))
            return NULL;
        pg_buffer_printf(&choices, "%s%s", !*ret ? "" : *ret + 1 < count ? ", " : " or ", names[*ret]);
    }
    pg_vec_push(&choices, '\0');
    return expected(parser, choices.items, word);
}

static struct pg_error *read_name(struct parser *parser, const char *const *names, size_t count, size_t *ret)
{
    return find_name(parser, pg_str_cut_word(&parser->rest), names, count, ret);
}

static struct pg_error *read_set(struct parser *parser, const char *const *names, size_t count, uint32_t *ret)
{
    for (size_t index; pg_str_trim(parser->rest).size; *ret |= UINT32_C(1) << index)
        PG_TRY(read_name(parser, names, count, &index));
    return NULL;
}

static struct pg_error *read_compiler(struct parser *parser)
{
    const char *const names[] = {pg_compiler_name(PG_COMPILER_CLANG), pg_compiler_name(PG_COMPILER_GCC),
                                 pg_compiler_name(PG_COMPILER_RUSTC)};
    size_t index;
    PG_TRY(read_name(parser, names, PG_LENGTH(names), &index));
    struct pg_str release = pg_str_cut_word(&parser->rest), minor_digits = release;
    uint64_t major, minor;
    if (!pg_str_to_decimal(pg_str_cut(&minor_digits, "."), &major) || !pg_str_to_decimal(minor_digits, &minor) ||
        (major | minor) > UINT32_MAX)
        return expected(parser, "a release such as 22.1", release);
    parser->file->producer =
        (struct pg_producer){(enum pg_compiler)(PG_COMPILER_CLANG + index), (uint32_t)major, (uint32_t)minor};
    return NULL;
}

static struct pg_error *read_profile(struct parser *parser)
{
    size_t by_probes, has_contexts;
    PG_TRY(read_name(parser, place_names, PG_LENGTH(place_names), &by_probes));
    PG_TRY(read_name(parser, context_names, PG_LENGTH(context_names), &has_contexts));
    parser->file->recipe.by_probes = by_probes;
    parser->file->recipe.kind = has_contexts ? PG_RECIPE_CONTEXTS : by_probes ? PG_RECIPE_PROBES : PG_RECIPE_LINES;
    return NULL;
}

static struct pg_error *read_build(struct parser *parser)
{
    uint32_t set = 0;
    PG_TRY(read_set(parser, build_names, PG_LENGTH(build_names), &set));
    parser->file->recipe.has_unique_names = set >> UNIQUE_NAMES & 1;
    parser->file->recipe.hides_warnings = set >> NO_WARNINGS & 1;
    return NULL;
}

static struct pg_error *read_project(struct parser *parser)
{
    uint32_t set = 0;
    PG_TRY(read_set(parser, project_names, PG_LENGTH(project_names), &set));
    parser->file->has_full_debug_info = set >> DEBUG_INFO & 1;
    parser->file->has_lto = set >> LTO & 1;
    parser->file->strips_debug_info = set >> STRIPS_DEBUG_INFO & 1;
    parser->file->strips_symbols = set >> STRIPS_SYMBOLS & 1;
    return NULL;
}

static struct pg_error *read_post_link(struct parser *parser)
{
    size_t tool;
    PG_TRY(read_name(parser, pg_post_link_names, PG_POST_LINK_COUNT, &tool));
    parser->file->post_link = (enum pg_post_link)tool;
    return NULL;
}

static struct pg_error *read_word(struct parser *parser, bool is_path, pg_words *words)
{
    struct pg_str word = pg_str_cut_word(&parser->rest);
    PG_AUTO_FREE pg_buffer text = {0};
    for (size_t i = 0; i < word.size; i++) {
        uint64_t byte = (unsigned char)word.data[i];
        if (byte == '%') {
            if (i + 2 >= word.size || pg_str_hex_digits(pg_str_from(word, i + 1)) < 2 ||
                !pg_str_to_hex((struct pg_str){word.data + i + 1, 2}, &byte))
                return expected(parser, "two hexadecimal digits after each %", word);
            i += 2;
        }
        pg_vec_push(&text, (char)byte);
    }
    if (!text.count || (is_path && *text.items == '/') || memchr(text.items, '\0', text.count))
        return expected(parser, is_path ? "a relative path" : "an argument", word);
    const char *copy = pg_arena_copy(&parser->file->arena, text.items, text.count);
    pg_vec_push(words, copy);
    return NULL;
}

static struct pg_error *read_value(struct parser *parser, enum key key)
{
    switch (key) {
    case KEY_COMPILER: return read_compiler(parser);
    case KEY_PROFILE: return read_profile(parser);
    case KEY_BUILD: return read_build(parser);
    case KEY_TUNINGS: return read_set(parser, pg_tuning_names, PG_TUNING_COUNT, &parser->file->recipe.tunings);
    case KEY_POST_LINK: return read_post_link(parser);
    case KEY_PROJECT: return read_project(parser);
    case KEY_BOLT_ARG: return read_word(parser, false, &parser->file->bolt_args);
    default: return read_word(parser, true, &parser->file->excluded);
    }
}

static struct pg_error *read_header(struct pg_str line, const char *name)
{
    uint64_t version;
    if (!pg_str_eat(&line, MAGIC " ") || !pg_str_to_decimal(pg_str_trim(line), &version))
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s:1: this is not a recipe, which starts with \"" MAGIC
                            "\" and a version\nprofgen optimize writes the recipe beside the profile",
                            name);
    if (version != VERSION)
        return pg_error_new(PG_ERROR_UNSUPPORTED,
                            "%s:1: the recipe has version %" PRIu64 ", and this profgen reads only version %d\n"
                            "use the release of profgen that wrote the file",
                            name, version, VERSION);
    return NULL;
}

struct pg_error *pg_recipe_file_parse(struct pg_str text, const char *name, struct pg_recipe_file *ret)
{
    pg_str_eat_byte_order_mark(&text);
    PG_TRY(read_header(pg_str_cut_line(&text), name));
    bool is_seen[KEY_COUNT] = {0};
    for (struct parser parser = {.name = name, .line_number = 2, .file = ret}; text.size; parser.line_number++) {
        parser.rest = pg_str_trim(pg_str_cut_line(&text));
        if (!parser.rest.size || *parser.rest.data == '#')
            continue;
        size_t key;
        PG_TRY(find_name(&parser, pg_str_cut(&parser.rest, ":"), key_names, KEY_COUNT, &key));
        if (is_seen[key] && key != KEY_EXCEPT && key != KEY_BOLT_ARG)
            return pg_error_new(PG_ERROR_BAD_INPUT, "%s:%zu: \"%s\" is given twice\nremove one of the two lines", name,
                                parser.line_number, key_names[key]);
        is_seen[key] = true;
        PG_TRY(read_value(&parser, (enum key)key));
        if (pg_str_trim(parser.rest).size)
            return expected(&parser, "the end of the line", pg_str_trim(parser.rest));
    }
    if (!is_seen[KEY_COMPILER] || !is_seen[KEY_PROFILE])
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: the line \"%s\" is missing\nrestore the file, or run profgen optimize again", name,
                            key_names[is_seen[KEY_COMPILER] ? KEY_PROFILE : KEY_COMPILER]);
    return NULL;
}

struct pg_error *pg_recipe_file_read(const char *profile, struct pg_recipe_file *ret)
{
    PG_AUTO_FREE char *path = pg_format("%s" PG_RECIPE_SUFFIX, profile);
    PG_AUTO_FREE pg_buffer text = {0};
    PG_TRY(pg_input_load(path, &text));
    return pg_recipe_file_parse(pg_buffer_str(&text), path, ret);
}
