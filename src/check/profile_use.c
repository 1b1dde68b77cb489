#include "check/profile_use.h"

#include "binary/dwarf/debug.h"

/* Among fewer hot functions, chance decides where they lie. */
enum { HOTTEST = 40, FEWEST_HOT = 12 };

struct function_layout {
    pg_keyeds sampled; /* the samples of each function that has any, and its place among the binary's functions */
    pg_u32s pcs;       /* by place */
};

static void layout_deinit(struct function_layout *layout)
{
    free(layout->sampled.items);
    free(layout->pcs.items);
}

static void list_functions(struct pg_profile *profile, const struct pg_binary *binary, struct function_layout *ret)
{
    PG_AUTO_FREE uint64_t *samples = pg_alloc(profile->names.all.count + 1, sizeof *samples);
    PG_AUTO_FREE pg_nodes nodes = {0};
    pg_profile_nodes(profile, &nodes);

    /* Samples of a function that the compiler inlines say nothing about its own copy. */
    PG_EACH (node, &nodes)
        if (((*node)->parent == &profile->root || profile->kind.contexts) &&
            !((*node)->attributes & (PG_WAS_INLINED | PG_SHOULD_BE_INLINED)))
            pg_count_add(&samples[(*node)->name], (*node)->total);
    PG_EACH (symbol, &binary->symbols.all) {
        if (!symbol->is_function || !symbol->size || (ret->pcs.count && pg_vec_last(&ret->pcs) == symbol->pc))
            continue;
        uint32_t name = pg_names_find(&profile->names, pg_name_canonical(pg_symbol_name(&binary->symbols, symbol)));
        if (name && samples[name])
            pg_vec_push(&ret->sampled, (struct pg_keyed){samples[name], ret->pcs.count});
        pg_vec_push(&ret->pcs, symbol->pc);
    }
}

static enum pg_use_evidence judge_flags(struct pg_str producer)
{
    static const char *const flags[] = {" -fauto-profile", " -fprofile-sample-use", " -fprofile-use",
                                        " -fprofile-instr-use"};
    for (size_t i = 0; i < PG_LENGTH(flags); i++)
        if (pg_str_find(producer, flags[i]))
            return PG_USE_IN_FLAGS;
    return pg_str_find(producer, " -") ? PG_USE_NOT_IN_FLAGS : PG_USE_UNKNOWN;
}

/* The units of the hottest functions decide, since start files and static libraries have flags of their own. If every
 * sampled function was inlined, functions from all over the binary take their place. */
static struct pg_error *read_flags(struct pg_binary *binary, const struct function_layout *layout,
                                   enum pg_use_evidence *ret)
{
    PG_TRY(pg_debug_open(binary->debug, 1));
    size_t votes[PG_USE_NOT_IN_FLAGS + 1] = {0};
    size_t sampled = layout->sampled.count, voters = PG_MIN(sampled ? sampled : layout->pcs.count, HOTTEST);
    for (size_t i = 0; i < voters; i++) {
        size_t place = sampled ? layout->sampled.items[sampled - 1 - i].value : i * layout->pcs.count / voters;
        struct pg_compile_unit *unit = pg_debug_unit_at(binary->debug, layout->pcs.items[place]);
        if (unit)
            PG_TRY(pg_compile_unit_index(unit));
        votes[unit ? judge_flags(unit->producer) : PG_USE_UNKNOWN]++;
    }
    if (votes[PG_USE_IN_FLAGS])
        *ret = PG_USE_IN_FLAGS;
    else if (votes[PG_USE_NOT_IN_FLAGS] > votes[PG_USE_UNKNOWN])
        *ret = PG_USE_NOT_IN_FLAGS;
    return NULL;
}

/* Looks at the shortest run of functions that holds three quarters of the hottest ones; the compiler does not mark
 * all of them as hot. After a profile has sorted the functions, most in that run were sampled. Otherwise the run is a
 * large part of the binary, and like the rest of it. */
static enum pg_use_evidence judge_layout(const struct function_layout *layout)
{
    size_t hot_count = PG_MIN(layout->sampled.count, HOTTEST), wanted = hot_count - hot_count / 4;
    if (hot_count < FEWEST_HOT || 2 * layout->sampled.count > layout->pcs.count)
        return PG_USE_UNKNOWN;
    struct pg_keyed hot[HOTTEST];
    for (size_t i = 0; i < hot_count; i++)
        hot[i] = (struct pg_keyed){layout->sampled.items[layout->sampled.count - 1 - i].value, 0};
    pg_sort_keyed(hot, hot_count);
    uint64_t first = 0, length = UINT64_MAX, sampled = 0;
    for (size_t i = 0; i + wanted <= hot_count; i++)
        if (hot[i + wanted - 1].key - hot[i].key + 1 < length) {
            first = hot[i].key;
            length = hot[i + wanted - 1].key - first + 1;
        }
    PG_EACH (function, &layout->sampled)
        sampled += function->value - first < length;
    if (3 * sampled >= 2 * length)
        return PG_USE_IN_LAYOUT;
    return 2 * sampled < length && 10 * length > 3 * layout->pcs.count ? PG_USE_NOT_IN_LAYOUT : PG_USE_UNKNOWN;
}

bool pg_hottest_comes_first(struct pg_profile *profile, const struct pg_binary *binary)
{
    PG_CLEANUP(layout_deinit) struct function_layout layout = {0};
    list_functions(profile, binary, &layout);
    pg_sort_keyed(layout.sampled.items, layout.sampled.count);
    PG_EACH (symbol, &binary->symbols.all)
        if (layout.sampled.count && pg_str_is(pg_symbol_name(&binary->symbols, symbol), "frame_dummy"))
            return layout.pcs.items[pg_vec_last(&layout.sampled).value] < symbol->pc;
    return false;
}

struct pg_error *pg_find_profile_use(struct pg_profile *profile, struct pg_binary *binary, enum pg_use_evidence *ret)
{
    PG_CLEANUP(layout_deinit) struct function_layout layout = {0};
    list_functions(profile, binary, &layout);
    pg_sort_keyed(layout.sampled.items, layout.sampled.count);
    *ret = PG_USE_UNKNOWN;
    if (binary->debug_elf)
        PG_TRY(read_flags(binary, &layout, ret));
    if (*ret == PG_USE_UNKNOWN)
        *ret = judge_layout(&layout);
    return NULL;
}
