#include "binary/binary.h"

#include "binary/dwarf/bodies.h"
#include "binary/elf/bolt.h"
#include "binary/elf/debug_file.h"
#include "binary/elf/module.h"
#include "binary/read_ahead.h"
#include "binary/thunks.h"
#include <elf.h>

enum { PAGE_SIZE = 4096 };

static struct pg_error *find_text(struct pg_binary *binary)
{
    const struct pg_elf *elf = binary->elf;
    uint64_t base = UINT64_MAX, end = 0;
    PG_EACH (segment, &elf->segments)
        if (segment->executable)
            base = PG_MIN(base, segment->address & ~(uint64_t)(PAGE_SIZE - 1));
    PG_EACH (section, &elf->sections)
        if (pg_section_is_code(section) && section->bytes.size && section->address >= base)
            end = PG_MAX(end, section->address + section->size);
    if (end <= base)
        return pg_error_hinted(PG_ERROR_BAD_INPUT, PG_HINT_DEBUG_BINARY,
                               "%s: holds no code\npass the program itself, not its separate debug file", elf->path);
    if (end - base > PG_MAX_TEXT_SIZE)
        return pg_error_new(PG_ERROR_UNSUPPORTED, "%s: its code spans more than the limit of 4 GiB", elf->path);
    binary->text = (struct pg_text){base, (uint32_t)(end - base)};
    return NULL;
}

static struct pg_error *open_debug_elf(struct pg_binary *binary, const char *given, const char *root, bool may_fetch)
{
    struct pg_elf *elf = binary->elf;
    if (!given) {
        if (pg_elf_section(elf, ".debug_info"))
            binary->debug_elf = elf;
        else
            binary->debug_file_damage = pg_debug_file_find(elf, root, may_fetch, &binary->debug_elf);
        return NULL;
    }
    PG_TRY(pg_elf_open(given, &binary->debug_elf));
    struct pg_str id = binary->debug_elf->build_id;
    if (!pg_elf_section(binary->debug_elf, ".debug_info"))
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: has no debug information\nmake it with objcopy --only-keep-debug from a build with -g",
                            given);
    if (pg_debug_file_predates_bolt(binary->debug_elf, elf))
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s is not the debug file of %s\nBOLT has moved the binary's code, and that file is not "
                            "from BOLT's output\n" PG_ADVICE_FOR_BOLT_DEBUG_INFO,
                            given, elf->path);
    if (!id.size || !elf->build_id.size || pg_str_equal(id, elf->build_id))
        return NULL;
    PG_AUTO_FREE char *theirs = pg_build_id_text(id);
    PG_AUTO_FREE char *ours = pg_build_id_text(elf->build_id);
    return pg_error_new(PG_ERROR_BAD_INPUT,
                        "%s is not the debug file of %s\nit has build id %s, but the binary has %s\npass the debug "
                        "file of the same build",
                        given, elf->path, theirs, ours);
}

static bool has_probes(const struct pg_elf *elf)
{
    return elf && pg_elf_section(elf, ".pseudo_probe") && pg_elf_section(elf, ".pseudo_probe_desc");
}

static struct pg_error *load(struct pg_binary *binary, const char *path, const struct pg_binary_options *options)
{
    const char *root = options->debug_root ? options->debug_root : PG_DEFAULT_DEBUG_ROOT;
    PG_TRY(pg_elf_open(path, &binary->elf));
    if (binary->elf->kind == PG_ELF_RELOCATABLE)
        pg_module_lay_out(binary->elf);
    PG_TRY(find_text(binary));
    PG_TRY(open_debug_elf(binary, options->debug_binary, root, !options->is_local));
    struct pg_elf *debug = binary->debug_elf;
    if (debug && debug != binary->elf && debug->kind == PG_ELF_RELOCATABLE)
        pg_module_lay_out(debug);

    pg_symbols_init(&binary->symbols, pg_binary_symbol_file(binary), binary->text);
    pg_code_init(&binary->code, binary->elf, &binary->symbols, binary->text);
    pg_thunks_find(&binary->code, &binary->symbols, binary->text);
    binary->debug = pg_alloc(1, sizeof *binary->debug);
    pg_debug_init(binary->debug, debug, binary->text, &binary->symbols,
                  (struct pg_debug_paths){path, options->dwp, root});
    binary->probe_survey = pg_alloc(1, sizeof *binary->probe_survey);
    binary->probe_survey->elf = has_probes(binary->elf) ? binary->elf : has_probes(debug) ? debug : NULL;
    binary->read_ahead = pg_alloc(1, sizeof *binary->read_ahead);
    *binary->read_ahead = (struct pg_read_ahead){.debug = binary->debug, .probes = binary->probe_survey};
    return NULL;
}

struct pg_error *pg_binary_open(const char *path, const struct pg_binary_options *options, struct pg_binary **ret)
{
    PG_CLEANUP(pg_binary_close_variable) struct pg_binary *binary = pg_alloc(1, sizeof *binary);
    struct pg_error *error = load(binary, path, options ? options : &(struct pg_binary_options){.is_local = true});
    PG_TRY(pg_binary_check_intact(binary, error));
    *ret = binary;
    binary = NULL;
    return NULL;
}

void pg_binary_close(struct pg_binary *binary)
{
    if (!binary)
        return;
    if (binary->read_ahead)
        pg_read_ahead_stop(binary->read_ahead);
    free(binary->read_ahead);
    if (binary->probe_survey)
        pg_probe_survey_deinit(binary->probe_survey);
    free(binary->probe_survey);
    if (binary->debug)
        pg_debug_deinit(binary->debug);
    free(binary->debug);
    pg_code_deinit(&binary->code);
    pg_symbols_deinit(&binary->symbols);
    if (binary->debug_elf != binary->elf)
        pg_elf_close(binary->debug_elf);
    pg_elf_close(binary->elf);
    pg_error_destroy(binary->debug_file_damage);
    free(binary);
}

struct pg_error *pg_binary_check_intact(const struct pg_binary *binary, struct pg_error *error)
{
    if (binary->read_ahead)
        pg_read_ahead_stop(binary->read_ahead);
    struct pg_error *change = pg_elf_check_unchanged(binary->elf);
    if (!change && binary->debug_elf != binary->elf)
        change = pg_elf_check_unchanged(binary->debug_elf);
    if (!change && binary->debug)
        change = pg_debug_check_intact(binary->debug);
    return pg_error_first(change, error);
}

void pg_binary_read_ahead(struct pg_binary *binary)
{
    pg_read_ahead_start(binary->read_ahead);
}

struct pg_error *pg_binary_need_debug(const struct pg_binary *binary)
{
    const struct pg_elf *elf = binary->elf;
    if (binary->debug_elf)
        return NULL;
    if (pg_error_is(binary->debug_file_damage, PG_ERROR_SYSTEM))
        return pg_error_hinted(PG_ERROR_SYSTEM, PG_HINT_DEBUG_BINARY, "%s: has no debug information\n%s", elf->path,
                               pg_error_message(binary->debug_file_damage));
    if (binary->debug_file_damage)
        return pg_error_copy(binary->debug_file_damage);
    if (pg_elf_is_from_bolt(elf))
        return pg_error_hinted(PG_ERROR_BAD_INPUT, PG_HINT_DEBUG_BINARY,
                               "%s: has no debug information, which BOLT drops by default when it rewrites a "
                               "binary\n" PG_ADVICE_FOR_BOLT_DEBUG_INFO,
                               elf->path);
    const struct pg_section *link = pg_elf_section(elf, ".gnu_debuglink");
    if (link)
        return pg_error_hinted(PG_ERROR_NOT_FOUND, PG_HINT_DEBUG_BINARY,
                               "%s: has no debug information, and its debug file %.*s is missing or from another "
                               "build\ninstall that file, or put it beside the binary",
                               elf->path, PG_STR_ARGS(pg_str_at(link->bytes, 0)));
    return pg_error_hinted(PG_ERROR_BAD_INPUT, PG_HINT_DEBUG_BINARY,
                           "%s: has no debug information\nbuild it with -g or -gline-tables-only", elf->path);
}

uint32_t pg_binary_pc_of_offset(const struct pg_binary *binary, uint64_t offset)
{
    PG_EACH (segment, &binary->elf->segments)
        if (segment->executable && offset - segment->offset < segment->size)
            return pg_text_pc(binary->text, offset - segment->offset + segment->address);
    return PG_EXTERNAL;
}

struct pg_error *pg_binary_symbolize(struct pg_binary *binary, uint32_t pc, pg_source_frames *ret)
{
    const struct pg_body *body;
    ret->count = 0;
    PG_TRY(pg_body_at(binary->debug, pc, &body));
    if (!body)
        return NULL;
    size_t after;
    PG_PARTITION(after, body->rows.count, body->rows.items[after].row.pc <= pc);
    struct pg_row row = body->rows.items[after - 1].row;
    for (uint32_t at = body->rows.items[after - 1].scope; at != PG_NO_SCOPE; at = body->scopes.items[at].parent) {
        const struct pg_scope *scope = &body->scopes.items[at];
        pg_vec_push(ret, (struct pg_source_frame){scope->function.name, scope->function.line, row.line, row.column,
                                                  row.discriminator});
        row = scope->call;
    }
    return NULL;
}

static bool refers_to_hook(const struct pg_elf *elf, const struct pg_section *symbols, Elf64_Rela relocation)
{
    uint64_t index = ELF64_R_SYM(relocation.r_info);
    if (index >= symbols->bytes.size / sizeof(Elf64_Sym) || symbols->link >= elf->sections.count)
        return false;
    Elf64_Sym symbol;
    memcpy(&symbol, symbols->bytes.data + index * sizeof symbol, sizeof symbol);
    return pg_str_is(pg_str_at(elf->sections.items[symbols->link].bytes, symbol.st_name), elf->arch->ftrace_hook);
}

/* In a module the calls have no target yet, only a relocation. */
static void find_relocated_calls(struct pg_binary *binary, const struct pg_section *table)
{
    const struct pg_elf *elf = binary->elf;
    if (table->info >= elf->sections.count || table->link >= elf->sections.count ||
        !pg_section_is_code(&elf->sections.items[table->info]))
        return;
    for (size_t i = 0; i < table->bytes.size / sizeof(Elf64_Rela); i++) {
        Elf64_Rela relocation;
        memcpy(&relocation, table->bytes.data + i * sizeof relocation, sizeof relocation);
        uint32_t pc = pg_text_pc(binary->text, elf->sections.items[table->info].address + relocation.r_offset);
        if (pc != PG_EXTERNAL && refers_to_hook(elf, &elf->sections.items[table->link], relocation))
            pg_table_put(&binary->code.removed_call_ends, pc + elf->arch->ftrace_relocation_size, 0, 1);
    }
}

void pg_ftrace_find_calls(struct pg_binary *binary)
{
    const char *hook = binary->elf->arch->ftrace_hook;
    if (!hook)
        return;
    PG_EACH (symbol, &binary->symbols.all)
        if (pg_str_is(pg_symbol_name(&binary->symbols, symbol), hook))
            binary->code.removed_callee = symbol->pc;
    PG_EACH (section, &binary->elf->sections)
        if (binary->elf->kind == PG_ELF_RELOCATABLE && section->type == SHT_RELA)
            find_relocated_calls(binary, section);
}
