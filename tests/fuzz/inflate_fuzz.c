/* A zlib stream, on which an expander must agree with zlib. Only a stream of more than 40 KB of text reaches all code.
 */
#include <zlib.h>

#include "base/expander.h"
#include "target.h"

enum { LONGEST_TEXT = 1 << 20, PIECE_SIZE = 1024 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static Bytef want[LONGEST_TEXT];
    uLongf text_size = sizeof want;
    bool is_sound = uncompress(want, &text_size, data, size) == Z_OK;
    if (!text_size)
        return 0;
    PG_AUTO_FREE char *got = pg_alloc(text_size, 1);
    PG_CLEANUP(pg_error_destroy_variable) struct pg_error *damage = pg_error_new(PG_ERROR_BAD_INPUT, "damaged");
    PG_CLEANUP(pg_expander_destroy_variable) struct pg_expander *expander = pg_expander_create(
        PG_CODEC_ZLIB, (struct pg_str){(const char *)data, size}, (struct pg_room){got, text_size}, PIECE_SIZE, damage);
    PG_CLEANUP(pg_error_destroy_variable) struct pg_error *error = pg_expander_reach(expander, text_size);
    if (is_sound != !error || memcmp(got, want, pg_expander_ready(expander)) != 0)
        abort();
    return 0;
}
