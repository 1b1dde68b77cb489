#include "refresh/rewrite.h"

#include "profile/builder.h"
#include "profile/count_changes.h"
#include "profile/gcc_fold.h"

struct rewriter {
    struct pg_builder builder;
    const struct pg_profile_match *match;
    uint32_t *ids; /* in the new profile, by id in the old one; 0 until needed */
};

static void rewriter_deinit(struct rewriter *rewriter)
{
    pg_builder_finish(&rewriter->builder);
    free(rewriter->ids);
}

/* Interns a name in the form that the old name `id` has: as an MD5, or with a file for GCC. */
static uint32_t intern_name(struct rewriter *rewriter, uint32_t id, struct pg_name name, struct pg_str file)
{
    struct pg_profile *into = rewriter->builder.profile;
    const struct pg_profile *from = rewriter->match->profile;
    if (from->names.all.items[id].hashed) {
        into->hides_unique_suffixes |= pg_str_find(name.text, PG_UNIQUE_SUFFIX) != NULL;
        return pg_names_intern_guid(&into->names, pg_name_guid(&name));
    }
    struct pg_str text = from->gcc.version ? pg_name_in_gcc(name.text, from->gcc.version) : name.text;
    uint32_t interned = pg_gcc_intern(&into->gcc, &into->names, text, file);
    pg_gcc_note_time(&into->gcc, interned, pg_gcc_function(&from->gcc, id).first_time);
    return interned;
}

static uint32_t intern_built_name(struct rewriter *rewriter, uint32_t id, uint32_t built_id)
{
    const struct pg_built_program *built = &rewriter->match->built;
    return intern_name(rewriter, id, built->names.all.items[built_id], pg_gcc_file(&built->gcc, built_id));
}

/* A name that is not a paired function's, such as a vtable's, stays as it is. */
static uint32_t new_name(struct rewriter *rewriter, uint32_t id)
{
    const struct pg_profile *from = rewriter->match->profile;
    struct pg_pair pair = pg_match_pair(rewriter->match, id);
    if (!rewriter->ids[id])
        rewriter->ids[id] = pair.partner && pair.fate != PG_FATE_SAME_NAME
                                ? intern_built_name(rewriter, id, pair.partner)
                                : intern_name(rewriter, id, from->names.all.items[id], pg_gcc_file(&from->gcc, id));
    return rewriter->ids[id];
}

static uint32_t new_callee(struct rewriter *rewriter, uint32_t caller, uint32_t callee)
{
    uint32_t wrapper = pg_match_pair(rewriter->match, callee).wrapper;
    return wrapper && caller != callee ? intern_built_name(rewriter, callee, wrapper) : new_name(rewriter, callee);
}

/* A wrapper is entered as often as the body that it calls. */
static void add_wrapper(struct rewriter *rewriter, const struct pg_node *from)
{
    const struct pg_profile_match *match = rewriter->match;
    struct pg_pair pair = pg_match_pair(match, from->name);
    uint64_t entries = from->head ?: pg_node_entry_count(match->profile, from);
    struct pg_node *to = pg_builder_child(&rewriter->builder, &rewriter->builder.profile->root, 0,
                                          intern_built_name(rewriter, from->name, pair.wrapper));
    pg_location entry = pg_location_of(match->profile->kind.probes ? 1 : 0, 0);
    pg_location call = pg_location_of(pg_spot_line(pair.wrapper_call), pg_spot_discriminator(pair.wrapper_call));
    to->has_samples = true;
    to->checksum = match->built.shapes.all.items[pair.wrapper].checksum;
    pg_count_add(&to->head, entries);
    pg_count_add(&to->total, pg_count_times(entries, entry == call ? 1 : 2));
    if (entry != call)
        pg_builder_add_line(&rewriter->builder, to, entry, entries);
    pg_builder_add_line(&rewriter->builder, to, call, entries);
    pg_builder_add_call(&rewriter->builder, to, call, new_name(rewriter, from->name), entries);
}

static uint64_t total_of_inlinees(const struct pg_profile *profile, const struct pg_node *node)
{
    uint64_t total = 0;
    for (size_t i = 0; !profile->kind.contexts && i < node->children.count; i++)
        pg_count_add(&total, node->children.items[i].node->total);
    return total;
}

/* Returns the part of the node's total that its dropped lines stand for. A total need not be the sum of the lines. */
static uint64_t copy_lines(struct rewriter *rewriter, struct pg_node *to, const struct pg_node *from)
{
    const struct pg_profile_match *match = rewriter->match;
    uint64_t kept = 0, all = pg_node_line_sum(from);
    pg_location location;
    PG_EACH (line, &from->lines) {
        if (pg_match_location(match, from, line->location, 0, &location)) {
            pg_builder_add_line(&rewriter->builder, to, location, line->count);
            pg_count_add(&kept, line->count);
        }
    }
    PG_EACH (call, &from->calls)
        if (pg_match_pair(match, call->name).partner && pg_match_location(match, from, call->location, 0, &location))
            pg_builder_add_call(&rewriter->builder, to, location, new_callee(rewriter, from->name, call->name),
                                call->count);
    pg_vtable_count_list vtables = pg_vtable_counts_of(&match->profile->vtables, from);
    PG_EACH (vtable, &vtables)
        if (pg_match_location(match, from, vtable->location, 0, &location))
            pg_vtable_counts_add(&rewriter->builder.profile->vtables, to,
                                 (struct pg_vtable_count){location, vtable->count, new_name(rewriter, vtable->name)});
    uint64_t own = from->total - PG_MIN(from->total, total_of_inlinees(match->profile, from));
    return kept == all ? 0 : (uint64_t)((unsigned __int128)own * (all - kept) / all);
}

static void promote(struct rewriter *rewriter, const struct pg_node *from);

/* Returns what it has added to the total. */
static uint64_t copy_node(struct rewriter *rewriter, struct pg_node *parent, pg_location site,
                          const struct pg_node *from)
{
    const struct pg_profile_match *match = rewriter->match;
    struct pg_profile *into = rewriter->builder.profile;
    struct pg_node *to = pg_builder_child(&rewriter->builder, parent, site, new_name(rewriter, from->name));
    bool is_promoted = parent == &into->root && from->parent != &match->profile->root;
    if (!is_promoted)
        to->attributes |= from->attributes;
    to->has_samples |= from->has_samples;
    to->checksum = PG_MAX(to->checksum, pg_match_checksum(match, from));
    pg_count_add(&to->head, is_promoted && from->has_samples ? pg_node_entry_count(match->profile, from) : from->head);
    uint64_t total = from->total - copy_lines(rewriter, to, from);
    PG_EACH (child, &from->children) {
        const struct pg_node *callee = child->node;
        pg_location location;
        struct pg_pair pair = pg_match_pair(match, callee->name);
        uint64_t kept = 0;
        if (pair.partner && !pair.wrapper && pg_match_location(match, from, callee->site, callee->name, &location))
            kept = copy_node(rewriter, to, location, callee);
        else
            promote(rewriter, callee);
        if (!into->kind.contexts)
            total -= PG_MIN(total, callee->total - kept);
    }
    pg_count_add(&to->total, total);
    return total;
}

/* The counts of a duplicated inlinee are at the top level already. */
static void promote(struct rewriter *rewriter, const struct pg_node *from)
{
    const struct pg_profile *old = rewriter->match->profile;
    bool is_top = from->parent == &old->root;
    if (!is_top && !old->kind.contexts && (from->attributes & PG_DUPLICATED_INTO_BASE || !from->total))
        return;
    struct pg_pair pair = pg_match_pair(rewriter->match, from->name);
    if (pair.wrapper && from->has_samples)
        add_wrapper(rewriter, from);
    if (pair.partner)
        copy_node(rewriter, &rewriter->builder.profile->root, 0, from);
    else
        PG_EACH (child, &from->children)
            promote(rewriter, child->node);
}

void pg_rewrite_profile(struct pg_profile *into, const struct pg_profile_match *match)
{
    const struct pg_profile *from = match->profile;
    PG_CLEANUP(rewriter_deinit) struct rewriter rewriter = {.builder.profile = into, .match = match};
    rewriter.ids = pg_alloc(from->names.all.count + 1, sizeof *rewriter.ids);
    into->kind = from->kind;
    into->gcc.version = from->gcc.version;
    into->had_hashed_symbols = from->had_hashed_symbols;
    into->hides_unique_suffixes = from->hides_unique_suffixes;
    PG_EACH (child, &from->root.children)
        promote(&rewriter, child->node);
    PG_EACH (symbol, &from->symbols) {
        uint32_t id = new_name(&rewriter, *symbol);
        pg_vec_push(&into->symbols, id);
    }
}
