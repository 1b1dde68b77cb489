/* The usual lines, read with NEON. Entries that name libraries, and frames with symbols, are left to the portable code.
 */
#include "perf/script/vector.h"

#include <arm_neon.h>

enum {
    WIDTH = 16,
    MAX_LENGTH = 8 << 10,
    SHORTEST_ENTRY = sizeof "0x1/0x1/P/",
    FRAME_LENGTH = 18,
    FRAMES_AT_ONCE = 256
};

/* The shuffle at index N moves the first N bytes to the end, and zeroes the others. */
static const uint8_t right_alignments[2 * WIDTH] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff,
                                                    0xff, 0xff, 0xff, 0xff, 0xff, 0,    1,    2,    3,    4,    5,
                                                    6,    7,    8,    9,    10,   11,   12,   13,   14,   15};

static inline uint8x16_t load(const char *at)
{
    return vld1q_u8((const uint8_t *)at);
}

/* How many bytes of a comparison's result come before the first match. */
static inline size_t bytes_before(uint8x16_t matches)
{
    uint64_t nibbles = vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(matches), 4)), 0);
    return nibbles ? (size_t)__builtin_ctzll(nibbles) / 4 : WIDTH;
}

/* Gives the value of each lower-case hex digit, and marks the other bytes. */
static inline uint8x16_t digit_values(uint8x16_t text, uint8x16_t *ret_others)
{
    uint8x16_t decimal = vsubq_u8(text, vdupq_n_u8('0')), letter = vsubq_u8(text, vdupq_n_u8('a'));
    uint8x16_t is_decimal = vcltq_u8(decimal, vdupq_n_u8(10));
    *ret_others = vmvnq_u8(vorrq_u8(is_decimal, vcltq_u8(letter, vdupq_n_u8(6))));
    return vbslq_u8(is_decimal, decimal, vaddq_u8(letter, vdupq_n_u8(10)));
}

/* The number that 16 digits make, the highest first. */
static inline uint64_t join_digits(uint8x16_t values)
{
    uint16x8_t pairs = vreinterpretq_u16_u8(values);
    uint8x8_t bytes = vmovn_u16(vsraq_n_u16(vshlq_n_u16(pairs, 4), pairs, 8));
    return __builtin_bswap64(vget_lane_u64(vreinterpret_u64_u8(bytes), 0));
}

/* Reads "0x", 1 to 16 digits and a slash. Returns what follows, or NULL. */
static inline const char *read_number(const char *at, uint64_t *ret)
{
    uint8x16_t others, values = digit_values(load(at + 2), &others);
    size_t digits = bytes_before(others);
    *ret = join_digits(vqtbl1q_u8(values, vld1q_u8(right_alignments + digits)));
    return at[0] == '0' && at[1] == 'x' && digits && at[2 + digits] == '/' ? at + 3 + digits : NULL;
}

/* The first space or control character, or the W that SPEC_WRONG_PATH has. */
static inline const char *pass_flags(const char *at, const char *limit)
{
    for (size_t passed = WIDTH; passed == WIDTH && at < limit; at += passed) {
        uint8x16_t text = load(at);
        passed = bytes_before(vorrq_u8(vcleq_u8(text, vdupq_n_u8(' ')), vceqq_u8(text, vdupq_n_u8('W'))));
    }
    return at;
}

static const char *read_entries(const char *at, struct pg_batch *batch)
{
    const char *limit = at + MAX_LENGTH;
    pg_batch_reserve_branches(batch, MAX_LENGTH / SHORTEST_ENTRY + 1);
    for (size_t count = batch->branches.count; at < limit; count++) {
        struct pg_branch *branch = &batch->branches.items[count];
        __builtin_prefetch(at + PG_PREFETCH_DISTANCE);
        if (!(at = read_number(at, &branch->from)) || !(at = read_number(at, &branch->to)) || (uint8_t)at[0] <= ' ' ||
            at[0] == 'W' || at[1] != '/')
            return NULL;
        batch->predictions[count] = at[0];
        const char *end = at = pass_flags(at + 2, limit);
        while (*at == ' ' && at < limit)
            at++;
        if (at[at[0] == '\r'] == '\n') {
            batch->branches.count = count + 1;
            return at + 1 + (at[0] == '\r');
        }
        if (at == end)
            return NULL;
    }
    return NULL;
}

static bool read_address(const char *at, uint64_t *ret)
{
    uint8x16_t text = load(at), spaces = vceqq_u8(text, vdupq_n_u8(' ')), others, values = digit_values(text, &others);
    size_t padding = bytes_before(vmvnq_u8(spaces));
    *ret = join_digits(vbicq_u8(values, spaces));
    return padding < WIDTH && vaddvq_u8(vshrq_n_u8(others, 7)) == padding;
}

static const char *read_frames(const char *at, const char *end, struct pg_batch *batch)
{
    pg_u64s *frames = &batch->frames;
    size_t limit = frames->count + FRAMES_AT_ONCE;
    pg_vec_reserve(frames, limit);
    while (frames->count < limit && end - at >= FRAME_LENGTH && at[0] == '\t' && at[FRAME_LENGTH - 1] == '\n' &&
           read_address(at + 1, &frames->items[frames->count])) {
        frames->count++;
        at += FRAME_LENGTH;
    }
    return at;
}

const struct pg_script_vector *pg_script_vector(void)
{
    static const struct pg_script_vector neon = {read_entries, read_frames, read_address};
    return &neon;
}
