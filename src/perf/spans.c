/* A treap that copies the shared nodes on a path before it changes them. */
#include "perf/spans.h"

struct pg_span_node {
    struct pg_span_node *left, *right;
    struct pg_span span;
    uint64_t stamp, priority;
};

struct edit {
    struct pg_span_pool *pool;
    uint64_t stamp;
};

static struct pg_span_node *allocate(struct edit edit, struct pg_span_node content)
{
    struct pg_span_node *node = edit.pool->unused;
    if (node)
        edit.pool->unused = node->left;
    else
        node = pg_arena_alloc(&edit.pool->arena, sizeof *node);
    *node = content;
    node->stamp = edit.stamp;
    return node;
}

static struct pg_span_node *own(struct edit edit, struct pg_span_node *node)
{
    return node->stamp == edit.stamp ? node : allocate(edit, *node);
}

static void release(struct edit edit, struct pg_span_node *node)
{
    if (!node || node->stamp != edit.stamp)
        return;
    release(edit, node->left);
    release(edit, node->right);
    node->left = edit.pool->unused;
    edit.pool->unused = node;
}

static void split(struct edit edit, struct pg_span_node *node, uint64_t start, struct pg_span_node **below,
                  struct pg_span_node **rest)
{
    while (node) {
        node = own(edit, node);
        if (node->span.image.start < start) {
            *below = node;
            below = &node->right;
            node = node->right;
        } else {
            *rest = node;
            rest = &node->left;
            node = node->left;
        }
    }
    *below = *rest = NULL;
}

static struct pg_span_node *join(struct edit edit, struct pg_span_node *low, struct pg_span_node *high)
{
    struct pg_span_node *root, **link = &root;
    while (low && high) {
        if (low->priority > high->priority) {
            *link = own(edit, low);
            link = &(*link)->right;
            low = *link;
        } else {
            *link = own(edit, high);
            link = &(*link)->left;
            high = *link;
        }
    }
    *link = low ? low : high;
    return root;
}

static struct pg_span_node *append(struct edit edit, struct pg_span_node *tree, struct pg_span span, uint64_t start,
                                   uint64_t end)
{
    uint64_t priority = ++edit.pool->serial * 0x9e3779b97f4a7c15;
    priority = (priority ^ priority >> 32) * 0xc2b2ae3d27d4eb4f;
    span.image.start = start;
    span.image.size = end - start;
    return join(edit, tree, allocate(edit, (struct pg_span_node){.span = span, .priority = priority}));
}

static struct pg_span span_at(struct pg_spans spans, uint64_t address)
{
    const struct pg_span *span = pg_spans_find(spans, address, 1);
    return span ? *span : (struct pg_span){.image.start = address};
}

static void replace(struct pg_span_pool *pool, struct pg_spans *spans, uint64_t start, uint64_t end,
                    const struct pg_span *span)
{
    if (!spans->stamp)
        spans->stamp = ++pool->serial;
    struct edit edit = {pool, spans->stamp};
    struct pg_span first = span_at(*spans, start), last = span_at(*spans, end - 1);
    struct pg_span_node *low, *covered, *high;
    split(edit, spans->root, first.image.start, &low, &high);
    split(edit, high, end, &covered, &high);
    release(edit, covered);
    if (first.image.start < start)
        low = append(edit, low, first, first.image.start, start);
    if (span)
        low = append(edit, low, *span, start, end);
    if (pg_span_end(&last) > end)
        low = append(edit, low, last, end, pg_span_end(&last));
    spans->root = join(edit, low, high);
}

void pg_spans_put(struct pg_span_pool *pool, struct pg_spans *spans, const struct pg_span *span)
{
    replace(pool, spans, span->image.start, pg_span_end(span), span);
}

void pg_spans_erase(struct pg_span_pool *pool, struct pg_spans *spans, uint64_t start, uint64_t size)
{
    if (pg_spans_find(*spans, start, size))
        replace(pool, spans, start, start + size, NULL);
}

const struct pg_span *pg_spans_from(struct pg_spans spans, uint64_t address)
{
    const struct pg_span *found = NULL;
    for (const struct pg_span_node *node = spans.root; node;) {
        bool after = pg_span_end(&node->span) > address;
        found = after ? &node->span : found;
        node = after ? node->left : node->right;
    }
    return found;
}
