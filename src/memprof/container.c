#include "memprof/container.h"

#include <inttypes.h>

#include "base/cursor.h"
#include "memprof/indexed.h"

enum { FIRST_WITH_HEAP = 8, FIRST_WITH_IDS = 9, FIRST_WITH_TRACES = 10, FIRST_WITH_VTABLES = 12, NEWEST = 14 };

struct pg_error *pg_container_holds_more(const char *name, const char *what)
{
    return pg_error_new(PG_ERROR_BAD_INPUT,
                        "%s: holds %s, which profgen does not merge\n"
                        "keep them in a file of their own, and pass only heap profiles here",
                        name, what);
}

static uint64_t word_at(struct pg_str bytes, uint64_t offset, size_t index, bool *cut)
{
    struct pg_cursor in = pg_cursor_at(bytes, offset);
    pg_cursor_skip(&in, index * sizeof(uint64_t));
    uint64_t word = pg_cursor_u64(&in);
    *cut |= in.failed;
    return word;
}

struct pg_error *pg_container_find_heap(const char *name, struct pg_str bytes, uint64_t *ret)
{
    struct pg_indexed_header header = {0};
    bool cut = bytes.size < sizeof header;
    if (!cut)
        memcpy(&header, bytes.data, sizeof header);
    uint32_t version = (uint32_t)header.version;
    if (version > NEWEST)
        return pg_error_new(PG_ERROR_UNSUPPORTED,
                            "%s: indexed profile version %" PRIu32 " is not supported\nprofgen reads versions up to %d",
                            name, version, NEWEST);
    uint64_t counters = word_at(bytes, header.counters, 1, &cut);
    uint64_t traces = version >= FIRST_WITH_TRACES && header.traces ? word_at(bytes, header.traces, 0, &cut) : 0;
    if (version >= FIRST_WITH_IDS)
        word_at(bytes, header.binary_ids, 0, &cut);
    if (version >= FIRST_WITH_VTABLES)
        word_at(bytes, header.vtable_names, 0, &cut);
    if (cut)
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: the indexed profile is cut short at byte %zu\ncopy or merge it again", name,
                            bytes.size);
    if (counters || traces)
        return pg_container_holds_more(name, counters ? "instrumentation counters" : "temporal traces");
    if (version < FIRST_WITH_HEAP || !(header.version & PG_INDEXED_HAS_HEAP))
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: the indexed profile has no heap data\n"
                            "llvm-profdata drops it from indexed inputs; merge the original files instead",
                            name);
    *ret = header.heap;
    return NULL;
}
