/* The hash by which recordings and running programs name a binary's code. Stored recordings depend on its values, so it
 * never changes. It calls no function, because it also runs inside the counted program. */
#pragma once

#include <stddef.h>
#include <stdint.h>

static inline uint64_t pg_code_hash(const void *bytes, size_t size)
{
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word = 0;
        if (size - at >= sizeof word)
            __builtin_memcpy(&word, (const char *)bytes + at, sizeof word);
        else
            for (size_t i = at; i < size; i++)
                word = word << 8 | ((const uint8_t *)bytes)[i];
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 29;
    }
    return hash | 1;
}
