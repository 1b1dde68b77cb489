#include "memprof/fields.h"

#include <string.h>

#include "base/count.h"
#include "base/memory.h"

#define DENSITY "accesses per 100 bytes"
#define RATE "accesses per 100 bytes per second"

const struct pg_heap_field_info pg_heap_fields[PG_HEAP_FIELDS] = {
    {"AllocCount", 4, PG_HEAP_SUM, NULL},
    {"TotalAccessCount", 8, PG_HEAP_SUM, NULL},
    {"MinAccessCount", 8, PG_HEAP_LEAST, NULL},
    {"MaxAccessCount", 8, PG_HEAP_GREATEST, NULL},
    {"TotalSize", 8, PG_HEAP_SUM, "bytes"},
    {"MinSize", 4, PG_HEAP_LEAST, "bytes"},
    {"MaxSize", 4, PG_HEAP_GREATEST, "bytes"},
    {"AllocTimestamp", 4, PG_HEAP_LAST, "ms"},
    {"DeallocTimestamp", 4, PG_HEAP_LAST, "ms"},
    {"TotalLifetime", 8, PG_HEAP_SUM, "ms"},
    {"MinLifetime", 4, PG_HEAP_LEAST, "ms"},
    {"MaxLifetime", 4, PG_HEAP_GREATEST, "ms"},
    {"AllocCpuId", 4, PG_HEAP_LAST, NULL},
    {"DeallocCpuId", 4, PG_HEAP_LAST, NULL},
    {"NumMigratedCpu", 4, PG_HEAP_FIRST, NULL},
    {"NumLifetimeOverlaps", 4, PG_HEAP_OVERLAPS, NULL},
    {"NumSameAllocCpu", 4, PG_HEAP_SAME_ALLOC_CPU, NULL},
    {"NumSameDeallocCpu", 4, PG_HEAP_SAME_DEALLOC_CPU, NULL},
    {"DataTypeId", 8, PG_HEAP_FIRST, NULL},
    {"TotalAccessDensity", 8, PG_HEAP_SUM, DENSITY},
    {"MinAccessDensity", 4, PG_HEAP_LEAST, DENSITY},
    {"MaxAccessDensity", 4, PG_HEAP_GREATEST, DENSITY},
    {"TotalLifetimeAccessDensity", 8, PG_HEAP_SUM, RATE},
    {"MinLifetimeAccessDensity", 4, PG_HEAP_LEAST, RATE},
    {"MaxLifetimeAccessDensity", 4, PG_HEAP_GREATEST, RATE},
    {"AccessHistogramSize", 4, PG_HEAP_GREATEST, NULL},
    {"AccessHistogram", 8, PG_HEAP_FIRST, NULL},
};

struct pg_heap_schema pg_heap_schema(bool full)
{
    struct pg_heap_schema schema = {0};
    for (unsigned field = 0; field < PG_HEAP_FIELDS; field++) {
        if (full || field == PG_HEAP_ALLOC_COUNT || field == PG_HEAP_TOTAL_SIZE || field == PG_HEAP_TOTAL_LIFETIME ||
            field == PG_HEAP_TOTAL_LIFETIME_DENSITY) {
            schema.slots[field] = schema.count;
            schema.fields[schema.count++] = (uint8_t)field;
        }
    }
    return schema;
}

/* The rules that look at other fields occur only in the full schema, where a field's slot is its number. */
static uint64_t combine(enum pg_heap_rule rule, size_t slot, const uint64_t *earlier, const uint64_t *later)
{
    uint64_t value = earlier[slot];
    switch (rule) {
    case PG_HEAP_SUM: pg_count_add(&value, later[slot]); return value;
    case PG_HEAP_LEAST: return PG_MIN(value, later[slot]);
    case PG_HEAP_GREATEST: return PG_MAX(value, later[slot]);
    case PG_HEAP_LAST: return later[slot];
    case PG_HEAP_OVERLAPS: return value + (later[PG_HEAP_ALLOC_TIME] < earlier[PG_HEAP_DEALLOC_TIME]);
    case PG_HEAP_SAME_ALLOC_CPU: return value + (later[PG_HEAP_ALLOC_CPU] == earlier[PG_HEAP_ALLOC_CPU]);
    case PG_HEAP_SAME_DEALLOC_CPU: return value + (later[PG_HEAP_DEALLOC_CPU] == earlier[PG_HEAP_DEALLOC_CPU]);
    default: return value;
    }
}

void pg_heap_values_merge(const struct pg_heap_schema *schema, uint64_t *earlier, const uint64_t *later)
{
    uint64_t merged[PG_HEAP_FIELDS];
    for (size_t slot = 0; slot < schema->count; slot++) {
        const struct pg_heap_field_info *field = &pg_heap_fields[schema->fields[slot]];
        uint64_t value = combine(field->rule, slot, earlier, later);
        merged[slot] = field->size == sizeof(uint32_t) ? PG_MIN(value, UINT32_MAX) : value;
    }
    memcpy(earlier, merged, schema->count * sizeof *merged);
}
