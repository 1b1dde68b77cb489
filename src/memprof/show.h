/* Heap profiles as text. */
#pragma once

#include "memprof/load.h"

struct pg_heap_view {
    const struct pg_heap_loader *loaded;
    const bool *chosen; /* for each function */
    /* Takes the text in pieces, since it is many times larger than the profile. */
    struct pg_error *(*write)(struct pg_str text);
};

/* Marks the functions whose name, mangled or not, holds `pattern`, or whose GUID it is or gives as 0xHEX. NULL marks
 * all. The caller frees `ret`, even after an error. */
struct pg_error *pg_heap_choose(const struct pg_heap *heap, const char *pattern, bool **ret);

/* A summary, then the chosen functions' records. `for_llvm` gives only the records, in the dialect that llvm-profdata
 * reads. */
struct pg_error *pg_heap_show(const struct pg_heap_view *view, bool for_llvm);

/* Tables of the largest and of the coldest contexts that pass through a chosen function. */
struct pg_error *pg_heap_show_top(const struct pg_heap_view *view, uint64_t count);
