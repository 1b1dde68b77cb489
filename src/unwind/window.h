/* Turning the addresses of a process into pcs, the offsets into a binary's text with which the unwinder works. */
#pragma once

#include "binary/text.h"
#include "perf/samples.h"

/* The part of an image that is a binary's text. It is smaller than 4 GiB, and may be empty. */
struct pg_window {
    uint64_t start, size;
    uint32_t first_pc;
};

static inline struct pg_window pg_window_of(const struct pg_image *image, struct pg_text text)
{
    uint64_t text_start = text.base + image->bias;
    uint64_t before = text_start - image->start, beyond = image->start - text_start;
    if (beyond < text.size)
        return (struct pg_window){image->start, PG_MIN(image->size, text.size - beyond), (uint32_t)beyond};
    return (struct pg_window){text_start, before < image->size ? PG_MIN(image->size - before, text.size) : 0, 0};
}

/* Turns `count` 64-bit addresses into 32-bit pcs, with PG_EXTERNAL for those outside the window. Returns whether any is
 * inside. Each host has its own version, which uses vector instructions if there are any. */
bool pg_window_translate(const struct pg_window *window, const void *addresses, size_t count, void *ret);

/* The same without vector instructions. */
static inline bool pg_window_translate_singly(const struct pg_window *window, const void *addresses, size_t count,
                                              void *ret)
{
    bool any_inside = false;
    for (size_t i = 0; i < count; i++) {
        uint64_t offset = ((const uint64_t *)addresses)[i] - window->start;
        uint32_t pc = ((uint32_t)offset + window->first_pc) | -(uint32_t)(offset >= window->size);
        memcpy((char *)ret + i * sizeof pc, &pc, sizeof pc);
        any_inside |= offset < window->size;
    }
    return any_inside;
}
