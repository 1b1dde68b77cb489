/* A private, writable copy of another process's memory, fetched a page at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { PG_PAGE = 4096, PG_SHADOW_PAGES = 1024, PG_SHADOW_ENTRIES = 2 * PG_SHADOW_PAGES };

struct pg_shadow {
    pid_t pid;
    uint32_t used;
    uint64_t generation;
    uint8_t *pages;
    struct pg_shadow_entry {
        uint64_t number, generation;
        uint8_t *bytes; /* NULL if the page is unreadable */
    } entries[PG_SHADOW_ENTRIES];
};

void pg_shadow_init(struct pg_shadow *shadow);
void pg_shadow_deinit(struct pg_shadow *shadow);

/* Forgets every page, and turns to the process of this thread. */
void pg_shadow_reset(struct pg_shadow *shadow, pid_t pid);

/* The copy of a byte, followed by the rest of its page. NULL if it is unreadable, or the copy is full. */
uint8_t *pg_shadow_fetch(struct pg_shadow *shadow, uint64_t address);

static inline uint8_t *pg_shadow_at(struct pg_shadow *shadow, uint64_t address)
{
    const struct pg_shadow_entry *entry = &shadow->entries[address / PG_PAGE % PG_SHADOW_ENTRIES];
    if (entry->number == address / PG_PAGE && entry->generation == shadow->generation && entry->bytes)
        return entry->bytes + address % PG_PAGE;
    return pg_shadow_fetch(shadow, address);
}

/* These return how many bytes they reached. Writing changes only the copy. */
size_t pg_shadow_read(struct pg_shadow *shadow, uint64_t address, void *bytes, size_t size);
size_t pg_shadow_write(struct pg_shadow *shadow, uint64_t address, const void *bytes, size_t size);

/* Reads the process itself. False, with errno set, unless all of it is readable. */
bool pg_remote_read(pid_t pid, uint64_t address, void *bytes, size_t size);
