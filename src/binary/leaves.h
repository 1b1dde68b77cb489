/* The instructions at which a sampled call stack cannot be trusted. */
#pragma once

#include "binary/binary.h"

/* Whether a frame-pointer walk that starts at pc may miss the caller, because pc lies in a function's prologue or
 * epilogue. Functions are those of DWARF and, with `symbols_are_functions`, also those that only a symbol names. Any
 * thread may ask. */
struct pg_error *pg_leaf_is_unsafe(const struct pg_binary *binary, uint32_t pc, bool symbols_are_functions, bool *ret);

/* The same from the symbols alone, for a caller that needs no debug information. */
bool pg_code_lacks_frame(const struct pg_code *code, uint32_t pc);
