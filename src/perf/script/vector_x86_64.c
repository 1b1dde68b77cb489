/* The usual lines with AVX2. Whatever these functions accept, the portable code reads to the same values. */
#include "perf/script/vector.h"

#include <immintrin.h>

#define VECTOR __attribute__((target("avx2,bmi,bmi2,popcnt")))

enum { MAX_LENGTH = 8 << 10, BLOCK = 64, USER_DIGITS = 12, FRAME_LINE = 18, FRAMES_AT_ONCE = 256 };

VECTOR static inline __m128i load16(const void *at)
{
    return _mm_loadu_si128((const __m128i *)at);
}

VECTOR static inline __m256i load_two(const void *low, const void *high)
{
    return _mm256_inserti128_si256(_mm256_castsi128_si256(load16(low)), load16(high), 1);
}

VECTOR static inline __m256i load_twice(const void *at)
{
    return _mm256_broadcastsi128_si256(load16(at));
}

VECTOR static inline uint64_t positions(__m256i low, __m256i high)
{
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)(uint32_t)_mm256_movemask_epi8(high) << 32;
}

/* Marks newlines, and the W that SPEC_WRONG_PATH has. The table holds each at the index of its low four bits. */
VECTOR static inline __m256i find_stops(__m256i text)
{
    static const char stops[16] = {[0] = 1, ['\n' & 15] = '\n', ['W' & 15] = 'W'};
    return _mm256_cmpeq_epi8(text, _mm256_shuffle_epi8(load_twice(stops), text));
}

/* A block rarely starts more than three entries, and writing three always saves a misprediction. */
VECTOR static inline uint32_t *list_bits(uint64_t bits, uint32_t base, uint32_t *next)
{
    uint32_t *end = next + _mm_popcnt_u64(bits);
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++, bits = _blsr_u64(bits))
        *next++ = base + (uint32_t)_tzcnt_u64(bits);
    for (; __builtin_expect(bits != 0, 0); bits = _blsr_u64(bits))
        *next++ = base + (uint32_t)_tzcnt_u64(bits);
    return end;
}

/* Lists where words start up to the first stop, and returns its position; or 0 if it is too far. */
VECTOR static inline size_t find_words(const char *line, uint32_t *starts, size_t *ret_count)
{
    __m256i space = _mm256_set1_epi8(' ');
    uint64_t after_space = 1;
    uint32_t *next = starts;
    for (size_t at = 0; at < MAX_LENGTH; at += BLOCK) {
        __m256i low = _mm256_loadu_si256((const __m256i *)(line + at)), low_stops = find_stops(low);
        __m256i high = _mm256_loadu_si256((const __m256i *)(line + at + 32)), high_stops = find_stops(high);
        uint64_t spaces = positions(_mm256_cmpeq_epi8(low, space), _mm256_cmpeq_epi8(high, space));
        uint64_t words = ~spaces & (2 * spaces + after_space);
        after_space = spaces >> 63;
        if (__builtin_expect(_mm256_movemask_epi8(_mm256_or_si256(low_stops, high_stops)), 0)) {
            size_t stop = _tzcnt_u64(positions(low_stops, high_stops));
            *ret_count = (size_t)(list_bits(_bzhi_u64(words, (unsigned)stop), (uint32_t)at, next) - starts);
            return at + stop;
        }
        next = list_bits(words, (uint32_t)at, next);
    }
    return 0;
}

/* Right for the hex digits that `mask` has 15 for, and 0 where it has 0. */
VECTOR static inline __m256i digit_values(__m256i text, __m256i mask)
{
    return _mm256_and_si256(mask, _mm256_min_epu8(_mm256_sub_epi8(text, _mm256_set1_epi8('0')),
                                                  _mm256_sub_epi8(text, _mm256_set1_epi8('a' - 10))));
}

/* Zero where the text is the digit of its value. */
VECTOR static inline __m256i digit_errors(__m256i text, __m256i values)
{
    return _mm256_xor_si256(text, _mm256_shuffle_epi8(load_twice("0123456789abcdef"), values));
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
    uint64_t slashes = (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(load16(digits + 1), _mm_set1_epi8('/')));
    return _tzcnt_u64(2 * slashes | 1 << 16);
}

static inline uint32_t load4(const char *at)
{
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

/* Reads entries with addresses of any length. One loop for both steps would stall on its long dependencies. */
VECTOR static inline bool read_any_entries(const char *line, const uint32_t *starts, size_t count,
                                           struct pg_branch *branches)
{
    uint32_t bad_start = 0, bad_middle = 0, bad_end = 0;
    for (size_t i = 0; i < count; i++) {
        const char *from = line + starts[i] + 2;
        size_t from_digits = digits_before_slash(from);
        const char *to = from + from_digits + 3;
        size_t to_digits = digits_before_slash(to);
        bad_start |= load4(from - 2) ^ load4("0x..");
        bad_middle |= load4(to - 3) ^ load4("/0x.");
        bad_end |= load4(to + to_digits) ^ load4("/./.");
        branches[i] = (struct pg_branch){from_digits, to_digits};
    }
    __m256i errors = _mm256_setzero_si256();
    for (size_t i = 0; i < count; i++) {
        const char *from = line + starts[i] + 2;
        struct pg_branch digits = branches[i];
        __m256i order = load_two(reversals + 16 - digits.from, reversals + 16 - digits.to);
        __m256i text = load_two(from, from + digits.from + 3), values = digit_values(text, _mm256_set1_epi8(15));
        errors = _mm256_or_si256(errors, _mm256_shuffle_epi8(digit_errors(text, values), order));
        _mm_storeu_si128((__m128i *)&branches[i], join_digits(_mm256_shuffle_epi8(values, order)));
    }
    return !((bad_start & 0xffff) | (bad_middle & 0xffffff) | (bad_end & 0xff00ff)) &&
           _mm256_testz_si256(errors, errors);
}

/* The look of entries whose addresses have given lengths, as two lanes: "0x401158/0" and "x401150/P/". */
struct layout {
    size_t second_lane;
    __m256i digits, order;
    __m256i expected, checked; /* the digit_errors of the other characters, and where they matter */
};

VECTOR static inline struct layout layout_of(size_t from_digits, size_t to_digits)
{
    static const char before[2][16] = {"0x", "x"}, after[2][16] = {"/0", "/\0/"};
    __m256i zero = _mm256_setzero_si256(), ones = _mm256_set1_epi8(-1);
    __m256i ends = _mm256_set_m128i(_mm_set1_epi8((char)(1 + to_digits)), _mm_set1_epi8((char)(2 + from_digits)));
    __m256i order = _mm256_sub_epi8(_mm256_add_epi8(ends, load_twice(reversals)), _mm256_set1_epi8(16));
    __m256i past_end = _mm256_xor_si256(order, ones);
    __m256i fixed =
        _mm256_or_si256(load_two(before[0], before[1]), _mm256_shuffle_epi8(load_two(after[0], after[1]), past_end));
    __m256i variable = _mm256_cmpeq_epi8(fixed, zero);
    __m256i digits = _mm256_and_si256(variable, _mm256_cmpgt_epi8(zero, past_end));
    return (struct layout){
        .second_lane = from_digits + 4,
        .digits = _mm256_and_si256(digits, _mm256_set1_epi8(15)),
        .order = order,
        .expected = _mm256_andnot_si256(variable, _mm256_xor_si256(fixed, _mm256_set1_epi8('0'))),
        .checked = _mm256_or_si256(digits, _mm256_xor_si256(variable, ones)),
    };
}

VECTOR static inline bool read_entry_like(const struct layout *layout, const char *at, struct pg_branch *ret)
{
    __m256i text = load_two(at, at + layout->second_lane), values = digit_values(text, layout->digits);
    _mm_storeu_si128((__m128i *)ret, join_digits(_mm256_shuffle_epi8(values, layout->order)));
    return _mm256_testz_si256(_mm256_xor_si256(digit_errors(text, values), layout->expected), layout->checked);
}

VECTOR static const char *read_entries(const char *line, struct pg_batch *batch)
{
    uint32_t starts[MAX_LENGTH / 2 + BLOCK];
    size_t count = 0, length = find_words(line, starts, &count);
    count -= count && starts[count - 1] == length - 1 && line[length - 1] == '\r';
    if (!count || line[length] != '\n')
        return NULL;

    pg_vec_reserve(&batch->branches, batch->branches.count + count);
    struct pg_branch *branches = batch->branches.items + batch->branches.count;
    /* Most lines have addresses of one length, which saves the search for each entry's slashes. */
    size_t from_digits = digits_before_slash(line + 2), to_digits = digits_before_slash(line + from_digits + 5), i = 0;
    struct layout layout = layout_of(PG_MIN(from_digits, USER_DIGITS), PG_MIN(to_digits, USER_DIGITS));
    while (i < count && read_entry_like(&layout, line + starts[i], &branches[i]))
        i++;
    if (i < count && !read_any_entries(line, starts + i, count - i, branches + i))
        return NULL;
    batch->branches.count += count;
    return line + length + 1;
}

VECTOR static inline bool read_address(const char *at, uint64_t *ret)
{
    __m256i text = load_twice(at), spaces = _mm256_cmpeq_epi8(text, _mm256_set1_epi8(' '));
    __m256i values = digit_values(text, _mm256_andnot_si256(spaces, _mm256_set1_epi8(15)));
    uint32_t padding = (uint16_t)_mm256_movemask_epi8(spaces);
    __m128i bytes = _mm_maddubs_epi16(_mm256_castsi256_si128(values), _mm_set1_epi16(0x0110));
    *ret = __builtin_bswap64((uint64_t)_mm_cvtsi128_si64(_mm_packus_epi16(bytes, bytes)));
    return _mm256_testc_si256(spaces, digit_errors(text, values)) && !(padding & (padding + 1)) &&
           padding != UINT16_MAX;
}

VECTOR static bool is_address(const char *at)
{
    uint64_t address;
    return read_address(at, &address);
}

VECTOR static const char *read_frames(const char *at, struct pg_batch *batch)
{
    pg_vec_reserve(&batch->frames, batch->frames.count + FRAMES_AT_ONCE);
    uint64_t *next = batch->frames.items + batch->frames.count, *end = next + FRAMES_AT_ONCE;
    for (; next < end && at[0] == '\t' && at[FRAME_LINE - 1] == '\n' && read_address(at + 1, next); at += FRAME_LINE)
        next++;
    batch->frames.count = (size_t)(next - batch->frames.items);
    return at;
}

const struct pg_script_vector *pg_script_vector(void)
{
    static const struct pg_script_vector avx2 = {read_entries, read_frames, is_address};
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") ? &avx2 : NULL;
}
