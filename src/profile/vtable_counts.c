#include "profile/vtable_counts.h"

#include "base/count.h"
#include "base/sort.h"

/* Without ranks, the names are ordered by their ids. */
static bool count_before(const struct pg_vtable_count *a, const struct pg_vtable_count *b, const uint32_t *ranks)
{
    if (a->location != b->location)
        return a->location < b->location;
    return ranks ? ranks[a->name] < ranks[b->name] : a->name < b->name;
}

PG_DEFINE_SORT(sort_counts, struct pg_vtable_count, count_before)

static void sort_and_sum(pg_vtable_count_list *list, const uint32_t *ranks)
{
    sort_counts(list->items, list->count, ranks);
    size_t kept = 0;
    PG_EACH (item, list) {
        if (kept && !count_before(&list->items[kept - 1], item, ranks))
            pg_count_add(&list->items[kept - 1].count, item->count);
        else
            list->items[kept++] = *item;
    }
    list->count = kept;
}

void pg_vtable_counts_add(struct pg_vtable_counts *counts, const struct pg_node *node, struct pg_vtable_count added)
{
    uint32_t index =
        pg_table_find_or_push(&counts->by_node, (uintptr_t)node, 0, &counts->lists, (pg_vtable_count_list){0});

    /* So that the memory of a merge follows the distinct counts, and not the number of inputs. */
    pg_vtable_count_list *list = &counts->lists.items[index];
    if (list->count && list->count + 1 >= list->capacity) {
        sort_and_sum(list, NULL);
        pg_vec_reserve(list, 2 * list->count);
    }
    pg_vec_push(list, added);
}

void pg_vtable_counts_list(const struct pg_vtable_counts *counts, const struct pg_node *node, const uint32_t *ranks,
                           pg_vtable_count_list *ret)
{
    pg_vtable_count_list own = pg_vtable_counts_of(counts, node);
    ret->count = 0;
    if (!own.count)
        return;
    pg_vec_append(ret, own.items, own.count);
    sort_and_sum(ret, ranks);
}

void pg_vtable_counts_deinit(struct pg_vtable_counts *counts)
{
    PG_EACH (list, &counts->lists)
        free(list->items);
    free(counts->lists.items);
    pg_table_deinit(&counts->by_node);
    *counts = (struct pg_vtable_counts){0};
}
