/* What the timing model needs to know of an AArch64 instruction. It is read from the fields that a whole group of
 * instructions shares, so it is wrong for some rare ones. That affects only the estimated time. */
#pragma once

#include "record/software/timing.h"

struct pg_a64_dependencies {
    struct pg_dependencies registers;
    uint8_t base, index; /* of a load's address */
    bool loads, stores, is_conditional, is_indirect;
};

struct pg_a64_dependencies pg_a64_dependencies_of(uint32_t word);
