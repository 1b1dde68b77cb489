/* Turning the addresses of a process into pcs. */
#pragma once

#include "binary/text.h"
#include "perf/samples.h"

/* The part of an image that is a binary's text. */
struct pg_window {
    uint64_t start, size;
    uint32_t first_pc;
};

static inline struct pg_window pg_window_of(const struct pg_image *image, struct pg_text text)
{
    uint64_t origin = text.base + image->bias, before = origin - image->start, beyond = image->start - origin;
    if (beyond < text.size)
        return (struct pg_window){image->start, PG_MIN(image->size, text.size - beyond), (uint32_t)beyond};
    return (struct pg_window){origin, before < image->size ? PG_MIN(image->size - before, text.size) : 0, 0};
}

/* From 64-bit addresses to 32-bit pcs, with vector instructions if there are any. Returns whether any is inside. */
bool pg_window_translate(struct pg_window window, const void *addresses, size_t count, void *ret);
