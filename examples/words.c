/* words [ROUNDS] [latin1]: counts the words of a generated text, through layers that are chosen at run time.
 *
 * Nearly every character is an ASCII letter and every indirect call has one target. The compiler cannot know either
 * without a profile. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TEXT_SIZE = 1 << 16, VOCABULARY = 200, BUCKETS = 1 << 12, END = -1, REPLACEMENT = 0xfffd };

struct reader {
    const uint8_t *at, *end;
    int (*decode)(struct reader *reader);
    int (*fold)(int character);
    unsigned lines, errors;
};

static int next_byte(struct reader *reader)
{
    return reader->at < reader->end ? *reader->at++ : END;
}

static int decode_utf8(struct reader *reader)
{
    int first = next_byte(reader);
    if (first < 0x80)
        return first;
    int more = first >= 0xf0 ? 3 : first >= 0xe0 ? 2 : 1, character = first & 0x3f >> more;
    while (more--) {
        int byte = next_byte(reader);
        if ((byte & 0xc0) != 0x80) {
            reader->errors++;
            return REPLACEMENT;
        }
        character = character << 6 | (byte & 0x3f);
    }
    return character;
}

static int fold_unicode(int character)
{
    if (character < 0x80)
        return character >= 'A' && character <= 'Z' ? character + 0x20 : character;
    if ((character >= 0xc0 && character <= 0xde) || (character >= 0x391 && character <= 0x3a9) ||
        (character >= 0x410 && character <= 0x42f))
        return character + 0x20;
    return character >= 0x100 && character <= 0x137 ? character | 1 : character;
}

static int keep_case(int character)
{
    return character;
}

static void count_words(struct reader *reader, unsigned *counts)
{
    uint32_t hash = 0;
    for (int character; (character = reader->decode(reader)) != END;) {
        if (character > ' ') {
            hash = hash * 33 + (uint32_t)reader->fold(character);
            continue;
        }
        reader->lines += character == '\n';
        counts[hash % BUCKETS]++;
        hash = 0;
    }
}

static void make_text(uint8_t *text)
{
    uint32_t state = 1;
    for (size_t at = 0; at + 16 < TEXT_SIZE;) {
        state = state * 1664525 + 1013904223;
        unsigned word = (state >> 8) % VOCABULARY;
        at += (size_t)sprintf((char *)text + at, "%s%03u%c", word ? "Sample" : "\xc3\x89tude", word,
                              word % 12 ? ' ' : '\n');
    }
}

int main(int argc, char **argv)
{
    static uint8_t text[TEXT_SIZE];
    static unsigned counts[BUCKETS];
    int latin1 = argc > 2 && strcmp(argv[2], "latin1") == 0;
    struct reader reader = {.decode = latin1 ? next_byte : decode_utf8, .fold = latin1 ? keep_case : fold_unicode};
    make_text(text);
    for (long round = argc > 1 ? strtol(argv[1], NULL, 10) : 1000; round > 0; round--) {
        reader.at = text;
        reader.end = text + strlen((char *)text);
        count_words(&reader, counts);
    }
    unsigned most = 0;
    for (size_t i = 0; i < BUCKETS; i++)
        most = counts[i] > most ? counts[i] : most;
    printf("%u lines, %u errors, the commonest word %u times\n", reader.lines, reader.errors, most);
    return 0;
}
