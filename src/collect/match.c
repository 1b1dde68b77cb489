#include "collect/match.h"

#include <sys/stat.h>

enum { PAGE_SIZE = 4096, LARGE_PAGE_SIZE = 65536 };

/* perf pads a short build id with zeros, and cuts a long one. */
static bool same_build_id(struct pg_str recorded, struct pg_str own)
{
    for (size_t i = own.size; i < recorded.size; i++)
        if (recorded.data[i])
            return false;
    return recorded.size >= PG_MIN(own.size, PG_RECORDED_BUILD_ID_SIZE) &&
           (!own.size || memcmp(recorded.data, own.data, PG_MIN(recorded.size, own.size)) == 0);
}

/* "[snd_hda]" and "/lib/modules/snd-hda.ko.xz" name the same module. */
static bool same_module(struct pg_str a, struct pg_str b)
{
    struct pg_str *names[] = {&a, &b};
    for (size_t i = 0; i < PG_LENGTH(names); i++) {
        struct pg_str name = pg_str_base_name(*names[i]);
        *names[i] = pg_str_cut(&name, pg_str_eat(&name, "[") ? "]" : ".ko");
    }
    for (size_t i = 0; i < a.size && a.size == b.size; i++)
        if ((a.data[i] == '-' ? '_' : a.data[i]) != (b.data[i] == '-' ? '_' : b.data[i]))
            return false;
    return a.size == b.size;
}

static bool is_kernel_image(const struct pg_mapping *mapping)
{
    return mapping->in_kernel &&
           (pg_str_starts(mapping->path, PG_KERNEL_NAME) || pg_str_starts(pg_str_base_name(mapping->path), "vmlinux"));
}

static bool find_file(const char *path, struct pg_file_number *ret)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    *ret = (struct pg_file_number){status.st_dev, status.st_ino};
    return true;
}

void pg_binary_identity_init(struct pg_binary_identity *identity, const struct pg_binary *binary, bool is_kernel)
{
    const struct pg_elf *elf = binary->elf;
    identity->binary = binary;
    identity->runs_in_kernel = is_kernel || elf->kind == PG_ELF_RELOCATABLE || binary->text.base >= PG_KERNEL_SPACE;
    identity->exists = find_file(elf->path, &identity->file);
    identity->real_path = pg_real_path(elf->path);
    identity->names[0] = pg_str_base_name(pg_str_of(elf->path));
    identity->names[1] = pg_str_base_name(pg_str_of(identity->real_path ? identity->real_path : elf->path));
    PG_EACH (segment, &elf->segments) {
        for (uint64_t page = PAGE_SIZE; segment->executable && page <= LARGE_PAGE_SIZE; page *= 4) {
            uint64_t start = segment->address & -page, end = (segment->address + segment->size + page - 1) & -page;
            pg_vec_push(&identity->shapes, (struct pg_mapping_shape){start, end - start, segment->offset & -page});
        }
    }
}

void pg_binary_identity_deinit(struct pg_binary_identity *identity)
{
    free(identity->real_path);
    free(identity->shapes.items);
}

bool pg_is_library(const struct pg_binary *binary)
{
    const struct pg_elf *elf = binary->elf;
    struct pg_str name = pg_str_base_name(pg_str_of(elf->path));
    return elf->kind == PG_ELF_POSITION_INDEPENDENT &&
           (!elf->entry || pg_str_find(name, ".so.") || pg_str_eat_suffix(&name, ".so"));
}

struct pg_mapping_identity pg_mapping_identify(const struct pg_mapping *mapping)
{
    struct pg_mapping_identity mapped = {.mapping = mapping};
    if (!mapping->in_kernel && !pg_str_starts(mapping->path, "[") && !pg_str_starts(mapping->path, "//")) {
        mapped.path = pg_format("%.*s", PG_STR_ARGS(mapping->path));
        mapped.exists = find_file(mapped.path, &mapped.file);
    }
    return mapped;
}

void pg_mapping_identity_deinit(struct pg_mapping_identity *mapped)
{
    free(mapped->path);
    pg_elf_close(mapped->on_disk);
}

const struct pg_elf *pg_mapping_file_on_disk(struct pg_mapping_identity *mapped)
{
    if (!mapped->opened && mapped->exists && !mapped->mapping->deleted)
        mapped->on_disk = pg_elf_try_open(mapped->path);
    mapped->opened = true;
    return mapped->on_disk;
}

static bool same_name(const struct pg_mapping *mapping, const struct pg_binary_identity *identity)
{
    const struct pg_elf *elf = identity->binary->elf;
    if (elf->kind == PG_ELF_RELOCATABLE)
        return mapping->in_kernel && same_module(mapping->path, pg_str_of(elf->path));
    if (mapping->in_kernel)
        return is_kernel_image(mapping) && identity->runs_in_kernel;
    struct pg_str name = pg_str_base_name(mapping->path);
    return pg_str_equal(name, identity->names[0]) || pg_str_equal(name, identity->names[1]);
}

static bool same_shape(const struct pg_mapping *mapping, const struct pg_binary_identity *identity)
{
    PG_EACH (shape, &identity->shapes)
        if (mapping->offset == shape->offset && mapping->size == shape->size &&
            (identity->binary->elf->kind != PG_ELF_FIXED || mapping->start == shape->start))
            return true;
    return false;
}

static enum pg_match match_on_disk(struct pg_mapping_identity *mapped, const struct pg_binary_identity *identity,
                                   bool named)
{
    if (mapped->exists && identity->exists && mapped->file.device == identity->file.device &&
        mapped->file.inode == identity->file.inode)
        return PG_MATCH_PATH;
    if (!named && !same_shape(mapped->mapping, identity))
        return PG_MATCH_NONE;
    const struct pg_elf *elf = identity->binary->elf, *on_disk = pg_mapping_file_on_disk(mapped);
    if (!on_disk)
        return named ? PG_MATCH_NAME : PG_MATCH_PERHAPS_BY_SHAPE;
    if (on_disk->build_id.size && pg_str_equal(on_disk->build_id, elf->build_id))
        return PG_MATCH_PATH;
    if (named)
        return on_disk->build_id.size || elf->build_id.size ? PG_MATCH_PERHAPS_BY_NAME
                                                            : PG_MATCH_PERHAPS_BY_NAME_AND_NO_ID;
    return on_disk->build_id.size || elf->build_id.size ? PG_MATCH_NONE : PG_MATCH_PERHAPS_BY_SHAPE;
}

enum pg_match pg_mapping_match(struct pg_mapping_identity *mapped, const struct pg_binary_identity *identity)
{
    const struct pg_mapping *mapping = mapped->mapping;
    const struct pg_elf *elf = identity->binary->elf;
    bool has_build_id = !same_build_id(mapping->build_id, pg_str_of("")); /* zeros alone are no id */
    if (has_build_id && elf->build_id.size && same_build_id(mapping->build_id, elf->build_id))
        return PG_MATCH_BUILD_ID;
    bool named = same_name(mapping, identity);
    enum pg_match match = named ? PG_MATCH_NAME : PG_MATCH_NONE;
    if (mapped->path)
        match = match_on_disk(mapped, identity, named);
    if (has_build_id)
        return match > PG_MATCH_PERHAPS_BY_SHAPE ? PG_MATCH_OTHER_BUILD : PG_MATCH_NONE;
    return match;
}

bool pg_mapping_is_beyond(const struct pg_mapping *mapping, const struct pg_binary *binary)
{
    PG_EACH (segment, &binary->elf->segments)
        if (mapping->offset < segment->offset + segment->size)
            return false;
    return !mapping->in_kernel;
}

/* The mapping's name ends in a symbol, and its offset is where that symbol was loaded. */
static void place_kernel(const struct pg_mapping *mapping, const struct pg_binary *binary, struct pg_image *image)
{
    struct pg_str anchor = mapping->path;
    if (!pg_str_eat(&anchor, PG_KERNEL_NAME) || !anchor.size)
        anchor = pg_str_of("_text");
    uint64_t linked = binary->text.base;
    PG_EACH (symbol, &binary->symbols.all) {
        if (pg_str_equal(pg_symbol_name(&binary->symbols, symbol), anchor)) {
            linked += symbol->pc;
            break;
        }
    }
    image->bias = (mapping->offset >= PG_KERNEL_SPACE ? mapping->offset : mapping->start) - linked;
    image->start = binary->text.base + image->bias;
    image->size = binary->text.size;
}

void pg_mapping_place(const struct pg_mapping *mapping, const struct pg_binary *binary, struct pg_image *image)
{
    if (is_kernel_image(mapping)) {
        place_kernel(mapping, binary, image);
        return;
    }
    uint64_t offset = mapping->in_kernel ? 0 : mapping->offset, largest = 0;
    PG_EACH (segment, &binary->elf->segments) {
        uint64_t start = PG_MAX(offset, segment->offset),
                 end = PG_MIN(offset + mapping->size, segment->offset + segment->size);
        if (segment->executable && start < end && end - start > largest) {
            largest = end - start;
            image->bias = mapping->start - offset - (segment->address - segment->offset);
        }
    }
    if (!largest)
        image->size = 0;
}
