/* Errors are returned objects; NULL means success. */
#pragma once

#include <stdbool.h>

#include "base/hint.h"

struct pg_error;

/* What went wrong, for callers that treat some failures differently from others. */
enum pg_error_kind {
    PG_ERROR_NO_MEMORY,   /* says nothing about the input, so a caller must never pass over it */
    PG_ERROR_SYSTEM,      /* a system call failed, or a file changed while it was read */
    PG_ERROR_NOT_FOUND,   /* a file does not exist, or only one of another build does */
    PG_ERROR_BAD_INPUT,   /* the input is damaged, or is not what it was given as */
    PG_ERROR_UNSUPPORTED, /* the input may be valid, but it exceeds a limit or needs what profgen lacks */
    PG_ERROR_USAGE,       /* the caller's options or arguments are wrong */
};

/* The first line of the message says what failed; further lines give the cause and the remedy, without naming any of
 * profgen's options. Like every function here that makes an error, this returns pg_error_no_memory() if there is no
 * memory for it. */
__attribute__((format(printf, 3, 4), returns_nonnull)) struct pg_error *
pg_error_hinted(enum pg_error_kind kind, enum pg_hint hint, const char *format, ...);

/* The same without a hint. */
#define pg_error_new(kind, ...) pg_error_hinted(kind, PG_HINT_NONE, __VA_ARGS__)

/* "PATH: cannot ACTION: " and the text of the errno value `number`, which also decides the kind. */
__attribute__((returns_nonnull)) struct pg_error *pg_error_system(int number, const char *action, const char *path);

/* Needs no memory. */
__attribute__((returns_nonnull)) struct pg_error *pg_error_no_memory(void);

/* A new error with the same kind, hint and message. The copy of NULL is NULL. */
struct pg_error *pg_error_copy(const struct pg_error *error);

enum pg_error_kind pg_error_kind(const struct pg_error *error);
enum pg_hint pg_error_hint(const struct pg_error *error);
const char *pg_error_message(const struct pg_error *error);

/* Whether `error`, which may be NULL, is a failure of this kind. */
bool pg_error_is(const struct pg_error *error, enum pg_error_kind kind);

/* Accepts NULL. */
void pg_error_destroy(struct pg_error *error);

/* Returns `first` if it is an error, else `second`; destroys the other. */
struct pg_error *pg_error_first(struct pg_error *first, struct pg_error *second);

#define PG_TRY(call)                                                                                                   \
    do {                                                                                                               \
        struct pg_error *pg_failure = (call);                                                                          \
        if (pg_failure)                                                                                                \
            return pg_failure;                                                                                         \
    } while (0)
