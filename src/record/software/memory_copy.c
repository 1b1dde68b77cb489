#include "record/software/memory_copy.h"

#include <errno.h>
#include <string.h>
#include <sys/uio.h>

#include "base/memory.h"

void pg_memory_copy_reset(struct pg_memory_copy *copy, pid_t tid)
{
    copy->tid = tid;
    copy->refused = false;
    copy->used_pages = 0;
    copy->generation++;
}

bool pg_remote_read(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    struct iovec local = {bytes, size}, remote = {(void *)address, size}; /* NOLINT(performance-no-int-to-ptr) */
    errno = EFAULT;
    return process_vm_readv(tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

uint8_t *pg_memory_copy_fetch(struct pg_memory_copy *copy, uint64_t address)
{
    uint64_t number = address / PG_COPY_PAGE_SIZE;
    struct pg_copied_page *page = &copy->table[number % PG_COPY_TABLE_SIZE];
    for (uint64_t at = number + 1; page->generation == copy->generation && page->number != number; at++)
        page = &copy->table[at % PG_COPY_TABLE_SIZE];
    if (page->generation != copy->generation) {
        if (copy->used_pages == PG_COPY_MAX_PAGES)
            return NULL;
        uint8_t *bytes = copy->pages[copy->used_pages++];
        bool readable = pg_remote_read(copy->tid, number * PG_COPY_PAGE_SIZE, bytes, PG_COPY_PAGE_SIZE);
        copy->refused |= !readable && errno == EPERM;
        *page = (struct pg_copied_page){number, copy->generation, readable ? bytes : NULL};
    }
    return page->bytes ? page->bytes + address % PG_COPY_PAGE_SIZE : NULL;
}

/* Exactly one of `into` and `from` is given. */
static size_t transfer(struct pg_memory_copy *copy, uint64_t address, uint8_t *into, const uint8_t *from, size_t size)
{
    size_t done = 0;
    for (uint8_t *bytes; done < size && (bytes = pg_memory_copy_at(copy, address + done));) {
        size_t part = PG_MIN(size - done, PG_COPY_PAGE_SIZE - (address + done) % PG_COPY_PAGE_SIZE);
        memcpy(into ? into + done : bytes, from ? from + done : bytes, part);
        done += part;
    }
    return done;
}

size_t pg_memory_copy_read(struct pg_memory_copy *copy, uint64_t address, void *bytes, size_t size)
{
    return transfer(copy, address, bytes, NULL, size);
}

size_t pg_memory_copy_write(struct pg_memory_copy *copy, uint64_t address, const void *bytes, size_t size)
{
    return transfer(copy, address, NULL, bytes, size);
}
