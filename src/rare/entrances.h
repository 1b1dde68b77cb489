/* Finds every place at which execution can enter a binary's code other than by running on from the instruction before.
 *
 * A patch overwrites several instructions, so nothing may enter between them. The search therefore errs on one side:
 * whatever could be an address of code is taken for one. A place too many costs one counter. */
#pragma once

#include "binary/binary.h"

/* The bits of a pc's mark. */
enum pg_entrance {
    PG_ENTERED_NEARBY = 1,    /* a direct branch in the same function goes here */
    PG_ENTERED_FROM_AFAR = 2, /* a direct branch in another function goes here, or an exception, or a symbol is here */
    PG_ADDRESS_IN_DATA = 4,   /* a pointer or a jump table may hold this address */
    PG_ADDRESS_IN_CODE = 8,   /* an instruction computes this address, or reads from it */
};

/* Fills the zeroed `marks`, one for each pc of the text. Returns false if not all places can be found. */
bool pg_find_entrances(const struct pg_binary *binary, uint8_t *marks);
