/* Random programs are profiled, edited and refreshed. Each count says which function and statement it came from, so a
 * count that ends up in the wrong place shows. */
#include "refresh/match.h"

#include "refresh/rewrite.h"
#include "test.h"

enum { SEEDS = 300, FUNCTIONS = 40, MOST_FUNCTIONS = 2 * FUNCTIONS, MOST_STATEMENTS = 48, STATEMENT_IDS = 1000 };

struct statement {
    uint32_t id;     /* unique in its function; 0 for one that an edit added */
    uint32_t callee; /* an index of a function, or 0 */
    uint32_t blank_lines, blocks;
    bool ran, is_inlined;
};

struct function {
    struct statement statements[MOST_STATEMENTS];
    size_t count;
    uint64_t profiled_flow; /* flow_of the function before any edit */
    uint32_t name, signature;
    bool exists, is_hot, is_edited;
};

struct program {
    struct function functions[MOST_FUNCTIONS]; /* each calls only later ones */
    uint32_t suffix;
    bool by_probes;
};

static uint64_t random_state;

static uint32_t below(size_t limit)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((random_state >> 33) % limit);
}

static struct statement random_statement(uint32_t id, uint32_t caller, uint32_t limit)
{
    uint32_t callee = below(3) == 0 && caller + 1 < limit ? caller + 1 + below(limit - caller - 1) : 0;
    return (struct statement){id, callee, below(3) ? 0 : 1 + below(3), below(4) ? 1 : 2 + below(3), below(5), below(2)};
}

/* A hash of the control flow. */
static uint64_t flow_of(const struct function *function)
{
    uint64_t hash = 1;
    for (size_t i = 0; i < function->count; i++)
        hash = hash * 1000003 + 2 * (uint64_t)function->statements[i].blocks + (function->statements[i].callee != 0);
    return hash;
}

static void make_function(struct program *program, uint32_t index, uint32_t limit)
{
    struct function *function = &program->functions[index];
    *function = (struct function){.count = 1 + below(24), .name = index, .exists = true, .is_hot = below(5)};
    for (uint32_t i = 0; i < function->count; i++)
        function->statements[i] = random_statement(i + 1, index, limit);
    function->statements[0] = (struct statement){.id = 1, .blocks = 1, .ran = true};
    function->profiled_flow = flow_of(function);
}

static void insert_statement(struct function *function, struct statement statement)
{
    size_t at = 1 + below(function->count);
    if (function->count == MOST_STATEMENTS)
        return;
    memmove(&function->statements[at + 1], &function->statements[at], (function->count++ - at) * sizeof statement);
    function->statements[at] = statement;
    function->is_edited = true;
}

static void remove_statement(struct function *function, size_t at)
{
    memmove(&function->statements[at], &function->statements[at + 1],
            (--function->count - at) * sizeof(struct statement));
    function->is_edited = true;
}

static void remove_function(struct program *program, uint32_t index)
{
    program->functions[index].exists = false;
    for (struct function *caller = program->functions; caller < program->functions + index; caller++)
        for (size_t at = caller->count; at--;)
            if (caller->statements[at].callee == index)
                remove_statement(caller, at);
}

/* Its callers call an unrelated function instead. One of just the same shape would be a renamed one to any observer, so
 * the replacement is longer or shorter. */
static void replace_function(struct program *program, uint32_t index, uint32_t replacement)
{
    struct function *new = &program->functions[replacement];
    while (new->count + 1 >= program->functions[index].count && new->count <= program->functions[index].count + 1)
        make_function(program, replacement, 0);
    program->functions[index].exists = false;
    for (struct function *caller = program->functions; caller < program->functions + index; caller++) {
        for (size_t at = 0; at < caller->count; at++) {
            caller->is_edited |= caller->statements[at].callee == index;
            if (caller->statements[at].callee == index)
                caller->statements[at].callee = replacement;
        }
    }
}

static void edit(struct program *program)
{
    program->suffix += below(2);
    for (uint32_t i = 0, next = FUNCTIONS; i < FUNCTIONS / 2; i++) {
        uint32_t index = below(FUNCTIONS);
        struct function *function = &program->functions[index];
        switch (below(7)) {
        case 5:
            make_function(program, next, 0);
            replace_function(program, index, next++);
            break;
        case 0: function->name = 100 + i; break;
        case 1: function->signature++; break;
        case 2: remove_function(program, index); break;
        case 3: insert_statement(function, (struct statement){.blank_lines = below(3), .blocks = 1}); break;
        case 4:
            if (function->count > 1)
                remove_statement(function, 1 + below(function->count - 1));
            break;
        default:
            make_function(program, next, 0);
            insert_statement(function, (struct statement){.callee = next++, .blocks = 1});
        }
    }
}

/* Every other function is static. */
static uint32_t intern_name(const struct program *program, uint32_t index, struct pg_names *names)
{
    const struct function *function = &program->functions[index];
    PG_AUTO_FREE char *suffix =
        index % 2 ? pg_format(".__uniq.%u", 10 * program->suffix + index % 3) : pg_format("%s", "");
    PG_AUTO_FREE char *name = pg_format("_Z4f%03u%c%s", function->name, "ijlmfd"[function->signature % 6], suffix);
    return pg_names_intern(names, pg_str_of(name));
}

/* The location of one of a statement's blocks. Its call has the next one, or by lines that of the first block. */
static pg_location location_of(const struct program *program, const struct function *function, size_t at,
                               uint32_t block)
{
    uint32_t place = program->by_probes;
    for (size_t i = 0; i < at; i++)
        place += program->by_probes ? function->statements[i].blocks + (function->statements[i].callee != 0)
                                    : 1 + function->statements[i + 1].blank_lines;
    if (program->by_probes)
        return pg_location_of(place + block, 0);
    return pg_location_of(place, block == function->statements[at].blocks ? 0 : block);
}

static uint64_t checksum_of(const struct program *program, const struct function *function)
{
    return program->by_probes ? flow_of(function) : 0;
}

/* The count of a statement is its function's index and its own id. Inlinees have counts of 0, so that none add up. */
static void make_profile(const struct program *program, struct pg_profile *profile)
{
    profile->kind.probes = program->by_probes;
    for (uint32_t index = 0; index < FUNCTIONS; index++) {
        const struct function *function = &program->functions[index];
        if (!function->is_hot)
            continue;
        struct pg_node *node = pg_node_child(profile, &profile->root, 0, intern_name(program, index, &profile->names));
        node->has_samples = true;
        node->checksum = checksum_of(program, function);
        for (size_t at = 0; at < function->count; at++) {
            struct statement statement = function->statements[at];
            bool ran = statement.ran && (!statement.callee || program->functions[statement.callee].is_hot);
            uint64_t count = ran ? (uint64_t)index * STATEMENT_IDS + statement.id : 0;
            for (uint32_t block = 0; block < statement.blocks + (statement.callee && !statement.is_inlined); block++)
                *pg_node_line(profile, node, location_of(program, function, at, block)) = count;
            pg_location call = location_of(program, function, at, statement.blocks);
            if (statement.callee && statement.is_inlined)
                pg_node_child(profile, node, call, intern_name(program, statement.callee, &profile->names))
                    ->has_samples = true;
            else if (statement.callee && ran)
                *pg_node_call(profile, node, call, intern_name(program, statement.callee, &profile->names)) = count;
        }
    }
}

static void make_build(const struct program *program, struct pg_built_program *built)
{
    built->shapes.names = &built->names;
    built->shapes.gcc = &built->gcc;
    for (uint32_t index = 0; index < MOST_FUNCTIONS; index++) {
        const struct function *function = &program->functions[index];
        if (!function->exists)
            continue;
        uint32_t name = intern_name(program, index, &built->names);
        pg_shapes_add_checksum(&built->shapes, name, checksum_of(program, function));
        built->shapes.all.items[name].has_probes = program->by_probes;
        for (size_t at = 0; at < function->count; at++) {
            struct statement statement = function->statements[at];
            for (uint32_t block = 0; block < statement.blocks + (statement.callee != 0); block++) {
                pg_location location = location_of(program, function, at, block);
                struct pg_feature feature = {
                    name, pg_spot_of(pg_location_line(location), pg_location_discriminator(location)), 0,
                    program->by_probes ? PG_FEATURE_BLOCK_PROBE : 0};
                if (block == statement.blocks) {
                    feature.callee = intern_name(program, statement.callee, &built->names);
                    feature.flags = statement.is_inlined ? PG_FEATURE_INLINED : 0;
                }
                pg_shapes_add_feature(&built->shapes, feature);
            }
        }
    }
    pg_shapes_finish(&built->shapes);
}

struct outcome {
    uint64_t renamed, followed;  /* hot functions with another identifier, and those of them that were found */
    uint64_t statements, placed; /* that ran in edited functions, and those of them that have their own count */
};

/* If one edit removes a function, and another puts one with the very same control flow in its place, the two amount to
 * a renaming. Nothing in a profile or a build can tell the difference. */
static bool is_twin_of_removed(const struct program *program, const struct function *function,
                               const struct pg_node *node)
{
    const struct function *source = &program->functions[node->lines.items[0].count / STATEMENT_IDS];
    return !source->exists && source->profiled_flow == flow_of(function);
}

static void inspect(const struct program *program, uint32_t index, struct pg_profile *refreshed,
                    struct outcome *outcome)
{
    const struct function *function = &program->functions[index];
    const struct pg_node *node =
        pg_node_find(refreshed, &refreshed->root, 0, intern_name(program, index, &refreshed->names));
    bool is_profiled = function->exists && function->is_hot && index < FUNCTIONS;
    outcome->renamed += is_profiled && function->name != index;
    outcome->followed += node && function->name != index;
    if (!node) {
        assert_false(is_profiled && function->name == index && !function->is_edited);
        return;
    }
    if (!is_profiled && is_twin_of_removed(program, function, node))
        return;
    assert_true(is_profiled);
    assert_int_equal(node->checksum, checksum_of(program, function));
    PG_EACH (line, &node->lines)
        if (line->count)
            assert_int_equal(line->count / STATEMENT_IDS, index);
    for (size_t at = 0; at < function->count; at++) {
        struct statement statement = function->statements[at];
        if (!statement.ran || (statement.callee && !program->functions[statement.callee].is_hot))
            continue;
        const struct pg_line *line = pg_node_find_line(node, location_of(program, function, at, 0));
        bool is_placed = line && line->count % STATEMENT_IDS == statement.id;
        assert_true(is_placed || function->is_edited);
        outcome->statements += function->is_edited;
        outcome->placed += function->is_edited && is_placed;
    }
}

static void refresh_random_programs(bool by_probes, struct outcome *outcome)
{
    static const uint64_t hard_seeds[] = {718, 4960, 6005, 11536};
    for (uint64_t i = 0; i < SEEDS + PG_LENGTH(hard_seeds); i++) {
        uint64_t seed = i < SEEDS ? i + 1 : hard_seeds[i - SEEDS];
        PG_AUTO_FREE struct program *program = pg_alloc(1, sizeof *program);
        random_state = seed;
        program->by_probes = by_probes;
        for (uint32_t index = 0; index < FUNCTIONS; index++)
            make_function(program, index, FUNCTIONS);
        PG_AUTO_PROFILE struct pg_profile old = {0}, refreshed = {0};
        make_profile(program, &old);
        edit(program);
        PG_CLEANUP(pg_match_deinit) struct pg_profile_match match = {0};
        make_build(program, &match.built);
        pg_match_init_built(&match, &old, 1);
        pg_rewrite_profile(&refreshed, &match);
        for (uint32_t index = 0; index < MOST_FUNCTIONS; index++)
            if (program->functions[index].count)
                inspect(program, index, &refreshed, outcome);
    }
    print_message("%.3f of the renamed functions were followed, and %.3f of the statements placed\n",
                  (double)outcome->followed / (double)outcome->renamed,
                  (double)outcome->placed / (double)outcome->statements);
}

TEST(by_lines_no_function_gets_the_counts_of_another)
{
    struct outcome outcome = {0};
    refresh_random_programs(false, &outcome);
    assert_true(100 * outcome.followed > 70 * outcome.renamed);
    assert_true(100 * outcome.placed > 90 * outcome.statements);
}

TEST(by_probes_no_function_gets_the_counts_of_another)
{
    struct outcome outcome = {0};
    refresh_random_programs(true, &outcome);
    assert_true(100 * outcome.followed > 70 * outcome.renamed);
    assert_true(100 * outcome.placed > 85 * outcome.statements);
}

TEST_MAIN(cmocka_unit_test(by_lines_no_function_gets_the_counts_of_another),
          cmocka_unit_test(by_probes_no_function_gets_the_counts_of_another))
