/* Faulting memory in takes a sixth of the time in huge pages that it takes in small ones, but most systems give huge
 * pages only on request. malloc has no call for that. So this takes large blocks from a heap, asks for huge pages
 * there, and frees the blocks untouched. The request then holds for whatever malloc puts in their place. */
#include "base/heap_tuning.h"

#include <limits.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* malloc maps a block above 32 MiB apart, and the heap of a further thread holds 64 MiB. */
enum { LARGEST_IN_HEAP = 32 << 20, BLOCK_SIZE = 31 << 20, MAIN_BLOCKS = 8, THREAD_BLOCKS = 2 };

/* Among more threads, each uses too little memory to fill huge pages. */
enum { MOST_TUNED_THREADS = 8 };

static bool is_tuned;

static void request_huge_pages(unsigned blocks)
{
    char *block = blocks ? malloc(BLOCK_SIZE) : NULL;
    if (!block)
        return;
    madvise(block - (uintptr_t)block % (size_t)getpagesize(), BLOCK_SIZE, MADV_HUGEPAGE);
    request_huge_pages(blocks - 1);
    free(block);
}

static rlim_t limit_of(int resource)
{
    struct rlimit limit = {0};
    getrlimit((unsigned)resource, &limit);
    return limit.rlim_cur;
}

void pg_tune_heap(void)
{
    /* The heap of each further thread takes 64 MiB of addresses. Together they get an eighth of a limit. */
    rlim_t addresses = limit_of(RLIMIT_AS), heaps = addresses / (512 << 20) + 1;
    if (heaps < INT_MAX)
        mallopt(M_ARENA_MAX, (int)heaps);

    /* Memory that is handed back to the kernel would only be faulted in again. */
    if (addresses != RLIM_INFINITY || limit_of(RLIMIT_DATA) != RLIM_INFINITY ||
        !mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP))
        return;
    mallopt(M_TRIM_THRESHOLD, (MAIN_BLOCKS + 1) * BLOCK_SIZE);
    mallopt(M_TOP_PAD, 1 << 20);

    /* With this variable, which meson sets for every test, malloc would write to every byte of the blocks. */
    if (getenv("MALLOC_PERTURB_"))
        return;
    request_huge_pages(MAIN_BLOCKS);
    is_tuned = true;
}

void pg_tune_heap_of_thread(size_t threads)
{
    if (is_tuned && threads <= MOST_TUNED_THREADS)
        request_huge_pages(THREAD_BLOCKS);
}
