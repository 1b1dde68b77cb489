#include "record/hardware/ring.h"

#include <sys/mman.h>
#include <unistd.h>

bool pg_ring_map(struct pg_ring *ring, int event, size_t data_size)
{
    ring->size = data_size + (size_t)sysconf(_SC_PAGESIZE);
    ring->page = mmap(NULL, ring->size, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
    return ring->page != MAP_FAILED;
}

void pg_ring_unmap(struct pg_ring *ring)
{
    munmap(ring->page, ring->size);
}

/* The head and the tail only grow. Records are multiples of 8 bytes long, so a header never wraps around. */
bool pg_ring_take(struct pg_ring *ring, pg_buffer *ret)
{
    struct perf_event_mmap_page *page = ring->page;
    uint64_t tail = page->data_tail;
    if (tail == __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE))
        return false;
    const char *data = (const char *)page + page->data_offset;
    size_t at = tail % page->data_size;
    struct perf_event_header header;
    memcpy(&header, data + at, sizeof header);
    if (header.size < sizeof header)
        return false;
    size_t before_end = PG_MIN(header.size, page->data_size - at);
    ret->count = 0;
    pg_vec_append(ret, data + at, before_end);
    pg_vec_append(ret, data, header.size - before_end);
    __atomic_store_n(&page->data_tail, tail + header.size, __ATOMIC_RELEASE);
    return true;
}
