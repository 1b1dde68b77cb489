#include "profile/encoding.h"

#include "base/memory.h"

bool pg_name_spells_md5(struct pg_str name, uint64_t *ret)
{
    enum { SHORTEST_HASH = 10 };
    return name.size >= SHORTEST_HASH && name.data[0] != '0' && pg_str_to_decimal(name, ret);
}

const char *pg_profile_section_name(uint64_t type)
{
    switch (type) {
    case PG_SECTION_SUMMARY: return "summary";
    case PG_SECTION_NAMES: return "names";
    case PG_SECTION_SYMBOLS: return "symbols";
    case PG_SECTION_OFFSETS: return "offsets";
    case PG_SECTION_METADATA: return "metadata";
    case PG_SECTION_CONTEXTS: return "contexts";
    case PG_SECTION_PROFILES: return "profiles";
    default: return "unknown";
    }
}

const char *pg_profile_section_flag(const struct pg_profile_section *section, size_t index)
{
    static const struct {
        enum pg_section_type type;
        uint32_t flag;
        const char *name;
    } flags[] = {
        {PG_SECTION_SUMMARY, PG_SUMMARY_PARTIAL, "partial"},
        {PG_SECTION_SUMMARY, PG_SUMMARY_CONTEXTS, "contexts"},
        {PG_SECTION_SUMMARY, PG_SUMMARY_FLOW_SENSITIVE, "flow-sensitive"},
        {PG_SECTION_SUMMARY, PG_SUMMARY_PREINLINED, "pre-inlined"},
        {PG_SECTION_NAMES, PG_NAMES_MD5, "md5"},
        {PG_SECTION_NAMES, PG_NAMES_UNIQUE_SUFFIX, "unique-suffixes"},
        {PG_SECTION_NAMES, PG_NAMES_EYTZINGER, "eytzinger"},
        {PG_SECTION_SYMBOLS, PG_SYMBOLS_MD5, "md5"},
        {PG_SECTION_OFFSETS, PG_OFFSETS_ORDERED, "ordered"},
        {PG_SECTION_OFFSETS, PG_OFFSETS_EYTZINGER, "eytzinger"},
        {PG_SECTION_METADATA, PG_METADATA_CHECKSUMS, "checksums"},
        {PG_SECTION_METADATA, PG_METADATA_ATTRIBUTES, "attributes"},
    };
    if (section->common_flags & PG_SECTION_COMPRESSED && !index--)
        return "compressed";
    for (size_t i = 0; i < PG_LENGTH(flags); i++)
        if (section->type == flags[i].type && section->flags & flags[i].flag && !index--)
            return flags[i].name;
    return NULL;
}
