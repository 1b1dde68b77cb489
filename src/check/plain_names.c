#include "check/plain_names.h"

enum { LARGE_PERCENT = 25 };

static bool is_mangled(struct pg_str name)
{
    return pg_str_starts(name, "_Z") || pg_str_starts(name, "_R");
}

/* Both schemes of mangling write an identifier after its length. A template's arguments are not part of that. */
static bool is_inside_a_mangled_symbol(const struct pg_symbols *symbols, struct pg_str name)
{
    struct pg_str identifier = pg_str_cut(&name, "<");
    PG_AUTO_FREE char *mangled = pg_format("%zu%.*s", identifier.size, PG_STR_ARGS(identifier));
    PG_EACH (symbol, &symbols->all)
        if (is_mangled(pg_symbol_name(symbols, symbol)) && pg_str_find(pg_symbol_name(symbols, symbol), mangled))
            return true;
    return false;
}

/* Sets the weight of each name that is itself a symbol, such as that of a C function, to 0. */
static void forget_symbols(const struct pg_names *names, const struct pg_symbols *symbols, uint64_t *weights)
{
    PG_EACH (symbol, &symbols->all) {
        struct pg_str name = pg_symbol_name(symbols, symbol);
        weights[pg_names_find(names, pg_str_cut(&name, "."))] = 0;
    }
}

static bool has_mangled_symbol(const struct pg_symbols *symbols)
{
    PG_EACH (symbol, &symbols->all)
        if (is_mangled(pg_symbol_name(symbols, symbol)))
            return true;
    return false;
}

void pg_warn_of_plain_names(const struct pg_profile *profile, const struct pg_binary *binary, pg_warnings *warnings)
{
    const struct pg_names *names = &profile->names;
    PG_AUTO_FREE uint64_t *weights = pg_alloc(names->all.count + 1, sizeof *weights);
    double whole = 0, plain = 0;
    PG_EACH (child, &profile->root.children) {
        const struct pg_node *node = child->node;
        whole += (double)node->total;
        if (!is_mangled(pg_names_text(names, node->name)) && !names->all.items[node->name].hashed) {
            weights[node->name] = node->total;
            plain += (double)node->total;
        }
    }
    if (100 * plain <= (double)LARGE_PERCENT * whole || !has_mangled_symbol(&binary->symbols))
        return;

    forget_symbols(names, &binary->symbols, weights);
    uint32_t hottest = 0;
    plain = 0;
    PG_EACH (child, &profile->root.children) {
        uint32_t name = child->node->name;
        plain += (double)weights[name];
        if (weights[name] > weights[hottest])
            hottest = name;
    }
    if (100 * plain > (double)LARGE_PERCENT * whole &&
        is_inside_a_mangled_symbol(&binary->symbols, pg_names_text(names, hottest)))
        pg_warn(warnings,
                "the compiler will ignore much of the profile of %s: it names functions such as \"%s\" without their "
                "mangling\nthe sampled build's debug information lacks their symbols; with clang, add "
                "-fdebug-info-for-profiling, and with cargo, set debug = \"limited\"",
                binary->elf->path, pg_names_text(names, hottest).data);
}
