#include "binary/elf/elf_file.h"

#include <errno.h>
#include <gelf.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch/list.h"
#include "base/cursor.h"
#include "os/overwrite.h"

static struct pg_error *damaged(const struct pg_elf *elf, const char *part)
{
    return pg_error_new(PG_ERROR_BAD_INPUT,
                        "%s: the ELF file is damaged or cut short in its %s\ncopy or build it again", elf->path, part);
}

/* libelf's own error codes are not public, so only errno tells whether it failed for lack of memory. */
static struct pg_error *libelf_failed(const struct pg_elf *elf, const char *part)
{
    return errno == ENOMEM ? pg_error_no_memory() : damaged(elf, part);
}

/* The id is copied, so that it stays right if the file changes. */
static void read_build_id(struct pg_elf *elf, struct pg_str notes)
{
    struct pg_str id = {0};
    for (struct pg_cursor in = pg_cursor_at(notes, 0); pg_cursor_left(&in);) {
        uint32_t name_size = pg_cursor_u32(&in), size = pg_cursor_u32(&in), type = pg_cursor_u32(&in);
        struct pg_str name = pg_cursor_take(&in, name_size);
        pg_cursor_skip(&in, -name_size & 3);
        struct pg_str value = pg_cursor_take(&in, size);
        pg_cursor_skip(&in, -size & 3);
        if (type == NT_GNU_BUILD_ID && name.size == 4 && pg_str_starts(name, "GNU"))
            id = value;
    }
    if (id.size)
        elf->build_id = (struct pg_str){pg_arena_copy(&elf->arena, id.data, id.size), id.size};
}

/* The names are copied, so that a section that was found once is found again even if the file changes. */
static struct pg_error *copy_section_names(struct pg_elf *elf, struct pg_str *ret)
{
    size_t index;
    GElf_Shdr header;
    if (elf_getshdrstrndx(elf->handle, &index) != 0 || !gelf_getshdr(elf_getscn(elf->handle, index), &header))
        return libelf_failed(elf, "section table");
    struct pg_cursor in = pg_cursor_at(elf->image, header.sh_offset);
    struct pg_str names = pg_cursor_take(&in, index == SHN_UNDEF ? 0 : header.sh_size);
    *ret = (struct pg_str){pg_arena_copy(&elf->arena, names.data, names.size), names.size};
    return in.failed ? damaged(elf, "section names") : NULL;
}

static struct pg_error *read_sections(struct pg_elf *elf)
{
    struct pg_str names = {0};
    PG_TRY(copy_section_names(elf, &names));
    size_t count;
    if (elf_getshdrnum(elf->handle, &count) != 0)
        return libelf_failed(elf, "section table");
    for (size_t i = 0; i < count; i++) {
        GElf_Shdr header;
        if (!gelf_getshdr(elf_getscn(elf->handle, i), &header))
            return libelf_failed(elf, "section table");
        if (names.size && header.sh_name >= names.size)
            return damaged(elf, "section names");
        struct pg_section section = {.name = pg_str_at(names, header.sh_name),
                                     .address = header.sh_addr,
                                     .size = header.sh_size,
                                     .flags = header.sh_flags,
                                     .alignment = header.sh_addralign,
                                     .type = header.sh_type,
                                     .link = header.sh_link,
                                     .info = header.sh_info};
        if (header.sh_type != SHT_NOBITS && header.sh_type != SHT_NULL) {
            struct pg_cursor in = pg_cursor_at(elf->image, header.sh_offset);
            section.bytes = pg_cursor_take(&in, header.sh_size);
            if (in.failed)
                return damaged(elf, "sections");
        }
        if (header.sh_type == SHT_NOTE)
            read_build_id(elf, section.bytes);
        pg_vec_push(&elf->sections, section);
    }
    return count ? NULL : damaged(elf, "section table");
}

/* A debug file may keep a segment table that no longer fits it, so a bad one counts as none. */
static struct pg_error *read_segments(struct pg_elf *elf)
{
    size_t count = 0;
    elf_getphdrnum(elf->handle, &count);
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr header;
        if (!gelf_getphdr(elf->handle, (int)i, &header))
            return errno == ENOMEM ? pg_error_no_memory() : NULL;
        if (header.p_type == PT_LOAD)
            pg_vec_push(&elf->segments,
                        (struct pg_segment){header.p_vaddr, header.p_offset, header.p_memsz, header.p_flags & PF_X});
    }
    return NULL;
}

static struct pg_error *find_arch(struct pg_elf *elf, const GElf_Ehdr *header)
{
    if (header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_ident[EI_DATA] == ELFDATA2LSB)
        elf->arch = pg_arch_of_elf_machine(header->e_machine);
    if (elf->arch)
        return NULL;
    PG_AUTO_FREE char *supported = pg_arch_supported_names();
    return pg_error_new(PG_ERROR_UNSUPPORTED,
                        "%s: built for another architecture (%s, ELF machine %u)\nprofgen reads only %s; use "
                        "llvm-profgen for this binary",
                        elf->path, pg_arch_foreign_name(header->e_machine), header->e_machine, supported);
}

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

static struct pg_error *load(void *context)
{
    struct pg_elf *elf = context;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);

    PG_TRY(pg_mapped_file_open(elf->path, &elf->file));
    elf->image = pg_mapped_file_bytes(elf->file);
    errno = 0;
    elf->handle = elf_memory((char *)elf->image.data, elf->image.size);
    if (!elf->handle && errno == ENOMEM)
        return pg_error_no_memory();
    GElf_Ehdr header;
    if (elf_kind(elf->handle) != ELF_K_ELF || !gelf_getehdr(elf->handle, &header))
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: not an ELF file\npass the executable or shared library that was sampled", elf->path);
    PG_TRY(find_arch(elf, &header));
    elf->kind = header.e_type == ET_DYN ? PG_ELF_POSITION_INDEPENDENT : PG_ELF_FIXED;
    if (header.e_type == ET_REL)
        elf->kind = PG_ELF_RELOCATABLE;
    PG_TRY(read_segments(elf));
    elf->entry = header.e_entry;
    return read_sections(elf);
}

struct pg_error *pg_elf_open(const char *path, struct pg_elf **ret)
{
    pg_overwrite_note_input(path);
    PG_CLEANUP(pg_elf_close_variable) struct pg_elf *elf = pg_alloc(1, sizeof *elf);
    elf->path = pg_arena_copy(&elf->arena, path, strlen(path));
    struct pg_error *error = pg_guard(load, elf);
    error = pg_error_first(pg_elf_check_unchanged(elf), error);
    if (!error) {
        *ret = elf;
        elf = NULL;
        return NULL;
    }
    if (pg_error_kind(error) != PG_ERROR_NO_MEMORY)
        return error;
    pg_error_destroy(error);
    pg_out_of_memory();
}

struct pg_error *pg_elf_open_if_present(const char *path, struct pg_elf **ret)
{
    struct stat status;
    *ret = NULL;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || access(path, R_OK) != 0)
        return NULL;
    return pg_elf_open(path, ret);
}

struct pg_elf *pg_elf_try_open(const char *path)
{
    struct pg_elf *elf = NULL;
    pg_error_destroy(pg_elf_open(path, &elf));
    return elf;
}

struct pg_error *pg_elf_check_unchanged(const struct pg_elf *elf)
{
    return elf && elf->file ? pg_mapped_file_check(elf->file) : NULL;
}

void pg_elf_close(struct pg_elf *elf)
{
    if (!elf)
        return;
    elf_end(elf->handle);
    pg_mapped_file_close(elf->file);
    PG_EACH (section, &elf->sections) {
        pg_once_deinit(&section->copy.reserving);
        pg_once_deinit(&section->copy.filling);
        pg_expander_destroy(section->copy.expander);
        pg_error_destroy(section->copy.damage);
        pg_sparse_free(section->copy.bytes, section->copy.size);
    }
    free(elf->sections.items);
    free(elf->segments.items);
    pg_arena_deinit(&elf->arena);
    free(elf);
}

/* Old tools mark a compressed .debug_x by calling it .zdebug_x. */
static bool is_named(const struct pg_section *section, const char *name)
{
    struct pg_str own = section->name;
    return pg_str_is(own, name) || (pg_str_eat(&own, ".z") && pg_str_is(own, name + 1));
}

struct pg_section *pg_elf_section(const struct pg_elf *elf, const char *name)
{
    PG_EACH (section, &elf->sections)
        if (section->bytes.size && is_named(section, name))
            return section;
    return NULL;
}

bool pg_section_is_code(const struct pg_section *section)
{
    return section->flags & SHF_EXECINSTR && section->flags & SHF_ALLOC && section->size;
}

char *pg_build_id_text(struct pg_str build_id)
{
    char *text = pg_alloc(2 * build_id.size + 1, 1);
    for (size_t i = 0; i < build_id.size; i++)
        snprintf(text + 2 * i, 3, "%02x", (uint8_t)build_id.data[i]);
    return text;
}

struct pg_str pg_build_id_unpadded(struct pg_str build_id)
{
    /* Linkers also make ids of 8 and 16 bytes. */
    static const char zeros[20];
    for (size_t size = 0; size <= 16 && build_id.size == sizeof zeros; size += 8)
        if (memcmp(build_id.data + size, zeros, sizeof zeros - size) == 0)
            build_id.size = size;
    return build_id;
}
