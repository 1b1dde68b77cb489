#include "profile/gcc_fold.h"

#include "profile/builder.h"
#include "profile/encoding.h"

/* The fields of a hierarchical discriminator. The base tells the statements of a line apart. The copy tells apart the
 * duplicates of a statement, as in an unrolled loop. The multiplicity is how many iterations one run stands for. */
enum { BASE_MASK = 0xff, MULTIPLICITY_SHIFT = 8, MULTIPLICITY_MASK = 0x7f, COPY_SHIFT = 15 };

struct gcc_folding {
    struct pg_profile *into;
    struct pg_builder *builder; /* for its children and calls */
    const struct pg_outline *from;
    bool hierarchical;
    uint32_t *ids; /* in `into`, by id in `from` */
};

uint32_t pg_gcc_version(const struct pg_profile *profile, uint64_t requested)
{
    if (requested)
        return (uint32_t)requested;
    return profile->gcc.version ? profile->gcc.version : PG_GCOV_DEFAULT_VERSION;
}

/* gcc makes these clones after it has applied the profile. Others, such as f._omp_fn.0, are functions of their own. */
static bool strip_late_clone(struct pg_str *name)
{
    static const char *const suffixes[] = {".isra", ".constprop", ".lto_priv", ".part", ".cold"};
    struct pg_str stem = *name;
    const char *dot = pg_str_find_last(stem, '.');
    uint64_t number;
    if (dot && pg_str_to_decimal(pg_str_from(stem, (size_t)(dot + 1 - stem.data)), &number))
        stem = pg_str_until(stem, dot);
    for (size_t i = 0; i < PG_LENGTH(suffixes); i++) {
        if (pg_str_eat_suffix(&stem, suffixes[i])) {
            *name = stem;
            return true;
        }
    }
    return false;
}

/* Up to release 15, gcc cuts each name at its first dot, and of the namesakes keeps only the last. */
struct pg_str pg_name_in_gcc(struct pg_str name, uint32_t version)
{
    if (version < PG_GCOV_WITH_FILES)
        return pg_str_cut(&name, ".");
    while (strip_late_clone(&name))
        continue;
    return name;
}

static bool file_before(const uint32_t *a, const uint32_t *b, const void *details)
{
    return pg_str_compare(pg_gcc_file(details, *a), pg_gcc_file(details, *b)) < 0;
}

PG_DEFINE_SORT(sort_by_file, uint32_t, file_before)

/* Namesakes are numbered in the order of their files, so that the result does not depend on how they were found. */
static void fold_names(struct gcc_folding *folding, uint32_t version)
{
    const struct pg_profile *from = folding->from->profile;
    struct pg_profile *into = folding->into;
    PG_AUTO_FREE pg_u32s used = {0};
    pg_vec_append(&used, folding->from->names.items, folding->from->names.count);
    sort_by_file(used.items, used.count, &from->gcc);
    PG_EACH (id, &used) {
        struct pg_str file = version < PG_GCOV_WITH_FILES ? pg_str_of("") : pg_gcc_file(&from->gcc, *id);
        struct pg_str name = pg_name_in_gcc(pg_names_text(&from->names, *id), version);
        folding->ids[*id] = pg_gcc_intern(&into->gcc, &into->names, name, file);
        pg_gcc_note_time(&into->gcc, folding->ids[*id], pg_gcc_function(&from->gcc, *id).first_time);
    }
}

/* gcc's counts are signed. */
static void add_count(uint64_t *sum, uint64_t count)
{
    pg_count_add(sum, count);
    *sum = PG_MIN(*sum, INT64_MAX);
}

static pg_location fold_location(const struct gcc_folding *folding, pg_location location)
{
    return location & pg_location_of(UINT16_MAX, folding->hierarchical ? BASE_MASK : UINT16_MAX);
}

/* A copy ran as often as its most frequent instruction, and a statement as often as all of its copies. The lines are
 * sorted, so those of one copy of a source line are neighbours. */
static void add_copies(const struct gcc_folding *folding, struct pg_node *to, const struct pg_node *from)
{
    const struct pg_line *lines = from->lines.items;
    for (size_t first = 0, end = 0; first < from->lines.count; first = end) {
        uint64_t largest[BASE_MASK + 1] = {0};
        for (; end < from->lines.count && lines[end].location >> COPY_SHIFT == lines[first].location >> COPY_SHIFT;
             end++) {
            uint64_t multiplicity = lines[end].location >> MULTIPLICITY_SHIFT & MULTIPLICITY_MASK;
            uint64_t count = pg_count_times(lines[end].count, PG_MAX(multiplicity, 1));
            uint64_t *known = &largest[lines[end].location & BASE_MASK];
            add_count(pg_node_line(folding->into, to, fold_location(folding, lines[end].location)),
                      count - PG_MIN(count, *known));
            *known = PG_MAX(*known, count);
        }
    }
}

static void fold_node(const struct gcc_folding *folding, struct pg_node *parent, const struct pg_outline_entry *entry)
{
    struct pg_profile *into = folding->into;
    const struct pg_node *from = entry->node;
    struct pg_node *to =
        pg_builder_child(folding->builder, parent, fold_location(folding, from->site), folding->ids[from->name]);
    to->has_samples = true;
    add_count(&to->head, from->head);
    add_count(&to->total, from->total);
    if (folding->hierarchical)
        add_copies(folding, to, from);
    else
        PG_EACH (line, &from->lines)
            add_count(pg_node_line(into, to, fold_location(folding, line->location)), line->count);
    PG_EACH (call, &from->calls)
        pg_builder_add_call(folding->builder, to, fold_location(folding, call->location), folding->ids[call->name],
                            call->count);
    for (const struct pg_outline_entry *inlinee = entry; pg_next_inlinee(folding->from, entry, &inlinee);)
        fold_node(folding, to, inlinee);
}

static void cap_calls(struct pg_node *node)
{
    PG_EACH (call, &node->calls)
        call->count = PG_MIN(call->count, INT64_MAX);
    PG_EACH (child, &node->children)
        cap_calls(child->node);
}

void pg_gcc_fold(struct pg_profile *into, const struct pg_outline *from, uint32_t version, bool hierarchical)
{
    PG_AUTO_FREE uint32_t *ids = pg_alloc(from->profile->names.all.count, sizeof *ids);
    PG_AUTO_BUILDER struct pg_builder builder = {.profile = into};
    struct gcc_folding folding = {into, &builder, from, hierarchical, ids};
    into->gcc.version = version;
    fold_names(&folding, version);
    PG_EACH (function, &from->functions)
        fold_node(&folding, &into->root, &from->entries.items[function->value]);
    pg_builder_finish(&builder);
    cap_calls(&into->root);
}
