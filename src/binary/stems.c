#include "binary/stems.h"

#include "base/names.h"

/* The name up to its first suffix. The one that -funique-internal-linkage-names adds is part of the name. */
static struct pg_str without_suffixes(struct pg_str name)
{
    const char *dot = memchr(name.data, '.', name.size);
    if (!dot)
        return name;
    struct pg_str rest = pg_str_from(name, (size_t)(dot - name.data));
    if (pg_str_eat(&rest, PG_UNIQUE_SUFFIX))
        dot = memchr(rest.data, '.', rest.size);
    return dot ? pg_str_until(name, dot) : name;
}

static bool is_mangled(struct pg_str stem)
{
    return pg_str_starts(stem, "_Z");
}

static void add_stem(struct pg_stems *stems, struct pg_str stem)
{
    pg_str_set_intern(&stems->all, stem);
    if (!is_mangled(stem))
        stems->plain_sizes |= UINT64_C(1) << stem.size % 64;
}

void pg_stems_add_symbol(struct pg_stems *stems, struct pg_str symbol)
{
    add_stem(stems, without_suffixes(symbol));
}

/* A mangled name spells each identifier as its size and its text. This gives the next text that may be one and whose
 * size has its bit in `sizes`. It is empty at the end. An identifier can end in a digit, so each digit may start a
 * size. */
static struct pg_str next_identifier(struct pg_str *mangled, uint64_t sizes)
{
    for (const char *at = mangled->data, *end = at + mangled->size; at < end; at++) {
        size_t size = 0;
        const char *text = at;
        for (; text < end && pg_is_digit(*text) && size <= mangled->size; text++)
            size = 10 * size + (size_t)(*text - '0');
        if (size && size <= (size_t)(end - text) && sizes >> size % 64 & 1) {
            *mangled = (struct pg_str){at + 1, (size_t)(end - at - 1)};
            return (struct pg_str){text, size};
        }
    }
    return pg_str_of("");
}

static bool may_be_call_operator(struct pg_str mangled)
{
    return pg_str_find(mangled, "clE") || pg_str_find(mangled, "clI") || pg_str_find(mangled, "clB");
}

/* GCC's DWARF names a constructor C4 and a destructor D4, and their symbols have C1 to C3 and D0 to D2. */
static bool add_variants(struct pg_stems *stems, struct pg_str name, struct pg_str symbol)
{
    size_t at = 0;
    while (at < PG_MIN(name.size, symbol.size) && name.data[at] == symbol.data[at])
        at++;
    if (name.size != symbol.size || at == name.size || name.data[at] != '4' || symbol.data[at] < '0' ||
        symbol.data[at] > '3' || !pg_str_equal(pg_str_from(name, at + 1), pg_str_from(symbol, at + 1)))
        return false;
    PG_AUTO_FREE char *variant = pg_format("%.*s", PG_STR_ARGS(name));
    for (variant[at] = '0'; variant[at] <= '4'; variant[at]++)
        add_stem(stems, pg_str_of(variant));
    return true;
}

static bool add_plain_name(struct pg_stems *stems, struct pg_str name, struct pg_str symbol)
{
    if (pg_str_starts(name, "operator()")) {
        stems->has_call_operator = true;
        return may_be_call_operator(symbol);
    }
    pg_str_eat(&name, "~");
    name = pg_str_cut(&name, "<");
    for (struct pg_str found; (found = next_identifier(&symbol, UINT64_MAX)).size;) {
        if (pg_str_equal(found, name)) {
            add_stem(stems, name);
            return true;
        }
    }
    return false;
}

bool pg_stems_add_function(struct pg_stems *stems, struct pg_str name, struct pg_str symbol)
{
    struct pg_str stem = without_suffixes(symbol);
    if (pg_str_equal(without_suffixes(name), stem)) {
        add_stem(stems, stem);
        return true;
    }
    if (!is_mangled(stem))
        return false;
    return is_mangled(name) ? add_variants(stems, name, stem) : add_plain_name(stems, name, stem);
}

bool pg_stems_match(const struct pg_stems *stems, struct pg_str symbol)
{
    struct pg_str stem = without_suffixes(symbol);
    if (pg_str_set_find(&stems->all, stem))
        return true;
    /* Only clang makes names unique, and clang's DWARF has every mangled name. */
    if (!is_mangled(stem) || memchr(stem.data, '.', stem.size))
        return false;
    if (stems->has_call_operator && may_be_call_operator(stem))
        return true;
    for (struct pg_str found; stems->plain_sizes && (found = next_identifier(&stem, stems->plain_sizes)).size;)
        if (pg_str_set_find(&stems->all, found))
            return true;
    return false;
}

void pg_stems_deinit(struct pg_stems *stems)
{
    pg_str_set_deinit(&stems->all);
}
