#include "collect/match.h"

#include <sys/stat.h>

enum { PAGE_SIZE = 4096, LARGE_PAGE_SIZE = 65536, RECORDED_ID_SIZE = 20 };

/* perf pads a short build id with zeros, and cuts a long one. */
static bool same_build_id(struct pg_str recorded, struct pg_str own)
{
    for (size_t i = own.size; i < recorded.size; i++)
        if (recorded.data[i])
            return false;
    return recorded.size >= PG_MIN(own.size, RECORDED_ID_SIZE) &&
           memcmp(recorded.data, own.data, PG_MIN(recorded.size, own.size)) == 0;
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

static bool same_name(const struct pg_mapping *mapping, const struct pg_binary *binary, bool is_kernel)
{
    const struct pg_elf *elf = binary->elf;
    if (elf->kind == PG_ELF_RELOCATABLE)
        return mapping->in_kernel && same_module(mapping->path, pg_str_of(elf->path));
    if (mapping->in_kernel)
        return is_kernel_image(mapping) && (is_kernel || binary->text.base >= PG_KERNEL_SPACE);
    struct pg_str name = pg_str_base_name(mapping->path);
    PG_AUTO_FREE char *real = pg_real_path(elf->path);
    return pg_str_equal(name, pg_str_base_name(pg_str_of(elf->path))) ||
           (real && pg_str_equal(name, pg_str_base_name(pg_str_of(real))));
}

static bool same_shape(const struct pg_mapping *mapping, const struct pg_elf *elf)
{
    PG_EACH (segment, &elf->segments) {
        for (uint64_t page = PAGE_SIZE; segment->executable && page <= LARGE_PAGE_SIZE; page *= 16) {
            uint64_t start = segment->address & -page, end = (segment->address + segment->size + page - 1) & -page;
            if (mapping->offset == (segment->offset & -page) && mapping->size == end - start &&
                (elf->kind != PG_ELF_FIXED || mapping->start == start))
                return true;
        }
    }
    return false;
}

static bool same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static enum pg_match match_on_disk(const struct pg_mapping *mapping, const struct pg_elf *elf, bool named)
{
    PG_AUTO_FREE char *path = pg_format("%.*s", PG_STR_ARGS(mapping->path));
    if (same_file(path, elf->path))
        return PG_MATCH_PATH;
    if (!named && !same_shape(mapping, elf))
        return PG_MATCH_NONE;
    struct pg_elf *found = mapping->deleted ? NULL : pg_elf_try_open(path);
    enum pg_match match = named ? PG_MATCH_NAME : PG_MATCH_DOUBTFUL_SHAPE;
    if (found && found->build_id.size && pg_str_equal(found->build_id, elf->build_id))
        match = PG_MATCH_PATH;
    else if (found && named)
        match = PG_MATCH_DOUBTFUL_NAME;
    else if (found && (found->build_id.size || elf->build_id.size))
        match = PG_MATCH_NONE;
    pg_elf_close(found);
    return match;
}

enum pg_match pg_mapping_match(const struct pg_mapping *mapping, const struct pg_binary *binary, bool is_kernel)
{
    const struct pg_elf *elf = binary->elf;
    bool comparable = mapping->build_id.size && elf->build_id.size;
    if (comparable && same_build_id(mapping->build_id, elf->build_id))
        return PG_MATCH_BUILD_ID;
    bool named = same_name(mapping, binary, is_kernel);
    enum pg_match match = named ? PG_MATCH_NAME : PG_MATCH_NONE;
    if (!mapping->in_kernel && !pg_str_starts(mapping->path, "[") && !pg_str_starts(mapping->path, "//"))
        match = match_on_disk(mapping, elf, named);
    if (comparable)
        return match > PG_MATCH_DOUBTFUL_SHAPE ? PG_MATCH_OTHER_BUILD : PG_MATCH_NONE;
    return match;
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
