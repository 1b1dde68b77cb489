/* A private, writable copy of another process's memory. Each page is fetched when it is first used. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { PG_COPY_PAGE_SIZE = 4096, PG_COPY_MAX_PAGES = 256, PG_COPY_TABLE_SIZE = 2 * PG_COPY_MAX_PAGES };

/* Start from a zeroed one, and reset it before use. */
struct pg_memory_copy {
    pid_t tid;           /* any thread of the process */
    bool refused;        /* the kernel did not permit a read */
    uint32_t used_pages; /* of `pages` */

    /* A hash table by page number. A reset empties it by starting a new generation. */
    uint64_t generation;
    struct pg_copied_page {
        uint64_t number, generation;
        uint8_t *bytes; /* NULL if the page is unreadable */
    } table[PG_COPY_TABLE_SIZE];

    _Alignas(PG_COPY_PAGE_SIZE) uint8_t pages[PG_COPY_MAX_PAGES][PG_COPY_PAGE_SIZE];
};

/* Forgets every page, and turns to the process of this thread. */
void pg_memory_copy_reset(struct pg_memory_copy *copy, pid_t tid);

/* The slow path of pg_memory_copy_at. */
uint8_t *pg_memory_copy_fetch(struct pg_memory_copy *copy, uint64_t address);

/* The copy of a byte, followed by the rest of its page. NULL if it is unreadable, or the copy is full. */
static inline uint8_t *pg_memory_copy_at(struct pg_memory_copy *copy, uint64_t address)
{
    const struct pg_copied_page *page = &copy->table[address / PG_COPY_PAGE_SIZE % PG_COPY_TABLE_SIZE];
    if (page->number == address / PG_COPY_PAGE_SIZE && page->generation == copy->generation && page->bytes)
        return page->bytes + address % PG_COPY_PAGE_SIZE;
    return pg_memory_copy_fetch(copy, address);
}

/* These return how many bytes they reached. Writing changes only the copy. */
size_t pg_memory_copy_read(struct pg_memory_copy *copy, uint64_t address, void *bytes, size_t size);
size_t pg_memory_copy_write(struct pg_memory_copy *copy, uint64_t address, const void *bytes, size_t size);

/* Reads the process itself. False, with errno set, unless all of it is readable. */
bool pg_remote_read(pid_t tid, uint64_t address, void *bytes, size_t size);
