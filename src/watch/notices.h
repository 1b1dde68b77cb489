/* What a watcher tells its user. It runs for weeks, so a lasting cause must not fill the log. */
#pragma once

#include "base/table.h"
#include "base/warnings.h"

/* Set the functions, and zero the rest. */
struct pg_notices {
    void (*note)(const char *text);
    void (*warn)(const pg_warnings *warnings);
    struct pg_table given; /* the hashes of the warnings since `since` */
    uint64_t since;        /* a time of pg_now */
};

__attribute__((format(printf, 2, 3))) void pg_notices_note(const struct pg_notices *notices, const char *format, ...);

/* Passes on each warning, unless one that differs at most in its numbers was passed on within about a day. */
void pg_notices_warn(struct pg_notices *notices, const pg_warnings *warnings);
void pg_notices_deinit(struct pg_notices *notices);
