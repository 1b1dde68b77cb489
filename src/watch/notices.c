#include "watch/notices.h"

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/buffer.h"
#include "os/clock.h"

enum { QUIET_SECONDS = 24 * 60 * 60, MAX_WARNINGS = 1000 };

void pg_notices_note(const struct pg_notices *notices, const char *format, ...)
{
    char text[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    notices->note(text);
}

/* The names of a store's files have hexadecimal numbers. */
static uint64_t hash_without_numbers(const char *message)
{
    PG_AUTO_FREE pg_buffer rest = {0};
    for (const char *at = message; *at; at++)
        if (!isxdigit((unsigned char)*at))
            pg_vec_push(&rest, *at);
    return pg_str_hash(pg_buffer_str(&rest));
}

void pg_notices_warn(struct pg_notices *notices, const pg_warnings *warnings)
{
    if ((pg_now() - notices->since) / PG_SECOND >= QUIET_SECONDS) {
        pg_notices_deinit(notices);
        notices->since = pg_now();
    }
    PG_EACH (warning, warnings) {
        uint64_t hash = hash_without_numbers(pg_error_message(*warning));
        if (pg_table_get(&notices->given, hash, 0) || notices->given.count >= MAX_WARNINGS)
            continue;
        pg_table_put(&notices->given, hash, 0, 1);
        notices->warn(&(pg_warnings){warning, 1, 1});
    }
}

void pg_notices_deinit(struct pg_notices *notices)
{
    pg_table_deinit(&notices->given);
    notices->given = (struct pg_table){0};
}
