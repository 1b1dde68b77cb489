#include <immintrin.h>

#include "unwind/window_vector.h"

/* Does all whole groups of eight. The window is below 4 GiB, so an offset is inside if its upper half is zero and its
 * lower half is below the size. */
__attribute__((target("avx2"))) static bool translate_groups(struct pg_window window, const __m256i *addresses,
                                                             size_t groups, __m256i *ret)
{
    __m256i start = _mm256_set1_epi64x((long long)window.start), last = _mm256_set1_epi32((int)(window.size - 1));
    __m256i first_pc = _mm256_set1_epi32((int)window.first_pc), zero = _mm256_setzero_si256(), any = zero;
    for (size_t i = 0; i < groups; i++) {
        __m256 a = (__m256)_mm256_sub_epi64(_mm256_loadu_si256(addresses + 2 * i), start);
        __m256 b = (__m256)_mm256_sub_epi64(_mm256_loadu_si256(addresses + 2 * i + 1), start);
        __m256i low = (__m256i)_mm256_shuffle_ps(a, b, 0x88), high = (__m256i)_mm256_shuffle_ps(a, b, 0xdd);
        __m256i inside = _mm256_cmpeq_epi32(high | (_mm256_min_epu32(low, last) ^ low), zero);
        any |= inside;
        _mm256_storeu_si256(ret + i, _mm256_permute4x64_epi64(_mm256_add_epi32(low, first_pc) | ~inside, 0xd8));
    }
    return _mm256_movemask_epi8(any);
}

size_t pg_window_translate_vectors(struct pg_window window, const void *addresses, size_t count, void *ret,
                                   bool *any_inside)
{
    if (!window.size || !__builtin_cpu_supports("avx2"))
        return 0;
    *any_inside = translate_groups(window, addresses, count / 8, ret);
    return count / 8 * 8;
}
