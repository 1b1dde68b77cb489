#include "profile/outline.h"

#include "base/demangle.h"
#include "base/short_name.h"
#include "base/threads.h"
#include "profile/name_order.h"
#include "profile/node_list.h"

enum { SLICE_SIZE = 2048 };

static bool target_before(const struct pg_call *a, const struct pg_call *b, const uint32_t *ranks)
{
    return a->count != b->count ? a->count > b->count : ranks[a->name] < ranks[b->name];
}

PG_DEFINE_SORT(sort_targets, struct pg_call, target_before)

/* The entries whose descendants are still being added, by depth. */
struct open_entries {
    uint32_t indexes[PG_MAX_DEPTH];
    uint16_t count;
};

/* Ends the open entries from `depth` on, and drops each that leads to no samples. */
static void close_entries(struct pg_outline *outline, struct open_entries *open, uint16_t depth)
{
    while (open->count > depth) {
        uint32_t index = open->indexes[--open->count];
        struct pg_outline_entry *entry = &outline->entries.items[index];
        entry->end = (uint32_t)outline->entries.count;
        if (outline->profile->kind.contexts && !entry->is_function && entry->end == index + 1)
            outline->entries.count--;
    }
}

/* This is the one serial pass, so it reads only the list and never a node. */
static struct pg_error *add_entries(struct pg_outline *outline, const pg_node_list *list)
{
    const struct pg_profile *profile = outline->profile;
    size_t count = 0;
    PG_EACH (part, list)
        count += part->nodes.count;
    pg_vec_reserve(&outline->entries, count);
    struct open_entries open = {0};
    PG_EACH (part, list) {
        PG_EACH (listed, &part->nodes) {
            if (listed->depth == PG_MAX_DEPTH)
                return pg_error_hinted(
                    PG_ERROR_UNSUPPORTED, PG_HINT_SHORTEN_CONTEXTS,
                    "a context or inline chain from %s has more than %d frames",
                    pg_names_text(&profile->names, outline->entries.items[open.indexes[0]].node->name).data,
                    PG_MAX_DEPTH);
            close_entries(outline, &open, listed->depth);
            size_t index = outline->entries.count++;
            bool is_function = profile->kind.contexts ? listed->has_samples : !listed->depth;
            outline->entries.items[index] = (struct pg_outline_entry){listed->node, 0, listed->depth, is_function};
            open.indexes[open.count++] = (uint32_t)index;
            if (is_function)
                pg_vec_push(&outline->functions, (struct pg_keyed){0, index});
        }
    }
    close_entries(outline, &open, 0);
    return NULL;
}

/* Several threads may mark a name. Looking first keeps them from taking its cache line from one another. */
static void mark_used(uint32_t *mark)
{
    if (!__atomic_load_n(mark, __ATOMIC_RELAXED))
        __atomic_store_n(mark, 1, __ATOMIC_RELAXED);
}

/* Marks the names in use in `ranks`, and gives the functions their sort keys. */
static void survey_entries(void *context, unsigned worker, size_t first, size_t end)
{
    (void)worker;
    struct pg_outline *outline = context;
    size_t function;
    PG_PARTITION(function, outline->functions.count, outline->functions.items[function].value < first);
    for (const struct pg_outline_entry *entry = outline->entries.items + first; entry < outline->entries.items + end;
         entry++) {
        pg_outline_prefetch(outline, entry);
        mark_used(&outline->ranks.items[entry->node->name]);
        PG_EACH (call, &entry->node->calls)
            mark_used(&outline->ranks.items[call->name]);
        pg_vtable_count_list vtables = pg_vtable_counts_of(&outline->profile->vtables, entry->node);
        PG_EACH (vtable, &vtables)
            mark_used(&outline->ranks.items[vtable->name]);
        if (entry->is_function)
            outline->functions.items[function++].key = ~entry->node->total;
    }
}

static void rank_names(struct pg_outline *outline, unsigned threads)
{
    for (uint32_t id = 0; id < outline->ranks.count; id++)
        if (outline->ranks.items[id])
            pg_vec_push(&outline->names, id);
    pg_sort_names(&outline->profile->names, &outline->names, threads);
    for (uint32_t rank = 0; rank < outline->names.count; rank++)
        outline->ranks.items[outline->names.items[rank]] = rank;
}

static struct pg_error *list_entries(struct pg_outline *outline, unsigned threads)
{
    PG_AUTO_NODE_LIST pg_node_list list = {0};
    pg_list_nodes(outline->profile, PG_SIBLINGS_BY_SITE_AND_NAME, threads, &list);
    return add_entries(outline, &list);
}

struct pg_error *pg_outline_init(struct pg_outline *outline, const struct pg_profile *profile, unsigned threads)
{
    *outline = (struct pg_outline){.profile = profile};
    PG_TRY(list_entries(outline, threads));
    pg_vec_extend(&outline->ranks, profile->names.all.count);
    pg_for_slices(threads, outline->entries.count, SLICE_SIZE, survey_entries, outline);
    rank_names(outline, threads);
    pg_sort_keyed(outline->functions.items, outline->functions.count);
    return NULL;
}

void pg_outline_deinit(struct pg_outline *outline)
{
    free(outline->names.items);
    free(outline->ranks.items);
    free(outline->entries.items);
    free(outline->functions.items);
}

uint32_t pg_outline_inlinee_count(const struct pg_outline *outline, const struct pg_outline_entry *entry)
{
    uint32_t count = 0;
    for (const struct pg_outline_entry *inlinee = entry; pg_next_inlinee(outline, entry, &inlinee);)
        count++;
    return count;
}

void pg_outline_take_targets(const struct pg_outline *outline, const struct pg_node *node, pg_location location,
                             uint32_t *next_call, pg_call_targets *ret)
{
    ret->count = 0;
    for (; *next_call < node->calls.count && node->calls.items[*next_call].location == location; ++*next_call)
        pg_vec_push(ret, node->calls.items[*next_call]);
    if (ret->count > 1)
        sort_targets(ret->items, ret->count, outline->ranks.items);
}

static void put_frames(pg_buffer *out, const struct pg_profile *profile, const struct pg_node *node, unsigned flags,
                       size_t room)
{
    if (flags & PG_LABEL_CONTEXT && node->parent != &profile->root) {
        put_frames(out, profile, node->parent, flags, PG_LABEL_CALLER_ROOM);
        pg_vec_push(out, ':');
        pg_buffer_location(out, node->site);
        pg_buffer_text(out, " @ ");
    }
    struct pg_str name = pg_names_text(&profile->names, node->name);
    if (flags & PG_LABEL_SHORT)
        pg_demangle_to_fit(name, room, out);
    else if (flags & PG_LABEL_DEMANGLED)
        pg_demangle(name, out);
    else
        pg_buffer_put(out, name);
}

void pg_buffer_label(pg_buffer *out, const struct pg_profile *profile, const struct pg_node *node, unsigned flags)
{
    put_frames(out, profile, node, flags, PG_LABEL_ROOM);
}
