/* Decoding pieces of a deflate stream without knowing what precedes them.
 *
 * A match copies earlier output, so the output can only be written in order. But the Huffman codes of a block depend on
 * nothing before it, and decoding those is most of the work. A piece is therefore first decoded into steps, from the
 * first block that a search finds in it, and the steps are replayed once the output has got that far (writer.h). */
#pragma once

#include "base/inflate/steps.h"

/* Whole blocks of the stream. It may be empty. */
struct pg_inflate_piece {
    uint64_t start, end; /* positions in bits; the start is only a guess until the block before is seen to end there */
    size_t step_count;
};

struct pg_inflate_pieces {
    struct pg_inflate_piece pieces[PG_LANES];
    struct pg_inflate_step steps[PG_LANES][PG_MOST_STEPS];
};

/* Decodes the blocks that start in each of PG_LANES stretches of `size` bytes, from the byte `offset` on. A piece ends
 * early before a block that is damaged, too long, not dynamic or near the stream's end. */
void pg_inflate_pieces_decode(struct pg_str stream, size_t offset, size_t size, struct pg_inflate_pieces *ret);
