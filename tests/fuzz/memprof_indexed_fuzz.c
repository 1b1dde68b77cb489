#include "memprof_round_trip.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_heap heap;
    pg_heap_init(&heap, true);
    struct pg_error *error = NULL;
    for (unsigned version = PG_HEAP_WITH_STACK_TABLE; version <= PG_HEAP_NEWEST && !error; version++) {
        error = pg_indexed_heap_read(&heap, "input", (struct pg_str){(const char *)data, size});
        if (!error)
            check_round_trip(&heap, version);
    }
    pg_error_destroy(error);
    pg_heap_deinit(&heap);
    return 0;
}
