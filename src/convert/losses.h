/* Warning of weight that a conversion dropped, where it is enough to change what the compiler does. */
#pragma once

#include "base/warnings.h"
#include "counters/ledger.h"

void pg_warn_of_losses(const struct pg_ledgers *ledgers, const char *binary, pg_warnings *warnings);
