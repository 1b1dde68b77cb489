/* What the runtime measures about the allocations of one context. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In the order of a raw record; the indexed format numbers them from 1. Only those that code refers to are named. */
enum pg_heap_field {
    PG_HEAP_ALLOC_COUNT = 0,
    PG_HEAP_TOTAL_SIZE = 4,
    PG_HEAP_ALLOC_TIME = 7,
    PG_HEAP_DEALLOC_TIME = 8,
    PG_HEAP_TOTAL_LIFETIME = 9,
    PG_HEAP_ALLOC_CPU = 12,
    PG_HEAP_DEALLOC_CPU = 13,
    PG_HEAP_TOTAL_LIFETIME_DENSITY = 22,
    PG_HEAP_HISTOGRAM_SIZE = 25,
    PG_HEAP_HISTOGRAM_POINTER = 26, /* an address in the process that wrote the file; always 0 here */
    PG_HEAP_FIELDS,
};

enum pg_heap_rule {
    PG_HEAP_SUM,
    PG_HEAP_LEAST,
    PG_HEAP_GREATEST,
    PG_HEAP_FIRST,
    PG_HEAP_LAST,
    PG_HEAP_OVERLAPS,
    PG_HEAP_SAME_ALLOC_CPU,
    PG_HEAP_SAME_DEALLOC_CPU,
};

struct pg_heap_field_info {
    const char *name;
    uint8_t size;
    enum pg_heap_rule rule;
    const char *unit; /* may be NULL */
};

extern const struct pg_heap_field_info pg_heap_fields[PG_HEAP_FIELDS];

/* A choice of fields. A context's values are an array in the schema's order. */
struct pg_heap_schema {
    uint8_t count;
    uint8_t fields[PG_HEAP_FIELDS];
    uint8_t slots[PG_HEAP_FIELDS]; /* where each chosen field is */
};

/* Every field, or the four that clang uses. */
struct pg_heap_schema pg_heap_schema(bool full);

/* Combines a later record into an earlier one by the runtime's rules, except that sums saturate. */
void pg_heap_values_merge(const struct pg_heap_schema *schema, uint64_t *earlier, const uint64_t *later);
