#include "base/memory.h"

#include <errno.h>
#include <malloc.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>

enum { HUGE_PAGE = 2 << 20, CACHE_LINE = 64, DENSE_MINIMUM = HUGE_PAGE };

/* Sparse memory is populated at once up to the first size, and is in huge pages up to the second. */
enum { LARGEST_POPULATED = 1 << 20, LARGEST_IN_HUGE_PAGES = 64 << 20 };

struct guard {
    jmp_buf resume;
    struct guard *outer;
    volatile bool unwinding;
};

static _Thread_local struct guard *innermost_guard;

/* The cleanup of the outermost frame below a guard, and so the place where unwinding ends. */
static void stop_unwinding(struct guard **guard)
{
    if ((*guard)->unwinding)
        longjmp((*guard)->resume, 1);
}

__attribute__((noinline)) static struct pg_error *run_guarded(struct guard *guard, pg_task *task, void *context)
{
    __attribute__((cleanup(stop_unwinding), unused)) struct guard *catcher = guard;
    return task(context);
}

struct pg_error *pg_guard(pg_task *task, void *context)
{
    struct guard guard = {.outer = innermost_guard};
    if (setjmp(guard.resume)) {
        innermost_guard = guard.outer;
        return pg_error_no_memory();
    }
    innermost_guard = &guard;
    struct pg_error *error = run_guarded(&guard, task, context);
    innermost_guard = guard.outer;
    return error;
}

/* The unwinder asks at each frame whether to go on. It runs out of frames only if one lacks unwind tables. */
static _Unwind_Reason_Code continue_unwinding(int version, _Unwind_Action actions, _Unwind_Exception_Class class,
                                              struct _Unwind_Exception *exception, struct _Unwind_Context *frame,
                                              void *guard)
{
    (void)version, (void)class, (void)exception, (void)frame;
    if (actions & _UA_END_OF_STACK)
        longjmp(((struct guard *)guard)->resume, 1);
    return _URC_NO_REASON;
}

/* A plain longjmp would skip the cleanup attributes of the frames between, and leak what they own. Forced unwinding,
 * which thread cancellation also uses, runs them, provided that the code is compiled with -fexceptions. */
_Noreturn void pg_out_of_memory(void)
{
    static _Thread_local struct _Unwind_Exception exception;
    struct guard *guard = innermost_guard;
    if (!guard)
        abort();
    guard->unwinding = true;
    _Unwind_ForcedUnwind(&exception, continue_unwinding, guard);
    longjmp(guard->resume, 1);
}

static void *checked(void *memory)
{
    if (!memory)
        pg_out_of_memory();
    return memory;
}

/* One fault for a huge page costs far less than 512 for small ones. The advice covers all pages of the block, because
 * it would otherwise split the block's mapping, and realloc could then no longer move that without copying. */
static void *prefer_huge_pages(void *block, size_t size)
{
    if (size >= HUGE_PAGE) {
        size_t lead = (uintptr_t)block % (size_t)getpagesize();
        madvise((char *)block - lead, lead + malloc_usable_size(block), MADV_HUGEPAGE);
    }
    return block;
}

void *pg_alloc(size_t count, size_t size)
{
    return prefer_huge_pages(checked(calloc(PG_MAX(count, 1), size)), count * size);
}

void *pg_realloc(void *old, size_t count, size_t size)
{
    return prefer_huge_pages(checked(reallocarray(old, PG_MAX(count, 1), size)), count * size);
}

char *pg_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}

char *pg_real_path(const char *path)
{
    char *real = realpath(path, NULL);
    if (!real && errno == ENOMEM)
        pg_out_of_memory();
    return real;
}

static void *map_pages(size_t size)
{
    void *pages =
        mmap(NULL, PG_MAX(size, 1), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return checked(pages == MAP_FAILED ? NULL : pages);
}

/* Linux has had this since 5.14, and glibc has named it since 2.35. Older kernels refuse it, which only costs time. */
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

/* A page that is read before it is written faults twice, and the second fault interrupts the other threads. */
void *pg_populate(void *pages, size_t size)
{
    madvise(pages, size, MADV_POPULATE_WRITE);
    return pages;
}

static size_t whole_huge_pages(size_t size)
{
    return (size + HUGE_PAGE - 1) & ~(size_t)(HUGE_PAGE - 1);
}

/* The size is a multiple of a huge page. */
static void *map_huge_pages(size_t size)
{
    char *pages = map_pages(size + HUGE_PAGE);
    size_t lead = whole_huge_pages((uintptr_t)pages) - (uintptr_t)pages;
    if (lead)
        munmap(pages, lead);
    munmap(pages + lead + size, HUGE_PAGE - lead);
    madvise(pages + lead, size, MADV_HUGEPAGE);
    return pages + lead;
}

void *pg_sparse_alloc(size_t size)
{
    if (size <= LARGEST_POPULATED)
        return pg_populate(map_pages(size), size);
    size = whole_huge_pages(size);
    return size <= LARGEST_IN_HUGE_PAGES ? map_huge_pages(size) : map_pages(size);
}

void pg_sparse_free(void *pages, size_t size)
{
    if (pages)
        munmap(pages, size <= LARGEST_POPULATED ? PG_MAX(size, 1) : whole_huge_pages(size));
}

void *pg_dense_alloc(size_t size)
{
    if (size < DENSE_MINIMUM)
        return memset(checked(aligned_alloc(CACHE_LINE, (size / CACHE_LINE + 1) * CACHE_LINE)), 0, size);
    size = whole_huge_pages(size);

    /* Unlike populating, a fault does not hold up the other threads that map memory. */
    char *pages = map_huge_pages(size);
    for (size_t at = 0; at < size; at += HUGE_PAGE)
        ((volatile char *)pages)[at] = 0;
    return pg_populate(pages, size);
}

void pg_dense_free(void *memory, size_t size)
{
    if (size < DENSE_MINIMUM)
        free(memory);
    else
        pg_sparse_free(memory, size);
}
