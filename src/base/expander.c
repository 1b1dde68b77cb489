#include "base/expander.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/inflate/writer.h"

/* Writing takes less than half as long as decoding, so more rounds ahead of it would only take memory. */
enum { MOST_ROUNDS_AHEAD = 6 };

/* A round of zstd writes this many times the size of a piece. */
enum { ZSTD_ROUND_FACTOR = 8, HUGE_PAGE = 2 << 20 };

/* Memory for the pieces of one round. */
struct round_slot {
    struct pg_inflate_pieces *pieces;
    enum { SLOT_FREE, SLOT_DECODING, SLOT_DECODED } state;
    size_t round;
};

struct pg_expander {
    struct pg_str stream;
    struct pg_room out;
    size_t piece_size, round_count; /* of rounds that have pieces */
    const struct pg_error *damage;
    atomic_size_t ready;

    /* Only the thread that is writing uses these. */
    struct pg_inflate_writer *zlib;
    struct pg_decompressor *zstd;
    struct pg_str unread; /* by zstd */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    bool is_writing, is_complete;
    size_t next_to_decode, next_to_write, populated;
    struct round_slot slots[MOST_ROUNDS_AHEAD];
    struct pg_error *error;
};

/* What a thread does while it has released the lock. */
struct round_work {
    struct pg_expander *expander;
    struct round_slot *slot; /* NULL for a round without pieces */
    struct pg_room pages;    /* to populate before decoding */
    size_t written;
    bool is_complete;
};

static void release_slots(struct pg_expander *expander)
{
    for (struct round_slot *slot = expander->slots; slot < expander->slots + MOST_ROUNDS_AHEAD; slot++) {
        pg_sparse_free(slot->pieces, sizeof *slot->pieces);
        slot->pieces = NULL;
    }
}

void pg_expander_destroy(struct pg_expander *expander)
{
    if (!expander)
        return;
    release_slots(expander);
    pg_inflate_writer_destroy(expander->zlib);
    pg_decompressor_destroy(expander->zstd);
    pg_error_destroy(expander->error);
    pthread_cond_destroy(&expander->changed);
    pthread_mutex_destroy(&expander->lock);
    free(expander);
}

struct pg_expander *pg_expander_create(enum pg_codec codec, struct pg_str stream, struct pg_room out, size_t piece_size,
                                       const struct pg_error *damage)
{
    PG_CLEANUP(pg_expander_destroy_variable) struct pg_expander *unfinished = pg_alloc(1, sizeof *unfinished);
    struct pg_expander *expander = unfinished;
    *expander = (struct pg_expander){stream,
                                     out,
                                     piece_size,
                                     .damage = damage,
                                     .unread = stream,
                                     .lock = PTHREAD_MUTEX_INITIALIZER,
                                     .changed = PTHREAD_COND_INITIALIZER};
    if (codec == PG_CODEC_ZSTD) {
        expander->zstd = pg_decompressor_create(codec);
    } else {
        expander->zlib = pg_inflate_writer_create(stream, out);
        expander->round_count = stream.size / (PG_LANES * piece_size) + 1;
    }
    unfinished = NULL;
    return expander;
}

size_t pg_expander_ready(const struct pg_expander *expander)
{
    return atomic_load_explicit(&expander->ready, memory_order_acquire);
}

static struct pg_error *decode_round(void *context)
{
    const struct round_work *work = context;
    const struct pg_expander *expander = work->expander;
    struct round_slot *slot = work->slot;
    pg_populate(work->pages.start, work->pages.size);
    if (!slot->pieces)
        slot->pieces = pg_sparse_alloc(sizeof *slot->pieces);
    pg_inflate_pieces_decode(expander->stream, slot->round * PG_LANES * expander->piece_size, expander->piece_size,
                             slot->pieces);
    return NULL;
}

/* The last round gets a byte of room elsewhere, which shows whether the stream holds too much. */
static bool write_zstd(struct round_work *work)
{
    struct pg_expander *expander = work->expander;
    size_t ready = pg_expander_ready(expander),
           size = PG_MIN(expander->out.size - ready, ZSTD_ROUND_FACTOR * expander->piece_size);
    work->written = ready + size;
    work->is_complete = work->written == expander->out.size;
    struct pg_room room = {expander->out.start + ready, size}, excess = {&(char){0}, 1};
    while (room.size || (work->is_complete && expander->unread.size)) {
        size_t left = room.size + expander->unread.size;
        if (!pg_decompress_step(expander->zstd, &expander->unread, room.size ? &room : &excess) || !excess.size ||
            room.size + expander->unread.size == left)
            return false;
    }
    return !work->is_complete || pg_decompressor_at_end(expander->zstd);
}

static bool write_zlib(struct round_work *work)
{
    struct pg_expander *expander = work->expander;
    if (!pg_inflate_write(expander->zlib, work->slot->pieces))
        return false;
    work->is_complete = work->slot->round + 1 == expander->round_count;
    work->written = work->is_complete ? expander->out.size : pg_inflate_written(expander->zlib);
    return !work->is_complete || pg_inflate_write_rest(expander->zlib);
}

static struct pg_error *write_round(void *context)
{
    struct round_work *work = context;
    return (work->slot ? write_zlib : write_zstd)(work) ? NULL : pg_error_copy(work->expander->damage);
}

/* The functions from here on are called with the lock held. This one releases it meanwhile. */
static bool run_unlocked(pg_task *task, struct round_work *work)
{
    struct pg_expander *expander = work->expander;
    pthread_mutex_unlock(&expander->lock);
    struct pg_error *error = pg_guard(task, work);
    pthread_mutex_lock(&expander->lock);
    expander->error = pg_error_first(expander->error, error);
    pthread_cond_broadcast(&expander->changed);
    return !error;
}

static bool try_writing(struct pg_expander *expander)
{
    struct round_work work = {.expander = expander};
    for (struct round_slot *slot = expander->slots; slot < expander->slots + MOST_ROUNDS_AHEAD; slot++)
        if (slot->state == SLOT_DECODED && slot->round == expander->next_to_write)
            work.slot = slot;
    if (expander->is_writing || (expander->zlib && !work.slot))
        return false;
    expander->is_writing = true;
    if (run_unlocked(write_round, &work)) {
        /* The last byte is held back until the stream has been checked. */
        atomic_store_explicit(&expander->ready,
                              work.is_complete ? work.written : PG_MIN(work.written, expander->out.size - 1),
                              memory_order_release);
        expander->is_complete = work.is_complete;
    }
    expander->is_writing = false;
    expander->next_to_write++;
    if (work.slot)
        work.slot->state = SLOT_FREE;
    if (expander->is_complete)
        release_slots(expander);
    return true;
}

/* The kernel clears each new page. A thread that decodes has it do so for the output of a round that is still to come,
 * since the others would all wait for the one that writes. */
static struct pg_room claim_pages(struct pg_expander *expander)
{
    size_t ahead =
        (expander->next_to_decode - expander->next_to_write + 2) * (expander->out.size / expander->round_count);
    size_t from = expander->populated,
           to = PG_MIN(pg_expander_ready(expander) + ahead, expander->out.size) / HUGE_PAGE * HUGE_PAGE;
    expander->populated = PG_MAX(from, to);
    return (struct pg_room){expander->out.start + from, expander->populated - from};
}

static bool try_decoding(struct pg_expander *expander)
{
    struct round_slot *slot = expander->slots, *end = slot + MOST_ROUNDS_AHEAD;
    while (slot < end && slot->state != SLOT_FREE)
        slot++;
    if (slot == end || expander->next_to_decode == expander->round_count)
        return false;
    slot->state = SLOT_DECODING;
    slot->round = expander->next_to_decode++;
    if (run_unlocked(decode_round, &(struct round_work){expander, slot, .pages = claim_pages(expander)}))
        slot->state = SLOT_DECODED;
    return true;
}

struct pg_error *pg_expander_reach(struct pg_expander *expander, size_t size)
{
    if (size <= pg_expander_ready(expander))
        return NULL;
    pthread_mutex_lock(&expander->lock);
    while (size > pg_expander_ready(expander) && !expander->is_complete && !expander->error)
        if (!try_writing(expander) && !try_decoding(expander))
            pthread_cond_wait(&expander->changed, &expander->lock);
    const struct pg_error *error = size > pg_expander_ready(expander) ? expander->error : NULL;
    pthread_mutex_unlock(&expander->lock);
    return pg_error_copy(error);
}
