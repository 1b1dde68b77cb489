/* Compressing with zlib on several threads. */
#pragma once

#include "base/buffer.h"

/* Replaces the content of each buffer that is not empty by one zlib stream of it. The streams are the same at any
 * number of threads. That of a buffer of up to 64 KiB is the one that zlib's compress() gives. */
void pg_compress_buffers(pg_buffer *buffers, size_t count, unsigned threads);
