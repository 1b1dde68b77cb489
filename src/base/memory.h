/* Allocation that does not return NULL.
 *
 * A failure unwinds the stack to the thread's innermost pg_guard, which returns it as an error. On the way it runs the
 * cleanup of every local variable that has one. So nothing leaks as long as all memory has an owner before the next
 * allocation: a variable declared with PG_AUTO_FREE or PG_CLEANUP, or an object that such a variable or the caller
 * will destroy. Containers stay consistent, and a cleanup must accept a half-built object and may not allocate.
 *
 * Never allocate while holding a lock, except under PG_HOLD_LOCK. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#include "base/error.h"

typedef struct pg_error *pg_task(void *context);

struct pg_error *pg_guard(pg_task *task, void *context);
_Noreturn void pg_out_of_memory(void);

/* Zeroed. Release with free. */
__attribute__((returns_nonnull)) void *pg_alloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *pg_realloc(void *old, size_t count, size_t size);
__attribute__((format(printf, 1, 2), returns_nonnull)) char *pg_format(const char *format, ...);

/* The path without links, or NULL if it leads nowhere. Unlike with realpath, NULL never means that memory ran out. */
char *pg_real_path(const char *path);

/* Zeroed address space that costs memory only where it is written, if it is large. */
void *pg_sparse_alloc(size_t size);
void pg_sparse_free(void *pages, size_t size);

/* Zeroed memory that will be used all over, in huge pages if it is large. */
void *pg_dense_alloc(size_t size);

/* Asks the kernel to fault the pages in for writing now, without changing their contents. Returns `pages`. */
void *pg_populate(void *pages, size_t size);

/* Releases the memory of pg_dense_alloc. */
void pg_dense_free(void *memory, size_t size);

/* Calls the function with the variable's address at the end of the scope. */
#define PG_CLEANUP(function) __attribute__((cleanup(function)))

/* Defines `destroy_variable`, a cleanup for a pointer that `destroy` releases. */
#define PG_DEFINE_POINTER_CLEANUP(type, destroy)                                                                       \
    static inline void destroy##_variable(__typeof__(type) **variable)                                                 \
    {                                                                                                                  \
        destroy(*variable);                                                                                            \
    }

PG_DEFINE_POINTER_CLEANUP(struct pg_error, pg_error_destroy)

/* Frees a pointer, or a PG_VEC's items, at the end of the scope. */
#define PG_AUTO_FREE __attribute__((cleanup(pg_free_first_member)))

static inline void pg_free_first_member(const void *owner)
{
    void *memory;
    __builtin_memcpy((void *)&memory, owner, sizeof memory);
    free(memory);
}

#define PG_LENGTH(array) (sizeof(array) / sizeof *(array))
#define PG_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PG_MAX(a, b) ((a) > (b) ? (a) : (b))
#define PG_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
