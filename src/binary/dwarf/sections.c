#include "binary/dwarf/sections.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/threads.h"
#include "binary/elf/contents.h"

struct pg_error *pg_dwarf_sections_load(struct pg_elf *elf, const char *suffix, unsigned threads,
                                        struct pg_dwarf_sections *ret)
{
    const struct {
        const char *name;
        struct pg_str *bytes;
    } wanted[] = {{"info", &ret->info},       {"str", &ret->str},
                  {"line", &ret->line},       {"rnglists", &ret->rnglists},
                  {"ranges", &ret->ranges},   {"abbrev", &ret->abbrev},
                  {"addr", &ret->addr},       {"str_offsets", &ret->str_offsets},
                  {"aranges", &ret->aranges}, {"line_str", &ret->line_str}};
    struct pg_section *sections[PG_LENGTH(wanted)];
    for (size_t i = 0; i < PG_LENGTH(wanted); i++) {
        char name[32];
        snprintf(name, sizeof name, ".debug_%s%s", wanted[i].name, suffix);
        sections[i] = pg_elf_section(elf, name);
    }
    ret->path = elf->path;
    ret->mapping = elf->file;
    pg_sections_expand(elf, sections, PG_LENGTH(wanted), threads);
    PG_TRY(pg_section_contents_to_come(elf, sections[0], &ret->info, &ret->info_expander));
    for (size_t i = 1; i < PG_LENGTH(wanted); i++)
        PG_TRY(pg_section_contents(elf, sections[i], wanted[i].bytes));
    return NULL;
}

struct info_expansion {
    struct pg_expander *expander;
    uint64_t size;
};

static struct pg_error *help_expanding(void *context, size_t index)
{
    (void)index;
    const struct info_expansion *expansion = context;
    return pg_expander_reach(expansion->expander, expansion->size);
}

struct pg_error *pg_dwarf_expand_info(const struct pg_dwarf_sections *sections, uint64_t size, unsigned threads)
{
    struct info_expansion expansion = {sections->info_expander, PG_MIN(size, sections->info.size)};
    if (!expansion.expander || expansion.size <= pg_expander_ready(expansion.expander))
        return NULL;
    return pg_parallel(threads, PG_MAX(threads, 1), help_expanding, &expansion);
}

struct pg_error *pg_dwarf_damaged(const struct pg_dwarf_sections *sections, const char *section, uint64_t offset)
{
    return pg_error_new(PG_ERROR_BAD_INPUT,
                        "%s: damaged or unsupported debug information in %s at byte %" PRIu64
                        "\ncheck the file with llvm-dwarfdump --verify, and build it again",
                        sections->path, section, offset);
}

uint8_t pg_dwarf_enter(struct pg_cursor *in)
{
    uint64_t length = pg_cursor_u32(in);
    bool wide = length == UINT32_MAX;
    if (wide)
        length = pg_cursor_u64(in);
    if (length > pg_cursor_left(in))
        pg_cursor_fail(in);
    else
        in->end = in->at + length;
    return wide ? 8 : 4;
}

bool pg_dwarf_only_padding_left(const struct pg_cursor *in)
{
    static const char padding[15];
    return pg_cursor_left(in) <= sizeof padding && memcmp(in->at, padding, pg_cursor_left(in)) == 0;
}
