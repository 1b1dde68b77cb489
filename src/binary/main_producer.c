#include "binary/main_producer.h"

struct pg_error *pg_binary_main_producer(struct pg_binary *binary, unsigned threads, struct pg_producer *ret)
{
    enum { PLACES = 32 };
    *ret = (struct pg_producer){0};
    if (!binary->debug_elf)
        return NULL;
    struct pg_debug *debug = binary->debug;
    PG_TRY(pg_debug_open(debug, threads));
    PG_AUTO_FREE uint64_t *weights = pg_alloc(debug->units.count, sizeof *weights);
    size_t symbols = binary->symbols.all.count, step = symbols / PLACES + 1;
    for (size_t i = 0; i < symbols; i += step) {
        struct pg_compile_unit *unit = pg_debug_unit_at(debug, binary->symbols.all.items[i].pc);
        PG_CLEANUP(pg_error_destroy_variable) struct pg_error *error = unit ? pg_compile_unit_index(unit) : NULL;
        if (pg_error_is(error, PG_ERROR_NO_MEMORY))
            return pg_error_no_memory();
        if (unit && !error)
            weights[unit - debug->units.items]++;
    }
    *ret = pg_producer_by_weight(debug, weights);
    return NULL;
}
