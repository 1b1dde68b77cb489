/* A large zlib or zstd stream that is expanded only as far as its readers ask.
 *
 * It has no thread of its own. Each thread that waits for bytes works towards them. One at a time writes the output,
 * and for zlib the others decode the pieces that come next (inflate/pieces.h). How far it has got after each round of
 * writing does not depend on the threads, so neither does whether a reader meets damage. A stream's checksum is only
 * checked when its end is asked for. */
#pragma once

#include "base/decompress.h"

struct pg_expander;

/* The bytes of a zlib stream in one piece. A larger one leaves the CPU's caches, and a smaller one costs more
 * searching. */
enum { PG_USUAL_PIECE_SIZE = 512 << 10 };

/* The stream must expand to exactly the room's size. It and `damage` must outlive the expander. */
struct pg_expander *pg_expander_create(enum pg_codec codec, struct pg_str stream, struct pg_room out, size_t piece_size,
                                       const struct pg_error *damage);

/* Accepts NULL. */
void pg_expander_destroy(struct pg_expander *expander);
PG_DEFINE_POINTER_CLEANUP(struct pg_expander, pg_expander_destroy)

/* Any thread may call these. The bytes that are ready never change. */

size_t pg_expander_ready(const struct pg_expander *expander);

/* Returns when `size` bytes are ready, or all. If the stream is damaged before that, it gives a copy of `damage`. */
struct pg_error *pg_expander_reach(struct pg_expander *expander, size_t size);
