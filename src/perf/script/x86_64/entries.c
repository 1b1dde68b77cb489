/* One loop finds where the line's words start, and another reads an entry at each. */
#include "perf/script/x86_64/entries.h"

#include "perf/script/x86_64/digits.h"

enum { MAX_LENGTH = 8 << 10, BLOCK = 64, USER_DIGITS = 12 };

PG_AVX2 static inline uint64_t positions(__m256i low, __m256i high)
{
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)(uint32_t)_mm256_movemask_epi8(high) << 32;
}

PG_AVX2 static inline __m256i find_stops(__m256i text)
{
    return _mm256_cmpeq_epi8(text, _mm256_shuffle_epi8(pg_load_twice(pg_stops), text));
}

/* A block rarely starts more than three entries, and writing three always saves a misprediction. */
PG_AVX2 static inline uint32_t *list_bits(uint64_t bits, uint32_t base, uint32_t *next)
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
PG_AVX2 static inline size_t find_words(const char *line, uint32_t *starts, size_t *ret_count)
{
    __m256i space = _mm256_set1_epi8(' ');
    uint64_t after_space = 1;
    uint32_t *next = starts;
    for (size_t at = 0; at < MAX_LENGTH; at += BLOCK) {
        __builtin_prefetch(line + at + PG_PREFETCH_DISTANCE);
        __m256i low = pg_load32(line + at), low_stops = find_stops(low);
        __m256i high = pg_load32(line + at + 32), high_stops = find_stops(high);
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

/* Reads entries with addresses of any length. One loop for both steps would stall on its long dependencies. */
PG_AVX2 static inline bool read_any_entries(const char *line, const uint32_t *starts, size_t count,
                                            struct pg_branch *branches, char *predictions)
{
    uint32_t bad_start = 0, bad_middle = 0, bad_end = 0;
    for (size_t i = 0; i < count; i++) {
        const char *from = line + starts[i] + 2;
        size_t from_digits = pg_digits_before(from, '/');
        const char *to = from + from_digits + 3;
        size_t to_digits = pg_digits_before(to, '/');
        bad_start |= pg_load4(from - 2) ^ pg_load4("0x..");
        bad_middle |= pg_load4(to - 3) ^ pg_load4("/0x.");
        bad_end |= pg_load4(to + to_digits) ^ pg_load4("/./.");
        predictions[i] = to[to_digits + 1];
        branches[i] = (struct pg_branch){from_digits, to_digits};
    }
    __m256i errors = _mm256_setzero_si256();
    for (size_t i = 0; i < count; i++) {
        const char *from = line + starts[i] + 2;
        struct pg_branch digits = branches[i];
        errors |= pg_read_branch(from, digits.from, from + digits.from + 3, digits.to, &branches[i]);
    }
    return !((bad_start & 0xffff) | (bad_middle & 0xffffff) | (bad_end & 0xff00ff)) &&
           _mm256_testz_si256(errors, errors);
}

/* The look of entries whose addresses have given lengths, as two lanes: "0x401158/0" and "x401150/P/". */
struct entry_layout {
    size_t second_lane, prediction; /* offsets in the entry */
    __m256i digits, order;
    __m256i expected, checked; /* the pg_digit_errors of the other characters, and where they matter */
};

PG_AVX2 static inline struct entry_layout layout_of(size_t from_digits, size_t to_digits)
{
    static const char before[2][16] = {"0x", "x"}, after[2][16] = {"/0", "/\0/"};
    __m256i zero = _mm256_setzero_si256(), ones = _mm256_set1_epi8(-1);
    __m256i ends = _mm256_set_m128i(_mm_set1_epi8((char)(1 + to_digits)), _mm_set1_epi8((char)(2 + from_digits)));
    __m256i order = _mm256_sub_epi8(_mm256_add_epi8(ends, pg_load_twice(pg_reversals)), _mm256_set1_epi8(16));
    __m256i past_end = _mm256_xor_si256(order, ones);
    __m256i fixed = _mm256_or_si256(pg_load_two(before[0], before[1]),
                                    _mm256_shuffle_epi8(pg_load_two(after[0], after[1]), past_end));
    __m256i variable = _mm256_cmpeq_epi8(fixed, zero);
    __m256i digits = _mm256_and_si256(variable, _mm256_cmpgt_epi8(zero, past_end));
    return (struct entry_layout){
        .second_lane = from_digits + 4,
        .prediction = from_digits + to_digits + 6,
        .digits = _mm256_and_si256(digits, _mm256_set1_epi8(15)),
        .order = order,
        .expected = _mm256_andnot_si256(variable, _mm256_xor_si256(fixed, _mm256_set1_epi8('0'))),
        .checked = _mm256_or_si256(digits, _mm256_xor_si256(variable, ones)),
    };
}

PG_AVX2 static inline bool read_entry_like(const struct entry_layout *layout, const char *at, struct pg_branch *ret)
{
    __m256i text = pg_load_two(at, at + layout->second_lane), values = pg_digit_values(text, layout->digits);
    _mm_storeu_si128((__m128i *)ret, pg_join_digits(_mm256_shuffle_epi8(values, layout->order)));
    return _mm256_testz_si256(_mm256_xor_si256(pg_digit_errors(text, values), layout->expected), layout->checked);
}

PG_AVX2 const char *pg_avx2_plain_entries(const char *line, struct pg_batch *batch)
{
    uint32_t starts[MAX_LENGTH / 2 + BLOCK];
    size_t count = 0, length = find_words(line, starts, &count);
    count -= count && starts[count - 1] == length - 1 && line[length - 1] == '\r';
    if (!count || line[length] != '\n')
        return NULL;

    pg_batch_reserve_branches(batch, count);
    struct pg_branch *branches = batch->branches.items + batch->branches.count;
    char *predictions = batch->predictions + batch->branches.count;
    /* Most lines have addresses of one length, which saves the search for each entry's slashes. */
    size_t from_digits = pg_digits_before(line + 2, '/'), to_digits = pg_digits_before(line + from_digits + 5, '/'),
           i = 0;
    struct entry_layout layout = layout_of(PG_MIN(from_digits, USER_DIGITS), PG_MIN(to_digits, USER_DIGITS));
    for (; i < count && read_entry_like(&layout, line + starts[i], &branches[i]); i++)
        predictions[i] = line[starts[i] + layout.prediction];
    if (i < count && !read_any_entries(line, starts + i, count - i, branches + i, predictions + i))
        return NULL;
    batch->branches.count += count;
    return line + length + 1;
}
