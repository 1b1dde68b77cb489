/* The parts that LLVM packs into a DWARF discriminator. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { PG_PROBE_HOLDS_BASE = 1 << 28 };

static inline uint32_t pg_discriminator_probe_index(uint32_t packed)
{
    return packed >> 3 & (packed & PG_PROBE_HOLDS_BASE ? 0x1fff : 0xffff);
}

/* The lowest component takes 1 bit if it is zero, otherwise 7 or 14. */
static inline uint32_t pg_discriminator_component(uint32_t packed)
{
    if (packed & 1)
        return 0;
    return (packed >> 1 & 0x1f) | (packed & 0x40 ? packed >> 2 & 0xfe0 : 0);
}

static inline uint32_t pg_discriminator_base(uint32_t packed)
{
    if ((packed & 7) != 7 || packed == 7)
        return pg_discriminator_component(packed);
    return packed & PG_PROBE_HOLDS_BASE ? packed >> 16 & 7 : pg_discriminator_probe_index(packed);
}

/* How many iterations one run of unrolled or vectorised code stands for. */
static inline uint32_t pg_discriminator_factor(uint32_t packed)
{
    unsigned base_bits = packed & 0x40 ? 14 : 7;
    uint32_t factor = pg_discriminator_component(packed >> (packed & 1 ? 1 : base_bits));
    return factor ? factor : 1;
}
