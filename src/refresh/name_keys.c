#include "refresh/name_keys.h"

#include "base/demangle.h"

static bool is_base_62(char c)
{
    return pg_is_digit(c) || (unsigned)((c | 0x20) - 'a') < 26;
}

/* The crate root that the string starts with, such as "Cs8x2_4core", or an empty string. */
static struct pg_str crate_at(struct pg_str string)
{
    struct pg_str rest = string;
    uint64_t size;
    if (!pg_str_eat(&rest, "Cs"))
        return pg_str_of("");
    while (rest.size && is_base_62(rest.data[0]))
        rest = pg_str_from(rest, 1);
    if (!pg_str_eat(&rest, "_") || !pg_str_eat_decimal(&rest, &size) || size > rest.size)
        return pg_str_of("");
    return pg_str_until(string, rest.data + size);
}

/* A generic's name of Rust's v0 scheme ends in the crate that instantiated it, or in "B", that crate's offset in the
 * name and "_". */
static struct pg_str instantiating_crate(struct pg_str name)
{
    enum { MOST_OFFSET_DIGITS = 3 };
    name = pg_str_cut(&name, ".");
    if (!pg_str_eat(&name, "_R"))
        return pg_str_of("");
    for (size_t at = name.size; at--;) {
        struct pg_str rest = pg_str_from(name, at);
        if (crate_at(rest).size == rest.size)
            return rest;
        if (rest.size < 3 || rest.size > MOST_OFFSET_DIGITS + 2 || rest.data[0] != 'B' ||
            rest.data[rest.size - 1] != '_')
            continue;
        size_t offset = 0;
        for (const char *digit = rest.data + 1; *digit != '_'; digit++)
            offset = 62 * offset + (uint8_t)(pg_is_digit(*digit) ? *digit - '0'
                                             : *digit >= 'a'     ? *digit - 'a' + 10
                                                                 : *digit - 'A' + 36);
        if (offset < at && crate_at(pg_str_from(name, offset + 1)).size)
            return crate_at(pg_str_from(name, offset + 1));
    }
    return pg_str_of("");
}

uint32_t pg_name_key_file(struct pg_key_maker *maker, const struct pg_shapes *shapes, uint32_t function)
{
    struct pg_str name = pg_names_text(shapes->names, function), file = pg_gcc_file(shapes->gcc, function);
    if (!file.size)
        file = pg_str_from(name, pg_name_without_unique_suffix(name).size);
    if (!file.size)
        file = instantiating_crate(name);
    return file.size ? pg_str_set_intern(&maker->strings, file) : 0;
}

uint32_t pg_identifier_key(struct pg_key_maker *maker, struct pg_str demangled)
{
    pg_short_name_make(&maker->bare, demangled, PG_SHORT_BARE);
    size_t parts = maker->bare.starts.count;
    return parts ? pg_str_set_intern(&maker->strings, pg_short_name_part(&maker->bare, parts - 1)) : 0;
}

struct pg_name_key pg_name_key_make(struct pg_key_maker *maker, const struct pg_shapes *shapes, uint32_t function)
{
    struct pg_name_key key = {.file = pg_name_key_file(maker, shapes, function)};
    const struct pg_name *entry = &shapes->names->all.items[function];
    struct pg_str name = entry->text;
    if (maker->has_hashes || entry->hashed) {
        uint64_t guid = entry->hashed ? entry->guid : pg_guid_of(pg_name_without_unique_suffix(name));
        for (size_t kind = 0; kind < PG_KEY_KINDS; kind++)
            key.of[kind] = pg_str_set_intern(&maker->strings, (struct pg_str){(const char *)&guid, sizeof guid});
        return key;
    }
    maker->demangled.count = 0;
    pg_demangle(pg_str_cut(&name, ".lto_priv."), &maker->demangled);
    if (!maker->demangled.count)
        return key;
    key.of[PG_KEY_DEMANGLED] = pg_str_set_intern(&maker->strings, pg_buffer_str(&maker->demangled));
    key.of[PG_KEY_IDENTIFIER] = pg_identifier_key(maker, pg_buffer_str(&maker->demangled));
    if (key.of[PG_KEY_IDENTIFIER])
        key.of[PG_KEY_QUALIFIED] = pg_str_set_intern(&maker->strings, pg_buffer_str(&maker->bare.text));
    return key;
}

void pg_key_maker_deinit(struct pg_key_maker *maker)
{
    pg_str_set_deinit(&maker->strings);
    free(maker->demangled.items);
    pg_short_name_deinit(&maker->bare);
}

/* A name of the legacy scheme ends in "17h", a hash of 16 digits and "E". */
bool pg_is_rust_name(struct pg_str name)
{
    const size_t ending_size = strlen("17h0123456789abcdefE");
    name = pg_str_cut(&name, ".llvm.");
    return pg_str_starts(name, "_R") || (pg_str_starts(name, "_ZN") && name.size > ending_size &&
                                         pg_str_starts(pg_str_from(name, name.size - ending_size), "17h"));
}
