/* Landing pads, which are the places at which the unwinder of exceptions enters a function. */
#pragma once

#include "base/table.h"
#include "binary/elf/elf_file.h"
#include "binary/text.h"

/* Adds the pc of each landing pad to a table, with the value 1. Damaged entries are skipped. */
void pg_landing_pads_find(const struct pg_elf *elf, struct pg_text text, struct pg_table *ret);
