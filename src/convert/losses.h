/* Warning of weight that a conversion dropped, where it is enough to change what the compiler does. */
#pragma once

#include "base/str.h"
#include "base/warnings.h"
#include "counters/ledger.h"

void pg_warn_of_losses(const struct pg_ledgers *ledgers, const char *binary, pg_warnings *warnings);

/* The functions of a binary that were dropped because a different function has their name. */
struct pg_namesake_loss {
    const char *binary;
    enum pg_drop_reason reason;
    const struct pg_ledger *ledger;
    struct pg_str hottest; /* the name of one of them */
    bool is_combined, is_for_gcc;
};

void pg_warn_of_namesakes(struct pg_namesake_loss loss, pg_warnings *warnings);
