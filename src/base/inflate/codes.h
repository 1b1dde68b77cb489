/* The Huffman codes of one dynamic block of a deflate stream (RFC 1951). */
#pragma once

#include "base/str.h"

enum {
    PG_END_OF_BLOCK = 256,
    PG_LONGEST_CODE = 15,
    PG_MOST_SYMBOLS = 286,

    /* Reading a block's header looks at no more bytes than this. */
    PG_LONGEST_BLOCK_HEADER = 1024,
};

/* A complete code. */
struct pg_huffman_code {
    uint16_t counts[PG_LONGEST_CODE + 1]; /* of the symbols with each length */
    uint16_t symbols[PG_MOST_SYMBOLS];    /* by length, and then rising */
};

struct pg_block_codes {
    struct pg_huffman_code main; /* for literals, the lengths of matches, and the block's end */
    struct pg_huffman_code distance;
};

/* The 57 or more bits that start at a position, which is counted in bits. The first is the lowest. */
static inline uint64_t pg_bits_at(const char *stream, uint64_t position)
{
    uint64_t word;
    memcpy(&word, stream + position / 8, sizeof word);
    return word >> position % 8;
}

/* Reads the header at *position and moves past it. False unless the block is dynamic, is not the stream's last, and has
 * complete codes. */
bool pg_block_codes_read(const char *stream, uint64_t *position, struct pg_block_codes *ret);

/* The first position from `start` and below `end` at which pg_block_codes_read succeeds, or `end`. Other data passes
 * for a header very seldom, but it can. For speed it overlooks a block whose matches are all very near. */
uint64_t pg_block_search(const char *stream, uint64_t start, uint64_t end);

/* Decodes the symbol at *position and moves past it. */
unsigned pg_huffman_decode(const struct pg_huffman_code *code, const char *stream, uint64_t *position);

/* Gives the `length` bits of a code in the order of the stream. */
static inline unsigned pg_huffman_reverse(unsigned code, unsigned length)
{
    code = (code & 0x5555) << 1 | (code >> 1 & 0x5555);
    code = (code & 0x3333) << 2 | (code >> 2 & 0x3333);
    code = (code & 0x0f0f) << 4 | (code >> 4 & 0x0f0f);
    return (unsigned)__builtin_bswap16((uint16_t)code) >> (16 - length);
}

/* The lengths or distances that a symbol stands for: `first`, plus the number in the bits that follow its code. */
struct pg_symbol_values {
    unsigned first, extra_bits;
};

/* For a symbol of the main code above PG_END_OF_BLOCK. */
static inline struct pg_symbol_values pg_match_lengths_of(unsigned symbol)
{
    unsigned rank = symbol - PG_END_OF_BLOCK - 1, extra_bits = rank / 4 - 1;
    if (rank < 4 || symbol == PG_MOST_SYMBOLS - 1)
        return (struct pg_symbol_values){rank < 4 ? 3 + rank : 258, 0};
    return (struct pg_symbol_values){3 + ((4 + rank % 4) << extra_bits), extra_bits};
}

static inline struct pg_symbol_values pg_match_distances_of(unsigned symbol)
{
    unsigned extra_bits = symbol / 2 - 1;
    if (symbol < 2)
        return (struct pg_symbol_values){1 + symbol, 0};
    return (struct pg_symbol_values){1 + ((2 + symbol % 2) << extra_bits), extra_bits};
}
