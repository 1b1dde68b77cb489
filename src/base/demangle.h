/* Demangling of C++ and Rust names. */
#pragma once

#include "base/buffer.h"

enum { PG_MAX_DEMANGLED_SIZE = 64 << 10 };

/* Appends the demangled name, without a NUL. It leaves out what only serves to tell namesakes apart: clang's unique
 * suffix, and the hashes and the .llvm.N suffix of a Rust name. A name of another language, or one whose demangled form
 * would exceed the limit, loses its unique suffix and is otherwise appended as it is. Any thread may call this. */
void pg_demangle(struct pg_str name, pg_buffer *out);
