/* The contexts are first put in preorder, where each subtree is a run of positions. Each task then takes a slice of
 * positions and builds its nodes backwards, so that children come before their parents. A node whose subtree goes on
 * beyond its slice is left for the end. Those are the ancestors of the slices' borders, so they are few.
 *
 *     position   0     1      2     3    |  4     5     6
 *     context    main  parse  next  peek |  eval  add   mul        parse has next and peek; eval has add and mul
 *     size       7     3      1     1    |  3     1     1          only main is left for the end
 */
#include "profgen/context/nodes.h"

#include "base/assert.h"
#include "base/sort.h"
#include "profgen/parts.h"

enum { IDS_PER_TASK = 4096, LEAST_NODES_PER_TASK = 256, TASKS_PER_THREAD = 32, PREFETCH_DISTANCE = 6 };
enum { MANY_CHILDREN = 2048 };

struct node_worker {
    PG_OWN_CACHE_LINES;
    struct pg_node lists; /* each node borrows these empty lines and calls, and then gets copies of their exact sizes */
    pg_u32s child_contexts;
};

struct node_builder {
    struct pg_profile *profile;
    const struct pg_counters *counters;
    const struct pg_context_trie *trie;
    pg_node_filler *fill;
    void *context;
    struct pg_context_list *list;

    uint32_t *sizes;     /* by id: the nodes of the subtree */
    uint32_t *positions; /* by id; at first counted from the parent's first child */
    uint32_t *ids;       /* by position */
    struct pg_profile_parts parts;
    PG_VEC(struct node_worker) workers;
};

static void measure_subtrees(struct node_builder *builder)
{
    for (uint32_t id = (uint32_t)pg_context_trie_size(builder->trie); --id;) {
        const struct pg_context *context = pg_context_at(builder->trie, id);
        PG_ASSERT(context->parent < id);
        if (context->name)
            builder->sizes[context->parent] += ++builder->sizes[id];
    }
}

static void list_siblings(const struct node_builder *builder, uint32_t id, pg_keyeds *ret)
{
    while (id) {
        const struct pg_context *context = pg_context_at(builder->trie, id);
        pg_vec_push(ret, (struct pg_keyed){pg_child_order(builder->profile, context->site, context->name), id});
        list_siblings(builder, atomic_load_explicit(&context->siblings[0], memory_order_relaxed), ret);
        id = atomic_load_explicit(&context->siblings[1], memory_order_relaxed);
    }
}

/* Two children can have the same order, since it is a hash. They then differ in their sites. */
static bool sibling_before(const struct pg_keyed *a, const struct pg_keyed *b, const void *trie)
{
    if (a->key != b->key)
        return a->key < b->key;
    return pg_context_at(trie, (uint32_t)a->value)->site < pg_context_at(trie, (uint32_t)b->value)->site;
}

PG_DEFINE_SORT(sort_siblings, struct pg_keyed, sibling_before)

static void order_children(void *context, unsigned worker, size_t first, size_t end)
{
    (void)worker;
    const struct node_builder *builder = context;
    PG_AUTO_FREE pg_keyeds children = {0};
    for (uint32_t id = (uint32_t)first; id < end; id++) {
        uint32_t child = atomic_load_explicit(&pg_context_at(builder->trie, id)->children, memory_order_relaxed);
        if (!child || builder->sizes[child] + (id != 0) == builder->sizes[id])
            continue; /* an only child keeps the position 0 */
        children.count = 0;
        list_siblings(builder, child, &children);
        sort_siblings(children.items, children.count, builder->trie);
        uint32_t position = 0;
        PG_EACH (sibling, &children) {
            builder->positions[sibling->value] = position;
            position += builder->sizes[sibling->value];
        }
    }
}

static void place_contexts(struct node_builder *builder)
{
    for (uint32_t id = 1, count = (uint32_t)pg_context_trie_size(builder->trie); id < count; id++) {
        const struct pg_context *context = pg_context_at(builder->trie, id);
        if (!context->name)
            continue;
        uint32_t above = builder->positions[context->parent];
        uint32_t position = builder->positions[id] += context->parent ? above + 1 : 0;
        builder->ids[position] = id;
        builder->list->depths[position] = context->parent ? builder->list->depths[above] + 1 : 0;
    }
}

static size_t end_of_subtree(const struct node_builder *builder, size_t position)
{
    return position + builder->sizes[builder->ids[position]];
}

#define COPY_LIST(part, list)                                                                                          \
    do {                                                                                                               \
        size_t bytes = (list)->count * sizeof *(list)->items;                                                          \
        (list)->items = bytes ? memcpy(pg_arena_alloc(&(part)->arena, bytes), (list)->items, bytes) : NULL;            \
        (list)->capacity = (list)->count;                                                                              \
    } while (0)

static void gather_children(const struct node_builder *builder, struct node_worker *worker, struct pg_profile *part,
                            size_t position, struct pg_node *node)
{
    size_t end = end_of_subtree(builder, position);
    worker->child_contexts.count = 0;
    for (size_t at = position + 1; at < end; at = end_of_subtree(builder, at))
        pg_vec_push(&worker->child_contexts, builder->ids[at]);
    uint32_t count = (uint32_t)worker->child_contexts.count;
    struct pg_child *children = count ? pg_arena_alloc(&part->arena, count * sizeof *children) : NULL;
    for (size_t i = 0, at = position + 1; i < count; i++, at = end_of_subtree(builder, at)) {
        struct pg_node *child = builder->list->nodes[at];
        children[i] = (struct pg_child){pg_child_order(part, child->site, child->name), child};
    }
    node->children.items = children;
    node->children.count = node->children.capacity = count;
}

/* Children come in the order of a hash, so inserting very many would be quadratic. Sorting afterwards is not, but for a
 * few children it would cost more than it saves. */
void pg_draft_add_inlined_call(const struct pg_node_draft *draft, const struct pg_node *callee, uint64_t count)
{
    struct pg_node *node = draft->node;
    node->has_samples = true;
    pg_count_add(&node->total, count);
    if (!draft->builder) {
        pg_count_add(pg_node_line(draft->part, node, callee->site), count);
        pg_count_add(pg_node_call(draft->part, node, callee->site, callee->name), count);
    } else {
        pg_builder_add_line(draft->builder, node, callee->site, count);
        pg_builder_add_call(draft->builder, node, callee->site, callee->name, count);
    }
}

static void fill_node(const struct node_builder *builder, struct pg_node_draft draft)
{
    if (draft.node->children.count < MANY_CHILDREN) {
        builder->fill(builder->context, &draft);
        return;
    }
    PG_AUTO_BUILDER struct pg_builder long_lists = {.profile = draft.part};
    draft.builder = &long_lists;
    builder->fill(builder->context, &draft);
}

static void build_node(const struct node_builder *builder, unsigned number, size_t position)
{
    struct node_worker *worker = &builder->workers.items[number];
    struct pg_profile *part = pg_profile_part(&builder->parts, number);
    const struct pg_context *context = pg_context_at(builder->trie, builder->ids[position]);
    struct pg_node *node = builder->list->nodes[position] = pg_node_create(part, context->name);
    node->site = context->site;
    node->lines = worker->lists.lines;
    node->calls = worker->lists.calls;
    builder->list->names[position] = context->name;
    gather_children(builder, worker, part, position, node);
    fill_node(builder,
              (struct pg_node_draft){node, builder->ids[position], worker->child_contexts.items, part, NULL, number});

    worker->lists.lines.items = node->lines.items;
    worker->lists.lines.capacity = node->lines.capacity;
    worker->lists.calls.items = node->calls.items;
    worker->lists.calls.capacity = node->calls.capacity;
    COPY_LIST(part, &node->lines);
    COPY_LIST(part, &node->calls);
    PG_EACH (child, &node->children)
        child->node->parent = node;
}

/* The trie and the counters lie in the order of ids, so each node would wait for them several times. */
static void prefetch_before(const struct node_builder *builder, size_t position)
{
    if (position < (size_t)2 * PREFETCH_DISTANCE)
        return;
    uint32_t far = builder->ids[position - (size_t)2 * PREFETCH_DISTANCE],
             near = builder->ids[position - PREFETCH_DISTANCE];
    const struct pg_counter_set *sets[] = {&builder->counters->ranges, &builder->counters->branches};
    __builtin_prefetch(pg_context_at(builder->trie, far));
    __builtin_prefetch(&builder->sizes[far]);
    for (size_t i = 0; i < PG_LENGTH(sets); i++) {
        if (far < sets[i]->starts.count)
            __builtin_prefetch(&sets[i]->starts.items[far]);
        __builtin_prefetch(pg_counters_in(sets[i], near).items);
    }
}

static void build_slice(void *context, unsigned worker, size_t first, size_t end)
{
    const struct node_builder *builder = context;
    for (size_t position = end; position-- > first;) {
        prefetch_before(builder, position);
        if (end_of_subtree(builder, position) <= end)
            build_node(builder, worker, position);
        else
            builder->list->nodes[position] = NULL;
    }
}

static void build_the_rest(struct node_builder *builder)
{
    const struct pg_context_list *list = builder->list;
    for (size_t position = list->count; position--;)
        if (!list->nodes[position])
            build_node(builder, 0, position);

    struct pg_profile *profile = builder->profile;
    pg_u32s *top = &builder->workers.items[0].child_contexts;
    top->count = 0;
    for (size_t at = 0; at < list->count; at = end_of_subtree(builder, at)) {
        pg_node_attach(profile, &profile->root, 0, list->nodes[at]);
        pg_vec_push(top, builder->ids[at]);
    }
    fill_node(builder, (struct pg_node_draft){&profile->root, 0, top->items, profile, NULL, 0});
}

static void node_builder_deinit(struct node_builder *builder)
{
    free(builder->sizes);
    free(builder->positions);
    free(builder->ids);
    pg_profile_parts_deinit(&builder->parts);
    PG_EACH (worker, &builder->workers)
        free(worker->child_contexts.items);
    free(builder->workers.items);
}

void pg_build_context_nodes(struct pg_profile *profile, const struct pg_counters *counters, unsigned threads,
                            pg_node_filler *fill, void *context, struct pg_context_list *list)
{
    const struct pg_context_trie *trie = &counters->named_contexts;
    PG_CLEANUP(node_builder_deinit) struct node_builder builder = {
        .profile = profile, .counters = counters, .trie = trie, .fill = fill, .context = context, .list = list};
    pg_profile_parts_init(&builder.parts, profile, threads);
    pg_vec_extend(&builder.workers, threads);
    size_t id_count = pg_context_trie_size(trie);
    builder.sizes = pg_alloc(id_count, sizeof *builder.sizes);
    builder.positions = pg_alloc(id_count, sizeof *builder.positions);
    measure_subtrees(&builder);
    pg_context_list_init(list, builder.sizes[0]);
    builder.ids = pg_realloc(NULL, list->count, sizeof *builder.ids);
    pg_for_slices(threads, list->count ? id_count : 0, IDS_PER_TASK, order_children, &builder);
    place_contexts(&builder);

    size_t slice_size = PG_MAX(list->count / threads / TASKS_PER_THREAD, LEAST_NODES_PER_TASK);
    pg_for_slices(threads, list->count, slice_size, build_slice, &builder);
    build_the_rest(&builder);
}
