#include "writer/propeller/function_groups.h"

#include "binary/dwarf/bodies.h"
#include "binary/dwarf/source_files.h"

struct named_function {
    struct pg_group_member member;
    size_t binary;
    uint32_t position; /* among the functions of all the maps */
    uint32_t leader;   /* the index of the first function that is a copy of this one, which may be itself */
    uint64_t weight;   /* the counts of its blocks times their sizes */
    struct pg_symbol_slice symbols;
};

struct name_claim {
    uint32_t function; /* the index of the hottest one with the name */
    bool is_shared;    /* with a different function */
};

struct grouping {
    struct pg_function_groups *groups;
    PG_VEC(struct named_function) functions; /* the hottest first */
    PG_VEC(struct name_claim) claims;        /* by name */
    struct pg_source_files files;
};

static void grouping_deinit(struct grouping *grouping)
{
    free(grouping->functions.items);
    free(grouping->claims.items);
    pg_source_files_deinit(&grouping->files);
}

/* The symbol's name, or nothing if it is no function or the files cannot hold it. They have no quoting. */
static struct pg_str name_of(const struct named_function *function, const struct pg_symbol *symbol)
{
    struct pg_str name = pg_symbol_name(&function->member.blocks->binary->symbols, symbol);
    for (size_t i = 0; i < name.size; i++)
        if ((uint8_t)name.data[i] <= ' ' || name.data[i] == '#')
            return (struct pg_str){0};
    return symbol->is_function ? name : (struct pg_str){0};
}

static const struct pg_mapped_block *blocks_of(const struct named_function *function)
{
    return function->member.blocks->map.blocks.items + pg_member_function(function->member).first_block;
}

static void list_functions(struct grouping *grouping, const struct pg_counted_blocks *counted, size_t binary)
{
    const struct pg_symbols *symbols = &counted->binary->symbols;
    for (uint32_t index = 0; index < counted->map.functions.count; index++) {
        struct named_function function = {
            .member = {counted, index}, .binary = binary, .position = (uint32_t)grouping->functions.count};
        struct pg_mapped_function mapped = pg_member_function(function.member);
        const struct pg_mapped_block *blocks = blocks_of(&function);
        for (uint32_t i = 0; i < mapped.block_count; i++)
            pg_count_add(&function.weight, pg_count_times(counted->counts.by_block[mapped.first_block + i],
                                                          blocks[i].range.end - blocks[i].range.start));

        /* With -fpatchable-function-entry or a marker for indirect branches, the first block may follow the symbol. */
        uint32_t start = pg_symbols_start_up_to(symbols, blocks->range.start);
        function.symbols = pg_symbols_within(symbols, start, start + 1);
        pg_vec_push(&grouping->functions, function);
    }
}

PG_DEFINE_SORT_BY(sort_hottest_first, struct named_function, a->weight > b->weight)

/* A layout needs no debug information, so one that is missing or damaged only leaves the file unknown. */
static struct pg_definition definition_of(struct grouping *grouping, const struct named_function *function)
{
    struct pg_definition definition = {0};
    const struct pg_body *body;
    struct pg_file_ref file;
    struct pg_error *error =
        pg_body_at(function->member.blocks->binary->debug, blocks_of(function)->range.start, &body);
    if (!error && body && body->scopes.count && !(error = pg_scope_file(body, body->scopes.items, &file))) {
        definition.line = body->scopes.items->function.line;
        error = pg_source_files_add(&grouping->files, file, &definition.file);
    }
    pg_error_destroy(error);
    return definition;
}

/* Without debug information, equal sizes of all blocks show a copy in another binary, but each program has a main of
 * its own. */
static bool are_copies(struct grouping *grouping, struct pg_str name, const struct named_function *a,
                       const struct named_function *b)
{
    const struct pg_mapped_block *first = blocks_of(a), *second = blocks_of(b);
    uint32_t count = pg_member_function(a->member).block_count;
    if (count != pg_member_function(b->member).block_count)
        return false;
    bool sizes_agree = true;
    for (uint32_t i = 0; i < count; i++) {
        if (first[i].id != second[i].id || first[i].can_fall_through != second[i].can_fall_through ||
            first[i].is_landing_pad != second[i].is_landing_pad)
            return false;
        sizes_agree &= first[i].range.end - first[i].range.start == second[i].range.end - second[i].range.start;
    }
    struct pg_definition one = definition_of(grouping, a), other = definition_of(grouping, b);
    if (one.file && other.file)
        return pg_same_definition(&grouping->files, name, one, other);
    return sizes_agree && a->binary != b->binary && !pg_str_is(name, "main");
}

/* Only a function that ran can claim a name first. */
static void claim_names(struct grouping *grouping, uint32_t index)
{
    struct named_function *function = &grouping->functions.items[index];
    struct pg_names *names = &grouping->groups->names;
    function->leader = index;
    PG_EACH (symbol, &function->symbols) {
        struct pg_str name = name_of(function, symbol);
        uint32_t id = name.size ? pg_names_find(names, name) : 0;
        if (!id && name.size && function->weight) {
            id = pg_names_intern(names, name);
            pg_vec_extend(&grouping->claims, id + (size_t)1);
            grouping->claims.items[id].function = index;
        }
        if (!id)
            continue;

        /* Functions that the linker folded have one address, and the same symbols. */
        struct name_claim *claim = &grouping->claims.items[id];
        const struct named_function *owner = &grouping->functions.items[claim->function];
        if (owner->symbols.items == function->symbols.items)
            continue;
        if (are_copies(grouping, name, owner, function))
            function->leader = PG_MIN(function->leader, owner->leader);
        else
            claim->is_shared = true;
    }
}

/* Returns one of its names that is shared with a different function, or empty text. */
static struct pg_str take_names(const struct grouping *grouping, uint32_t index, pg_u32s *ret)
{
    const struct named_function *function = &grouping->functions.items[index];
    struct pg_str shared = {0};
    PG_EACH (symbol, &function->symbols) {
        struct pg_str name = name_of(function, symbol);
        uint32_t id = name.size ? pg_names_find(&grouping->groups->names, name) : 0;
        if (id && grouping->claims.items[id].is_shared)
            shared = name;
        else if (id && grouping->claims.items[id].function == index)
            pg_vec_push(ret, id);
    }
    return shared;
}

static void join_group(const struct grouping *grouping, uint32_t index, struct pg_dropped_layouts *dropped)
{
    struct pg_function_groups *groups = grouping->groups;
    const struct named_function *function = &grouping->functions.items[index];
    PG_AUTO_FREE pg_u32s names = {0};
    struct pg_str shared = take_names(grouping, index, &names);
    uint32_t *group = &groups->by_position.items[grouping->functions.items[function->leader].position];
    if (*group == PG_NO_GROUP && names.count) {
        *group = (uint32_t)groups->all.count;
        pg_vec_push(&groups->all, (struct pg_function_group){0});
    }
    if (*group != PG_NO_GROUP) {
        groups->by_position.items[function->position] = *group;
        pg_vec_push(&groups->all.items[*group].members, function->member);
        pg_vec_append(&groups->all.items[*group].names, names.items, names.count);
    } else if (shared.size) {
        pg_count_add(&dropped->ranges, function->member.blocks->counts.ranges_by_function[function->member.function]);
        dropped->hottest = dropped->hottest.size ? dropped->hottest : shared;
    }
}

void pg_function_groups_init(struct pg_function_groups *groups, struct pg_counted_blocks *const *binaries, size_t count,
                             struct pg_dropped_layouts *ret)
{
    PG_CLEANUP(grouping_deinit) struct grouping grouping = {.groups = groups};
    pg_vec_push(&grouping.claims, (struct name_claim){0}); /* no name has the id 0 */
    for (size_t i = 0; i < count; i++)
        list_functions(&grouping, binaries[i], i);
    sort_hottest_first(grouping.functions.items, grouping.functions.count);
    for (uint32_t i = 0; i < grouping.functions.count; i++) {
        pg_vec_push(&groups->by_position, PG_NO_GROUP);
        claim_names(&grouping, i);
    }
    for (uint32_t i = 0; i < grouping.functions.count && grouping.functions.items[i].weight; i++)
        join_group(&grouping, i, &ret[grouping.functions.items[i].binary]);
}

void pg_function_groups_deinit(struct pg_function_groups *groups)
{
    PG_EACH (group, &groups->all) {
        free(group->members.items);
        free(group->names.items);
    }
    free(groups->all.items);
    pg_names_deinit(&groups->names);
    free(groups->by_position.items);
}
