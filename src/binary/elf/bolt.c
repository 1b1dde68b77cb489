#include "binary/elf/bolt.h"

/* Stripping may remove BOLT's note, but not the sections that it renamed. */
bool pg_elf_is_from_bolt(const struct pg_elf *elf)
{
    PG_EACH (section, &elf->sections)
        if (pg_str_is(section->name, ".note.bolt_info") || pg_str_starts(section->name, ".bolt.org."))
            return true;
    return false;
}

bool pg_bolt_left_translations(const struct pg_elf *elf)
{
    return pg_elf_section(elf, ".note.bolt_bat") != NULL;
}

bool pg_bolt_moved_functions(const struct pg_elf *elf)
{
    return pg_elf_section(elf, ".bolt.org.text") != NULL;
}

bool pg_build_ids_differ_by_bolt(struct pg_str build_id, struct pg_str other)
{
    size_t last = build_id.size - 1;
    return build_id.size && other.size >= build_id.size && memcmp(build_id.data, other.data, last) == 0 &&
           (build_id.data[last] ^ other.data[last]) == 1;
}
