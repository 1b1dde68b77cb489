#include <immintrin.h>

#include "unwind/window.h"

enum { GROUP = 8 };

/* Takes at least one group; the last group overlaps the one before it. The window is below 4 GiB, so an offset is
 * inside if its upper half is zero and its lower half is below the size. */
__attribute__((target("avx2"))) static bool translate_groups(const struct pg_window *window, const uint64_t *addresses,
                                                             size_t count, uint32_t *ret)
{
    __m256i start = _mm256_set1_epi64x((long long)window->start), last = _mm256_set1_epi32((int)(window->size - 1));
    __m256i first_pc = _mm256_set1_epi32((int)window->first_pc), zero = _mm256_setzero_si256(), any = zero;
    for (size_t done = 0; done < count; done += GROUP) {
        size_t at = PG_MIN(done, count - GROUP);
        const __m256i *group = (const __m256i *)(addresses + at);
        __m256 a = (__m256)_mm256_sub_epi64(_mm256_loadu_si256(group), start);
        __m256 b = (__m256)_mm256_sub_epi64(_mm256_loadu_si256(group + 1), start);
        __m256i low = (__m256i)_mm256_shuffle_ps(a, b, 0x88), high = (__m256i)_mm256_shuffle_ps(a, b, 0xdd);
        __m256i inside = _mm256_cmpeq_epi32(high | (_mm256_min_epu32(low, last) ^ low), zero);
        __m256i pcs = _mm256_add_epi32(low, first_pc) | ~inside;
        any |= inside;
        _mm256_storeu_si256((__m256i *)(ret + at), _mm256_permute4x64_epi64(pcs, 0xd8));
    }
    return _mm256_movemask_epi8(any);
}

bool pg_window_translate(const struct pg_window *window, const void *addresses, size_t count, void *ret)
{
    if (count >= GROUP && window->size && __builtin_cpu_supports("avx2"))
        return translate_groups(window, addresses, count, ret);
    return pg_window_translate_singly(window, addresses, count, ret);
}
