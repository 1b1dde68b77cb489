/* Searching for the end of each path would make every step wait for the one before. But an address nearly always has
 * the same length and library as in the entry before, so this code assumes that, and checks it on the side. */
#include "perf/script/x86_64/library_entries.h"

#include "perf/script/x86_64/digits.h"

enum { MAX_LENGTH = 30 << 10, MAX_LIBRARY = 1024, WIDTH = 32, MAX_ENTRIES = 256 };

/* One side of an entry: "0x", some digits, and a library. */
struct side_layout {
    size_t digits;
    const char *library; /* an earlier occurrence, from its "(" to its first ")/" */
    size_t library_size;
    __m256i head, head_mask; /* its first 32 bytes, and which of them belong to it */
};

/* Takes the layout from the digits at `at`. False if no library follows them. */
PG_AVX2 static inline bool learn_layout(const char *at, struct side_layout *ret)
{
    static const char positions[WIDTH] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                                          16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
    ret->digits = pg_digits_before(at, '(');
    const char *library = ret->library = at + ret->digits;
    for (size_t done = 0; done < MAX_LIBRARY; done += WIDTH) {
        __m256i text = pg_load32(library + done);
        uint32_t ends = pg_positions_of(text, ')') & pg_positions_of(pg_load32(library + done + 1), '/');
        uint32_t stops = ends | pg_positions_of(text, '\n');
        if (stops) {
            ret->library_size = done + _tzcnt_u32(stops) + 2;
            ret->head = pg_load32(library);
            ret->head_mask =
                _mm256_cmpgt_epi8(_mm256_set1_epi8((char)PG_MIN(ret->library_size, WIDTH)), pg_load32(positions));
            return library[0] == '(' && _blsi_u32(stops) & ends;
        }
    }
    return false;
}

PG_AVX2 static inline bool has_layout(const char *at, const struct side_layout *layout)
{
    const char *library = at + layout->digits;
    if (!_mm256_testz_si256(pg_load32(library) ^ layout->head, layout->head_mask))
        return false;
    for (size_t done = WIDTH; done < layout->library_size; done += WIDTH) {
        size_t offset = PG_MIN(done, layout->library_size - WIDTH);
        __m256i difference = pg_load32(library + offset) ^ pg_load32(layout->library + offset);
        if (!_mm256_testz_si256(difference, difference))
            return false;
    }
    return true;
}

/* Takes what follows "0x". Returns the end of the library's ")/", or NULL. The digits are not checked. */
PG_AVX2 static inline const char *pass_side(const char *at, struct side_layout *layout)
{
    __builtin_prefetch(at + 2 * (size_t)PG_PREFETCH_DISTANCE);
    if (__builtin_expect(!has_layout(at, layout), 0) && !learn_layout(at, layout))
        return NULL;
    return at + layout->digits + layout->library_size;
}

/* Marks blanks and control characters, and the W that SPEC_WRONG_PATH has. */
PG_AVX2 static inline uint32_t find_stops(const char *at)
{
    __m256i text = pg_load32(at);
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpgt_epi8(_mm256_set1_epi8(' ' + 1), text) |
                                          _mm256_cmpeq_epi8(text, _mm256_set1_epi8('W')));
}

/* The first stop in the flags, or their 64th byte. */
PG_AVX2 static inline const char *end_of_flags(const char *flags)
{
    uint32_t stops = find_stops(flags);
    return __builtin_expect(stops != 0, 1) ? flags + _tzcnt_u32(stops)
                                           : flags + WIDTH + _tzcnt_u32(find_stops(flags + WIDTH));
}

static inline bool starts_address(const char *at)
{
    return memcmp(at, "0x", 2) == 0;
}

PG_AVX2 const char *pg_avx2_library_entries(const char *line, struct pg_batch *batch)
{
    struct side_layout from_layout, to_layout;
    if (!starts_address(line) || !learn_layout(line + 2, &from_layout))
        return NULL;
    to_layout = from_layout;
    pg_batch_reserve_branches(batch, MAX_ENTRIES);
    struct pg_branch *branches = batch->branches.items + batch->branches.count;
    char *predictions = batch->predictions + batch->branches.count;

    const char *at = line, *limit = line + MAX_LENGTH;
    for (size_t count = 0; count < MAX_ENTRIES && at < limit;) {
        const char *from = at + 2, *to = pass_side(from, &from_layout);
        if (!to || !starts_address(to))
            return NULL;
        const char *flags = pass_side(to + 2, &to_layout);
        if (!flags || flags[1] != '/')
            return NULL;
        __m256i errors = pg_read_branch(from, from_layout.digits, to + 2, to_layout.digits, &branches[count]);
        predictions[count++] = flags[0];
        at = end_of_flags(flags);
        if (at == flags || !_mm256_testz_si256(errors, errors))
            return NULL;
        if (__builtin_expect(pg_load4(at) == pg_load4("  0x"), 1)) {
            at += 2;
            continue;
        }
        const char *blanks = at;
        while (*at == ' ' && at < limit)
            at++;
        if (at > blanks && starts_address(at))
            continue;
        at += *at == '\r';
        if (*at != '\n')
            return NULL;
        batch->branches.count += count;
        return at + 1;
    }
    return NULL;
}
