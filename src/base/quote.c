#include "base/quote.h"

size_t pg_utf8_decode(struct pg_str text, uint32_t *ret)
{
    static const uint32_t least_of_size[] = {0, 0, 0x80, 0x800, 0x10000};
    uint32_t lead = *ret = (uint8_t)text.data[0];
    if (lead < 0x80)
        return 1;
    size_t size = (size_t)__builtin_clz(~(lead << 24));
    if (size < 2 || size > 4 || size > text.size)
        return 0;
    *ret = lead & 0x7fu >> size;
    for (size_t i = 1; i < size; i++) {
        if ((text.data[i] & 0xc0) != 0x80)
            return 0;
        *ret = *ret << 6 | ((uint8_t)text.data[i] & 0x3fu);
    }
    bool is_surrogate = *ret >= 0xd800 && *ret < 0xe000;
    return *ret >= least_of_size[size] && *ret <= 0x10ffff && !is_surrogate ? size : 0;
}

void pg_buffer_printable(pg_buffer *out, struct pg_str text)
{
    while (text.size) {
        uint32_t character;
        size_t size = pg_utf8_decode(text, &character);
        if (size && !pg_is_control(character)) {
            pg_vec_append(out, text.data, size);
        } else {
            pg_buffer_printf(out, "\\x%02x", (uint8_t)text.data[0]);
            size = 1;
        }
        text = pg_str_from(text, size);
    }
}

/* zsh expands a word that starts with '='. */
static bool is_plain_word(const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";
    return *word && *word != '=' && !word[strspn(word, plain)];
}

static bool is_printable(struct pg_str text)
{
    while (text.size) {
        uint32_t character;
        size_t size = pg_utf8_decode(text, &character);
        if (!size || pg_is_control(character))
            return false;
        text = pg_str_from(text, size);
    }
    return true;
}

/* A quote is written in octal too, because \' would end the word in a shell that does not know $'...'. */
static void put_escaped_word(pg_buffer *out, const char *word)
{
    pg_buffer_text(out, "$'");
    for (; *word; word++) {
        uint8_t byte = (uint8_t)*word;
        if (byte < ' ' || byte > '~' || byte == '\'' || byte == '\\')
            pg_buffer_printf(out, "\\%03o", byte);
        else
            pg_vec_push(out, *word);
    }
    pg_vec_push(out, '\'');
}

void pg_buffer_shell_word(pg_buffer *out, const char *word)
{
    if (is_plain_word(word)) {
        pg_buffer_text(out, word);
    } else if (is_printable(pg_str_of(word))) {
        pg_vec_push(out, '\'');
        for (; *word; word++)
            pg_buffer_put(out, *word == '\'' ? pg_str_of("'\\''") : (struct pg_str){word, 1});
        pg_vec_push(out, '\'');
    } else {
        put_escaped_word(out, word);
    }
}

void pg_buffer_shell_words(pg_buffer *out, const char *const *argv)
{
    for (size_t i = 0; argv[i]; i++) {
        pg_buffer_spaces(out, i > 0);
        pg_buffer_shell_word(out, argv[i]);
    }
}

char *pg_shell_word(const char *word)
{
    PG_AUTO_FREE pg_buffer out = {0};
    pg_buffer_shell_word(&out, word);
    return pg_format("%.*s", PG_STR_ARGS(pg_buffer_str(&out)));
}

char *pg_shell_path(const char *path)
{
    PG_AUTO_FREE pg_buffer out = {0};
    if (*path == '@' || (*path == '-' && path[1]))
        pg_buffer_text(&out, "./");
    pg_buffer_shell_word(&out, path);
    return pg_format("%.*s", PG_STR_ARGS(pg_buffer_str(&out)));
}
