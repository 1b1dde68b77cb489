/* Escaping untrusted strings for terminals and shells. */
#pragma once

#include "base/buffer.h"

/* Decodes the first character of a string that is not empty. Returns its size, or 0 if it is not valid UTF-8. */
size_t pg_utf8_decode(struct pg_str text, uint32_t *ret);

static inline bool pg_is_control(uint32_t character)
{
    return character < ' ' || (character >= 0x7f && character < 0xa0);
}

/* For a terminal: control characters, and bytes that are not UTF-8, become \xNN. */
void pg_buffer_printable(pg_buffer *out, struct pg_str text);

/* Appends a string so that a shell reads it as one word, unchanged. A plain word stays bare, and most others get single
 * quotes. A word with control characters, or with bytes that are not UTF-8, is written as $'...' with octal escapes, so
 * that it stays on one line and can be copied from a terminal. A shell that lacks that form reads one harmless word. */
void pg_buffer_shell_word(pg_buffer *out, const char *word);

/* The same for an argv that ends in NULL, with spaces between the arguments. */
void pg_buffer_shell_words(pg_buffer *out, const char *const *argv);

/* Returns the word as a new string, for the "%s" of a message. Release it with free. */
char *pg_shell_word(const char *word);

/* The same for a file's name. Quotes do not keep a program from taking "-x" for an option, or "@x" for a file of
 * options, so such a path gets "./" before it. "-" alone, which names standard input or output, stays. */
char *pg_shell_path(const char *path);
