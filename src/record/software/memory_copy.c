#include "record/software/memory_copy.h"

#include <errno.h>
#include <string.h>
#include <sys/uio.h>

#include "base/memory.h"

enum { MAX_PAGES_IN_A_CALL = 16, FOLLOWERS_CONSIDERED = 32, MAX_SCORE = 3 };

static struct pg_page_history *history_of(struct pg_memory_copy *copy, uint64_t number)
{
    return &copy->history[(number ^ number / PG_COPY_HISTORY_SIZE * 0x9e5) % PG_COPY_HISTORY_SIZE];
}

static struct pg_page_shortcut *shortcut_of(struct pg_memory_copy *copy, uint64_t number)
{
    return &copy->shortcuts[number % PG_COPY_SHORTCUTS];
}

void pg_memory_copy_reset(struct pg_memory_copy *copy, pid_t tid)
{
    for (const struct pg_copied_page *page = copy->pages; page < copy->pages + copy->page_count; page++) {
        *shortcut_of(copy, page->number) = (struct pg_page_shortcut){0};
        struct pg_page_history *history = history_of(copy, page->number);
        if (!page->is_used && history->number == page->number && history->score)
            history->score--;
    }
    memset(copy->table, 0, sizeof copy->table);
    copy->tid = tid;
    copy->refused = copy->met_unknown = false;
    copy->events = 0;
    copy->page_count = 0;
    copy->generation++;
}

static struct iovec remote_bytes(uint64_t address, size_t size)
{
    return (struct iovec){(void *)address, size}; /* NOLINT(performance-no-int-to-ptr) */
}

bool pg_remote_read(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    struct iovec local = {bytes, size}, remote = remote_bytes(address, size);
    errno = EFAULT;
    return process_vm_readv(tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

/* The entry of the table that has the page, or else the empty one where it belongs. */
static uint16_t *table_entry(struct pg_memory_copy *copy, uint64_t number)
{
    for (uint64_t at = number * 0x9e3779b97f4a7c15 >> 40;; at++) {
        uint16_t *entry = &copy->table[at % PG_LENGTH(copy->table)];
        if (!*entry || copy->pages[*entry - 1].number == number)
            return entry;
    }
}

/* Adds to the page in numbers[0] those that the thread is likely to use next, and returns how many there are. */
static size_t add_followers(struct pg_memory_copy *copy, uint64_t *numbers)
{
    const struct pg_page_history *first = history_of(copy, numbers[0]);
    size_t count = 1;
    if (first->number != numbers[0] || copy->page_count >= PG_COPY_MAX_PAGES / 2)
        return count;
    for (size_t i = 1; i <= FOLLOWERS_CONSIDERED && count < MAX_PAGES_IN_A_CALL; i++) {
        uint64_t number = copy->order[(first->used_at + i) % PG_COPY_HISTORY_SIZE];
        const struct pg_page_history *history = history_of(copy, number);
        bool is_wanted =
            history->number == number && history->tid == copy->tid && history->score && !*table_entry(copy, number);
        for (size_t other = 0; other < count; other++)
            is_wanted &= numbers[other] != number;
        if (is_wanted)
            numbers[count++] = number;
    }
    return count;
}

/* The kernel stops at the first page that it cannot read, so the one that is needed comes first. */
static void fetch(struct pg_memory_copy *copy, uint64_t number)
{
    uint64_t numbers[MAX_PAGES_IN_A_CALL] = {number};
    size_t count = add_followers(copy, numbers);
    struct iovec local = {copy->bytes[copy->page_count], count * PG_COPY_PAGE_SIZE}, remote[MAX_PAGES_IN_A_CALL];
    for (size_t i = 0; i < count; i++)
        remote[i] = remote_bytes(numbers[i] * PG_COPY_PAGE_SIZE, PG_COPY_PAGE_SIZE);
    ssize_t size = process_vm_readv(copy->tid, &local, 1, remote, count, 0);
    copy->refused |= size < 0 && errno == EPERM;
    size_t fetched = size < 0 ? 0 : (size_t)size / PG_COPY_PAGE_SIZE;
    for (size_t i = 0; i < PG_MAX(fetched, 1); i++) {
        copy->pages[copy->page_count++] = (struct pg_copied_page){.number = numbers[i], .is_readable = fetched};
        *table_entry(copy, numbers[i]) = (uint16_t)copy->page_count;
    }
}

static void note_first_use(struct pg_memory_copy *copy, struct pg_copied_page *page)
{
    struct pg_page_history *history = history_of(copy, page->number);
    bool is_new = history->number != page->number;
    int8_t score = (int8_t)(is_new || !page->is_readable ? 0 : PG_MIN(history->score + 1, MAX_SCORE));
    *history = (struct pg_page_history){page->number, copy->tid, copy->order_end, score};
    copy->order[copy->order_end++ % PG_COPY_HISTORY_SIZE] = page->number;
    copy->events |= is_new ? PG_COPY_USED_NEW_PAGE : 0;
    page->is_used = true;
}

static uint8_t *bytes_of(struct pg_memory_copy *copy, const struct pg_copied_page *page)
{
    return copy->bytes[page - copy->pages];
}

static void set_shortcut(struct pg_memory_copy *copy, const struct pg_copied_page *page)
{
    uint64_t tag = page->has_unknown ? 0 : page->number + 1;
    *shortcut_of(copy, page->number) = (struct pg_page_shortcut){tag, page->holds_code ? 0 : tag, bytes_of(copy, page)};
}

/* NULL if the page is unreadable, or the copy is full. */
static struct pg_copied_page *page_at(struct pg_memory_copy *copy, uint64_t address)
{
    const uint16_t *entry = table_entry(copy, address / PG_COPY_PAGE_SIZE);
    if (!*entry && copy->page_count < PG_COPY_MAX_PAGES)
        fetch(copy, address / PG_COPY_PAGE_SIZE);
    if (!*entry)
        return NULL;
    struct pg_copied_page *page = &copy->pages[*entry - 1];
    if (!page->is_used)
        note_first_use(copy, page);
    if (!page->is_readable)
        return NULL;
    set_shortcut(copy, page);
    return page;
}

uint8_t *pg_memory_copy_at(struct pg_memory_copy *copy, uint64_t address)
{
    const struct pg_copied_page *page = page_at(copy, address);
    return page ? bytes_of(copy, page) + address % PG_COPY_PAGE_SIZE : NULL;
}

/* How many of `size` bytes lie in the page of the first. */
static size_t part_in_page(uint64_t address, size_t size)
{
    return PG_MIN(size, PG_COPY_PAGE_SIZE - address % PG_COPY_PAGE_SIZE);
}

/* How many of `size` bytes in the page come before the first unknown one. */
static size_t known_part(const struct pg_memory_copy *copy, const struct pg_copied_page *page, uint64_t address,
                         size_t size)
{
    const uint8_t *unknown = copy->unknown[page - copy->pages];
    for (size_t i = 0, at = address % PG_COPY_PAGE_SIZE; page->has_unknown && i < size; i++, at++)
        if (unknown[at / 8] >> at % 8 & 1)
            return i;
    return size;
}

static size_t read_bytes(struct pg_memory_copy *copy, uint64_t address, uint8_t *bytes, size_t size, bool is_code)
{
    size_t done = 0;
    for (struct pg_copied_page *page; done < size && (page = page_at(copy, address + done));) {
        if (is_code && !page->holds_code) {
            page->holds_code = true;
            set_shortcut(copy, page);
        }
        size_t part = part_in_page(address + done, size - done), known = known_part(copy, page, address + done, part);
        memcpy(bytes + done, bytes_of(copy, page) + (address + done) % PG_COPY_PAGE_SIZE, known);
        done += known;
        if (known < part) {
            copy->met_unknown = true;
            break;
        }
    }
    return done;
}

size_t pg_memory_copy_read(struct pg_memory_copy *copy, uint64_t address, void *bytes, size_t size)
{
    return read_bytes(copy, address, bytes, size, false);
}

size_t pg_memory_copy_read_code(struct pg_memory_copy *copy, uint64_t address, void *bytes, size_t size)
{
    return read_bytes(copy, address, bytes, size, true);
}

bool pg_memory_copy_has_unknown(struct pg_memory_copy *copy, uint64_t address, size_t size)
{
    const struct pg_copied_page *page;
    for (size_t done = 0, part; done < size && (page = page_at(copy, address + done)); done += part) {
        part = part_in_page(address + done, size - done);
        if (known_part(copy, page, address + done, part) < part)
            return true;
    }
    return false;
}

static void note_write_in_page(struct pg_memory_copy *copy, struct pg_copied_page *page, uint64_t address, size_t size,
                               bool is_known)
{
    uint8_t *unknown = copy->unknown[page - copy->pages];
    if (!is_known && !page->has_unknown) {
        memset(unknown, 0, sizeof *copy->unknown);
        page->has_unknown = true;
    }
    for (size_t i = 0, at = address % PG_COPY_PAGE_SIZE; page->has_unknown && i < size; i++, at++)
        unknown[at / 8] = (uint8_t)((unknown[at / 8] & ~(1U << at % 8)) | (unsigned)!is_known << at % 8);
    if (page->holds_code) {
        page->holds_code = false;
        copy->generation++;
        copy->events |= PG_COPY_CHANGED_CODE;
    }
    set_shortcut(copy, page);
}

/* Without `bytes`, it leaves the content as it is. */
static size_t write_bytes(struct pg_memory_copy *copy, uint64_t address, const uint8_t *bytes, size_t size,
                          bool is_known)
{
    size_t done = 0;
    for (struct pg_copied_page *page; done < size && (page = page_at(copy, address + done));) {
        size_t part = part_in_page(address + done, size - done);
        if (bytes)
            memcpy(bytes_of(copy, page) + (address + done) % PG_COPY_PAGE_SIZE, bytes + done, part);
        note_write_in_page(copy, page, address + done, part, is_known);
        done += part;
    }
    return done;
}

size_t pg_memory_copy_write(struct pg_memory_copy *copy, uint64_t address, const void *bytes, size_t size)
{
    return write_bytes(copy, address, bytes, size, true);
}

bool pg_memory_copy_note_write(struct pg_memory_copy *copy, uint64_t address, size_t size, bool is_known)
{
    return write_bytes(copy, address, NULL, size, is_known) == size;
}
