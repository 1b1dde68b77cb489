#include "profile/node_list.h"

#include "base/sort.h"
#include "base/threads.h"
#include "profile/name_order.h"

enum { NODES_PER_PART = 2000, MOST_PARTS_FROM_ONE = 32, MOST_PARTS_AT_THE_TOP = 256, FEWEST_ROOTS_AT_THE_TOP = 16 };

struct listing_round {
    pg_u32s unfinished; /* indexes of parts; first, for PG_AUTO_FREE */
    const struct pg_profile *profile;
    enum pg_sibling_order order;
    pg_node_list *list;
};

/* The stack is popped from its end, so the sibling that comes last goes first. */
static bool sibling_after(const struct pg_listed_node *a, const struct pg_listed_node *b, const struct pg_names *names)
{
    if (a->node->site != b->node->site)
        return a->node->site > b->node->site;
    return pg_names_compare(names, a->name, b->name) > 0;
}

PG_DEFINE_SORT(sort_siblings, struct pg_listed_node, sibling_after)

static void push_node(const struct pg_profile *profile, const struct pg_node *node, uint16_t depth,
                      pg_listed_nodes *stack)
{
    __builtin_prefetch(node->children.items);
    if (node->has_samples || profile->kind.contexts)
        pg_vec_push(stack, (struct pg_listed_node){node, node->name, depth, node->has_samples});
}

static void push_children(const struct pg_profile *profile, const struct pg_node *parent, uint16_t depth,
                          pg_listed_nodes *stack)
{
    pg_node_prefetch_children(parent);
    for (uint32_t i = parent->children.count; i--;)
        push_node(profile, parent->children.items[i].node, depth, stack);
}

static void push_top_by_name(const struct pg_profile *profile, unsigned threads, pg_listed_nodes *stack)
{
    PG_AUTO_FREE pg_u32s names = {0};
    for (uint32_t name = 0; name < profile->top_by_name.count; name++)
        if (profile->top_by_name.items[name])
            pg_vec_push(&names, name);
    pg_sort_names(&profile->names, &names, threads);
    for (size_t i = names.count; i--;)
        push_node(profile, profile->top_by_name.items[names.items[i]], 0, stack);
}

static void part_deinit(struct pg_list_part *part)
{
    free(part->nodes.items);
    free(part->unvisited.items);
}

static struct pg_list_part take_part(struct pg_list_part *part)
{
    struct pg_list_part taken = *part;
    *part = (struct pg_list_part){0};
    return taken;
}

static void walk_part(void *context, unsigned worker, size_t index, size_t end)
{
    (void)worker, (void)end;
    const struct listing_round *round = context;

    /* Neighbouring parts share a cache line, so the work is done on a copy. */
    struct pg_list_part *home = &round->list->items[round->unfinished.items[index]];
    PG_CLEANUP(part_deinit) struct pg_list_part part = take_part(home);

    pg_listed_nodes *stack = &part.unvisited;
    while (stack->count && part.nodes.count < NODES_PER_PART) {
        struct pg_listed_node parent = stack->items[--stack->count];
        pg_vec_push(&part.nodes, parent);
        size_t first = stack->count;
        push_children(round->profile, parent.node, (uint16_t)PG_MIN(parent.depth + 1, PG_MAX_DEPTH), stack);
        if (round->order == PG_SIBLINGS_BY_SITE_AND_NAME && stack->count - first > 1)
            sort_siblings(stack->items + first, stack->count - first, &round->profile->names);
    }
    *home = take_part(&part);
}

/* Appends `count` parts that share out the subtrees of a stack. */
static void hand_out(const pg_listed_nodes *stack, size_t count, pg_node_list *list, pg_u32s *unfinished)
{
    for (size_t i = count; i--;) {
        size_t first = i * stack->count / count, end = (i + 1) * stack->count / count;
        pg_vec_push(unfinished, (uint32_t)list->count);
        pg_vec_push(list, (struct pg_list_part){0});
        pg_vec_append(&pg_vec_last(list).unvisited, stack->items + first, end - first);
    }
}

/* Puts new parts behind each part that stopped early. */
static void plan_next_round(struct listing_round *round)
{
    PG_AUTO_NODE_LIST pg_node_list old = *round->list;
    *round->list = (pg_node_list){0};
    round->unfinished.count = 0;
    PG_EACH (part, &old) {
        pg_vec_push(round->list, (struct pg_list_part){.nodes = part->nodes});
        part->nodes = (pg_listed_nodes){0};
        hand_out(&part->unvisited, PG_MIN(part->unvisited.count, MOST_PARTS_FROM_ONE), round->list, &round->unfinished);
    }
}

static void plan_first_round(struct listing_round *round, unsigned threads)
{
    PG_AUTO_FREE pg_listed_nodes top = {0};
    if (round->order == PG_SIBLINGS_BY_SITE_AND_NAME)
        push_top_by_name(round->profile, threads, &top);
    else
        push_children(round->profile, &round->profile->root, 0, &top);
    size_t count = PG_MIN((top.count + FEWEST_ROOTS_AT_THE_TOP - 1) / FEWEST_ROOTS_AT_THE_TOP, MOST_PARTS_AT_THE_TOP);
    hand_out(&top, count, round->list, &round->unfinished);
}

void pg_list_nodes(const struct pg_profile *profile, enum pg_sibling_order order, unsigned threads, pg_node_list *ret)
{
    PG_AUTO_FREE struct listing_round round = {.profile = profile, .order = order, .list = ret};
    for (plan_first_round(&round, threads); round.unfinished.count; plan_next_round(&round))
        pg_for_slices(threads, round.unfinished.count, 1, walk_part, &round);
}

void pg_node_list_deinit(pg_node_list *list)
{
    PG_EACH (part, list)
        part_deinit(part);
    free(list->items);
    *list = (pg_node_list){0};
}
