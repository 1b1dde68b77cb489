/* zlib, gzip and zstd behind one interface. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

enum pg_codec { PG_CODEC_ZLIB, PG_CODEC_ZSTD }; /* PG_CODEC_ZLIB includes gzip */

struct pg_decompressor;

struct pg_decompressor *pg_decompressor_create(enum pg_codec codec);
void pg_decompressor_destroy(struct pg_decompressor *decompressor);
PG_DEFINE_POINTER_CLEANUP(struct pg_decompressor, pg_decompressor_destroy)

/* Memory that is still to be written. */
struct pg_room {
    char *start;
    size_t size;
};

/* Consumes some of `in`, fills some of the room, and leaves the rest of both. False if the data is damaged. */
bool pg_decompress_step(struct pg_decompressor *decompressor, struct pg_str *in, struct pg_room *room);

/* Consumes from `in` until it is empty or `limit` bytes were appended to `out`. False if the data is damaged. */
bool pg_decompress(struct pg_decompressor *decompressor, struct pg_str *in, size_t limit, pg_buffer *out);

/* Whether the input so far ends with a complete stream. */
bool pg_decompressor_at_end(const struct pg_decompressor *decompressor);

/* The checksum with which a zlib stream ends. */
uint32_t pg_adler32(struct pg_str bytes);

/* Limits on one compressed section. The ratio is just above the most that zlib can reach. */
#define PG_MAX_EXPANDED_SIZE (UINT64_C(16) << 30)
enum { PG_MAX_EXPANSION = 1100 };

/* How much a profile may expand to before its whole size is measured. Measuring is as slow as expanding. */
enum { PG_TRUSTED_EXPANSION = 128 << 20 };

/* Expands a stream without keeping the result, and returns how many bytes came before its end or its first damage.
 * Stops soon after that number has passed `limit`. */
uint64_t pg_expanded_size(enum pg_codec codec, struct pg_str in, uint64_t limit);

/* Whether a stream of `packed_size` bytes that claims to hold `size` bytes is within those limits. */
bool pg_expansion_is_plausible(size_t packed_size, uint64_t size);

/* Expands a zlib or zstd stream into `out`. False unless it is whole and holds exactly `size` bytes. */
bool pg_decompress_into(enum pg_codec codec, struct pg_str in, char *out, size_t size);

/* Expands a zlib or zstd stream that claims to hold `size` bytes. False if it does not, or is beyond the limits. */
bool pg_decompress_whole(enum pg_codec codec, struct pg_str in, uint64_t size, struct pg_arena *arena,
                         struct pg_str *ret);
