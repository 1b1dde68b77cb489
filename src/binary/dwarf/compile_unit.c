#include "binary/dwarf/compile_unit.h"

#include "binary/dwarf/batched_walk.h"
#include "binary/dwarf/ranges.h"

void pg_compile_unit_deinit(struct pg_compile_unit *unit)
{
    PG_EACH (subprogram, &unit->subprograms)
        free(subprogram->body);
    free(unit->subprograms.items);
    pg_lines_deinit(&unit->kept_lines);
    if (unit->split)
        pg_split_deinit(unit->split);
    free(unit->split);
    pg_once_deinit(&unit->indexing);
    pg_once_deinit(&unit->line_keeping);
}

/* Sets unit->entries, to the split unit if this is a skeleton, and reads the strings of its root. */
static struct pg_error *find_entries(struct pg_compile_unit *unit)
{
    if (!unit->unit)
        PG_TRY(pg_dwarf_unit_read_alone(unit->setting->file, unit->offset, &unit->unit));
    struct pg_dwarf_unit *entries = unit->unit;
    PG_TRY(pg_dwarf_unit_load(entries));
    if (pg_entry_has(&entries->root, PG_AT_DWO_NAME) && entries->dwo_id) {
        unit->split = pg_alloc(1, sizeof *unit->split);
        PG_TRY(pg_split_open(unit->split, unit->unit, &unit->setting->package, &entries));
        PG_TRY(pg_dwarf_unit_load(entries));
    }
    unit->entries = entries;
    PG_TRY(pg_entry_string(entries, &entries->root, PG_AT_NAME, &unit->name));
    return pg_entry_string(entries, &entries->root, PG_AT_PRODUCER, &unit->producer);
}

PG_DEFINE_SORT_BY(sort_subprograms, struct pg_subprogram_range, a->range.start < b->range.start)

static struct pg_error *list_subprograms(struct pg_compile_unit *unit, enum pg_walk_goal goal,
                                         struct pg_batched_walk *batched)
{
    pg_batched_walk_init(batched, pg_walk_begin(unit->entries, unit->entries->first_entry, goal), NULL);
    PG_AUTO_FREE pg_ranges ranges = {0};
    unit->subprograms.count = 0;
    for (const struct pg_walked_entry *walked; (walked = pg_batched_walk_next(batched));) {
        const struct pg_entry *entry = &walked->entry;
        PG_TRY(pg_entry_ranges(unit->entries, entry, unit->setting->text, &ranges));
        if (!ranges.count)
            continue;
        struct pg_identity function;
        PG_TRY(pg_entry_identity(unit->entries, entry, &function));
        uint32_t hash = (uint32_t)pg_str_hash(function.name);
        PG_EACH (range, &ranges)
            pg_vec_push(&unit->subprograms,
                        (struct pg_subprogram_range){*range, function.name, entry->offset, unit, hash, NULL});
    }
    sort_subprograms(unit->subprograms.items, unit->subprograms.count);
    return pg_walk_check_whole_unit(&batched->walk);
}

/* GCC defines a function inside a class's entry only if the class is local or has no name, as a lambda's has none. It
 * also leaves many ordinary functions without an entry, when it merges those with equal code. */
static bool may_be_defined_in_class(const struct pg_compile_unit *unit, const struct pg_symbol *symbol)
{
    struct pg_str name = pg_symbol_name(unit->setting->symbols, symbol);
    return !pg_str_starts(unit->producer, "GNU C") || pg_str_starts(name, "_ZZ") || pg_str_find(name, "Ul") ||
           pg_str_find(name, "Ut") || pg_str_find(name, "._anon");
}

/* GCC gives no entry to the thunks of virtual functions. */
static bool may_have_entry(const struct pg_compile_unit *unit, const struct pg_symbol *symbol)
{
    struct pg_str name = pg_symbol_name(unit->setting->symbols, symbol);
    return !pg_str_starts(unit->producer, "GNU C") ||
           !(pg_str_starts(name, "_ZTh") || pg_str_starts(name, "_ZTv") || pg_str_starts(name, "_ZTc"));
}

/* Whether the subprograms cover each symbol in one of the unit's ranges that the walk could have missed. */
static bool covers_symbols(const struct pg_compile_unit *unit, enum pg_walk_goal goal, struct pg_range range)
{
    const struct pg_subprogram_range *first = pg_compile_unit_subprogram_at(unit, range.start);
    if (first && first->range.end >= range.end)
        return true;
    struct pg_symbol_slice symbols = pg_symbols_within(unit->setting->symbols, range.start, range.end);
    PG_EACH (symbol, &symbols)
        if (symbol->is_function && !pg_compile_unit_subprogram_at(unit, symbol->pc) &&
            (goal == PG_WALK_OUTERMOST_FUNCTIONS ? may_have_entry : may_be_defined_in_class)(unit, symbol))
            return false;
    return true;
}

/* Whether some of the range has neither a subprogram nor a symbol, and is too long for padding. A linker may have
 * discarded the local symbols. */
static bool has_unknown_code(const struct pg_compile_unit *unit, struct pg_range range)
{
    enum { LONGEST_PADDING = 15 };
    size_t next = pg_compile_unit_count_up_to(unit, range.start);
    uint32_t pc = PG_MAX(range.start, next ? unit->subprograms.items[next - 1].range.end : 0);
    for (; pc < range.end; next++) {
        struct pg_range own = next < unit->subprograms.count ? unit->subprograms.items[next].range
                                                             : (struct pg_range){range.end, range.end};
        uint32_t end = PG_MIN(own.start, range.end);
        if (end > pc && end - pc > LONGEST_PADDING && !pg_symbols_within(unit->setting->symbols, pc, end).count)
            return true;
        pc = PG_MAX(pc, own.end);
    }
    return false;
}

/* Most of a C++ unit describes classes, and the quick walks jump over them. The symbol table then shows whether one has
 * missed a function. */
static struct pg_error *list_subprograms_quickly(struct pg_compile_unit *unit, enum pg_walk_goal goal, bool *complete)
{
    struct pg_batched_walk batched;
    struct pg_error *error = list_subprograms(unit, goal, &batched);
    *complete = !batched.walk.has_jumped;
    if (*complete || pg_error_is(error, PG_ERROR_NO_MEMORY))
        return error;
    if (error) {
        pg_error_destroy(error); /* a wrong jump may be the cause; the full walk reports any other damage again */
        return NULL;
    }
    PG_AUTO_FREE pg_ranges ranges = {0};
    PG_TRY(pg_entry_ranges(unit->unit, &unit->unit->root, unit->setting->text, &ranges));
    *complete = ranges.count;
    PG_EACH (range, &ranges)
        *complete = *complete && covers_symbols(unit, goal, *range) &&
                    !(goal == PG_WALK_OUTERMOST_FUNCTIONS && has_unknown_code(unit, *range));
    return NULL;
}

static struct pg_error *index_unit(void *context)
{
    struct pg_compile_unit *unit = context;
    PG_TRY(find_entries(unit));
    bool complete = false;
    if (unit->setting->symbols->complete)
        PG_TRY(list_subprograms_quickly(unit, PG_WALK_OUTERMOST_FUNCTIONS, &complete));
    if (unit->setting->symbols->complete && !complete)
        PG_TRY(list_subprograms_quickly(unit, PG_WALK_FUNCTIONS_QUICKLY, &complete));
    struct pg_batched_walk batched;
    if (!complete)
        PG_TRY(list_subprograms(unit, PG_WALK_FUNCTIONS, &batched));
    pg_compile_unit_note_read(unit);
    return NULL;
}

struct pg_error *pg_compile_unit_index(struct pg_compile_unit *unit)
{
    return pg_once_run(&unit->indexing, index_unit, unit);
}

size_t pg_compile_unit_count_up_to(const struct pg_compile_unit *unit, uint32_t pc)
{
    size_t count;
    PG_PARTITION(count, unit->subprograms.count, unit->subprograms.items[count].range.start <= pc);
    return count;
}

struct pg_subprogram_range *pg_compile_unit_subprogram_at(const struct pg_compile_unit *unit, uint32_t pc)
{
    size_t count = pg_compile_unit_count_up_to(unit, pc);
    return count && pc < unit->subprograms.items[count - 1].range.end ? &unit->subprograms.items[count - 1] : NULL;
}

struct pg_error *pg_compile_unit_read_lines(const struct pg_compile_unit *unit, const pg_ranges *needed,
                                            struct pg_lines *ret)
{
    const struct pg_entry *root = &unit->unit->root;
    if (pg_entry_has(root, PG_AT_STMT_LIST))
        return pg_lines_read(ret, &unit->unit->file->sections, root->values[PG_AT_STMT_LIST], unit->setting->text,
                             needed);
    ret->rows.count = ret->sequences.count = 0;
    return NULL;
}

static struct pg_error *read_kept_lines(void *context)
{
    struct pg_compile_unit *unit = context;
    return pg_compile_unit_read_lines(unit, NULL, &unit->kept_lines);
}

struct pg_error *pg_compile_unit_keep_lines(struct pg_compile_unit *unit)
{
    return pg_once_run(&unit->line_keeping, read_kept_lines, unit);
}

struct pg_error *pg_compile_unit_decl_file(const struct pg_compile_unit *unit, const struct pg_entry *entry,
                                           struct pg_file_ref *ret)
{
    PG_TRY(pg_entry_decl_file(unit->entries, entry, ret));
    /* A split unit numbers its files in the table of its skeleton. */
    if (ret->unit == unit->entries)
        ret->unit = unit->unit;
    return NULL;
}

void pg_compile_unit_note_read(const struct pg_compile_unit *unit)
{
    /* No other unit will read a .dwo file, so none would ever make its count reach the limit. */
    if (unit->split && unit->split->elf)
        pg_mapped_file_drop_pages(unit->split->elf->file);
    else
        pg_mapped_file_note_read(unit->entries->file->sections.mapping, unit->entries->end - unit->entries->offset);
}
