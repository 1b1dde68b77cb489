#include "profgen/context/list.h"

void pg_context_list_init(struct pg_context_list *list, size_t count)
{
    list->nodes = (struct pg_node **)pg_realloc(NULL, count, sizeof *list->nodes);
    list->names = pg_realloc(NULL, count, sizeof *list->names);
    list->depths = pg_realloc(NULL, count, sizeof *list->depths);
    list->count = count;
}

static size_t count_below(const struct pg_node *node)
{
    size_t count = node->children.count;
    PG_EACH (child, &node->children)
        count += count_below(child->node);
    return count;
}

/* Returns the next free position. */
static size_t list_below(struct pg_context_list *list, size_t position, const struct pg_node *node, uint32_t depth)
{
    PG_EACH (child, &node->children) {
        list->nodes[position] = child->node;
        list->names[position] = child->node->name;
        list->depths[position] = depth;
        position = list_below(list, position + 1, child->node, depth + 1);
    }
    return position;
}

void pg_context_list_of(struct pg_context_list *list, struct pg_profile *profile)
{
    pg_profile_sort_top(profile);
    pg_context_list_init(list, count_below(&profile->root));
    list_below(list, 0, &profile->root, 0);
}

void pg_context_list_deinit(struct pg_context_list *list)
{
    free((void *)list->nodes);
    free(list->names);
    free(list->depths);
    *list = (struct pg_context_list){0};
}
