#include "optimize/static_names.h"

#include <elf.h>

#include "binary/elf/contents.h"
#include "os/overwrite.h"
#include "reader/reader.h"

static const double notable_share = 0.01;

struct raw_symbols {
    struct pg_elf *elf;
    struct pg_str table, strings;
};

static void raw_symbols_close(struct raw_symbols *symbols)
{
    pg_elf_close(symbols->elf);
}

/* A file that is no ELF file has no symbols. */
static struct pg_error *raw_symbols_open(struct raw_symbols *symbols, const char *path)
{
    symbols->elf = pg_elf_try_open(path);
    if (!symbols->elf)
        return NULL;
    PG_TRY(pg_elf_contents(symbols->elf, ".strtab", &symbols->strings));
    return pg_elf_contents(symbols->elf, ".symtab", &symbols->table);
}

static bool read_symbol(const struct raw_symbols *symbols, size_t index, Elf64_Sym *symbol, struct pg_str *name)
{
    if (index >= symbols->table.size / sizeof *symbol)
        return false;
    memcpy(symbol, symbols->table.data + index * sizeof *symbol, sizeof *symbol);
    *name = pg_str_at(symbols->strings, symbol->st_name);
    return true;
}

/* Copies of one function from a header have the same size, and may share their counts. */
static struct pg_error *list_namesakes(const char *binary, struct pg_names *namesakes)
{
    PG_CLEANUP(raw_symbols_close) struct raw_symbols symbols = {0};
    PG_TRY(raw_symbols_open(&symbols, binary));
    PG_CLEANUP(pg_names_deinit) struct pg_names names = {0};
    PG_AUTO_FREE PG_VEC(uint64_t) sizes = {0}; /* by the name's id */
    Elf64_Sym symbol;
    struct pg_str name;
    for (size_t i = 0; read_symbol(&symbols, i, &symbol, &name); i++) {
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || !symbol.st_size || !name.size)
            continue;
        uint32_t id = pg_names_intern(&names, name);
        pg_vec_extend(&sizes, id + 1);
        if (sizes.items[id] && sizes.items[id] != symbol.st_size)
            pg_names_intern(namesakes, name);
        sizes.items[id] = symbol.st_size;
    }
    return NULL;
}

struct pg_error *pg_find_hot_namesakes(const char *profile_path, double dropped_share, const pg_words *binaries,
                                       bool *ret)
{
    PG_CLEANUP(pg_names_deinit) struct pg_names namesakes = {0};
    PG_EACH (binary, binaries)
        PG_TRY(list_namesakes(*binary, &namesakes));
    *ret = false;
    if (!namesakes.all.count)
        return NULL;
    PG_CLEANUP(pg_profile_deinit) struct pg_profile profile = {0};
    PG_TRY(pg_profile_read(&profile, profile_path));
    pg_overwrite_allow_update(profile_path);
    PG_AUTO_FREE pg_nodes nodes = {0};
    pg_profile_nodes(&profile, &nodes);
    double all = 0, of_namesakes = 0;
    PG_EACH (node, &nodes) {
        bool is_namesake = pg_names_find(&namesakes, pg_names_text(&profile.names, (*node)->name));
        PG_EACH (line, &(*node)->lines) {
            all += (double)line->count;
            of_namesakes += is_namesake ? (double)line->count : 0;
        }
    }
    *ret = dropped_share > notable_share || of_namesakes > notable_share * all;
    return NULL;
}

/* With a suffix, clang also mangles the name of a C function: "step" becomes "_ZL4stepm.__uniq.1". */
static void add_former_names(struct pg_names *names, struct pg_str name)
{
    struct pg_str plain = pg_name_without_unique_suffix(name), rest = plain;
    uint64_t size;
    if (plain.size == name.size)
        return;
    pg_names_intern(names, plain);
    if (pg_str_eat(&rest, "_ZL") && pg_str_eat_decimal(&rest, &size) && size && size <= rest.size)
        pg_names_intern(names, (struct pg_str){rest.data, size});
}

static struct pg_error *check_file(const char *path)
{
    PG_CLEANUP(raw_symbols_close) struct raw_symbols symbols = {0};
    PG_TRY(raw_symbols_open(&symbols, path));
    PG_CLEANUP(pg_names_deinit) struct pg_names former_names = {0};
    Elf64_Sym symbol;
    struct pg_str name;
    for (size_t i = 0; read_symbol(&symbols, i, &symbol, &name); i++)
        add_former_names(&former_names, name);
    for (size_t i = 0; read_symbol(&symbols, i, &symbol, &name); i++)
        if (symbol.st_shndx == SHN_UNDEF && name.size && pg_names_find(&former_names, pg_str_cut(&name, "@")))
            return pg_error_new(PG_ERROR_BAD_INPUT, "%s names a static function that clang has renamed", path);
    return NULL;
}

struct pg_error *pg_check_unique_names(const struct pg_build *build)
{
    PG_EACH (file, &build->files)
        if (file->kind == PG_HOOK_OUTPUT)
            PG_TRY(check_file(file->path));
    return NULL;
}
