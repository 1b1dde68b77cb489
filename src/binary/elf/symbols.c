#include "binary/elf/symbols.h"

#include <elf.h>

static const struct pg_section *find_table(const struct pg_elf *elf, uint32_t type)
{
    PG_EACH (section, &elf->sections)
        if (section->type == type && section->link < elf->sections.count)
            return section;
    return NULL;
}

bool pg_elf_has_symbol_table(const struct pg_elf *elf)
{
    return find_table(elf, SHT_SYMTAB);
}

const struct pg_section *pg_elf_symbol_table(const struct pg_elf *elf)
{
    return find_table(elf, SHT_SYMTAB) ?: find_table(elf, SHT_DYNSYM);
}

static Elf64_Sym read_entry(const struct pg_section *table, size_t index)
{
    Elf64_Sym entry;
    memcpy(&entry, table->bytes.data + index * sizeof entry, sizeof entry);
    return entry;
}

/* Returns false unless the symbol at pc is a mapping symbol. Data lasts up to the next one, or to the section's end. */
static bool note_mapping_symbol(struct pg_symbols *symbols, const struct pg_elf *elf, struct pg_text text,
                                const Elf64_Sym *entry, uint32_t pc)
{
    enum pg_mapping_symbol kind = elf->arch->mapping_symbol(pg_str_at(symbols->names, entry->st_name));
    if (kind == PG_NO_MAPPING_SYMBOL)
        return false;
    if (symbols->data.count)
        pg_vec_last(&symbols->data).end = PG_MIN(pg_vec_last(&symbols->data).end, pc);
    const struct pg_section *section = &elf->sections.items[PG_MIN(entry->st_shndx, elf->sections.count - 1)];
    struct pg_range data = pg_text_debug_range(text, text.base + pc, section->address + section->size);
    if (kind == PG_MAPPING_SYMBOL_DATA && data.start < data.end)
        pg_vec_push(&symbols->data, data);
    return true;
}

void pg_symbols_init(struct pg_symbols *symbols, const struct pg_elf *elf, struct pg_text text)
{
    *symbols = (struct pg_symbols){.complete = pg_elf_has_symbol_table(elf)};
    const struct pg_section *table = pg_elf_symbol_table(elf);
    if (!table)
        return;
    symbols->names = elf->sections.items[table->link].bytes;

    PG_AUTO_FREE pg_keyeds order = {0};
    pg_vec_reserve(&order, table->bytes.size / sizeof(Elf64_Sym));
    for (size_t i = 1; i < table->bytes.size / sizeof(Elf64_Sym); i++) {
        Elf64_Sym entry = read_entry(table, i);
        if (entry.st_shndx == SHN_UNDEF || entry.st_shndx >= elf->sections.count)
            continue;
        const struct pg_section *section = &elf->sections.items[entry.st_shndx];
        if (pg_section_is_code(section)) {
            uint32_t pc = pg_text_pc(text, entry.st_value + (elf->kind == PG_ELF_RELOCATABLE ? section->address : 0));
            if (pc != PG_EXTERNAL)
                pg_vec_push(&order, (struct pg_keyed){pc, i});
        } else if (entry.st_size <= 1 &&
                   pg_str_is(pg_str_at(symbols->names, entry.st_name), "__llvm_fs_discriminator__")) {
            symbols->flow_sensitive = true;
        }
    }

    pg_sort_keyed(order.items, order.count);
    pg_vec_reserve(&symbols->all, order.count);
    PG_EACH (place, &order) {
        Elf64_Sym entry = read_entry(table, place->value);
        if (elf->arch->mapping_symbol && note_mapping_symbol(symbols, elf, text, &entry, (uint32_t)place->key))
            continue;
        pg_vec_push(&symbols->all,
                    (struct pg_symbol){(uint32_t)place->key, (uint32_t)PG_MIN(entry.st_size, text.size - place->key),
                                       entry.st_name, ELF64_ST_TYPE(entry.st_info) == STT_FUNC});
    }
}

void pg_symbols_deinit(struct pg_symbols *symbols)
{
    free(symbols->all.items);
    free(symbols->data.items);
}

struct pg_symbol_slice pg_symbols_within(const struct pg_symbols *symbols, uint32_t start, uint32_t end)
{
    size_t first, count = 0;
    PG_PARTITION(first, symbols->all.count, symbols->all.items[first].pc < start);
    while (first + count < symbols->all.count && symbols->all.items[first + count].pc < end)
        count++;
    return (struct pg_symbol_slice){count ? symbols->all.items + first : NULL, count};
}

uint32_t pg_symbols_start_up_to(const struct pg_symbols *symbols, uint32_t pc)
{
    size_t count;
    PG_PARTITION(count, symbols->all.count, symbols->all.items[count].pc <= pc);
    return count ? symbols->all.items[count - 1].pc : 0;
}

/* Each suffix is tried once, in order, and counts only if it holds the name's last dot. */
static struct pg_str strip_suffixes(struct pg_str name, const char *const *suffixes, size_t count)
{
    const char *dot = pg_str_find_last(name, '.');
    for (size_t i = 0; i < count && dot; i++) {
        bool numbered = suffixes[i][strlen(suffixes[i]) - 1] == '.';
        struct pg_str head = pg_str_until(name, numbered ? dot + 1 : dot);
        if (numbered ? pg_str_eat_suffix(&head, suffixes[i])
                     : pg_str_starts(pg_str_from(name, head.size), suffixes[i])) {
            name = head;
            dot = pg_str_find_last(name, '.');
        }
    }
    return name;
}

struct pg_str pg_name_canonical(struct pg_str name)
{
    static const char *const suffixes[] = {".llvm.", ".part."};
    return strip_suffixes(name, suffixes, PG_LENGTH(suffixes));
}

struct pg_str pg_name_of_origin(struct pg_str name)
{
    static const char *const suffixes[] = {".cleanup", ".destroy", ".resume", ".cold",       ".warm",
                                           ".llvm.",   ".part.",   ".isra.",  ".constprop.", ".lto_priv."};
    return strip_suffixes(name, suffixes, PG_LENGTH(suffixes));
}
