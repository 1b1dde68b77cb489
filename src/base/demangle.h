/* C++ names as people write them. */
#pragma once

#include "base/buffer.h"

enum { PG_MAX_DEMANGLED_SIZE = 64 << 10 };

/* Appends the demangled name, without a NUL or the 39 digits of a unique suffix. A name that is not C++, or would
 * exceed the limit, is appended as it is. Any thread may call this. */
void pg_demangle(struct pg_str name, pg_buffer *out);
