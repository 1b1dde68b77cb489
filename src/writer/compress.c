/* A deflate stream is a row of blocks, each of which may refer to the 32 KiB of data before it. So the data is cut into
 * chunks, and each is compressed by itself, with those 32 KiB as its dictionary and ending at a whole byte. Put one
 * after the other, between zlib's header and checksum, the results are an ordinary stream. */
#include "writer/compress.h"

#include <zlib.h>

#include "base/threads.h"

enum { CHUNK_SIZE = 64 << 10, WINDOW_SIZE = 1 << MAX_WBITS, DEFAULT_MEMORY_LEVEL = 8, FLUSH_SIZE = 16 };

struct deflate_chunk {
    pg_buffer *buffer;
    size_t start, size;
    pg_buffer packed;
    uLong checksum;
};

typedef PG_VEC(struct deflate_chunk) deflate_chunks;

static void chunks_deinit(deflate_chunks *chunks)
{
    PG_EACH (chunk, chunks)
        free(chunk->packed.items);
    free(chunks->items);
}

static bool is_last(const struct deflate_chunk *chunk)
{
    return chunk->start + chunk->size == chunk->buffer->count;
}

static void end_stream(z_stream *stream)
{
    deflateEnd(stream);
}

/* With these arguments and this much room, zlib can fail only for lack of memory. */
static void compress_chunk(void *context, unsigned worker, size_t index, size_t end)
{
    (void)worker, (void)end;
    struct deflate_chunk *chunk = (struct deflate_chunk *)context + index;
    Bytef *data = (Bytef *)chunk->buffer->items + chunk->start;
    PG_CLEANUP(end_stream) z_stream stream = {0};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS, DEFAULT_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        pg_out_of_memory();
    if (chunk->start)
        deflateSetDictionary(&stream, data - WINDOW_SIZE, WINDOW_SIZE);
    size_t room = deflateBound(&stream, chunk->size) + FLUSH_SIZE;
    PG_AUTO_FREE Bytef *packed = pg_realloc(NULL, room, 1);
    stream.next_in = data;
    stream.avail_in = (uInt)chunk->size;
    stream.next_out = packed;
    stream.avail_out = (uInt)room;
    deflate(&stream, is_last(chunk) ? Z_FINISH : Z_SYNC_FLUSH);
    pg_vec_append(&chunk->packed, packed, stream.total_out);
    chunk->checksum = adler32(1, data, (uInt)chunk->size);
}

/* Overwrites the buffer of the chunks from `first` on, and returns the first chunk of the next buffer. */
static const struct deflate_chunk *join_chunks(const struct deflate_chunk *first)
{
    PG_AUTO_FREE pg_buffer stream = {0};
    pg_buffer_text(&stream, "\x78\x9c"); /* deflate with the full window, at the default level */
    uLong checksum = 1;
    const struct deflate_chunk *chunk = first;
    do {
        pg_buffer_put(&stream, pg_buffer_str(&chunk->packed));
        checksum = adler32_combine(checksum, chunk->checksum, (z_off_t)chunk->size);
    } while (!is_last(chunk++));
    pg_vec_append(&stream, &(uint32_t){__builtin_bswap32((uint32_t)checksum)}, sizeof(uint32_t));
    pg_buffer plain = *first->buffer;
    *first->buffer = stream;
    stream = plain;
    return chunk;
}

void pg_compress_buffers(pg_buffer *buffers, size_t count, unsigned threads)
{
    PG_CLEANUP(chunks_deinit) deflate_chunks chunks = {0};
    for (pg_buffer *buffer = buffers; buffer < buffers + count; buffer++)
        for (size_t start = 0; start < buffer->count; start += CHUNK_SIZE)
            pg_vec_push(&chunks, (struct deflate_chunk){.buffer = buffer,
                                                        .start = start,
                                                        .size = PG_MIN(buffer->count - start, CHUNK_SIZE)});
    pg_for_slices(threads, chunks.count, 1, compress_chunk, chunks.items);
    for (const struct deflate_chunk *chunk = chunks.items; chunk && chunk < chunks.items + chunks.count;)
        chunk = join_chunks(chunk);
}
