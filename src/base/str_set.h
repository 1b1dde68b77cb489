/* A set of byte strings, which may contain NULs. Each member has an id, counting from 1 in the order of arrival. A
 * zeroed set is empty. Only one thread may add at a time. Function names belong in base/names.h. */
#pragma once

#include "base/arena.h"
#include "base/str.h"
#include "base/table.h"
#include "base/vec.h"

struct pg_str_set {
    PG_VEC(struct pg_str) all; /* by id; once the set has a member, item 0 is the empty string */
    struct pg_table by_hash;
    struct pg_arena copies;
};

/* Returns the string's id, after adding a copy of the string if it is absent. */
uint32_t pg_str_set_intern(struct pg_str_set *set, struct pg_str string);

/* Returns the string's id, or 0 if it is absent. */
uint32_t pg_str_set_find(const struct pg_str_set *set, struct pg_str string);

/* The member is followed by a NUL, and lives as long as the set. */
static inline struct pg_str pg_str_set_at(const struct pg_str_set *set, uint32_t id)
{
    return set->all.items[id];
}

void pg_str_set_deinit(struct pg_str_set *set);
