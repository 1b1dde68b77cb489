#include "perf/script/vector.h"

#include "perf/script/x86_64/digits.h"
#include "perf/script/x86_64/entries.h"
#include "perf/script/x86_64/library_entries.h"

enum { ADDRESS_END = 17, FRAMES_AT_ONCE = 256, MAX_SYMBOL = 4096, WIDTH = 32 };

PG_AVX2 static const char *read_entries(const char *at, struct pg_batch *batch)
{
    return at[2 + pg_digits_before(at + 2, '(')] == '(' ? pg_avx2_library_entries(at, batch)
                                                        : pg_avx2_plain_entries(at, batch);
}

PG_AVX2 static inline bool read_address(const char *at, uint64_t *ret)
{
    __m256i text = pg_load_twice(at), spaces = _mm256_cmpeq_epi8(text, _mm256_set1_epi8(' '));
    __m256i values = pg_digit_values(text, _mm256_andnot_si256(spaces, _mm256_set1_epi8(15)));
    uint32_t padding = (uint16_t)_mm256_movemask_epi8(spaces);
    __m128i bytes = _mm_maddubs_epi16(_mm256_castsi256_si128(values), _mm_set1_epi16(0x0110));
    *ret = __builtin_bswap64((uint64_t)_mm_cvtsi128_si64(_mm_packus_epi16(bytes, bytes)));
    return _mm256_testc_si256(spaces, pg_digit_errors(text, values)) && !(padding & (padding + 1)) &&
           padding != UINT16_MAX;
}

/* Takes what follows a frame's address, and returns its newline. NULL if the line is something else: a sample's address
 * with branch entries, or a frame that is marked as inlined. */
PG_AVX2 static inline const char *pass_symbol(const char *at)
{
    static const char inlined[] = "(inlined)";
    if (at[0] != ' ' || memcmp(at, " 0x", 3) == 0)
        return NULL;
    for (const char *limit = at + MAX_SYMBOL; at < limit; at += WIDTH) {
        uint32_t newlines = pg_positions_of(pg_load32(at), '\n');
        if (newlines) {
            at += _tzcnt_u32(newlines);
            return at[-1] == '\r' || memcmp(at - strlen(inlined), inlined, strlen(inlined)) == 0 ? NULL : at;
        }
    }
    return NULL;
}

PG_AVX2 static const char *read_frames(const char *at, const char *end, struct pg_batch *batch)
{
    pg_vec_reserve(&batch->frames, batch->frames.count + FRAMES_AT_ONCE);
    uint64_t *next = batch->frames.items + batch->frames.count, *last = next + FRAMES_AT_ONCE;
    for (; next < last && at < end && at[0] == '\t' && read_address(at + 1, next); next++) {
        __builtin_prefetch(at + PG_PREFETCH_DISTANCE);
        const char *newline = at + ADDRESS_END;
        if (__builtin_expect(*newline != '\n', 0) && (!(newline = pass_symbol(newline)) || newline >= end))
            break;
        at = newline + 1;
    }
    batch->frames.count = (size_t)(next - batch->frames.items);
    return at;
}

const struct pg_script_vector *pg_script_vector(void)
{
    static const struct pg_script_vector avx2 = {read_entries, read_frames, read_address};
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") ? &avx2 : NULL;
}
