/* The public functions that read a profile's tree. A public node is an internal one under another name. */
#include "library/handles.h"

static const struct pg_node *inner(const struct profgen_node *node)
{
    return (const struct pg_node *)node;
}

static struct profgen_location outer(pg_location location)
{
    return (struct profgen_location){pg_location_line(location), pg_location_discriminator(location)};
}

const struct profgen_node *profgen_child(const struct profgen_profile *profile, const struct profgen_node *node,
                                         size_t index)
{
    const struct pg_node *parent = node ? inner(node) : &profile->profile->root;
    return index < parent->children.count ? (const struct profgen_node *)parent->children.items[index].node : NULL;
}

const char *profgen_name(const struct profgen_profile *profile, const struct profgen_node *node)
{
    return pg_names_text(&profile->profile->names, inner(node)->name).data;
}

uint64_t profgen_total_count(const struct profgen_node *node)
{
    return inner(node)->total;
}

uint64_t profgen_head_count(const struct profgen_node *node)
{
    return inner(node)->head;
}

struct profgen_location profgen_call_site(const struct profgen_node *node)
{
    return outer(inner(node)->site);
}

bool profgen_line(const struct profgen_node *node, size_t index, struct profgen_location *location, uint64_t *count)
{
    if (index >= inner(node)->lines.count)
        return false;
    *location = outer(inner(node)->lines.items[index].location);
    *count = inner(node)->lines.items[index].count;
    return true;
}

bool profgen_call(const struct profgen_profile *profile, const struct profgen_node *node, size_t index,
                  struct profgen_location *location, const char **callee, uint64_t *count)
{
    if (index >= inner(node)->calls.count)
        return false;
    const struct pg_call *call = &inner(node)->calls.items[index];
    *location = outer(call->location);
    *callee = pg_names_text(&profile->profile->names, call->name).data;
    *count = call->count;
    return true;
}
