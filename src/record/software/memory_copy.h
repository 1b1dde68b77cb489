/* A private, writable copy of another process's memory. Each page is fetched when it is first used.
 *
 * A system call costs several times as much as copying one more page in it. So the copy remembers in which order
 * earlier windows used their pages, and fetches a page together with those that followed it last time.
 *
 * A byte of the copy can be unknown, because the emulator stored a register there that the tick did not carry. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    PG_COPY_PAGE_SIZE = 4096,
    PG_COPY_MAX_PAGES = 512,
    PG_COPY_SHORTCUTS = 256,
    PG_COPY_HISTORY_SIZE = 4096, /* as many pages as a large CPU cache holds */
};

/* Bits of pg_memory_copy.events. */
enum {
    PG_COPY_USED_NEW_PAGE = 1, /* a page that no recent window has used, so the CPU's caches hardly hold it */
    PG_COPY_CHANGED_CODE = 2,  /* a write to a page from which pg_memory_copy_read_code has read */
};

struct pg_copied_page {
    uint64_t number;
    bool is_readable, is_used, holds_code, has_unknown;
};

/* The two tags are the page's number plus 1 if it may be read or written without any check, and 0 otherwise. */
struct pg_page_shortcut {
    uint64_t read_tag, write_tag;
    uint8_t *bytes;
};

struct pg_page_history {
    uint64_t number;
    pid_t tid;        /* the thread that used it last */
    uint16_t used_at; /* its latest place in `order` */
    int8_t score;     /* rises when it is used, and falls when it was fetched in vain */
};

/* Start from a zeroed one, and reset it before use. */
struct pg_memory_copy {
    pid_t tid;           /* any thread of the process */
    bool refused;        /* the kernel did not permit a read */
    bool met_unknown;    /* a read ended at an unknown byte */
    uint8_t events;      /* the user clears them */
    uint32_t page_count; /* of `pages` */
    uint64_t generation; /* counts the resets and the changes of code */

    struct pg_page_shortcut shortcuts[PG_COPY_SHORTCUTS];
    uint16_t table[2 * PG_COPY_MAX_PAGES]; /* a hash table by page number, of indexes into `pages` plus 1 */
    struct pg_copied_page pages[PG_COPY_MAX_PAGES];

    /* These outlast a reset. `order` is a ring of page numbers, in the order of their first use in each window. */
    uint16_t order_end;
    uint64_t order[PG_COPY_HISTORY_SIZE];
    struct pg_page_history history[PG_COPY_HISTORY_SIZE];

    uint8_t unknown[PG_COPY_MAX_PAGES][PG_COPY_PAGE_SIZE / 8]; /* a bit for each byte of a page that has_unknown */
    _Alignas(PG_COPY_PAGE_SIZE) uint8_t bytes[PG_COPY_MAX_PAGES][PG_COPY_PAGE_SIZE];
};

/* Forgets the content of every page, and turns to the process of this thread. */
void pg_memory_copy_reset(struct pg_memory_copy *copy, pid_t tid);

/* The copy of `size` bytes, if they lie in one page that was used lately and needs no checks. Otherwise NULL, and the
 * caller must use the functions below. */
static inline uint8_t *pg_memory_copy_shortcut(struct pg_memory_copy *copy, uint64_t address, size_t size, bool writes)
{
    const struct pg_page_shortcut *page = &copy->shortcuts[address / PG_COPY_PAGE_SIZE % PG_COPY_SHORTCUTS];
    uint64_t tag = (address + size - 1) / PG_COPY_PAGE_SIZE + 1;
    return tag == (writes ? page->write_tag : page->read_tag) ? page->bytes + address % PG_COPY_PAGE_SIZE : NULL;
}

/* These return how many bytes they reached. Reading ends at an unknown byte. Writing changes only the copy. */
size_t pg_memory_copy_read(struct pg_memory_copy *copy, uint64_t address, void *bytes, size_t size);
size_t pg_memory_copy_write(struct pg_memory_copy *copy, uint64_t address, const void *bytes, size_t size);

/* Reads like pg_memory_copy_read. The next write to one of these pages starts a new generation. */
size_t pg_memory_copy_read_code(struct pg_memory_copy *copy, uint64_t address, void *bytes, size_t size);

/* The copy of a byte, followed by the rest of its page, whether known or not. NULL if it is unreadable, or the copy is
 * full. Whoever writes there must call pg_memory_copy_note_write. */
uint8_t *pg_memory_copy_at(struct pg_memory_copy *copy, uint64_t address);

/* Notes that the bytes were overwritten, with known or unknown values. False unless all of them are readable. */
bool pg_memory_copy_note_write(struct pg_memory_copy *copy, uint64_t address, size_t size, bool is_known);

bool pg_memory_copy_has_unknown(struct pg_memory_copy *copy, uint64_t address, size_t size);

/* Reads the process itself. False, with errno set, unless all of it is readable. */
bool pg_remote_read(pid_t tid, uint64_t address, void *bytes, size_t size);
