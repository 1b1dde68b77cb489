#include "profile/changes.h"

#include <math.h>

#include "base/demangle.h"
#include "base/sort.h"
#include "profile/count_changes.h"

static void add_samples(const struct pg_node *node, uint64_t *by_name)
{
    PG_EACH (child, &node->children) {
        if (!(child->node->attributes & PG_DUPLICATED_INTO_BASE)) {
            pg_count_add(&by_name[child->node->name], pg_node_line_sum(child->node));
            add_samples(child->node, by_name);
        }
    }
}

static void add_side(struct pg_profile_changes *changes, const struct pg_profile *profile, int side)
{
    size_t count = profile->names.all.count;
    PG_AUTO_FREE uint64_t *samples = pg_alloc(count + 1, sizeof *samples);
    add_samples(&profile->root, samples);
    double whole = 0;
    for (size_t name = 0; name < count; name++)
        whole += (double)samples[name];
    PG_AUTO_FREE pg_buffer demangled = {0};
    for (uint32_t name = 1; name < count; name++) {
        if (!samples[name])
            continue;
        demangled.count = 0;
        pg_demangle(pg_names_text(&profile->names, name), &demangled);
        uint32_t id = pg_str_set_intern(&changes->names, pg_buffer_str(&demangled));
        pg_vec_extend(&changes->functions, id + (size_t)1);
        changes->functions.items[id].name = id;
        changes->functions.items[id].shares[side] += (double)samples[name] / whole;
    }
}

static double size_of(const struct pg_function_change *change)
{
    return fabs(change->shares[PG_TEST] - change->shares[PG_BASE]);
}

static bool is_larger(const struct pg_function_change *a, const struct pg_function_change *b, const void *names)
{
    if (size_of(a) != size_of(b))
        return size_of(a) > size_of(b);
    return pg_str_compare(pg_str_set_at(names, a->name), pg_str_set_at(names, b->name)) < 0;
}

PG_DEFINE_SORT(sort_changes, struct pg_function_change, is_larger)

void pg_profile_changes_init(struct pg_profile_changes *changes, const struct pg_profile *base,
                             const struct pg_profile *test)
{
    add_side(changes, base, PG_BASE);
    add_side(changes, test, PG_TEST);
    PG_KEEP_IF(function, &changes->functions, function->name);
    sort_changes(changes->functions.items, changes->functions.count, &changes->names);
    PG_EACH (function, &changes->functions)
        changes->moved += size_of(function) / 2;
}

void pg_profile_changes_deinit(struct pg_profile_changes *changes)
{
    free(changes->functions.items);
    pg_str_set_deinit(&changes->names);
}
