#include "rare/thin.h"

#include "binary/dwarf/debug.h"

/* A function is thin if it has fewer sampled ranges than this, plus one for each of its bytes. That is some twenty for
 * each block. */
enum { ENOUGH_RANGES = 300 };

/* The size that the symbol table gives the function at the start of the range, or 0. */
static uint32_t function_size(const struct pg_binary *binary, const struct pg_symbol_range *range)
{
    struct pg_symbol_slice symbols = pg_symbols_within(&binary->symbols, range->start, range->start + 1);
    uint32_t size = 0;
    PG_EACH (symbol, &symbols)
        size = symbol->is_function ? PG_MAX(size, symbol->size) : size;
    return size <= range->end - range->start ? size : 0;
}

/* Assembly may do anything with its own addresses. With -fnon-call-exceptions, an exception can start at any
 * instruction, and the copies have no tables for unwinding. */
static bool may_copy_code_of(const struct pg_compile_unit *unit)
{
    static const char *const assembly[] = {".s", ".S", ".sx", ".asm"};
    struct pg_str name = unit->name;
    for (size_t i = 0; i < PG_LENGTH(assembly); i++)
        if (pg_str_eat_suffix(&name, assembly[i]))
            return false;
    return !pg_str_find(unit->producer, "-fnon-call-exceptions") &&
           (pg_str_starts(unit->producer, "GNU C") || pg_str_starts(unit->producer, "GNU GIMPLE") ||
            pg_str_starts(unit->producer, "GNU Fortran") || pg_str_find(unit->producer, "clang"));
}

static struct pg_error *list_compiled_functions(const struct pg_binary *binary, unsigned threads,
                                                struct pg_counting_plan *plan)
{
    PG_TRY(pg_debug_open(binary->debug, threads));
    PG_EACH (range, &binary->code.ranges) {
        uint32_t size = function_size(binary, range);
        struct pg_compile_unit *unit = size ? pg_debug_unit_at(binary->debug, range->start) : NULL;
        if (unit)
            PG_TRY(pg_compile_unit_index(unit));
        if (unit && may_copy_code_of(unit))
            pg_vec_push(&plan->functions, (struct pg_planned_function){.range = {range->start, range->start + size}});
    }
    return NULL;
}

struct pg_error *pg_choose_thin_functions(struct pg_tracked *tracked, uint64_t budget, unsigned threads,
                                          struct pg_counting_plan *plan)
{
    PG_TRY(list_compiled_functions(tracked->binary, threads, plan));
    struct pg_planned_function *functions = plan->functions.items;
    pg_counters_sum(&tracked->counters, threads);
    PG_EACH (range, &tracked->counters.ranges.summed) {
        size_t after;
        PG_PARTITION(after, plan->functions.count, functions[after].range.start <= range->from);
        if (after && range->from < functions[after - 1].range.end)
            pg_count_add(&functions[after - 1].sampled, range->count);
    }

    /* The key is the events for each range that would be enough, so a function is thin if that is below the period. */
    PG_AUTO_FREE pg_keyeds thinnest_first = {0};
    PG_EACH (function, &plan->functions) {
        uint64_t enough = ENOUGH_RANGES + (uint64_t)(function->range.end - function->range.start);
        pg_vec_push(&thinnest_first, (struct pg_keyed){function->sampled / enough, (uint64_t)(function - functions)});
    }
    pg_sort_keyed(thinnest_first.items, thinnest_first.count);
    uint64_t period = pg_periods_mean(tracked->counters.periods);
    PG_EACH (each, &thinnest_first) {
        struct pg_planned_function *function = &functions[each->value];
        if (each->key < period && function->sampled <= budget)
            budget -= function->sampled;
        else
            function->range.end = function->range.start;
    }
    PG_KEEP_IF(function, &plan->functions, function->range.start < function->range.end);
    return NULL;
}
