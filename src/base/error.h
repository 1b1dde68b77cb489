/* Errors are returned objects; NULL means success. */
#pragma once

struct pg_error;

/* The first line of the message says what failed; further lines give the cause and the fix. */
__attribute__((format(printf, 1, 2), returns_nonnull)) struct pg_error *pg_error_new(const char *format, ...);

/* "PATH: cannot ACTION: " and the text of the errno value `number`. */
__attribute__((returns_nonnull)) struct pg_error *pg_error_system(int number, const char *action, const char *path);

/* Needs no memory. */
__attribute__((returns_nonnull)) struct pg_error *pg_error_no_memory(void);

const char *pg_error_message(const struct pg_error *error);
void pg_error_destroy(struct pg_error *error);

/* Returns `first` if it is an error, else `second`; destroys the other. */
struct pg_error *pg_error_first(struct pg_error *first, struct pg_error *second);

#define PG_TRY(call)                                                                                                   \
    do {                                                                                                               \
        struct pg_error *pg_failure = (call);                                                                          \
        if (pg_failure)                                                                                                \
            return pg_failure;                                                                                         \
    } while (0)
