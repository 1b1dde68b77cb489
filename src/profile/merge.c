#include "profile/merge.h"

#include "profile/outline.h"

/* The adding of one profile. */
struct addition {
    struct pg_builder *builder;
    const struct pg_profile *from;
    uint64_t weight;
    bool hash_names;
    struct pg_conflicts *conflicts;
    uint32_t *ids; /* in the sum, by id in `from`; 0 until needed */
};

struct pg_error *pg_kinds_check(const char *action, struct pg_profile_kind a, const char *a_name,
                                struct pg_profile_kind b, const char *b_name)
{
    if (a.probes != b.probes)
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "cannot %s profiles of different kinds\n%s counts pseudo-probes, and %s counts source "
                            "lines\nuse profiles of binaries that were built alike",
                            action, a.probes ? a_name : b_name, a.probes ? b_name : a_name);
    if (a.contexts != b.contexts)
        return pg_error_hinted(PG_ERROR_BAD_INPUT, PG_HINT_NEST,
                               "cannot %s profiles of different kinds\n%s has full contexts, and %s does not", action,
                               a.contexts ? a_name : b_name, a.contexts ? b_name : a_name);
    return NULL;
}

struct pg_error *pg_merged_kind_add(struct pg_merged_kind *merged, struct pg_profile_kind added, bool states_kind,
                                    const char *name, pg_warnings *warnings)
{
    struct pg_profile_kind *kind = &merged->kind;
    if (!merged->first) {
        merged->first = name;
        *kind = added;
    }
    PG_TRY(pg_kinds_check("merge", *kind, merged->first, added, name));
    if (states_kind && !merged->first_stated) {
        merged->first_stated = name;
        kind->flow_sensitive = added.flow_sensitive;
    }
    if (states_kind && kind->flow_sensitive != added.flow_sensitive)
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "cannot merge profiles of different kinds\n"
                            "only one of %s and %s has flow-sensitive discriminators\n"
                            "use profiles of binaries that were built alike",
                            merged->first_stated, name);
    if (kind->preinlined != added.preinlined && !merged->warned_of_preinlining) {
        merged->warned_of_preinlining = true;
        pg_warn(warnings,
                "only one of %s and %s is marked as pre-inlined\n"
                "the result is, so clang will follow its inlining decisions",
                merged->first, name);
    }
    kind->preinlined |= added.preinlined;
    return NULL;
}

bool pg_profile_has_hashes(const struct pg_profile *profile)
{
    PG_EACH (name, &profile->names.all)
        if (name->hashed)
            return true;
    return false;
}

static uint32_t import_name(struct addition *addition, uint32_t id)
{
    if (!addition->ids[id]) {
        struct pg_profile *into = addition->builder->profile;
        const struct pg_profile *from = addition->from;
        const struct pg_name *name = &from->names.all.items[id];
        into->hides_unique_suffixes |= addition->hash_names && pg_str_find(name->text, PG_UNIQUE_SUFFIX);
        if (addition->hash_names)
            addition->ids[id] = pg_names_intern_guid(&into->names, pg_name_guid(name));
        else
            addition->ids[id] = pg_gcc_intern(&into->gcc, &into->names, name->text, pg_gcc_file(&from->gcc, id));
        pg_gcc_note_time(&into->gcc, addition->ids[id], pg_gcc_function(&from->gcc, id).first_time);
    }
    return addition->ids[id];
}

static bool merge_counts(struct addition *addition, struct pg_node *to, const struct pg_node *from)
{
    if (!pg_builder_add_lines(addition->builder, to, from, addition->weight)) {
        if (!addition->conflicts->count++)
            pg_buffer_label(&addition->conflicts->first, addition->from, from, PG_LABEL_CONTEXT);
        return false;
    }
    PG_EACH (call, &from->calls)
        pg_builder_add_call(addition->builder, to, call->location, import_name(addition, call->name),
                            pg_count_times(call->count, addition->weight));
    pg_vtable_count_list vtables = pg_vtable_counts_of(&addition->from->vtables, from);
    PG_EACH (vtable, &vtables)
        pg_vtable_counts_add(&addition->builder->profile->vtables, to,
                             (struct pg_vtable_count){vtable->location, pg_count_times(vtable->count, addition->weight),
                                                      import_name(addition, vtable->name)});
    return true;
}

static void merge_children(struct addition *addition, struct pg_node *to_parent, const struct pg_node *from_parent)
{
    PG_EACH (child, &from_parent->children) {
        const struct pg_node *from = child->node;
        struct pg_node *to =
            pg_builder_child(addition->builder, to_parent, from->site, import_name(addition, from->name));
        if (!to->has_samples)
            to->attributes = from->attributes;

        /* Inlinees are a part of their caller's profile, but contexts stand alone. */
        if (!from->has_samples || merge_counts(addition, to, from) || addition->from->kind.contexts)
            merge_children(addition, to, from);
    }
}

static void merge_symbols(struct pg_merger *merger, const struct pg_profile *from)
{
    struct pg_profile *into = merger->builder.profile;
    PG_EACH (symbol, &from->symbols) {
        uint32_t id = pg_names_intern(&into->names, pg_names_text(&from->names, *symbol));
        pg_vec_extend(&merger->is_symbol, id + (size_t)1);
        if (!merger->is_symbol.items[id])
            pg_vec_push(&into->symbols, id);
        merger->is_symbol.items[id] = true;
    }
}

static void add_profile(struct pg_merger *merger, const struct pg_profile *from, uint64_t weight,
                        struct pg_conflicts *conflicts)
{
    struct pg_profile *into = merger->builder.profile;
    PG_AUTO_FREE uint32_t *ids = pg_alloc(from->names.all.count, sizeof *ids);
    struct addition addition = {&merger->builder, from, weight, merger->has_hashes, conflicts, ids};
    merge_children(&addition, &into->root, &from->root);
    into->gcc.version = PG_MAX(into->gcc.version, from->gcc.version);
    into->hides_unique_suffixes |= from->hides_unique_suffixes;
    into->had_hashed_symbols |= from->had_hashed_symbols;
    merge_symbols(merger, from);
}

static void move_hashed(struct pg_profile *into, struct pg_profile *from)
{
    PG_AUTO_FREE struct pg_conflicts conflicts = {0};
    PG_AUTO_MERGER struct pg_merger merger = {.builder.profile = into, .has_hashes = true};
    into->kind = from->kind;
    add_profile(&merger, from, 1, &conflicts);
    pg_profile_deinit(from);
}

void pg_profile_hash_names(struct pg_profile *profile)
{
    PG_AUTO_PROFILE struct pg_profile hashed = {0};
    move_hashed(&hashed, profile);
    move_hashed(profile, &hashed);
}

static void scale_count(uint64_t *count, uint64_t numerator, uint64_t denominator)
{
    unsigned __int128 scaled = ((unsigned __int128)*count * numerator + denominator / 2) / denominator;
    *count = scaled > UINT64_MAX ? UINT64_MAX : PG_MAX((uint64_t)scaled, *count > 0);
}

void pg_profile_scale(struct pg_profile *profile, uint64_t numerator, uint64_t denominator)
{
    PG_AUTO_FREE pg_nodes nodes = {0};
    pg_profile_nodes(profile, &nodes);
    PG_EACH (node, &nodes) {
        scale_count(&(*node)->total, numerator, denominator);
        scale_count(&(*node)->head, numerator, denominator);
        PG_EACH (line, &(*node)->lines)
            scale_count(&line->count, numerator, denominator);
        PG_EACH (call, &(*node)->calls)
            scale_count(&call->count, numerator, denominator);
    }
    PG_EACH (list, &profile->vtables.lists)
        PG_EACH (vtable, list)
            scale_count(&vtable->count, numerator, denominator);
}

void pg_merger_init(struct pg_merger *merger, struct pg_profile *into)
{
    *merger = (struct pg_merger){.builder.profile = into, .has_hashes = pg_profile_has_hashes(into)};
    pg_vec_extend(&merger->is_symbol, into->names.all.count);
    PG_EACH (id, &into->symbols)
        merger->is_symbol.items[*id] = true;
}

void pg_merger_add(struct pg_merger *merger, const struct pg_profile *from, uint64_t weight,
                   struct pg_conflicts *conflicts)
{
    if (!merger->has_hashes && pg_profile_has_hashes(from)) {
        struct pg_profile *into = merger->builder.profile;
        pg_merger_finish(merger);
        pg_profile_hash_names(into);
        pg_merger_init(merger, into);
        merger->has_hashes = true;
    }
    add_profile(merger, from, weight, conflicts);
}

/* Copying would give the same profile, unless it changes the names: it hashes all if one is hashed, and it numbers
 * GCC's namesakes anew. */
void pg_merger_take(struct pg_merger *merger, struct pg_profile *from, uint64_t weight, struct pg_conflicts *conflicts)
{
    struct pg_profile *into = merger->builder.profile;
    if (into->names.all.count || merger->has_hashes || weight != 1 || from->gcc.version ||
        pg_profile_has_hashes(from)) {
        pg_merger_add(merger, from, weight, conflicts);
        return;
    }
    pg_merger_finish(merger);
    pg_profile_swap(into, from);
    into->kind = from->kind;
    pg_merger_init(merger, into);
}

void pg_merger_finish(struct pg_merger *merger)
{
    pg_builder_finish(&merger->builder);
    free(merger->is_symbol.items);
    *merger = (struct pg_merger){0};
}

void pg_profile_merge(struct pg_profile *into, const struct pg_profile *from, uint64_t weight,
                      struct pg_conflicts *conflicts)
{
    PG_AUTO_MERGER struct pg_merger merger = {0};
    pg_merger_init(&merger, into);
    pg_merger_add(&merger, from, weight, conflicts);
}
