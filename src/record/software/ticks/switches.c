#include "record/software/ticks/switches.h"

#include <sys/mman.h>
#include <unistd.h>

enum { LEAST_RING_BYTES = 32 << 10 }; /* a ring has whole pages, which may be larger */

/* The words of a record. */
enum { HEADER, IDS, TIME, WORDS };

void pg_switches_describe(struct perf_event_attr *attr)
{
    attr->config = PERF_COUNT_SW_DUMMY;
    attr->sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    attr->context_switch = attr->write_backward = 1;
    attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 0;
}

/* Mapping it read-only is what tells the kernel to overwrite. */
bool pg_switches_map(struct pg_ring *ring, int event)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    ring->size = PG_MAX((size_t)LEAST_RING_BYTES, page) + page;
    ring->page = mmap(NULL, ring->size, PROT_READ, MAP_SHARED, event, 0);
    return ring->page != MAP_FAILED;
}

/* Adds what one CPU knows to *preempted_at. False if the thread has not stood still. */
static bool read_back(const struct pg_ring *ring, pid_t tid, uint64_t time, uint64_t *preempted_at)
{
    const volatile uint64_t *words = (const uint64_t *)((const char *)ring->page + ring->page->data_offset);
    uint64_t newest = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) / sizeof *words;
    uint64_t size = ring->page->data_size / sizeof *words;

    /* The kernel may be writing over the oldest records at any moment, so only half the ring is read. */
    for (uint64_t at = newest; at - newest < size / 2; at += WORDS) {
        uint64_t record[WORDS];
        for (size_t i = 0; i < WORDS; i++)
            record[i] = words[(at + i) & (size - 1)];
        struct perf_event_header header;
        memcpy(&header, &record[HEADER], sizeof header);
        if (header.type != PERF_RECORD_SWITCH || record[TIME] < time)
            return header.type == PERF_RECORD_SWITCH || !header.type; /* zeros are where nothing was written yet */
        if (record[IDS] >> 32 != (uint64_t)tid)
            continue;
        if (!(header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT))
            return false;
        *preempted_at = record[TIME];
    }
    return false;
}

uint64_t pg_switches_preempted_at(const pg_switch_rings *rings, pid_t tid, uint64_t time)
{
    uint64_t preempted_at = 0;
    PG_EACH (ring, rings)
        if (!read_back(ring, tid, time, &preempted_at))
            return 0;
    return preempted_at;
}

/* The head of a ring that is written backward counts down from zero. */
uint64_t pg_switches_count(const pg_switch_rings *rings)
{
    uint64_t bytes = 0;
    PG_EACH (ring, rings)
        bytes -= __atomic_load_n(&ring->page->data_head, __ATOMIC_RELAXED);
    return bytes / (WORDS * sizeof(uint64_t));
}
