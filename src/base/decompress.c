#include "base/decompress.h"

#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>
#ifdef PG_HAVE_LIBDEFLATE
#include <libdeflate.h>
#endif

enum { ZLIB_OR_GZIP = MAX_WBITS + 32, STEP = 16 << 20 };

struct pg_decompressor {
    ZSTD_DCtx *zstd; /* NULL for zlib */
    z_stream zlib;
    bool at_end;
};

struct pg_decompressor *pg_decompressor_create(enum pg_codec codec)
{
    struct pg_decompressor *decompressor = pg_alloc(1, sizeof *decompressor);
    if (codec == PG_CODEC_ZSTD)
        decompressor->zstd = ZSTD_createDCtx();
    if (codec == PG_CODEC_ZSTD ? !decompressor->zstd : inflateInit2(&decompressor->zlib, ZLIB_OR_GZIP) != Z_OK) {
        free(decompressor);
        pg_out_of_memory();
    }
    return decompressor;
}

void pg_decompressor_destroy(struct pg_decompressor *decompressor)
{
    if (decompressor && decompressor->zstd)
        ZSTD_freeDCtx(decompressor->zstd);
    else if (decompressor)
        inflateEnd(&decompressor->zlib);
    free(decompressor);
}

/* zstd allocates as it goes, and a failure to do so must not pass for damaged data. */
static size_t checked_zstd(size_t result)
{
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        pg_out_of_memory();
    return result;
}

static bool step_zstd(struct pg_decompressor *decompressor, struct pg_str *in, struct pg_room *room)
{
    ZSTD_inBuffer source = {in->data, in->size, 0};
    ZSTD_outBuffer target = {room->start, room->size, 0};
    size_t status = checked_zstd(ZSTD_decompressStream(decompressor->zstd, &target, &source));
    *in = pg_str_from(*in, source.pos);
    *room = (struct pg_room){room->start + target.pos, room->size - target.pos};
    if (source.pos || target.pos)
        decompressor->at_end = status == 0;
    return !ZSTD_isError(status);
}

static bool step_zlib(struct pg_decompressor *decompressor, struct pg_str *in, struct pg_room *room)
{
    z_stream *stream = &decompressor->zlib;
    if (decompressor->at_end && in->size)
        inflateReset(stream); /* gzip files may be concatenated */
    size_t offered = PG_MIN(in->size, STEP), size = PG_MIN(room->size, STEP);
    stream->next_in = (const Bytef *)in->data;
    stream->avail_in = (uInt)offered;
    stream->next_out = (Bytef *)room->start;
    stream->avail_out = (uInt)size;
    int status = inflate(stream, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR)
        pg_out_of_memory();
    *in = pg_str_from(*in, offered - stream->avail_in);
    *room = (struct pg_room){(char *)stream->next_out, room->size - (size - stream->avail_out)};
    decompressor->at_end = status == Z_STREAM_END;
    return status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR;
}

bool pg_decompress_step(struct pg_decompressor *decompressor, struct pg_str *in, struct pg_room *room)
{
    return (decompressor->zstd ? step_zstd : step_zlib)(decompressor, in, room);
}

bool pg_decompress(struct pg_decompressor *decompressor, struct pg_str *in, size_t limit, pg_buffer *out)
{
    while (limit) {
        size_t size = PG_MIN(limit, STEP);
        pg_vec_reserve(out, out->count + size);
        struct pg_room room = {out->items + out->count, size};
        bool is_sound = pg_decompress_step(decompressor, in, &room);
        out->count += size - room.size;
        limit -= size - room.size;
        if (!is_sound || (!in->size && room.size))
            return is_sound;
    }
    return true;
}

bool pg_decompressor_at_end(const struct pg_decompressor *decompressor)
{
    return decompressor->at_end;
}

uint64_t pg_expanded_size(enum pg_codec codec, struct pg_str in, uint64_t limit)
{
    enum { PIECE_SIZE = 256 << 10 };
    PG_CLEANUP(pg_decompressor_destroy_variable) struct pg_decompressor *decompressor = pg_decompressor_create(codec);
    PG_AUTO_FREE pg_buffer piece = {0};
    uint64_t size = 0;
    for (bool more = true; more && size <= limit; size += piece.count) {
        piece.count = 0;
        more = pg_decompress(decompressor, &in, PIECE_SIZE, &piece) && piece.count == PIECE_SIZE;
    }
    return size;
}

static bool inflate_whole(struct pg_str in, char *out, size_t size)
{
#ifdef PG_HAVE_LIBDEFLATE
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!decompressor)
        pg_out_of_memory();
    bool whole = libdeflate_zlib_decompress(decompressor, in.data, in.size, out, size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(decompressor);
    return whole;
#else
    uLongf filled = size;
    int status = uncompress((Bytef *)out, &filled, (const Bytef *)in.data, in.size);
    if (status == Z_MEM_ERROR)
        pg_out_of_memory();
    return status == Z_OK && filled == size;
#endif
}

uint32_t pg_adler32(struct pg_str bytes)
{
#ifdef PG_HAVE_LIBDEFLATE
    return libdeflate_adler32(1, bytes.data, bytes.size);
#else
    return (uint32_t)adler32_z(1, (const Bytef *)bytes.data, bytes.size);
#endif
}

bool pg_expansion_is_plausible(size_t packed_size, uint64_t size)
{
    return size <= PG_MAX_EXPANDED_SIZE && size / PG_MAX_EXPANSION <= packed_size;
}

bool pg_decompress_into(enum pg_codec codec, struct pg_str in, char *out, size_t size)
{
    return codec == PG_CODEC_ZSTD ? checked_zstd(ZSTD_decompress(out, size, in.data, in.size)) == size
                                  : inflate_whole(in, out, size);
}

bool pg_decompress_whole(enum pg_codec codec, struct pg_str in, uint64_t size, struct pg_arena *arena,
                         struct pg_str *ret)
{
    if (!pg_expansion_is_plausible(in.size, size))
        return false;
    char *out = pg_arena_alloc(arena, size);
    *ret = (struct pg_str){out, size};
    return pg_decompress_into(codec, in, out, size);
}
