/* One loop finds where the line's words start, and another reads two entries at a time. The places of an entry's first
 * two slashes choose a permutation that brings its first 32 bytes into one fixed form:
 *
 *   0x401158/0x7f00401150/P/-/-/3     becomes     851104000000 0x/0 05110400f700 x/P/
 *
 * Each address has its lowest digit first, and is padded with copies of the entry's first character. The form holds all
 * characters up to the third slash, so checking it checks the entry, even if the wrong permutation was chosen. Unlike
 * the AVX2 code, this takes no longer when the lengths of the addresses vary. */
#include "perf/script/x86_64/entries_avx512.h"

#include <pthread.h>

#include "perf/script/x86_64/digits.h"

#define AVX512 __attribute__((target("avx512f,avx512bw,avx512vl,avx512vbmi,avx512vbmi2,bmi,bmi2,popcnt")))

enum { MAX_LENGTH = 8 << 10, BLOCK = 64, WORDS_PER_BLOCK = 8, MAX_WORDS = (MAX_LENGTH / BLOCK + 1) * WORDS_PER_BLOCK };
enum { FORM_SIZE = 32, MAX_DIGITS = 12, SECOND_ADDRESS = 16, PREDICTION = 30 };
#define DIGIT_BYTES UINT64_C(0x0fff0fff0fff0fff)
#define PREDICTION_BYTES (UINT64_C(0x100000001) << PREDICTION)

/* An unused permutation is all zeros, and so gives a form that fails the check. */
static _Alignas(FORM_SIZE) uint8_t permutations[256][FORM_SIZE];
static _Alignas(BLOCK) uint8_t positions[BLOCK], digit_values[BLOCK];

static inline uint8_t *permutation_for(size_t first_slash, size_t second_slash)
{
    return permutations[(uint8_t)(16 * first_slash + second_slash)];
}

static void fill_permutation(size_t from_digits, size_t to_digits)
{
    size_t first = strlen("0x") + from_digits, second = first + strlen("/0x") + to_digits;
    uint8_t *permutation = permutation_for(first, second);
    for (size_t i = 0; i < MAX_DIGITS; i++) {
        permutation[i] = i < from_digits ? (uint8_t)(first - 1 - i) : 0;
        permutation[SECOND_ADDRESS + i] = i < to_digits ? (uint8_t)(second - 1 - i) : 0;
    }
    const size_t others[] = {0, 1, first, first + 1, first + 2, second, second + 1, second + 2};
    for (size_t i = 0; i < 4; i++) {
        permutation[MAX_DIGITS + i] = (uint8_t)others[i];
        permutation[SECOND_ADDRESS + MAX_DIGITS + i] = (uint8_t)others[4 + i];
    }
}

static void fill_tables(void)
{
    for (size_t from_digits = 1; from_digits <= MAX_DIGITS; from_digits++)
        for (size_t to_digits = 1; to_digits <= MAX_DIGITS; to_digits++)
            fill_permutation(from_digits, to_digits);
    for (size_t i = 0; i < BLOCK; i++)
        positions[i] = (uint8_t)i;
    for (size_t value = 0; value < 16; value++)
        digit_values["0123456789abcdef"[value] % BLOCK] = (uint8_t)value;
}

bool pg_avx512_entries_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_tables);
    return __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512vbmi") &&
           __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
}

/* Lists where words start up to the first newline or W, and returns the position of that. Returns 0 if it is too far,
 * or if the words are too short to be entries. */
AVX512 static inline size_t find_words(const char *line, uint16_t *starts, size_t *ret_count)
{
    __m512i stop_table = _mm512_broadcast_i32x4(pg_load16(pg_stops)), all_positions = _mm512_load_si512(positions);
    __m128i base = _mm_setzero_si128();
    uint64_t after_space = 1;
    for (size_t at = 0, count = 0; at < MAX_LENGTH; at += BLOCK) {
        __builtin_prefetch(line + at + PG_PREFETCH_DISTANCE);
        __m512i text = _mm512_loadu_si512(line + at);
        uint64_t spaces = _mm512_cmpeq_epi8_mask(text, _mm512_set1_epi8(' '));
        uint64_t stops = _mm512_cmpeq_epi8_mask(text, _mm512_shuffle_epi8(stop_table, text));
        uint64_t words = ~spaces & (2 * spaces + after_space);
        after_space = spaces >> 63;
        __m128i found = _mm512_castsi512_si128(_mm512_mask_compress_epi8(all_positions, words, all_positions));
        _mm_storeu_si128((__m128i *)(starts + count), _mm_add_epi16(base, _mm_cvtepu8_epi16(found)));
        base = _mm_add_epi16(base, _mm_set1_epi16(BLOCK));
        if (__builtin_expect(stops != 0, 0)) {
            size_t stop = _tzcnt_u64(stops), last_words = (size_t)_mm_popcnt_u64(_bzhi_u64(words, (unsigned)stop));
            *ret_count = count + last_words;
            return last_words <= WORDS_PER_BLOCK ? at + stop : 0;
        }
        if (_mm_popcnt_u64(words) > WORDS_PER_BLOCK)
            break;
        count += (size_t)_mm_popcnt_u64(words);
    }
    return 0;
}

AVX512 static inline __m512i load_halves(const void *low, const void *high)
{
    return _mm512_inserti64x4(_mm512_castsi256_si512(pg_load32(low)), pg_load32(high), 1);
}

/* This has a loop of its own, since one loop for both steps would stall on its long dependencies. */
AVX512 static inline void choose_permutations(const char *line, const uint16_t *starts, size_t count,
                                              const uint8_t **ret)
{
#pragma GCC unroll 2
    for (size_t i = 0; i < count; i++) {
        uint32_t slashes = pg_positions_of(pg_load32(line + starts[i]), '/');
        ret[i] = permutation_for(_tzcnt_u32(slashes), _tzcnt_u32(_blsr_u32(slashes)));
    }
}

/* Reads an even number of entries. False if one is not sound. */
AVX512 static inline bool read_pairs(const char *line, const uint16_t *starts, size_t count, struct pg_branch *branches,
                                     char *predictions)
{
    const uint8_t *chosen[MAX_WORDS];
    choose_permutations(line, starts, count, chosen);

    __m512i expected = _mm512_broadcast_i64x4(pg_load32("............0x/0............x/./"));
    __m512i digits = _mm512_broadcast_i32x4(pg_load16("0123456789abcdef")), values = _mm512_load_si512(digit_values);
    __m512i upper_half = _mm512_maskz_set1_epi8(UINT64_MAX << FORM_SIZE, FORM_SIZE), errors = _mm512_setzero_si512();
    __m512i prediction_places = _mm512_set1_epi16(PREDICTION | (FORM_SIZE + PREDICTION) << 8);
    for (size_t i = 0; i < count; i += 2) {
        __m512i text = load_halves(line + starts[i], line + starts[i + 1]);
        /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): the count is even */
        __m512i order = load_halves(chosen[i], chosen[i + 1]);
        __m512i form = _mm512_permutexvar_epi8(order | upper_half, text);
        __m512i nibbles = _mm512_maskz_permutexvar_epi8(DIGIT_BYTES, form, values);
        errors |= form ^ _mm512_mask_shuffle_epi8(expected, DIGIT_BYTES, digits, nibbles);
        __m256i addresses = _mm512_cvtepi16_epi8(_mm512_maddubs_epi16(nibbles, _mm512_set1_epi16(0x1001)));
        _mm256_storeu_si256((__m256i *)(branches + i), addresses);
        _mm_storeu_si16(predictions + i, _mm512_castsi512_si128(_mm512_permutexvar_epi8(prediction_places, form)));
    }
    return !_mm512_mask_test_epi8_mask(~PREDICTION_BYTES, errors, errors);
}

AVX512 const char *pg_avx512_plain_entries(const char *line, struct pg_batch *batch)
{
    uint16_t starts[MAX_WORDS];
    size_t count = 0, length = find_words(line, starts, &count);
    count -= length && count && starts[count - 1] == length - 1 && line[length - 1] == '\r';
    if (!length || !count || line[length] != '\n')
        return NULL;

    /* The last entry of an odd number is read twice. */
    starts[count] = starts[count - 1];
    pg_batch_reserve_branches(batch, count + 1);
    size_t first = batch->branches.count;
    if (!read_pairs(line, starts, count + count % 2, batch->branches.items + first, batch->predictions + first))
        return NULL;
    batch->branches.count += count;
    return line + length + 1;
}
