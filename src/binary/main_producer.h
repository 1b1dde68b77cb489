/* Finds the compiler of a binary of which nothing was sampled, from units spread over its code. */
#pragma once

#include "binary/binary.h"
#include "binary/dwarf/producer.h"

/* The compiler of most of a binary's code. It is unknown if the binary has no debug information. */
struct pg_error *pg_binary_main_producer(struct pg_binary *binary, unsigned threads, struct pg_producer *ret);
