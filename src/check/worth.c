#include "check/worth.h"

#include "binary/dwarf/debug.h"
#include "profile/count_changes.h"

/* This lies between the ratios for taken branches and for instructions, which are about 20 and 100. */
enum { LINES_PER_CALL = 40 };

/* About the most that compilers inline: in bytes at a hot call, and in lines and calls at a cold one. */
enum { MOST_INLINED_BYTES = 2000, MOST_COLD_INLINED_FEATURES = 8 };

static void find_homes(struct pg_worth *worth, struct pg_binary *binary)
{
    PG_EACH (symbol, &binary->symbols.all) {
        struct pg_str name = pg_name_of_origin(pg_symbol_name(&binary->symbols, symbol));
        uint32_t function = symbol->is_function ? pg_names_find(&worth->match->built.names, name) : 0;
        struct pg_function_home *home = &worth->homes[function];
        if (function && symbol->size > home->size)
            *home = (struct pg_function_home){binary->debug_elf ? pg_debug_unit_at(binary->debug, symbol->pc) : NULL,
                                              symbol->size};
    }
}

struct pg_error *pg_worth_init(struct pg_worth *worth, const struct pg_profile_match *match,
                               const pg_target_build *target, unsigned threads)
{
    worth->match = match;
    worth->homes = pg_alloc(match->built.shapes.all.count, sizeof *worth->homes);
    PG_EACH (binary, target) {
        if ((*binary)->debug_elf)
            PG_TRY(pg_debug_open((*binary)->debug, threads));
        find_homes(worth, *binary);
    }
    return NULL;
}

void pg_worth_deinit(struct pg_worth *worth)
{
    free(worth->homes);
}

static struct pg_function_home home_of(const struct pg_worth *worth, uint32_t function)
{
    return worth->homes[pg_match_pair(worth->match, function).partner];
}

/* The unit of an inlinee is that of the function whose code holds it. Full contexts do not say which that is, so there
 * it is the nearest function with a symbol. */
static const void *unit_of(const struct pg_worth *worth, const struct pg_node *node)
{
    const void *unit = NULL;
    for (; node->parent && !(unit && worth->match->profile->kind.contexts); node = node->parent)
        unit = home_of(worth, node->name).unit ?: unit;
    return unit;
}

static bool can_be_inlined(const struct pg_worth *worth, const struct pg_node *caller, uint32_t callee)
{
    struct pg_function_home home = home_of(worth, callee);
    if (!pg_match_pair(worth->match, callee).partner || callee == caller->name || home.size > MOST_INLINED_BYTES)
        return false;
    const void *unit = unit_of(worth, caller);
    return !home.unit || !unit || home.unit == unit;
}

uint64_t pg_worth_of_call(const struct pg_worth *worth, const struct pg_node *caller, const struct pg_call *call)
{
    return can_be_inlined(worth, caller, call->name) ? pg_count_times(call->count, LINES_PER_CALL) : 0;
}

static bool is_kept(const struct pg_profile_match *match, const struct pg_node *node, pg_location location)
{
    return pg_match_pair(match, node->name).partner && pg_match_location(match, node, location, 0, &location);
}

static uint64_t add_up(const struct pg_worth *worth, const struct pg_node *node, bool only_kept)
{
    uint64_t sum = 0;
    PG_EACH (line, &node->lines)
        if (!only_kept || is_kept(worth->match, node, line->location))
            pg_count_add(&sum, line->count);
    PG_EACH (call, &node->calls)
        if (!only_kept || is_kept(worth->match, node, call->location))
            pg_count_add(&sum, pg_worth_of_call(worth, node, call));
    PG_EACH (child, &node->children)
        pg_count_add(&sum, add_up(worth, child->node, only_kept));
    return sum;
}

uint64_t pg_worth_of_tree(const struct pg_worth *worth, const struct pg_node *node)
{
    return add_up(worth, node, false);
}

uint64_t pg_worth_after_refresh(const struct pg_worth *worth)
{
    return add_up(worth, &worth->match->profile->root, true);
}

/* Blocks in the order of wrong counts lose about as much as the right order gains. But neighbouring lines often have
 * the same count, so only about every other misplaced one is wrong. */
uint64_t pg_harm_of_misplaced_line(const struct pg_line *line)
{
    return line->count / 2;
}

/* The compiler takes the call for cold, and no longer inlines it. */
uint64_t pg_harm_of_misplaced_inlinee(const struct pg_worth *worth, const struct pg_node *inlinee)
{
    if (!inlinee->has_samples || worth->match->profiled.all.items[inlinee->name].count <= MOST_COLD_INLINED_FEATURES)
        return 0;
    return pg_count_times(pg_node_entry_count(worth->match->profile, inlinee), LINES_PER_CALL);
}
