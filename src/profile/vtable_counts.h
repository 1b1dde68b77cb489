/* How often the virtual calls at a location went through each vtable. clang compares an object's vtable with the
 * frequent ones, and so need not load the function's address. Few profiles have such counts, so they are kept beside
 * the tree, where they cost its nodes no memory. */
#pragma once

#include "base/location.h"
#include "base/table.h"
#include "base/vec.h"

struct pg_node;

struct pg_vtable_count {
    pg_location location;
    uint64_t count;
    uint32_t name; /* of the vtable */
};

typedef PG_VEC(struct pg_vtable_count) pg_vtable_count_list;

/* A zeroed struct is empty. */
struct pg_vtable_counts {
    PG_VEC(pg_vtable_count_list) lists;
    struct pg_table by_node;
};

void pg_vtable_counts_add(struct pg_vtable_counts *counts, const struct pg_node *node, struct pg_vtable_count added);

/* A node's counts in no particular order, and perhaps with repeats that are to be added up. The list is borrowed, and
 * good until one of that node's counts is added. */
static inline pg_vtable_count_list pg_vtable_counts_of(const struct pg_vtable_counts *counts,
                                                       const struct pg_node *node)
{
    uint32_t index;
    return pg_table_find_index(&counts->by_node, (uintptr_t)node, 0, &index) ? counts->lists.items[index]
                                                                             : (pg_vtable_count_list){0};
}

/* Replaces the content of `ret` by a node's counts without repeats, by location and then by the rank of the name. */
void pg_vtable_counts_list(const struct pg_vtable_counts *counts, const struct pg_node *node, const uint32_t *ranks,
                           pg_vtable_count_list *ret);

/* Leaves the counts empty. */
void pg_vtable_counts_deinit(struct pg_vtable_counts *counts);
