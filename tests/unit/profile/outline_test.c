/* The parallel outline, against the plain recursion that defines it. */
#include "profile/outline.h"

#include "random_tree.h"

static bool leads_to_samples(const struct pg_profile *profile, const struct pg_node *node)
{
    bool found = node->has_samples;
    for (uint32_t i = 0; !found && profile->kind.contexts && i < node->children.count; i++)
        found = leads_to_samples(profile, node->children.items[i].node);
    return found;
}

/* The entries from `first` up to `end` must be all that lies below the parent. */
static void check_children(const struct pg_outline *outline, const struct pg_node *parent, size_t depth, size_t first,
                           size_t end)
{
    const struct pg_profile *profile = outline->profile;
    size_t missing = 0, at = first;
    PG_EACH (child, &parent->children)
        missing += leads_to_samples(profile, child->node);
    for (const struct pg_node *last = NULL; at < end; at = outline->entries.items[at].end, missing--) {
        const struct pg_outline_entry *entry = &outline->entries.items[at];
        const struct pg_node *node = entry->node;
        assert_true(node->parent == parent && entry->depth == depth && leads_to_samples(profile, node));
        assert_int_equal(entry->is_function, profile->kind.contexts ? node->has_samples : !depth);
        assert_true(!last || last->site < node->site ||
                    (last->site == node->site && pg_names_compare(&profile->names, last->name, node->name) < 0));
        check_children(outline, node, depth + 1, at + 1, entry->end);
        last = node;
    }
    assert_true(at == end && !missing);
}

static void check_names(const struct pg_outline *outline)
{
    const struct pg_names *names = &outline->profile->names;
    PG_AUTO_FREE bool *used = pg_alloc(names->all.count, sizeof *used);
    PG_EACH (entry, &outline->entries) {
        used[entry->node->name] = true;
        PG_EACH (call, &entry->node->calls)
            used[call->name] = true;
    }
    for (size_t rank = 0; rank < outline->names.count; rank++) {
        uint32_t id = outline->names.items[rank];
        assert_true(used[id] && outline->ranks.items[id] == rank);
        assert_true(!rank || pg_names_compare(names, outline->names.items[rank - 1], id) < 0);
        used[id] = false;
    }
    assert_null(memchr(used, true, names->all.count));
}

TEST(entries_and_names_are_complete_and_sorted)
{
    for (unsigned round = 0; round < 6; round++) {
        PG_AUTO_PROFILE struct pg_profile profile = {0};
        make_random_tree(&profile, round % 2, round < 2 ? 100 : 20000, round);
        PG_AUTO_OUTLINE struct pg_outline outline = {0};
        assert_ok(pg_outline_init(&outline, &profile, round));
        check_children(&outline, &profile.root, 0, 0, outline.entries.count);
        check_names(&outline);
    }
}

TEST(a_chain_may_be_as_deep_as_the_limit_and_no_deeper)
{
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    uint32_t name = pg_names_intern(&profile.names, pg_str_of("f"));
    struct pg_node *node = &profile.root;
    for (size_t frames = 1; frames <= PG_MAX_DEPTH + 1; frames++) {
        node = pg_node_child(&profile, node, 0, name);
        node->has_samples = true;
        PG_AUTO_OUTLINE struct pg_outline outline = {0};
        if (frames == PG_MAX_DEPTH)
            assert_ok(pg_outline_init(&outline, &profile, 2));
        if (frames > PG_MAX_DEPTH)
            assert_fails(pg_outline_init(&outline, &profile, 2), "from f has more than 4096 frames");
    }
}

TEST_MAIN(cmocka_unit_test(entries_and_names_are_complete_and_sorted),
          cmocka_unit_test(a_chain_may_be_as_deep_as_the_limit_and_no_deeper))
