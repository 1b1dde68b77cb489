#include "base/inflate/writer.h"

#include <zlib.h>

#include "base/cursor.h"

enum { ZLIB_HEADER_SIZE = 2, PRESET_DICTIONARY = 0x20, MOST_PER_CALL = 1 << 30 };

/* What inflate says in `data_type`. */
enum { UNUSED_BITS = 63, IN_LAST_BLOCK = 64, BETWEEN_BLOCKS = 128 };

/* A match is copied this many bytes at a time, whatever its length. */
enum { COPY_SIZE = 16, LONGEST_STEP = 3 + 258 + COPY_SIZE };

struct pg_inflate_writer {
    struct pg_str stream;
    char *start, *next, *end; /* of the output */
    uint64_t position;        /* of the next block, in bits */
    bool has_ended;
    z_stream zlib;
};

struct pg_inflate_writer *pg_inflate_writer_create(struct pg_str stream, struct pg_room out)
{
    struct pg_inflate_writer *writer = pg_alloc(1, sizeof *writer);
    *writer = (struct pg_inflate_writer){stream, out.start, out.start, out.start + out.size,
                                         .position = 8 * ZLIB_HEADER_SIZE};
    if (inflateInit2(&writer->zlib, -MAX_WBITS) != Z_OK) {
        free(writer);
        pg_out_of_memory();
    }
    return writer;
}

void pg_inflate_writer_destroy(struct pg_inflate_writer *writer)
{
    if (writer)
        inflateEnd(&writer->zlib);
    free(writer);
}

size_t pg_inflate_written(const struct pg_inflate_writer *writer)
{
    return (size_t)(writer->next - writer->start);
}

static int checked(int status)
{
    if (status == Z_MEM_ERROR)
        pg_out_of_memory();
    return status;
}

static bool has_zlib_header(struct pg_str stream)
{
    unsigned header = __builtin_bswap16(
        pg_cursor_u16(&(struct pg_cursor){stream.data, stream.data, stream.data + stream.size, false}));
    return stream.size > ZLIB_HEADER_SIZE && (header >> 8 & 0x8f) == Z_DEFLATED && header % 31 == 0 &&
           !(header & PRESET_DICTIONARY);
}

/* Tells zlib the latest output, and the bits of the next block that share a byte with the last. */
static void resume_zlib(struct pg_inflate_writer *writer)
{
    z_stream *zlib = &writer->zlib;
    inflateReset(zlib);
    size_t window = PG_MIN(pg_inflate_written(writer), PG_INFLATE_WINDOW);
    if (window)
        checked(inflateSetDictionary(zlib, (const Bytef *)writer->next - window, (uInt)window));
    zlib->next_in = (const Bytef *)writer->stream.data + writer->position / 8;
    int used = (int)(writer->position % 8);
    if (used)
        inflatePrime(zlib, 8 - used, *zlib->next_in++ >> used);
}

/* Has zlib inflate the blocks that start before the position. */
static bool inflate_up_to(struct pg_inflate_writer *writer, uint64_t position)
{
    if (writer->has_ended || writer->position >= position)
        return true;
    if (!has_zlib_header(writer->stream))
        return false;
    resume_zlib(writer);
    z_stream *zlib = &writer->zlib;
    const Bytef *stream = (const Bytef *)writer->stream.data;
    for (;;) {
        zlib->avail_in = (uInt)PG_MIN(stream + writer->stream.size - zlib->next_in, MOST_PER_CALL);
        zlib->next_out = (Bytef *)writer->next;
        zlib->avail_out = (uInt)PG_MIN(writer->end - writer->next, MOST_PER_CALL);
        int status = checked(inflate(zlib, Z_BLOCK));
        writer->next = (char *)zlib->next_out;
        writer->position = 8 * (uint64_t)(zlib->next_in - stream) - (zlib->data_type & UNUSED_BITS);
        writer->has_ended = status == Z_STREAM_END;
        if (status != Z_OK ||
            ((zlib->data_type & (BETWEEN_BLOCKS | IN_LAST_BLOCK)) == BETWEEN_BLOCKS && writer->position >= position))
            return status == Z_OK || writer->has_ended;
    }
}

static inline void copy(char *to, const char *from)
{
    char bytes[COPY_SIZE];
    memcpy(bytes, from, sizeof bytes);
    memcpy(to, bytes, sizeof bytes);
}

/* A match may overlap its own output, and then repeats it. */
static inline void copy_any_match(char *out, size_t length, size_t distance)
{
    const char *from = out - distance;
    if (distance >= COPY_SIZE)
        for (size_t done = 0; done < length; done += COPY_SIZE)
            copy(out + done, from + done);
    else
        for (size_t done = 0; done < length; done++)
            out[done] = from[done];
}

/* A step without a match copies bytes too, and what follows overwrites them. That saves a branch. */
static inline char *replay_step(const struct pg_inflate_step *step, char *out)
{
    size_t length = step->length, source = step->source, literal_count = step->tally / PG_LITERAL_MARK;
    uint32_t reversed;
    memcpy(&reversed, (const char *)step + offsetof(struct pg_inflate_step, literals) - 1, sizeof reversed);
    memcpy(out, &(uint32_t){__builtin_bswap32(reversed)}, sizeof reversed);
    out += literal_count;
    if (__builtin_expect(length > COPY_SIZE || source + length > PG_INFLATE_WINDOW, 0))
        copy_any_match(out, length, PG_INFLATE_WINDOW - source);
    else
        copy(out, out - PG_INFLATE_WINDOW + source);
    return out + length;
}

/* A whole window of output must have been written. A piece that comes near the output's end is left to zlib. */
static void replay(struct pg_inflate_writer *writer, const struct pg_inflate_piece *piece,
                   const struct pg_inflate_step *steps)
{
    char *out = writer->next;
    for (size_t count = piece->step_count, safe; count; count -= safe) {
        safe = PG_MIN((size_t)(writer->end - out) / LONGEST_STEP, count);
        if (!safe)
            return;
        for (const struct pg_inflate_step *end = steps + safe; steps < end; steps++)
            out = replay_step(steps, out);
    }
    writer->next = out;
    writer->position = piece->end;
}

bool pg_inflate_write(struct pg_inflate_writer *writer, const struct pg_inflate_pieces *pieces)
{
    for (size_t i = 0; i < PG_LANES; i++) {
        const struct pg_inflate_piece *piece = &pieces->pieces[i];
        if (!inflate_up_to(writer, piece->start))
            return false;
        if (!writer->has_ended && writer->position == piece->start && pg_inflate_written(writer) >= PG_INFLATE_WINDOW)
            replay(writer, piece, pieces->steps[i]);
    }
    return inflate_up_to(writer, pieces->pieces[PG_LANES - 1].end);
}

bool pg_inflate_write_rest(struct pg_inflate_writer *writer)
{
    if (!inflate_up_to(writer, UINT64_MAX) || writer->next != writer->end)
        return false;
    struct pg_cursor in = pg_cursor_at(writer->stream, (writer->position + 7) / 8);
    uint32_t checksum = __builtin_bswap32(pg_cursor_u32(&in));
    return !in.failed && checksum == pg_adler32((struct pg_str){writer->start, pg_inflate_written(writer)});
}
