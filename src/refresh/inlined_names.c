#include "refresh/inlined_names.h"

#include "refresh/name_keys.h"

#define SEVERAL UINT32_MAX

struct inlined_namer {
    struct pg_key_maker strings;
    struct pg_table suffix_by_name; /* of the build's functions, by their names without it; or SEVERAL */
    struct pg_table new_suffixes;   /* by old suffix */
    struct pg_table identifiers;    /* a set of those of the source names */
};

static void namer_deinit(struct inlined_namer *namer)
{
    pg_key_maker_deinit(&namer->strings);
    pg_table_deinit(&namer->suffix_by_name);
    pg_table_deinit(&namer->new_suffixes);
    pg_table_deinit(&namer->identifiers);
}

static uint32_t plain_name(struct inlined_namer *namer, const struct pg_shapes *shapes, uint32_t function)
{
    return pg_str_set_intern(&namer->strings.strings,
                             pg_name_without_unique_suffix(pg_names_text(shapes->names, function)));
}

static void learn_suffixes(struct inlined_namer *namer, const struct pg_shapes *built, const struct pg_shapes *profiled)
{
    for (uint32_t function = 1; function < built->names->all.count; function++) {
        uint32_t name = plain_name(namer, built, function), suffix = pg_name_key_file(&namer->strings, built, function);
        pg_table_put(&namer->suffix_by_name, name, 0,
                     !suffix || pg_table_get(&namer->suffix_by_name, name, 0) ? SEVERAL : suffix);
        if (suffix)
            pg_table_put(&namer->new_suffixes, suffix, 0, suffix);
    }
    for (uint32_t function = 1; function < profiled->names->all.count; function++) {
        uint32_t old = pg_name_key_file(&namer->strings, profiled, function);
        uint32_t new = pg_table_get(&namer->suffix_by_name, plain_name(namer, profiled, function), 0);
        uint32_t known = pg_table_get(&namer->new_suffixes, old, 0);
        if (old && new && new != SEVERAL && known != old)
            pg_table_put(&namer->new_suffixes, old, 0, known && known != new ? SEVERAL : new);
    }
}

/* A function without branches has one probe besides those of its calls. */
static bool is_tiny(const struct pg_shapes *profiled, uint32_t function)
{
    struct pg_features features = pg_features_of(profiled, function);
    size_t blocks = 0;
    PG_EACH (feature, &features)
        blocks += !feature->callee && (feature == &pg_vec_last(&features) || feature[1].spot != feature->spot);
    return blocks <= 1;
}

void pg_add_inlined_names(struct pg_shapes *built, const struct pg_shapes *profiled,
                          const struct pg_str_set *source_names)
{
    PG_CLEANUP(namer_deinit) struct inlined_namer namer = {0};
    learn_suffixes(&namer, built, profiled);
    for (uint32_t id = 1; id < source_names->all.count; id++)
        pg_table_put(&namer.identifiers, pg_identifier_key(&namer.strings, pg_str_set_at(source_names, id)), 0, true);
    PG_AUTO_FREE bool *is_inlined = pg_alloc(profiled->all.count, sizeof *is_inlined);
    PG_EACH (feature, &profiled->features)
        is_inlined[feature->callee] |= (feature->flags & PG_FEATURE_INLINED) != 0;

    for (uint32_t function = 1; function < profiled->names->all.count; function++) {
        struct pg_str name = pg_names_text(profiled->names, function);
        if (!profiled->all.items[function].is_present || pg_names_find(built->names, name) ||
            profiled->names->all.items[function].hashed || pg_is_rust_name(name))
            continue;
        struct pg_name_key key = pg_name_key_make(&namer.strings, profiled, function);
        uint32_t suffix = pg_table_get(&namer.new_suffixes, key.file, 0);
        bool has_namesake = pg_table_get(&namer.suffix_by_name, plain_name(&namer, profiled, function), 0);
        if ((!suffix || suffix == SEVERAL) && has_namesake)
            continue;
        if (!pg_table_get(&namer.identifiers, key.of[PG_KEY_IDENTIFIER], 0) &&
            !(is_inlined[function] && is_tiny(profiled, function)))
            continue;
        PG_AUTO_FREE pg_buffer text = {0};
        bool is_translated = suffix && suffix != SEVERAL;
        pg_buffer_put(&text, is_translated ? pg_name_without_unique_suffix(name) : name);
        if (is_translated)
            pg_buffer_put(&text, pg_str_set_at(&namer.strings.strings, suffix));
        pg_shapes_add(built, pg_names_intern(built->names, pg_buffer_str(&text)));
    }
}
