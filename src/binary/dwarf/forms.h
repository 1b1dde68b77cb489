/* Forms: the ways in which the value of an attribute can be encoded. */
#pragma once

#include <dwarf.h>

#include "base/cursor.h"

/* What a unit's header says about the sizes of forms. */
struct pg_dwarf_format {
    uint8_t version, address_size, offset_size;
};

enum {
    PG_SIZE_VARIES = -1,
    PG_FORM_UNKNOWN = 0,
    PG_FORM_ADDRX_OFFSET = 0x7f, /* LLVM's extension; its value is the index times 2^32 plus the offset */
};

/* A form as profgen keeps it: the number fits a byte, since each GNU extension has the number of the standard form
 * that means the same. */
struct pg_form {
    uint8_t number;
    int8_t size; /* 0 to 8 bytes, or PG_SIZE_VARIES */
};

/* `number` is the form as it stands in the file. */
struct pg_form pg_form_of(struct pg_dwarf_format format, uint64_t number);

/* Reads a value whose size varies. An inline string gives its offset in the cursor's bytes, and a block gives 0. For
 * DW_FORM_indirect it replaces *number with the real form. An unknown form fails the cursor. */
uint64_t pg_form_read_varying(struct pg_dwarf_format format, struct pg_cursor *in, uint8_t *number);

static inline bool pg_form_is_address(uint8_t number)
{
    return number == DW_FORM_addr || number == DW_FORM_addrx || number == PG_FORM_ADDRX_OFFSET ||
           (number >= DW_FORM_addrx1 && number <= DW_FORM_addrx4);
}
