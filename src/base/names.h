/* Function names as dense ids from 1; 0 is no name. Only one thread may use a table at a time. A zeroed table is
 * empty. */
#pragma once

#include <pthread.h>

#include "base/arena.h"
#include "base/str.h"
#include "base/table.h"
#include "base/vec.h"

struct pg_name {
    struct pg_str text; /* ends in a NUL */
    uint64_t guid;      /* 0 until asked for */
    bool hashed;        /* only the GUID is known, and the text is its decimal form */
};

struct pg_names {
    PG_VEC(struct pg_name) all;
    struct pg_table by_hash;
    struct pg_arena strings;
};

/* Returns the name's id, after adding a copy of the name if it is new. */
uint32_t pg_names_intern(struct pg_names *names, struct pg_str text);
uint32_t pg_names_intern_guid(struct pg_names *names, uint64_t guid);

/* Returns 0 if the name was never interned. */
uint32_t pg_names_find(const struct pg_names *names, struct pg_str text);

/* The string lives as long as the table. */
static inline struct pg_str pg_names_text(const struct pg_names *names, uint32_t id)
{
    return names->all.items[id].text;
}

/* LLVM's identifier of a function: the low 64 bits of its name's MD5. */
uint64_t pg_guid_of(struct pg_str text);

static inline uint64_t pg_name_guid(const struct pg_name *name)
{
    return name->guid || name->hashed ? name->guid : pg_guid_of(name->text);
}

/* The name's GUID, which is computed on first use and then cached. */
static inline uint64_t pg_names_guid(struct pg_names *names, uint32_t id)
{
    struct pg_name *name = &names->all.items[id];
    if (!name->guid)
        name->guid = pg_name_guid(name);
    return name->guid;
}

/* clang's -funique-internal-linkage-names adds this and a number to a name. */
#define PG_UNIQUE_SUFFIX ".__uniq."

/* A name that has no such suffix, or consists of nothing else, is returned whole. */
static inline struct pg_str pg_name_without_unique_suffix(struct pg_str name)
{
    const char *suffix = pg_str_find(name, PG_UNIQUE_SUFFIX);
    return suffix && suffix != name.data ? pg_str_until(name, suffix) : name;
}

/* The order of profiles: hashed names first, by number, then the others by their bytes. */
int pg_names_compare(const struct pg_names *names, uint32_t a, uint32_t b);

void pg_names_deinit(struct pg_names *names);

/* Lets several threads intern into one table, which nobody may read meanwhile. */
struct pg_shared_names {
    struct pg_names *names;
    pthread_mutex_t lock;
};

uint32_t pg_shared_names_intern(struct pg_shared_names *shared, struct pg_str text);
