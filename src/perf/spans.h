/* Sets of address ranges that do not overlap. Copies share their memory, so a fork or a snapshot costs nothing. */
#pragma once

#include "base/arena.h"
#include "perf/recording.h"

struct pg_span {
    struct pg_image image;
    uint32_t owner; /* the program, as numbered by its user, that mapped it */
    bool wanted, contested, anonymous;
};

/* A zeroed set is empty. */
struct pg_spans {
    struct pg_span_node *root;
    uint64_t stamp; /* nodes with this stamp belong to no copy, and may change in place */
};

/* The memory of any number of sets. */
struct pg_span_pool {
    struct pg_arena arena;
    struct pg_span_node *unused;
    uint64_t serial;
};

/* Both replace what the range overlaps. It may not be empty or wrap around. */
void pg_spans_put(struct pg_span_pool *pool, struct pg_spans *spans, const struct pg_span *span);
void pg_spans_erase(struct pg_span_pool *pool, struct pg_spans *spans, uint64_t start, uint64_t size);

static inline struct pg_spans pg_spans_copy(struct pg_spans *spans)
{
    spans->stamp = 0;
    return *spans;
}

/* The first span that ends after the address, or NULL. */
const struct pg_span *pg_spans_from(struct pg_spans spans, uint64_t address);

/* The first span that overlaps the range, or NULL. */
static inline const struct pg_span *pg_spans_find(struct pg_spans spans, uint64_t start, uint64_t size)
{
    const struct pg_span *span = pg_spans_from(spans, start);
    return span && (span->image.start <= start || span->image.start - start < size) ? span : NULL;
}

static inline uint64_t pg_span_end(const struct pg_span *span)
{
    return span->image.start + span->image.size;
}
