/* Writing the output of a zlib stream in order. A piece that starts where the output has got to is replayed, and zlib
 * inflates all other blocks. So the pieces only save time, and zlib alone decides what is damaged. */
#pragma once

#include "base/decompress.h"
#include "base/inflate/pieces.h"

struct pg_inflate_writer;

/* The stream must expand to exactly the room's size. */
struct pg_inflate_writer *pg_inflate_writer_create(struct pg_str stream, struct pg_room out);
void pg_inflate_writer_destroy(struct pg_inflate_writer *writer);

/* Writes the blocks up to the end of the last piece. These functions return false if the stream is damaged. */
bool pg_inflate_write(struct pg_inflate_writer *writer, const struct pg_inflate_pieces *pieces);

/* Writes the rest, and checks the size and the checksum. */
bool pg_inflate_write_rest(struct pg_inflate_writer *writer);

size_t pg_inflate_written(const struct pg_inflate_writer *writer);
