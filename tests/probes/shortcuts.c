/* Holds each shortcut by which profgen avoids reading debug information equal to the long way:
 *
 *     shortcuts BINARY [STEP]
 *
 * The quick walk must find the functions that the full one finds. A function that is loaded as if only it were sampled
 * must have the ranges that it has when all units are read; STEP takes only every so many functions. */
#include <stdio.h>

#include "binary/dwarf/debug.h"
#include "binary/functions.h"
#include "binary/unit_choice.h"

struct loaded {
    struct pg_names names;
    struct pg_functions functions;
};

static void loaded_deinit(struct loaded *loaded)
{
    pg_functions_deinit(&loaded->functions);
    pg_names_deinit(&loaded->names);
}

static struct pg_error *load(struct loaded *loaded, struct pg_binary *binary, const pg_u32s *pcs)
{
    struct pg_function_options options = {.pcs = pcs, .all = !pcs, .threads = 1};
    return pg_functions_load(&loaded->functions, binary, &loaded->names, &options);
}

static struct pg_error *compare_indexes(const struct pg_debug *quick, const struct pg_debug *full)
{
    for (size_t i = 0; i < full->units.count; i++) {
        const struct pg_compile_unit *a = &quick->units.items[i], *b = &full->units.items[i];
        bool same = a->subprograms.count == b->subprograms.count;
        for (size_t k = 0; same && k < a->subprograms.count; k++)
            same = a->subprograms.items[k].entry == b->subprograms.items[k].entry;
        if (!same)
            return pg_error_new(PG_ERROR_BAD_INPUT, "the quick walk differs in %.*s", PG_STR_ARGS(b->name));
    }
    return NULL;
}

static const struct pg_function *function_at(const struct pg_functions *functions, uint32_t pc)
{
    const struct pg_function_range *found = pg_functions_range_at(functions, pc);
    return found ? &functions->all.items[found->function] : NULL;
}

/* Equal for equal sets of ranges in any order, repeats included. */
static uint64_t digest(const struct pg_functions *functions, uint32_t pc)
{
    const struct pg_function *function = function_at(functions, pc);
    struct pg_range_slice ranges = function ? pg_ranges_of_function(functions, function) : (struct pg_range_slice){0};
    uint64_t sum = 0;
    PG_EACH (range, &ranges)
        sum += pg_str_hash((struct pg_str){(const char *)range, sizeof *range});
    return sum;
}

static struct pg_error *compare_functions(struct pg_binary *quick, const struct loaded *all, size_t step)
{
    size_t checked = 0, with_several = 0, with_fewer_units = 0;
    for (size_t i = 0; i < all->functions.by_start.count; i += step, checked++) {
        uint32_t pc = all->functions.by_start.items[i].range.start;
        const struct pg_function *function = function_at(&all->functions, pc);
        pg_u32s pcs = {&pc, 1, 1};
        PG_CLEANUP(loaded_deinit) struct loaded one = {0};
        PG_TRY(load(&one, quick, &pcs));
        if (digest(&one.functions, pc) != digest(&all->functions, pc))
            return pg_error_new(PG_ERROR_BAD_INPUT, "%s has other ranges when it is loaded alone",
                                pg_names_text(&all->names, function->name).data);
        PG_AUTO_FREE bool *chosen = pg_alloc(quick->debug->units.count, sizeof *chosen);
        PG_TRY(pg_units_choose(quick, &pcs, 1, chosen));
        with_fewer_units += memchr(chosen, false, quick->debug->units.count) != NULL;
        with_several += function->range_count > 1;
    }
    printf("%zu functions agree, %zu with several ranges, %zu without reading every unit\n", checked, with_several,
           with_fewer_units);
    return NULL;
}

static struct pg_error *compare(struct pg_binary *quick, struct pg_binary *full, size_t step)
{
    full->symbols.complete = false; /* both shortcuts rely on the symbol table */
    PG_CLEANUP(loaded_deinit) struct loaded all = {0}, all_quickly = {0};
    PG_TRY(load(&all, full, NULL));
    PG_TRY(load(&all_quickly, quick, NULL));
    PG_TRY(compare_indexes(quick->debug, full->debug));
    return compare_functions(quick, &all, step);
}

int main(int argc, char **argv)
{
    uint64_t step = 1;
    if (argc < 2 || (argc > 2 && (!pg_str_to_decimal(pg_str_of(argv[2]), &step) || !step)))
        return 2;
    struct pg_binary *quick = NULL, *full = NULL;
    struct pg_error *error = pg_binary_open(argv[1], NULL, &quick);
    if (!error)
        error = pg_binary_open(argv[1], NULL, &full);
    if (!error)
        error = compare(quick, full, step);
    if (error)
        fprintf(stderr, "%s\n", pg_error_message(error));
    int status = error ? 1 : 0;
    pg_error_destroy(error);
    pg_binary_close(quick);
    pg_binary_close(full);
    return status;
}
