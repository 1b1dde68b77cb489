/* The recorder's side of the file that shared.h describes. */
#pragma once

#include "rare/plan.h"

/* Start from PG_NO_EXCHANGE. */
struct pg_rare_exchange {
    int file, knock, watcher; /* the last is an inotify descriptor that sees `knock` being opened */
    char *bytes;
    size_t size;
    pg_u64s counts_offsets; /* by plan */
    char *setting;          /* the value of PG_RARE_VARIABLE */
};

#define PG_NO_EXCHANGE ((struct pg_rare_exchange){.file = -1, .knock = -1, .watcher = -1})

/* Fails if this process's own seccomp filters, which a command inherits, could kill it for patching its code. */
struct pg_error *pg_rare_exchange_open(struct pg_rare_exchange *exchange, const struct pg_counting_plan *plans,
                                       size_t count);

static inline const void *pg_rare_exchange_counts(const struct pg_rare_exchange *exchange, size_t plan)
{
    return exchange->bytes + exchange->counts_offsets.items[plan];
}

/* The number of processes in which the plan's binary has met this outcome. */
unsigned pg_rare_exchange_outcomes(const struct pg_rare_exchange *exchange, size_t plan, enum pg_rare_outcome outcome);

/* Whether a process has stood down because of its seccomp filters. Ask only once. */
bool pg_rare_exchange_was_knocked(const struct pg_rare_exchange *exchange);

void pg_rare_exchange_close(struct pg_rare_exchange *exchange);
