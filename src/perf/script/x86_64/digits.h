/* Reading hexadecimal numbers with AVX2, two at a time: one in each 16-byte lane of a vector. */
#pragma once

#include <immintrin.h>

#include "perf/chunk.h"

#define PG_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))

/* A scan for words stops at a newline, and at the W that SPEC_WRONG_PATH has. The table holds each at the index of its
 * low four bits, so a character is a stop if a byte shuffle of the table gives it back. */
static const char pg_stops[16] = {[0] = 1, ['\n' & 15] = '\n', ['W' & 15] = 'W'};

static inline uint32_t pg_load4(const char *at)
{
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

PG_AVX2 static inline __m256i pg_load32(const void *at)
{
    return _mm256_loadu_si256((const __m256i *)at);
}

PG_AVX2 static inline __m128i pg_load16(const void *at)
{
    return _mm_loadu_si128((const __m128i *)at);
}

PG_AVX2 static inline __m256i pg_load_two(const void *low, const void *high)
{
    return _mm256_inserti128_si256(_mm256_castsi128_si256(pg_load16(low)), pg_load16(high), 1);
}

PG_AVX2 static inline __m256i pg_load_twice(const void *at)
{
    return _mm256_broadcastsi128_si256(pg_load16(at));
}

/* A bit for each byte of the text that is this character. */
PG_AVX2 static inline uint32_t pg_positions_of(__m256i text, char character)
{
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(text, _mm256_set1_epi8(character)));
}

/* The value of each hex digit at which `mask` has 15, and 0 where it has 0. Other characters give any value. */
PG_AVX2 static inline __m256i pg_digit_values(__m256i text, __m256i mask)
{
    return _mm256_and_si256(mask, _mm256_min_epu8(_mm256_sub_epi8(text, _mm256_set1_epi8('0')),
                                                  _mm256_sub_epi8(text, _mm256_set1_epi8('a' - 10))));
}

/* Zero in the bytes where the text is the lower-case digit of its value. */
PG_AVX2 static inline __m256i pg_digit_errors(__m256i text, __m256i values)
{
    return _mm256_xor_si256(text, _mm256_shuffle_epi8(pg_load_twice("0123456789abcdef"), values));
}

/* Two numbers from two lanes of digit values, the lowest digit first. */
PG_AVX2 static inline __m128i pg_join_digits(__m256i values)
{
    __m256i bytes = _mm256_maddubs_epi16(values, _mm256_set1_epi16(0x1001));
    return _mm_packus_epi16(_mm256_castsi256_si128(bytes), _mm256_extracti128_si256(bytes, 1));
}

/* The shuffle at index 16 - N reverses N bytes and zeroes the rest. */
static const int8_t pg_reversals[32] = {15, 14, 13, 12, 11, 10, 9,  8,  7,  6,  5,  4,  3,  2,  1,  0,
                                        -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};

/* The length of a number that this character ends: from 1 to 16, whatever the text is. */
PG_AVX2 static inline size_t pg_digits_before(const char *digits, char ending)
{
    uint64_t endings = (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(pg_load16(digits + 1), _mm_set1_epi8(ending)));
    return _tzcnt_u64(2 * endings | 1 << 16);
}

/* Stores two numbers of 1 to 16 digits as a branch. Returns zeros if all the digits are sound. */
PG_AVX2 static inline __m256i pg_read_branch(const char *from, size_t from_digits, const char *to, size_t to_digits,
                                             struct pg_branch *ret)
{
    __m256i order = pg_load_two(pg_reversals + 16 - from_digits, pg_reversals + 16 - to_digits);
    __m256i text = pg_load_two(from, to), values = pg_digit_values(text, _mm256_set1_epi8(15));
    _mm_storeu_si128((__m128i *)ret, pg_join_digits(_mm256_shuffle_epi8(values, order)));
    return _mm256_shuffle_epi8(pg_digit_errors(text, values), order);
}
