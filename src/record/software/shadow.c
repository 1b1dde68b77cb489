#include "record/software/shadow.h"

#include <errno.h>
#include <string.h>
#include <sys/uio.h>

#include "base/memory.h"

void pg_shadow_init(struct pg_shadow *shadow)
{
    shadow->pages = pg_sparse_alloc((size_t)PG_SHADOW_PAGES * PG_PAGE);
}

void pg_shadow_deinit(struct pg_shadow *shadow)
{
    if (shadow->pages)
        pg_sparse_free(shadow->pages, (size_t)PG_SHADOW_PAGES * PG_PAGE);
}

void pg_shadow_reset(struct pg_shadow *shadow, pid_t pid)
{
    shadow->pid = pid;
    shadow->used = 0;
    shadow->generation++;
}

bool pg_remote_read(pid_t pid, uint64_t address, void *bytes, size_t size)
{
    struct iovec local = {bytes, size}, remote = {(void *)address, size}; /* NOLINT(performance-no-int-to-ptr) */
    errno = EFAULT;
    return process_vm_readv(pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

uint8_t *pg_shadow_fetch(struct pg_shadow *shadow, uint64_t address)
{
    uint64_t number = address / PG_PAGE;
    struct pg_shadow_entry *entry = &shadow->entries[number % PG_SHADOW_ENTRIES];
    for (uint64_t at = number + 1; entry->generation == shadow->generation && entry->number != number; at++)
        entry = &shadow->entries[at % PG_SHADOW_ENTRIES];
    if (entry->generation != shadow->generation) {
        if (shadow->used == PG_SHADOW_PAGES)
            return NULL;
        uint8_t *bytes = shadow->pages + (size_t)shadow->used++ * PG_PAGE;
        bool readable = pg_remote_read(shadow->pid, number * PG_PAGE, bytes, PG_PAGE);
        *entry = (struct pg_shadow_entry){number, shadow->generation, readable ? bytes : NULL};
    }
    return entry->bytes ? entry->bytes + address % PG_PAGE : NULL;
}

static size_t transfer(struct pg_shadow *shadow, uint64_t address, uint8_t *into, const uint8_t *from, size_t size)
{
    size_t done = 0;
    for (uint8_t *copy; done < size && (copy = pg_shadow_at(shadow, address + done));) {
        size_t part = PG_MIN(size - done, PG_PAGE - (address + done) % PG_PAGE);
        memcpy(into ? into + done : copy, from ? from + done : copy, part);
        done += part;
    }
    return done;
}

size_t pg_shadow_read(struct pg_shadow *shadow, uint64_t address, void *bytes, size_t size)
{
    return transfer(shadow, address, bytes, NULL, size);
}

size_t pg_shadow_write(struct pg_shadow *shadow, uint64_t address, const void *bytes, size_t size)
{
    return transfer(shadow, address, NULL, bytes, size);
}
