/* Warning of weight that a conversion dropped, where it is enough to change what the compiler does. */
#pragma once

#include "base/ledger.h"
#include "base/warnings.h"

struct pg_ledgers {
    struct pg_ledger samples, ranges, counts;
};

void pg_warn_of_losses(const struct pg_ledgers *ledgers, const char *binary, pg_warnings *warnings);
