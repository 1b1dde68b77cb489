#include "binary/debug_file.h"

#include <zlib.h>

#include "base/cursor.h"

/* Takes the path. A file is the right one if it has the build id or, without one, the checksum. */
static struct pg_elf *open_matching(char *path, struct pg_str build_id, const uint32_t *checksum)
{
    struct pg_elf *elf = pg_elf_try_open(path);
    free(path);
    bool matches = elf && (pg_elf_section(elf, ".debug_info") || pg_elf_section(elf, ".debug_str"));
    if (matches && build_id.size && elf->build_id.size)
        matches = pg_str_equal(build_id, elf->build_id);
    else if (matches && checksum)
        matches = crc32_z(0, (const Bytef *)elf->image.data, elf->image.size) == *checksum;
    if (matches)
        return elf;
    pg_elf_close(elf);
    return NULL;
}

static struct pg_elf *open_by_build_id(const char *root, struct pg_str build_id)
{
    if (!build_id.size)
        return NULL;
    PG_AUTO_FREE char *text = pg_build_id_text(build_id);
    return open_matching(pg_format("%s/.build-id/%.2s/%s.debug", root, text, text + 2), build_id, NULL);
}

static char *real_folder(const struct pg_elf *elf)
{
    PG_AUTO_FREE char *real = realpath(elf->path, NULL);
    return real ? pg_format("%.*s", (int)(strrchr(real, '/') - real), real) : pg_format(".");
}

struct pg_elf *pg_debug_file_find(const struct pg_elf *binary, const char *root)
{
    struct pg_elf *found = open_by_build_id(root, binary->build_id);
    const struct pg_section *link = pg_elf_section(binary, ".gnu_debuglink");
    if (found || !link)
        return found;

    struct pg_cursor in = pg_cursor_at(link->bytes, 0);
    struct pg_str name = pg_cursor_string(&in);
    pg_cursor_skip(&in, -pg_cursor_offset(&in) & 3);
    uint32_t checksum = pg_cursor_u32(&in);
    PG_AUTO_FREE char *folder = real_folder(binary);
    const char *places[][2] = {{"", ""}, {"", "/.debug"}, {root, ""}};
    for (size_t i = 0; i < PG_LENGTH(places) && !found; i++)
        found = open_matching(pg_format("%s%s%s/%.*s", places[i][0], folder, places[i][1], PG_STR_ARGS(name)),
                              binary->build_id, &checksum);
    return found;
}

struct pg_error *pg_debug_file_find_shared(const struct pg_elf *debug, const char *root, struct pg_elf **ret)
{
    const struct pg_section *link = pg_elf_section(debug, ".gnu_debugaltlink");
    const struct pg_section *standard = pg_elf_section(debug, ".debug_sup");
    *ret = NULL;
    if (!link && !standard)
        return NULL;

    struct pg_cursor in = link ? pg_cursor_at(link->bytes, 0) : pg_cursor_at(standard->bytes, 3);
    struct pg_str name = pg_cursor_string(&in), build_id = pg_cursor_take(&in, link ? pg_cursor_left(&in) : 0);
    PG_AUTO_FREE char *folder = real_folder(debug);
    *ret =
        open_matching(pg_format("%s/%.*s", pg_str_starts(name, "/") ? "" : folder, PG_STR_ARGS(name)), build_id, NULL);
    if (!*ret)
        *ret = open_by_build_id(root, build_id);
    if (*ret)
        return NULL;
    return pg_error_new("%s: part of its debug information is in the dwz file %.*s, which is missing or from another "
                        "build\ninstall that file",
                        debug->path, PG_STR_ARGS(name));
}
