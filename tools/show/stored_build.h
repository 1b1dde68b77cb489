/* How the commands describe a stored build. */
#pragma once

#include "base/json.h"
#include "store/sum.h"

struct time_text {
    char text[32];
};

/* Such as 2027-01-31T23:59:00Z, which --since takes too. */
struct time_text time_text(uint64_t seconds);

/* Adds members to an open object. */
void put_stored_build(const struct pg_build_sum *sum, struct pg_json *json);
