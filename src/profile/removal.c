#include "profile/removal.h"

#include "profile/count_changes.h"

struct remover {
    pg_nodes callees; /* of removed nodes; they have no parent yet; first, for PG_AUTO_FREE */
    struct pg_profile *profile;
    const struct pg_removal *removal;
    uint64_t removed_counts;
};

static void count_removed_lines(struct remover *remover, const struct pg_node *node)
{
    pg_count_add(&remover->removed_counts, pg_node_line_sum(node));
}

/* The counts of a duplicated inlinee are at the top level already, so they are neither moved nor counted. */
static void discard(struct remover *remover, const struct pg_node *node)
{
    if (node->attributes & PG_DUPLICATED_INTO_BASE && node->parent)
        return;
    count_removed_lines(remover, node);
    PG_EACH (child, &node->children) {
        if (!remover->removal->moves_callees) {
            discard(remover, child->node);
        } else if (!(child->node->attributes & PG_DUPLICATED_INTO_BASE)) {
            child->node->parent = NULL;
            pg_vec_push(&remover->callees, child->node);
        }
    }
}

/* Returns the sum of the totals of the nodes that it removes. */
static uint64_t remove_below(struct remover *remover, struct pg_node *node)
{
    struct pg_profile *profile = remover->profile;
    const struct pg_removal *removal = remover->removal;
    bool is_root = node == &profile->root, stays_as_frame = profile->kind.contexts && !removal->moves_callees;
    if (removal->removes_call_target)
        PG_KEEP_IF(call, &node->calls, !removal->removes_call_target(removal->context, node, call->name));
    uint64_t removed_total = 0;
    uint32_t kept = 0;
    PG_EACH (child, &node->children) {
        bool is_removed = removal->removes_node(removal->context, is_root ? NULL : node, child->node);
        if (is_removed && !stays_as_frame) {
            pg_count_add(&removed_total, child->node->total);
            discard(remover, child->node);
            if (is_root)
                profile->top_by_name.items[child->node->name] = NULL;
            continue;
        }
        if (is_removed) {
            count_removed_lines(remover, child->node);
            pg_node_clear(child->node);
        }
        pg_count_add(&removed_total, remove_below(remover, child->node));
        node->children.items[kept++] = *child;
    }
    node->children.count = kept;
    if (!profile->kind.contexts)
        node->total -= PG_MIN(removed_total, node->total);
    return removed_total;
}

static void graft(struct pg_profile *profile, struct pg_node *parent, struct pg_node *node)
{
    struct pg_node *existing = pg_node_find(profile, parent, node->site, node->name);
    if (!existing) {
        pg_node_attach(profile, parent, node->site, node);
        return;
    }
    if (node->has_samples)
        pg_node_add(profile, existing, node);
    pg_vtable_count_list vtables = pg_vtable_counts_of(&profile->vtables, node);
    PG_EACH (vtable, &vtables)
        pg_vtable_counts_add(&profile->vtables, existing, *vtable);
    PG_EACH (child, &node->children)
        graft(profile, existing, child->node);
}

uint64_t pg_profile_remove(struct pg_profile *profile, const struct pg_removal *removal)
{
    PG_AUTO_FREE struct remover remover = {.profile = profile, .removal = removal};
    pg_profile_sort_top(profile);
    remove_below(&remover, &profile->root);
    for (size_t i = 0; i < remover.callees.count; i++) {
        struct pg_node *callee = remover.callees.items[i];
        if (removal->removes_node(removal->context, NULL, callee)) {
            discard(&remover, callee);
            continue;
        }

        /* An inlinee by lines has no head count, and a function at the top level needs one. */
        if (!callee->head && callee->total && !profile->kind.contexts)
            callee->head = pg_node_entry_count(profile, callee);
        callee->attributes = 0;
        remove_below(&remover, callee);
        graft(profile, &profile->root, callee);
    }
    return remover.removed_counts;
}
