/* Compressing with zlib on several threads. */
#pragma once

#include "base/buffer.h"

/* Replaces the content of each buffer that is not empty by one zlib stream of it. The streams are the same at any
 * number of threads. A buffer of up to 64 KiB gets the same stream as from zlib's compress(). */
void pg_compress_buffers(pg_buffer *buffers, size_t count, unsigned threads);
