#include "base/names.h"

#include <inttypes.h>
#include <md5.h>
#include <stdio.h>

#include "base/lock.h"

/* Texts with equal hashes take successive values of the table's narrow key. */
static uint32_t search(const struct pg_names *names, struct pg_str text, bool hashed, uint64_t hash, uint32_t *attempt)
{
    for (*attempt = 0;; ++*attempt) {
        uint32_t id = pg_table_get(&names->by_hash, hash, *attempt);
        if (!id || (names->all.items[id].hashed == hashed && pg_str_equal(names->all.items[id].text, text)))
            return id;
    }
}

static uint32_t intern(struct pg_names *names, struct pg_name name, uint64_t hash)
{
    uint32_t attempt, id = search(names, name.text, name.hashed, hash, &attempt);
    if (id)
        return id;
    if (!names->all.count)
        pg_vec_push(&names->all, (struct pg_name){.text = {"", 0}});
    id = (uint32_t)names->all.count;
    name.text.data = pg_arena_copy(&names->strings, name.text.data, name.text.size);
    pg_vec_push(&names->all, name);
    pg_table_put(&names->by_hash, hash, attempt, id);
    return id;
}

uint32_t pg_names_intern(struct pg_names *names, struct pg_str text)
{
    return intern(names, (struct pg_name){.text = text}, pg_str_hash(text));
}

uint32_t pg_shared_names_intern(struct pg_shared_names *shared, struct pg_str text)
{
    uint64_t hash = pg_str_hash(text);
    PG_HOLD_LOCK(&shared->lock);
    return intern(shared->names, (struct pg_name){.text = text}, hash);
}

uint32_t pg_names_intern_guid(struct pg_names *names, uint64_t guid)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, guid);
    return intern(names, (struct pg_name){pg_str_of(text), guid, true}, pg_str_hash(pg_str_of(text)));
}

uint32_t pg_names_find(const struct pg_names *names, struct pg_str text)
{
    uint32_t attempt;
    return search(names, text, false, pg_str_hash(text), &attempt);
}

uint64_t pg_guid_of(struct pg_str text)
{
    MD5_CTX context;
    uint8_t digest[MD5_DIGEST_LENGTH];
    uint64_t guid;
    MD5Init(&context);
    MD5Update(&context, (const uint8_t *)text.data, text.size);
    MD5Final(digest, &context);
    memcpy(&guid, digest, sizeof guid);
    return guid;
}

int pg_names_compare(const struct pg_names *names, uint32_t a, uint32_t b)
{
    const struct pg_name *first = &names->all.items[a], *second = &names->all.items[b];
    if (first->hashed != second->hashed)
        return first->hashed ? -1 : 1;
    return first->hashed ? PG_COMPARE(first->guid, second->guid) : pg_str_compare(first->text, second->text);
}

void pg_names_deinit(struct pg_names *names)
{
    free(names->all.items);
    pg_table_deinit(&names->by_hash);
    pg_arena_deinit(&names->strings);
    *names = (struct pg_names){0};
}
