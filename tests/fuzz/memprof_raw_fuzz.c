/* Addresses stand in for frames, so that no binary is needed. */
#include "memprof/raw.h"
#include "memprof_round_trip.h"

static struct pg_error *begin(void *heap, const pg_raw_segments *segments)
{
    PG_EACH (segment, segments)
        pg_heap_function(heap, pg_str_hash(pg_raw_build_id(segment)));
    pg_heap_begin_profile(heap);
    return NULL;
}

static struct pg_error *add(void *heap, const struct pg_raw_record *record)
{
    PG_AUTO_FREE pg_u32s frames = {0};
    PG_EACH (address, &record->addresses) {
        struct pg_heap_frame frame = {pg_heap_function(heap, *address >> 8), *address & 0xf0, 1, *address & 1};
        pg_vec_push(&frames, pg_heap_frame(heap, frame));
    }
    if (frames.count && frames.count <= PG_HEAP_MAX_FRAMES)
        pg_heap_add_allocation(heap, pg_heap_stack(heap, frames.items, frames.count), record->values,
                               record->histogram);
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_input *input;
    struct pg_error *error = pg_input_open(fuzz_file(data, size), &input);
    if (!error) {
        struct pg_heap heap;
        pg_heap_init(&heap, true);
        error = pg_raw_heap_read(input, &(struct pg_raw_visitor){&heap.schema, true, begin, add, &heap});
        if (!error)
            check_round_trip(&heap, PG_HEAP_WITH_STACK_TREE);
        pg_heap_deinit(&heap);
        pg_input_close(input);
    }
    pg_error_destroy(error);
    return 0;
}
