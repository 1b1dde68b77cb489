/* The slices are taken in batches. Each thread encodes slices of the batch into a buffer of its own. When their sizes
 * are known, so are their places in the output, and the threads copy them there. */
#include "writer/slices.h"

#include "base/threads.h"

enum { SLICES_PER_BATCH = 4096, SLICES_PER_COPY = 32, BYTES_PER_COPYING_THREAD = 128 << 10 };

/* Each is changed for every few bytes, so no two may share a cache line. */
struct thread_buffer {
    pg_buffer bytes;
    char padding[128 - sizeof(pg_buffer)];
};

struct encoded_slice {
    unsigned worker;
    size_t start, size; /* in that worker's buffer */
    size_t place;       /* in the output */
};

struct slice_batch {
    struct pg_slices slices;
    size_t first_item;
    PG_VEC(struct thread_buffer) buffers;
    PG_VEC(struct encoded_slice) encoded;
    pg_buffer *out;
};

static void batch_deinit(struct slice_batch *batch)
{
    PG_EACH (buffer, &batch->buffers)
        free(buffer->bytes.items);
    free(batch->buffers.items);
    free(batch->encoded.items);
}

static void encode_slice(void *context, unsigned worker, size_t first, size_t end)
{
    const struct slice_batch *batch = context;
    pg_buffer *bytes = &batch->buffers.items[worker].bytes;
    size_t start = bytes->count;
    batch->slices.encode(batch->slices.context, batch->first_item + first, batch->first_item + end, bytes);
    batch->encoded.items[first / batch->slices.slice_size] =
        (struct encoded_slice){worker, start, bytes->count - start, 0};
}

static void copy_slices(void *context, unsigned worker, size_t first, size_t end)
{
    (void)worker;
    const struct slice_batch *batch = context;
    for (const struct encoded_slice *slice = batch->encoded.items + first; slice < batch->encoded.items + end; slice++)
        if (slice->size)
            memcpy(batch->out->items + slice->place, batch->buffers.items[slice->worker].bytes.items + slice->start,
                   slice->size);
}

static void encode_batch(struct slice_batch *batch, size_t item_count, unsigned threads)
{
    size_t slice_size = batch->slices.slice_size;
    PG_EACH (buffer, &batch->buffers)
        buffer->bytes.count = 0;
    batch->encoded.count = 0;
    pg_vec_extend(&batch->encoded, (item_count + slice_size - 1) / slice_size);
    pg_for_slices(threads, item_count, slice_size, encode_slice, batch);

    size_t end = batch->out->count;
    PG_EACH (slice, &batch->encoded) {
        slice->place = end;
        end += slice->size;
    }
    pg_vec_reserve(batch->out, end);
    size_t copying_threads = PG_MIN(threads, 1 + (end - batch->out->count) / BYTES_PER_COPYING_THREAD);
    pg_for_slices((unsigned)copying_threads, batch->encoded.count, SLICES_PER_COPY, copy_slices, batch);
    batch->out->count = end;
}

void pg_encode_slices(struct pg_slices slices, unsigned threads, uint64_t limit, pg_buffer *out)
{
    if (threads < 2 || slices.count <= slices.slice_size) {
        for (size_t first = 0; first < slices.count && out->count <= limit; first += slices.slice_size)
            slices.encode(slices.context, first, PG_MIN(first + slices.slice_size, slices.count), out);
        return;
    }
    PG_CLEANUP(batch_deinit) struct slice_batch batch = {.slices = slices, .out = out};
    pg_vec_extend(&batch.buffers, threads);
    size_t batch_size = SLICES_PER_BATCH * slices.slice_size;
    for (; batch.first_item < slices.count && out->count <= limit; batch.first_item += batch_size)
        encode_batch(&batch, PG_MIN(batch_size, slices.count - batch.first_item), threads);
}
