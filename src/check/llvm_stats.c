#include "check/llvm_stats.h"

#include "base/cursor.h"
#include "profile/profile.h"

/* A value is a decimal number, and its digits are encoded in Base64. */
static bool decode_number(struct pg_str encoded, uint64_t *ret)
{
    static const char alphabet[64] __attribute__((nonstring)) =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char digits[24];
    size_t count = 0;
    uint32_t bits = 0, bit_count = 0;
    encoded = pg_str_cut(&encoded, "=");
    for (size_t i = 0; i < encoded.size; i++) {
        const char *letter = memchr(alphabet, encoded.data[i], sizeof alphabet);
        if (!letter || count == sizeof digits)
            return false;
        bits = (bits & 0xff) << 6 | (uint32_t)(letter - alphabet);
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            digits[count++] = (char)(bits >> bit_count);
        }
    }
    return pg_str_to_decimal((struct pg_str){digits, count}, ret);
}

/* The section is a list of keys and values, each after its length. */
bool pg_llvm_stats_read(struct pg_str section, struct pg_staleness *sums)
{
    for (struct pg_cursor in = pg_cursor_at(section, 0); pg_cursor_left(&in);) {
        struct pg_str key = pg_cursor_take(&in, pg_cursor_uleb(&in));
        struct pg_str value = pg_cursor_take(&in, pg_cursor_uleb(&in));
        uint64_t *sum = pg_str_is(key, "TotalFunctionSamples")        ? &sums->samples
                        : pg_str_is(key, "MismatchedFunctionSamples") ? &sums->stale_samples
                        : pg_str_is(key, "RecoveredCallsiteSamples")  ? &sums->recovered_calls
                        : pg_str_is(key, "MismatchedCallsiteSamples") ? &sums->lost_calls
                                                                      : NULL;
        uint64_t number = 0;
        if (in.failed || (sum && !decode_number(value, &number)))
            return false;
        if (sum)
            pg_count_add(sum, number);
    }
    return true;
}
