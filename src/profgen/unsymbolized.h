/* Counters as llvm-profgen's unsymbolized text. */
#pragma once

#include "profgen/generator.h"

/* Adds a file to the generator's counters. The first file decides their kind. */
struct pg_error *pg_unsymbolized_read(struct pg_generator *generator, const char *path, bool first);

/* Fails if a context has a name that would not be read back. */
struct pg_error *pg_unsymbolized_write(const struct pg_generator *generator, pg_buffer *out);

/* What the text subtracts from addresses. */
uint64_t pg_unsymbolized_base(const struct pg_generator *generator);

/* Stands for a branch's source in another binary. */
enum { PG_EXTERNAL_ADDRESS = 1 };
