/* The usual lines with AVX2. Whatever these functions accept, the portable code reads to the same values. */
#include "perf/script.h"

#ifdef __x86_64__
#include <immintrin.h>

#define VECTOR __attribute__((target("avx2,bmi,bmi2,popcnt")))

enum { MAX_WORDS = 256, MAX_LENGTH = 16 << 10, BLOCK = 64, FRAME_LINE = 18 };

VECTOR static inline __m128i load16(const void *at)
{
    return _mm_loadu_si128((const __m128i *)at);
}

VECTOR static inline __m256i load_two(const void *low, const void *high)
{
    return _mm256_inserti128_si256(_mm256_castsi128_si256(load16(low)), load16(high), 1);
}

VECTOR static inline uint64_t positions_of(char c, __m256i low, __m256i high)
{
    __m256i wanted = _mm256_set1_epi8(c);
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(low, wanted)) |
           (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(high, wanted)) << 32;
}

/* Lists where the line's words start, and returns its length; or 0 if it is long or may hold SPEC_WRONG_PATH. */
VECTOR static inline size_t find_words(const char *line, uint32_t *starts, size_t *ret_count)
{
    __m256i wrong = _mm256_setzero_si256(), w = _mm256_set1_epi8('W');
    uint64_t after_space = 1;
    size_t count = 0;
    for (uint32_t at = 0; at < MAX_LENGTH && count <= MAX_WORDS; at += BLOCK) {
        __m256i low = _mm256_loadu_si256((const __m256i *)(line + at));
        __m256i high = _mm256_loadu_si256((const __m256i *)(line + at + 32));
        uint64_t spaces = positions_of(' ', low, high), newlines = positions_of('\n', low, high);
        uint64_t words = ~spaces & (spaces << 1 | after_space) & (newlines - 1) & ~newlines;
        after_space = spaces >> 63;
        wrong = _mm256_or_si256(wrong, _mm256_or_si256(_mm256_cmpeq_epi8(low, w), _mm256_cmpeq_epi8(high, w)));

        /* A block rarely starts more than three entries, and writing three always saves a misprediction. */
        uint32_t *next = starts + count;
        count += (size_t)_mm_popcnt_u64(words);
#pragma GCC unroll 3
        for (int i = 0; i < 3; i++, words = _blsr_u64(words))
            *next++ = at + (uint32_t)_tzcnt_u64(words);
        for (; __builtin_expect(words != 0, 0); words = _blsr_u64(words))
            *next++ = at + (uint32_t)_tzcnt_u64(words);
        if (newlines) {
            *ret_count = count;
            return _mm256_testz_si256(wrong, wrong) ? at + _tzcnt_u64(newlines) : 0;
        }
    }
    return 0;
}

/* The value of each hex digit. `bad` is nonzero at every other byte. */
VECTOR static inline __m256i digit_values(__m256i text, __m256i *bad)
{
    __m256i values = _mm256_min_epu8(_mm256_sub_epi8(text, _mm256_set1_epi8('0')),
                                     _mm256_sub_epi8(text, _mm256_set1_epi8('a' - 10)));
    values = _mm256_and_si256(values, _mm256_set1_epi8(15));
    *bad = _mm256_xor_si256(text, _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load16("0123456789abcdef")), values));
    return values;
}

/* Two numbers from two lanes of digit values, the lowest digit first. */
VECTOR static inline __m128i join_digits(__m256i values)
{
    __m256i bytes = _mm256_maddubs_epi16(values, _mm256_set1_epi16(0x1001));
    return _mm_packus_epi16(_mm256_castsi256_si128(bytes), _mm256_extracti128_si256(bytes, 1));
}

/* The shuffle at index 16 - N reverses N bytes and zeroes the rest. */
static const int8_t reversals[32] = {15, 14, 13, 12, 11, 10, 9,  8,  7,  6,  5,  4,  3,  2,  1,  0,
                                     -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};

/* From 1 to 16. */
VECTOR static inline size_t digits_before_slash(const char *digits)
{
    uint32_t slashes = (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(load16(digits + 1), _mm_set1_epi8('/')));
    return (size_t)_tzcnt_u32(slashes | 0x8000) + 1;
}

static inline uint32_t load4(const char *at)
{
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

VECTOR static const char *read_entries(const char *line, struct pg_batch *batch)
{
    uint32_t starts[MAX_WORDS + BLOCK];
    size_t count = 0, length = find_words(line, starts, &count);
    count -= count && starts[count - 1] == length - 1 && line[length - 1] == '\r';
    if (!length || !count)
        return NULL;

    pg_vec_reserve(&batch->branches, batch->branches.count + count);
    struct pg_branch *branches = batch->branches.items + batch->branches.count;
    __m256i bad_digits = _mm256_setzero_si256();
    uint32_t bad_start = 0, bad_middle = 0, bad_end = 0;
    for (size_t i = 0; i < count; i++) {
        const char *from = line + starts[i] + 2;
        size_t from_digits = digits_before_slash(from);
        const char *to = from + from_digits + 3;
        size_t to_digits = digits_before_slash(to);
        bad_start |= load4(from - 2) ^ load4("0x..");
        bad_middle |= load4(to - 3) ^ load4("/0x.");
        bad_end |= load4(to + to_digits) ^ load4("/./.");

        __m256i order = load_two(reversals + 16 - from_digits, reversals + 16 - to_digits), bad;
        __m256i values = digit_values(load_two(from, to), &bad);
        bad_digits = _mm256_or_si256(bad_digits, _mm256_shuffle_epi8(bad, order));
        _mm_storeu_si128((__m128i *)&branches[i], join_digits(_mm256_shuffle_epi8(values, order)));
    }
    if ((bad_start & 0xffff) | (bad_middle & 0xffffff) | (bad_end & 0xff00ff) ||
        !_mm256_testz_si256(bad_digits, bad_digits))
        return NULL;
    batch->branches.count += count;
    return line + length + 1;
}

VECTOR static inline bool read_address(const char *at, uint64_t *ret)
{
    __m256i text = _mm256_broadcastsi128_si256(load16(at)), bad;
    __m256i spaces = _mm256_cmpeq_epi8(text, _mm256_set1_epi8(' '));
    __m256i values = _mm256_andnot_si256(spaces, digit_values(text, &bad));
    uint32_t padding = (uint16_t)_mm256_movemask_epi8(spaces);
    *ret = (uint64_t)_mm_cvtsi128_si64(
        join_digits(_mm256_shuffle_epi8(values, _mm256_broadcastsi128_si256(load16(reversals)))));
    return _mm256_testc_si256(spaces, bad) && !(padding & (padding + 1)) && padding != UINT16_MAX;
}

VECTOR static bool is_address(const char *at)
{
    uint64_t address;
    return read_address(at, &address);
}

VECTOR static const char *read_frames(const char *at, struct pg_batch *batch)
{
    for (uint64_t address; at[0] == '\t' && at[FRAME_LINE - 1] == '\n' && read_address(at + 1, &address);
         at += FRAME_LINE)
        pg_vec_push(&batch->frames, address);
    return at;
}

const struct pg_script_vector *pg_script_vector(void)
{
    static const struct pg_script_vector avx2 = {read_entries, read_frames, is_address};
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") ? &avx2 : NULL;
}
#else
const struct pg_script_vector *pg_script_vector(void)
{
    return NULL;
}
#endif
