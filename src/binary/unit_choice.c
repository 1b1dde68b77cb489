#include "binary/unit_choice.h"

#include "base/names.h"
#include "base/threads.h"
#include "binary/dwarf/debug.h"

enum { SYMBOLS_PER_TASK = 8192 };

struct choice {
    struct pg_binary *binary;
    bool *chosen;
    atomic_bool *hinted;
    bool required;
    struct pg_names stems;
    uint64_t plain_lengths; /* a bit for the length of each stem that is not mangled, modulo 64 */
};

/* What a symbol and the DWARF name of its function have in common. */
static struct pg_str stem_of(struct pg_str name)
{
    const char *dot = memchr(name.data, '.', name.size);
    if (!dot)
        return name;
    struct pg_str rest = pg_str_from(name, (size_t)(dot - name.data));
    if (pg_str_eat(&rest, ".__uniq."))
        dot = memchr(rest.data, '.', rest.size);
    return dot ? pg_str_until(name, dot) : name;
}

static void want_stem(struct choice *choice, struct pg_str stem)
{
    pg_names_intern(&choice->stems, stem);
    if (!pg_str_starts(stem, "_Z"))
        choice->plain_lengths |= UINT64_C(1) << stem.size % 64;
}

/* GCC gives a C++ function with internal linkage only its plain name in DWARF. */
static bool holds_wanted_identifier(const struct choice *choice, struct pg_str mangled)
{
    while (mangled.size) {
        uint64_t size;
        if (!pg_is_digit(*mangled.data) || !pg_str_eat_decimal(&mangled, &size))
            mangled = pg_str_from(mangled, 1);
        else if (size <= mangled.size && choice->plain_lengths >> size % 64 & 1 &&
                 pg_names_find(&choice->stems, (struct pg_str){mangled.data, size}))
            return true;
    }
    return false;
}

static struct pg_error *find_namesakes(void *context, size_t task)
{
    struct choice *choice = context;
    const struct pg_symbols *symbols = &choice->binary->symbols;
    const struct pg_debug *debug = choice->binary->debug;
    for (size_t i = task * SYMBOLS_PER_TASK; i < PG_MIN((task + 1) * SYMBOLS_PER_TASK, symbols->all.count); i++) {
        struct pg_str stem = stem_of(pg_symbol_name(symbols, &symbols->all.items[i]));
        bool wanted = pg_names_find(&choice->stems, stem);
        if (!wanted && pg_str_starts(stem, "_Z") && !memchr(stem.data, '.', stem.size))
            wanted = holds_wanted_identifier(choice, stem);
        const struct pg_compile_unit *unit = wanted ? pg_debug_unit_at(debug, symbols->all.items[i].pc) : NULL;
        if (unit)
            atomic_store_explicit(&choice->hinted[unit - debug->units.items], true, memory_order_relaxed);
    }
    return NULL;
}

/* A unit that was not sampled may lack its .dwo file. Any other failure could hide a namesake, so it is reported. */
static struct pg_error *index_unit(void *context, size_t index)
{
    struct choice *choice = context;
    if (!choice->hinted[index] || choice->chosen[index])
        return NULL;
    struct pg_error *error = pg_compile_unit_index(&choice->binary->debug->units.items[index]);
    choice->chosen[index] = !error;
    if (choice->required || !pg_error_is(error, PG_ERROR_NOT_FOUND))
        return error;
    pg_error_destroy(error);
    return NULL;
}

static struct pg_error *index_hinted(struct choice *choice, unsigned threads)
{
    size_t count = choice->binary->debug->units.count, new = 0;
    for (size_t i = 0; i < count; i++)
        new += choice->hinted[i] && !choice->chosen[i];
    return pg_parallel((unsigned)PG_MIN(threads, new), count, index_unit, choice);
}

/* Sets *trusted to false if a sampled function has no symbol of its name, as then its namesakes may have none. */
static struct pg_error *want_sampled_stems(struct choice *choice, const pg_u32s *pcs, bool *trusted)
{
    const struct pg_symbols *symbols = &choice->binary->symbols;
    uint32_t done = 0;
    PG_EACH (pc, pcs) {
        if (*pc < done)
            continue;
        struct pg_subprogram_range *subprogram;
        PG_TRY(pg_debug_subprogram_at(choice->binary->debug, *pc, &subprogram));
        size_t after;
        PG_PARTITION(after, symbols->all.count, symbols->all.items[after].pc <= *pc);
        uint32_t start = after ? symbols->all.items[after - 1].pc : 0;
        struct pg_symbol_slice run = pg_symbols_within(symbols, subprogram ? subprogram->range.start : start, *pc + 1);
        bool named = !subprogram;
        PG_EACH (symbol, &run) {
            struct pg_str stem = stem_of(pg_symbol_name(symbols, symbol));
            want_stem(choice, stem);
            named = named || pg_str_equal(stem, stem_of(subprogram->name));
        }
        *trusted &= named;
        done = subprogram ? subprogram->range.end : *pc + 1;
    }
    return NULL;
}

static struct pg_error *choose(struct choice *choice, const pg_u32s *pcs, unsigned threads)
{
    struct pg_debug *debug = choice->binary->debug;
    const struct pg_symbols *symbols = &choice->binary->symbols;
    bool trusted = pcs && symbols->complete;
    if (pcs) {
        PG_EACH (pc, pcs) {
            const struct pg_compile_unit *unit = pg_debug_unit_at(debug, *pc);
            if (unit)
                atomic_store_explicit(&choice->hinted[unit - debug->units.items], true, memory_order_relaxed);
        }
        PG_TRY(index_hinted(choice, threads));
        PG_TRY(want_sampled_stems(choice, pcs, &trusted));
        choice->required = false;
    }
    if (trusted)
        PG_TRY(pg_parallel(threads, (symbols->all.count + SYMBOLS_PER_TASK - 1) / SYMBOLS_PER_TASK, find_namesakes,
                           choice));
    for (size_t i = 0; !trusted && i < debug->units.count; i++)
        choice->hinted[i] = true;
    return index_hinted(choice, threads);
}

struct pg_error *pg_units_choose(struct pg_binary *binary, const pg_u32s *pcs, unsigned threads, bool *ret)
{
    struct choice choice = {.binary = binary, .chosen = ret, .required = true};
    choice.hinted = pg_alloc(binary->debug->units.count, sizeof *choice.hinted);
    struct pg_error *error = choose(&choice, pcs, threads);
    free((void *)choice.hinted);
    pg_names_deinit(&choice.stems);
    return error;
}
