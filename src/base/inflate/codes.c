#include "base/inflate/codes.h"

#include "base/memory.h"

/* A header starts with these fields. Then come the lengths of a small code, and in that code the lengths of the others.
 */
enum {
    TYPE_BITS = 3,
    DYNAMIC_AND_NOT_LAST = 4,
    MAIN_COUNT_AT = 3,
    DISTANCE_COUNT_AT = 8,
    SMALL_COUNT_AT = 13,
    FIELD_BITS = 17
};
enum {
    SMALL_SYMBOLS = 19,
    LONGEST_SMALL_CODE = 7,
    DISTANCE_SYMBOLS = 30,
    REPEAT = 16,
    FEW_ZEROS = 17,
    MOST_REPEATS = 138
};

/* False unless the code is complete. */
static bool make_code(const uint8_t *lengths, unsigned count, struct pg_huffman_code *ret)
{
    memset(ret->counts, 0, sizeof ret->counts);
    for (unsigned symbol = 0; symbol < count; symbol++)
        ret->counts[lengths[symbol]]++;
    unsigned next[PG_LONGEST_CODE + 1], used = 0, space = 0;
    for (unsigned length = 1; length <= PG_LONGEST_CODE; length++) {
        next[length] = used;
        used += ret->counts[length];
        space = 2 * space + ret->counts[length];
    }
    if (space != 1U << PG_LONGEST_CODE)
        return false;
    next[0] = used;
    for (unsigned symbol = 0; symbol < count; symbol++)
        ret->symbols[next[lengths[symbol]]++] = (uint16_t)symbol;
    return true;
}

unsigned pg_huffman_decode(const struct pg_huffman_code *code, const char *stream, uint64_t *position)
{
    /* `rank` is the place of the bits so far among all that are as long, and that no shorter code starts. */
    uint64_t bits = pg_bits_at(stream, *position);
    const uint16_t *symbols = code->symbols;
    for (unsigned length = 1, rank = 0;; length++, bits >>= 1) {
        rank = 2 * rank + (bits & 1);
        if (rank < code->counts[length]) {
            *position += length;
            return symbols[rank];
        }
        rank -= code->counts[length];
        symbols += code->counts[length];
    }
}

/* What each value of the next bits means in the small code. */
struct small_table {
    struct {
        uint8_t symbol, length;
    } entries[1 << LONGEST_SMALL_CODE];
};

static bool read_small_code(const char *stream, uint64_t *position, unsigned count, struct small_table *ret)
{
    static const uint8_t order[SMALL_SYMBOLS] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
    uint8_t lengths[SMALL_SYMBOLS] = {0};
    uint64_t bits = pg_bits_at(stream, *position);
    for (unsigned i = 0; i < count; i++, bits >>= 3)
        lengths[order[i]] = bits & 7;
    *position += 3 * count;
    struct pg_huffman_code code;
    if (!make_code(lengths, SMALL_SYMBOLS, &code))
        return false;
    const uint16_t *symbol = code.symbols;
    for (unsigned length = 1, next = 0; length <= LONGEST_SMALL_CODE; length++, next *= 2) {
        memcpy(ret->entries + (1 << (length - 1)), ret->entries, sizeof *ret->entries << (length - 1));
        for (unsigned i = 0; i < code.counts[length]; i++) {
            unsigned at = pg_huffman_reverse(next++, length);
            ret->entries[at].symbol = (uint8_t)*symbol++;
            ret->entries[at].length = (uint8_t)length;
        }
    }
    return true;
}

/* `ret` has room for MOST_REPEATS more. It gives up as soon as the lengths are too short for two codes, which in
 * data that is no header is mostly after a few. */
static bool read_lengths(const char *stream, uint64_t *position, const struct small_table *table, unsigned count,
                         uint8_t *ret)
{
    uint64_t at = *position;
    unsigned done = 0;
    for (unsigned space = 0; done < count && space <= 2U << PG_LONGEST_CODE;) {
        uint64_t bits = pg_bits_at(stream, at);
        unsigned index = bits % PG_LENGTH(table->entries), symbol = table->entries[index].symbol;
        at += table->entries[index].length;
        if (symbol < REPEAT) {
            ret[done++] = (uint8_t)symbol;
            space += (1U << PG_LONGEST_CODE >> symbol) % (1U << PG_LONGEST_CODE);
            continue;
        }
        if (symbol == REPEAT && !done)
            return false;
        unsigned extra_bits = symbol == REPEAT ? 2 : symbol == FEW_ZEROS ? 3 : 7;
        unsigned repeats =
            (symbol > FEW_ZEROS ? 11 : 3) + (unsigned)(bits >> table->entries[index].length) % (1U << extra_bits);
        memset(ret + done, symbol == REPEAT ? ret[done - 1] : 0, repeats);
        done += repeats;
        at += extra_bits;
    }
    *position = at;
    return done == count;
}

bool pg_block_codes_read(const char *stream, uint64_t *position, struct pg_block_codes *ret)
{
    unsigned fields = (unsigned)pg_bits_at(stream, *position);
    unsigned main_count = PG_END_OF_BLOCK + 1 + (fields >> MAIN_COUNT_AT & 31);
    unsigned distance_count = 1 + (fields >> DISTANCE_COUNT_AT & 31);
    *position += FIELD_BITS;
    struct small_table table = {0};
    uint8_t lengths[PG_MOST_SYMBOLS + DISTANCE_SYMBOLS + MOST_REPEATS] = {0};
    return fields % (1 << TYPE_BITS) == DYNAMIC_AND_NOT_LAST && main_count <= PG_MOST_SYMBOLS &&
           distance_count <= DISTANCE_SYMBOLS &&
           read_small_code(stream, position, 4 + (fields >> SMALL_COUNT_AT & 15), &table) &&
           read_lengths(stream, position, &table, main_count + distance_count, lengths) && lengths[PG_END_OF_BLOCK] &&
           make_code(lengths, main_count, &ret->main) &&
           make_code(lengths + main_count, distance_count, &ret->distance);
}

/* The share of a small code's space, in 128ths, that two lengths of three bits take. */
#define SPACE_OF(length) ((128 >> (length)) % 128)
#define SPACES_WITH(second)                                                                                            \
    SPACE_OF(0) + SPACE_OF(second), SPACE_OF(1) + SPACE_OF(second), SPACE_OF(2) + SPACE_OF(second),                    \
        SPACE_OF(3) + SPACE_OF(second), SPACE_OF(4) + SPACE_OF(second), SPACE_OF(5) + SPACE_OF(second),                \
        SPACE_OF(6) + SPACE_OF(second), SPACE_OF(7) + SPACE_OF(second)
static const uint8_t space_of_pair[64] = {SPACES_WITH(0), SPACES_WITH(1), SPACES_WITH(2), SPACES_WITH(3),
                                          SPACES_WITH(4), SPACES_WITH(5), SPACES_WITH(6), SPACES_WITH(7)};

static inline bool has_complete_small_code(const char *stream, uint64_t position)
{
    unsigned count = 4 + (pg_bits_at(stream, position) >> SMALL_COUNT_AT & 15), space = 0;
    uint64_t lengths = pg_bits_at(stream, position + FIELD_BITS) & ((UINT64_C(1) << 3 * count) - 1);
#pragma GCC unroll 10
    for (unsigned i = 0; i < SMALL_SYMBOLS; i += 2)
        space += space_of_pair[lengths >> 3 * i & 63];
    return space == 1 << LONGEST_SMALL_CODE;
}

uint64_t pg_block_search(const char *stream, uint64_t start, uint64_t end)
{
    enum { AT_ONCE = 40 };
    for (uint64_t base = start; base < end; base += AT_ONCE) {
        /* A bit is left for each position at which the type is right, neither of the first two counts is 30 or 31, and
         * the last two have their highest bits set. */
        uint64_t bits = pg_bits_at(stream, base), four_ones = bits & bits >> 1 & bits >> 2 & bits >> 3;
        uint64_t likely = ~bits & ~bits >> 1 & bits >> 2 & ~four_ones >> (MAIN_COUNT_AT + 1) &
                          ~four_ones >> (DISTANCE_COUNT_AT + 1) & bits >> (SMALL_COUNT_AT - 1) &
                          bits >> (FIELD_BITS - 1);
        for (likely %= UINT64_C(1) << PG_MIN(AT_ONCE, end - base); likely; likely &= likely - 1) {
            uint64_t position = base + (unsigned)__builtin_ctzll(likely), after = position;
            struct pg_block_codes codes;
            if (has_complete_small_code(stream, position) && pg_block_codes_read(stream, &after, &codes))
                return position;
        }
    }
    return end;
}
