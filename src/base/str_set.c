#include "base/str_set.h"

/* Strings with equal hashes take successive values of the table's narrow key. */
static uint32_t search(const struct pg_str_set *set, struct pg_str string, uint64_t hash, uint32_t *attempt)
{
    for (*attempt = 0;; ++*attempt) {
        uint32_t id = pg_table_get(&set->by_hash, hash, *attempt);
        if (!id || pg_str_equal(set->all.items[id], string))
            return id;
    }
}

uint32_t pg_str_set_intern(struct pg_str_set *set, struct pg_str string)
{
    uint64_t hash = pg_str_hash(string);
    uint32_t attempt, id = search(set, string, hash, &attempt);
    if (id)
        return id;
    if (!set->all.count)
        pg_vec_push(&set->all, pg_str_of(""));
    id = (uint32_t)set->all.count;
    string.data = pg_arena_copy(&set->copies, string.data, string.size);
    pg_vec_push(&set->all, string);
    pg_table_put(&set->by_hash, hash, attempt, id);
    return id;
}

uint32_t pg_str_set_find(const struct pg_str_set *set, struct pg_str string)
{
    uint32_t attempt;
    return search(set, string, pg_str_hash(string), &attempt);
}

void pg_str_set_deinit(struct pg_str_set *set)
{
    free(set->all.items);
    pg_table_deinit(&set->by_hash);
    pg_arena_deinit(&set->copies);
    *set = (struct pg_str_set){0};
}
