#include "check/layouts.h"

#include "binary/block_map.h"
#include "counters/bolt_traces.h"

/* In the layout of an unchanged function, nearly every listed block has a listed predecessor and successor. After an
 * edit the same numbers stand for other blocks, and far fewer have. */
enum { LEAST_CONNECTED_PERCENT = 85 };

/* Where a name is defined: the index of a binary, and of a function in its map. */
struct mapped_name {
    uint32_t binary, function;
};

struct layout_checker {
    const char *path;
    size_t line_number;
    const pg_target_build *target;
    struct pg_check *result;
    struct pg_table loss_index; /* by the name of a function */

    /* For Propeller. */
    struct pg_names symbols;
    PG_VEC(struct mapped_name) definitions; /* by the id of a symbol; `function` counts from 1 */
    PG_VEC(struct pg_block_map) maps;       /* for each binary */
};

static void checker_deinit(struct layout_checker *checker)
{
    pg_table_deinit(&checker->loss_index);
    pg_names_deinit(&checker->symbols);
    free(checker->definitions.items);
    PG_EACH (map, &checker->maps)
        pg_block_map_deinit(map);
    free(checker->maps.items);
}

static struct pg_error *bad_line(const struct layout_checker *checker, const char *expected)
{
    return pg_error_new(PG_ERROR_BAD_INPUT, "%s:%zu: expected %s\nthe file is damaged; make it again", checker->path,
                        checker->line_number, expected);
}

/* The cause is PG_LOSS_CAUSES for weight that fits. */
static void add_weight(struct layout_checker *checker, struct pg_str function, enum pg_loss_cause cause,
                       uint64_t weight)
{
    struct pg_check *result = checker->result;
    pg_count_add(&result->weight, weight);
    pg_count_add(cause == PG_LOSS_CAUSES ? &result->applied : &result->lost[cause], weight);
    if (cause == PG_LOSS_CAUSES || !function.size || !weight)
        return;
    struct pg_profile *profile = &result->profile;
    const struct pg_node *node = pg_node_child(profile, &profile->root, 0, pg_names_intern(&profile->names, function));
    uint32_t index = pg_table_find_or_push(&checker->loss_index, node->name, 0, &result->losses,
                                           (struct pg_loss){.node = node, .cause = cause});
    pg_count_add(&result->losses.items[index].weight, weight);
}

/* BOLT's traces. */

/* Gives PG_UNKNOWN_PC for an address that the trace does not state, such as one in another binary, and for one in the
 * PLT. */
static bool cut_address(struct pg_str *line, const struct pg_binary *binary, uint32_t *ret)
{
    struct pg_str word = pg_str_cut_word(line);
    uint64_t address = UINT64_MAX;
    if (!pg_str_starts(word, "X:") && !pg_str_to_hex(word, &address))
        return false;
    *ret = address == UINT64_MAX ? PG_UNKNOWN_PC : pg_text_pc(binary->text, address);
    if (*ret < binary->code.size && pg_code_mark(&binary->code, *ret) == PG_MARK_OUTSIDE)
        *ret = PG_UNKNOWN_PC;
    return true;
}

static bool trace_fits(const struct pg_code *code, uint32_t from, uint32_t to, uint32_t end)
{
    const uint32_t pcs[] = {from, to, end};
    for (size_t i = 0; i < PG_LENGTH(pcs); i++)
        if (pcs[i] != PG_UNKNOWN_PC && !pg_code_flow(code, pcs[i]))
            return false;
    struct pg_branch_fit fit = {0};
    pg_branch_fit_add(&fit, code, from, to, 1);
    if (fit.misfitting > 0 || (from != PG_UNKNOWN_PC && pg_code_flow(code, from) == PG_FLOW_PLAIN))
        return false;
    return to == PG_UNKNOWN_PC || end == PG_UNKNOWN_PC || (to <= end && pg_code_falls_through(code, to, end));
}

static struct pg_error *check_trace(struct layout_checker *checker, struct pg_str line)
{
    const struct pg_binary *binary = checker->target->items[0];
    if (!pg_is_trace_line(line))
        return bad_line(checker, "a trace that starts with T, R, B or F");
    char kind = pg_str_cut_word(&line).data[0];
    if (kind == 'E' || kind == 'B')
        return NULL;
    uint32_t from = PG_UNKNOWN_PC, to, end;
    uint64_t count;
    if ((kind != 'F' && !cut_address(&line, binary, &from)) || !cut_address(&line, binary, &to) ||
        !cut_address(&line, binary, &end) || !pg_str_to_decimal(pg_str_trim(line), &count))
        return bad_line(checker, "the addresses of a trace and its count");
    struct pg_symbol_slice symbols = {0};
    if (to < binary->code.size) {
        uint32_t start = pg_symbols_start_up_to(&binary->symbols, to);
        symbols = pg_symbols_within(&binary->symbols, start, start + 1);
    }
    add_weight(checker, symbols.count ? pg_symbol_name(&binary->symbols, symbols.items) : pg_str_of(""),
               trace_fits(&binary->code, from, to, end) ? PG_LOSS_CAUSES : PG_LOSS_LAYOUT, count);
    return NULL;
}

/* Propeller's files. */

static struct pg_error *index_symbols(struct layout_checker *checker, bool needs_maps)
{
    pg_vec_extend(&checker->maps, checker->target->count);
    for (uint32_t i = 0; i < checker->target->count; i++) {
        const struct pg_binary *binary = checker->target->items[i];
        struct pg_block_map *map = &checker->maps.items[i];
        PG_EACH (symbol, &binary->symbols.all)
            pg_names_intern(&checker->symbols, pg_symbol_name(&binary->symbols, symbol));
        pg_vec_extend(&checker->definitions, checker->symbols.all.count + 1);
        if (!needs_maps)
            continue;
        PG_TRY(pg_block_map_check(binary));
        PG_TRY(pg_block_map_load(map, binary));
        for (uint32_t function = 0; function < map->functions.count; function++) {
            uint32_t start = map->blocks.items[map->functions.items[function].first_block].range.start;
            struct pg_symbol_slice at_start = pg_symbols_within(&binary->symbols, start, start + 1);
            PG_EACH (symbol, &at_start)
                checker->definitions.items[pg_names_find(&checker->symbols, pg_symbol_name(&binary->symbols, symbol))] =
                    (struct mapped_name){i, function + 1};
        }
    }
    return NULL;
}

/* The part of a function that never ran exists only in the build that has used the layout. */
static void check_symbol(struct layout_checker *checker, struct pg_str name)
{
    if (!pg_str_eat_suffix(&name, ".cold"))
        add_weight(checker, name, pg_names_find(&checker->symbols, name) ? PG_LOSS_CAUSES : PG_LOSS_ABSENT, 1);
}

/* A listed block, and how it is connected to the other listed ones. */
struct listed_block {
    const struct pg_mapped_block *block;
    bool is_entered, is_left;
};

typedef PG_VEC(struct listed_block) listed_blocks;

/* `by_start` gives the index of a listed block. Empty blocks share their start with the next one. */
static void follow_edge(listed_blocks *blocks, const struct pg_table *by_start, struct listed_block *from, uint32_t pc)
{
    uint32_t index;
    for (uint32_t rank = 0; pg_table_find_index(by_start, pc, rank, &index); rank++)
        if (&blocks->items[index] != from)
            from->is_left = blocks->items[index].is_entered = true;
}

static bool is_tail_call(const struct pg_code *code, uint32_t jump)
{
    uint32_t target = pg_code_jump_target(code, jump);
    return !pg_code_flow(code, target) || code->ranges.items[pg_code_range_index(code, target)].start == target;
}

/* Whether the listed blocks could be those that ran: control can reach each from another, and go on to another. */
static bool are_connected(listed_blocks *blocks, const struct pg_code *code)
{
    PG_CLEANUP(pg_table_deinit) struct pg_table by_start = {0};
    for (size_t i = 0; i < blocks->count; i++) {
        uint32_t start = blocks->items[i].block->range.start, rank = 0;
        while (pg_table_get(&by_start, start, rank))
            rank++;
        pg_table_put_index(&by_start, start, rank, i);
    }
    bool has_jump_table = false;
    PG_EACH (listed, blocks) {
        struct pg_range range = listed->block->range;
        enum pg_flow flow = PG_FLOW_PLAIN;
        for (uint32_t pc = range.start; pc < range.end; pc += PG_MAX(pg_code_size(code, pc), 1)) {
            flow = pg_code_flow(code, pc);
            if (flow != PG_FLOW_CONDITIONAL && flow != PG_FLOW_JUMP)
                continue;
            uint32_t target = pg_code_jump_target(code, pc);
            follow_edge(blocks, &by_start, listed, target);

            /* The samples of a function that is entered once may all lie in a loop of one block. */
            if (target == range.start)
                listed->is_entered = listed->is_left = true;
        }
        uint32_t next = range.end;
        if (listed->block->can_fall_through) {
            follow_edge(blocks, &by_start, listed, next);
            while (pg_code_flow(code, next) && pg_code_is_padding(code, next))
                follow_edge(blocks, &by_start, listed, next += pg_code_size(code, next));
        }
        has_jump_table |= flow == PG_FLOW_INDIRECT_JUMP;
        listed->is_left |= flow == PG_FLOW_RETURN || flow == PG_FLOW_INDIRECT_JUMP ||
                           (flow == PG_FLOW_JUMP && is_tail_call(code, pg_code_previous(code, range.end))) ||
                           (flow == PG_FLOW_CALL && !listed->block->can_fall_through);
    }
    size_t connected = 0;
    PG_EACH (listed, blocks)
        connected += listed->is_left &&
                     (listed->is_entered || !listed->block->id || listed->block->is_landing_pad || has_jump_table);
    return 100 * connected >= LEAST_CONNECTED_PERCENT * blocks->count || connected + 1 >= blocks->count;
}

static enum pg_loss_cause judge_cluster(const struct layout_checker *checker, struct pg_str names, const pg_u64s *ids)
{
    struct mapped_name found = {0};
    while (names.size && !found.function)
        found = checker->definitions.items[pg_names_find(&checker->symbols, pg_str_cut_word(&names))];
    if (!found.function)
        return PG_LOSS_ABSENT;
    const struct pg_block_map *map = &checker->maps.items[found.binary];
    struct pg_mapped_function function = map->functions.items[found.function - 1];
    PG_CLEANUP(pg_table_deinit) struct pg_table by_id = {0};
    for (uint32_t i = function.first_block; i < function.first_block + function.block_count; i++)
        pg_table_put_index(&by_id, map->blocks.items[i].id, 0, i);
    if (ids->count > function.block_count)
        return PG_LOSS_LAYOUT;
    PG_AUTO_FREE listed_blocks blocks = {0};
    PG_EACH (id, ids) {
        uint32_t index;
        if (!pg_table_find_index(&by_id, *id, 0, &index))
            return PG_LOSS_LAYOUT;
        pg_vec_push(&blocks, (struct listed_block){.block = &map->blocks.items[index]});
    }
    return are_connected(&blocks, &checker->target->items[found.binary]->code) ? PG_LOSS_CAUSES : PG_LOSS_LAYOUT;
}

/* The file has no counts, so a function weighs as much as it lists blocks. */
static struct pg_error *check_clusters(struct layout_checker *checker, struct pg_str text)
{
    PG_TRY(index_symbols(checker, true));
    PG_AUTO_FREE pg_u64s ids = {0};
    struct pg_str names = {0};
    pg_str_cut_line(&text);
    for (checker->line_number = 2;; checker->line_number++) {
        bool is_end = !text.size;
        struct pg_str line = pg_str_trim(pg_str_cut_line(&text));
        if (ids.count && (is_end || pg_str_starts(line, "f "))) {
            add_weight(checker, pg_str_cut_word(&(struct pg_str){names.data, names.size}),
                       judge_cluster(checker, names, &ids), ids.count);
            ids.count = 0;
        }
        if (is_end)
            return NULL;
        if (pg_str_eat(&line, "f "))
            names = line;
        else if (line.size && line.data[0] != '#' && (!names.size || !pg_str_eat(&line, "c ")))
            return bad_line(checker, "\"f\" and the names of a function, or \"c\" and the numbers of its blocks");
        else
            for (uint64_t id; line.size && line.data[0] != '#'; pg_vec_push(&ids, id))
                if (!pg_str_to_decimal(pg_str_cut_word(&line), &id))
                    return bad_line(checker, "the numbers of blocks");
    }
}

static bool holds_clusters(struct pg_str bytes)
{
    return pg_str_is(pg_str_cut_line(&bytes), "v1");
}

/* The first line of a text profile ends in ":" and a count, even if a name has a blank in it. */
static bool holds_traces(struct pg_str bytes)
{
    struct pg_str line = pg_str_cut_line(&bytes);
    const char *colon = pg_str_find_last(line, ':');
    return pg_is_trace_line(line) && (!colon || colon[-1] == 'X');
}

bool pg_is_layout(struct pg_str bytes, const char *path)
{
    struct pg_str name = pg_str_of(path);
    return holds_clusters(bytes) || holds_traces(bytes) || pg_str_eat_suffix(&name, ".order");
}

struct pg_error *pg_check_layout(struct pg_str bytes, const char *path, const pg_target_build *target,
                                 struct pg_check *ret)
{
    PG_CLEANUP(checker_deinit) struct layout_checker checker = {.path = path, .target = target, .result = ret};
    bool are_traces = holds_traces(bytes);
    ret->is_layout = true;
    ret->unit = are_traces ? "traces" : holds_clusters(bytes) ? "blocks" : "symbols";
    if (holds_clusters(bytes))
        return check_clusters(&checker, bytes);
    if (are_traces && target->count > 1)
        return pg_error_new(PG_ERROR_USAGE, "%s holds the addresses of one binary\nname only that binary", path);
    if (!are_traces)
        PG_TRY(index_symbols(&checker, false));
    for (checker.line_number = 1; bytes.size; checker.line_number++) {
        struct pg_str line = pg_str_trim(pg_str_cut_line(&bytes));
        if (line.size && are_traces)
            PG_TRY(check_trace(&checker, line));
        else if (line.size)
            check_symbol(&checker, line);
    }
    return NULL;
}
