#include "profile/merge.h"

#include "profile/outline.h"

struct merger {
    struct pg_profile *into;
    const struct pg_profile *from;
    uint64_t weight;
    bool hash_names;
    struct pg_conflicts *conflicts;
    uint32_t *ids; /* in `into`, by id in `from`; 0 until needed */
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

bool pg_profile_has_hashes(const struct pg_profile *profile)
{
    PG_EACH (name, &profile->names.all)
        if (name->hashed)
            return true;
    return false;
}

static uint32_t import_name(struct merger *merger, uint32_t id)
{
    if (!merger->ids[id]) {
        const struct pg_name *name = &merger->from->names.all.items[id];
        struct pg_names *names = &merger->into->names;
        if (merger->hash_names)
            merger->ids[id] = pg_names_intern_guid(names, pg_name_guid(name));
        else
            merger->ids[id] = pg_gcc_intern(&merger->into->gcc, names, name->text, pg_gcc_file(&merger->from->gcc, id));
        pg_gcc_note_time(&merger->into->gcc, merger->ids[id], pg_gcc_function(&merger->from->gcc, id).first_time);
    }
    return merger->ids[id];
}

static bool merge_counts(struct merger *merger, struct pg_node *to, const struct pg_node *from)
{
    if (!pg_node_add_lines(merger->into, to, from, merger->weight)) {
        if (!merger->conflicts->count++)
            pg_buffer_context(&merger->conflicts->first, merger->from, from);
        return false;
    }
    PG_EACH (call, &from->calls)
        pg_count_add(pg_node_call(merger->into, to, call->location, import_name(merger, call->name)),
                     pg_count_times(call->count, merger->weight));
    return true;
}

static void merge_children(struct merger *merger, struct pg_node *to_parent, const struct pg_node *from_parent)
{
    PG_EACH (child, &from_parent->children) {
        const struct pg_node *from = child->node;
        struct pg_node *to = pg_node_child(merger->into, to_parent, from->site, import_name(merger, from->name));
        if (!to->has_samples)
            to->attributes = from->attributes;

        /* Inlinees are a part of their caller's profile, but contexts stand alone. */
        if (!from->has_samples || merge_counts(merger, to, from) || merger->from->kind.contexts)
            merge_children(merger, to, from);
    }
}

static void merge(struct merger merger)
{
    merger.ids = pg_alloc(merger.from->names.all.count, sizeof *merger.ids);
    merge_children(&merger, &merger.into->root, &merger.from->root);
    free(merger.ids);

    struct pg_profile *into = merger.into;
    into->gcc.version = PG_MAX(into->gcc.version, merger.from->gcc.version);
    size_t known = into->names.all.count;
    PG_AUTO_FREE bool *listed = pg_alloc(known, sizeof *listed);
    PG_EACH (id, &into->symbols)
        listed[*id] = true;
    PG_EACH (symbol, &merger.from->symbols) {
        uint32_t id = pg_names_intern(&into->names, pg_names_text(&merger.from->names, *symbol));
        if (id >= known || !listed[id])
            pg_vec_push(&into->symbols, id);
    }
}

static void move_hashed(struct pg_profile *into, struct pg_profile *from)
{
    PG_AUTO_FREE struct pg_conflicts conflicts = {0};
    into->kind = from->kind;
    merge((struct merger){into, from, 1, true, &conflicts, NULL});
    pg_profile_deinit(from);
}

void pg_profile_hash_names(struct pg_profile *profile)
{
    struct pg_profile hashed = {0};
    move_hashed(&hashed, profile);
    move_hashed(profile, &hashed);
}

void pg_profile_merge(struct pg_profile *into, const struct pg_profile *from, uint64_t weight,
                      struct pg_conflicts *conflicts)
{
    bool were_hashed = pg_profile_has_hashes(into), hash_names = were_hashed || pg_profile_has_hashes(from);
    if (hash_names && !were_hashed)
        pg_profile_hash_names(into);
    merge((struct merger){into, from, weight, hash_names, conflicts, NULL});
}
