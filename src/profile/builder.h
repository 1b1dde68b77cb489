/* Adds children, lines and calls to a profile in any order, in time that stays nearly linear.
 *
 * A node keeps its lists sorted, so the functions of profile.h move every item behind a new one. That is the quickest
 * way for the short lists of almost all functions, but it is quadratic for a function with a million inlinees. The
 * builder leaves short lists to those functions. It appends to long ones, and sorts them when it is finished. Until
 * then, nothing but the builder may look at the lists of a node that it has added to. */
#pragma once

#include "profile/profile.h"

/* Set `profile`, and leave the rest zero. */
struct pg_builder {
    struct pg_profile *profile;

    pg_nodes unsorted;          /* the nodes that have a list to sort */
    struct pg_table node_state; /* by a node's address: what has been done to it */
    pg_nodes children;          /* of the nodes that have many */
    struct pg_table child_index;
};

/* Finds or adds a child, as pg_node_child does. */
struct pg_node *pg_builder_child(struct pg_builder *builder, struct pg_node *parent, pg_location site, uint32_t name);

/* These add to a count. A call's line must have been added before it. */
void pg_builder_add_line(struct pg_builder *builder, struct pg_node *node, pg_location location, uint64_t count);
void pg_builder_add_call(struct pg_builder *builder, struct pg_node *node, pg_location location, uint32_t name,
                         uint64_t count);

/* Does what pg_node_add_lines does. */
bool pg_builder_add_lines(struct pg_builder *builder, struct pg_node *to, const struct pg_node *from, uint64_t weight);

/* Sorts the long lists, and releases what the builder holds. It cannot fail, so it serves as a cleanup too. The builder
 * may be used again. */
void pg_builder_finish(struct pg_builder *builder);
#define PG_AUTO_BUILDER PG_CLEANUP(pg_builder_finish)
