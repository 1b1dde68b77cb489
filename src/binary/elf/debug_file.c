#include "binary/elf/debug_file.h"

#include <zlib.h>

#include "base/cursor.h"
#include "binary/elf/bolt.h"
#include "binary/elf/debuginfod.h"

/* A file that is there but damaged does not end a search, as a good copy may be in the next place. */
struct file_search {
    const char *root;
    struct pg_str build_id;
    struct pg_error *damage; /* the first */
};

/* Takes the path. A file is the right one if it has the build id or, without one, the checksum. */
static struct pg_elf *open_matching(struct file_search *search, char *path, const uint32_t *checksum)
{
    struct pg_elf *elf;
    search->damage = pg_error_first(search->damage, pg_elf_open_if_present(path, &elf));
    free(path);
    struct pg_str build_id = search->build_id;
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

static struct pg_elf *open_by_build_id(struct file_search *search)
{
    if (!search->build_id.size)
        return NULL;
    PG_AUTO_FREE char *text = pg_build_id_text(search->build_id);
    return open_matching(search, pg_format("%s/.build-id/%.2s/%s.debug", search->root, text, text + 2), NULL);
}

static struct pg_elf *fetch_by_build_id(struct file_search *search)
{
    if (!search->build_id.size)
        return NULL;
    PG_AUTO_FREE char *text = pg_build_id_text(search->build_id);
    char *path;
    search->damage = pg_error_first(search->damage, pg_debuginfod_fetch(text, PG_FETCH_DEBUG_INFO, &path));
    return path ? open_matching(search, path, NULL) : NULL;
}

static struct pg_error *end_search(struct file_search *search, const struct pg_elf *found)
{
    if (!found)
        return search->damage;
    pg_error_destroy(search->damage);
    return NULL;
}

static char *real_directory(const struct pg_elf *elf)
{
    PG_AUTO_FREE char *real = pg_real_path(elf->path);
    return real ? pg_format("%.*s", (int)(strrchr(real, '/') - real), real) : pg_format(".");
}

static struct pg_elf *open_by_link(struct file_search *search, const struct pg_elf *binary)
{
    const struct pg_section *link = pg_elf_section(binary, ".gnu_debuglink");
    if (!link)
        return NULL;

    struct pg_cursor in = pg_cursor_at(link->bytes, 0);
    struct pg_str name = pg_cursor_string(&in);
    pg_cursor_skip(&in, -pg_cursor_offset(&in) & 3);
    uint32_t checksum = pg_cursor_u32(&in);
    PG_AUTO_FREE char *directory = real_directory(binary);
    const char *places[][2] = {{"", ""}, {"", "/.debug"}, {search->root, ""}};
    struct pg_elf *found = NULL;
    for (size_t i = 0; i < PG_LENGTH(places) && !found; i++)
        found = open_matching(
            search, pg_format("%s%s%s/%.*s", places[i][0], directory, places[i][1], PG_STR_ARGS(name)), &checksum);
    return found;
}

struct pg_error *pg_debug_file_find(const struct pg_elf *binary, const char *root, bool may_fetch, struct pg_elf **ret)
{
    struct file_search search = {root, binary->build_id, NULL};
    *ret = open_by_build_id(&search);
    if (!*ret)
        *ret = open_by_link(&search, binary);

    /* BOLT keeps the link to its input's debug file, and without build ids the checksum still agrees. */
    if (*ret && pg_debug_file_predates_bolt(*ret, binary)) {
        pg_elf_close(*ret);
        *ret = NULL;
    }
    if (!*ret && may_fetch)
        *ret = fetch_by_build_id(&search);
    return end_search(&search, *ret);
}

bool pg_elf_has_code(const struct pg_elf *elf)
{
    PG_EACH (section, &elf->sections)
        if (pg_section_is_code(section) && section->bytes.size)
            return true;
    return false;
}

/* Takes the path, which may be NULL. */
static struct pg_elf *open_program(struct file_search *search, char *path, const char *build_id)
{
    PG_AUTO_FREE char *owned = path;
    PG_CLEANUP(pg_elf_close_variable) struct pg_elf *elf = NULL;
    if (owned)
        search->damage = pg_error_first(search->damage, pg_elf_open_if_present(owned, &elf));
    PG_AUTO_FREE char *found = elf && pg_elf_has_code(elf) ? pg_build_id_text(elf->build_id) : NULL;
    if (!found || strcmp(found, build_id) != 0)
        return NULL;
    struct pg_elf *result = elf;
    elf = NULL;
    return result;
}

struct pg_error *pg_program_find(const char *build_id, const char *root, struct pg_elf **ret)
{
    struct file_search search = {0};
    *ret = NULL;

    /* A debug file may be the whole binary, as it was before stripping. */
    const char *suffixes[] = {".debug", ""};
    for (size_t i = 0; i < PG_LENGTH(suffixes) && !*ret; i++)
        *ret = open_program(
            &search,
            pg_format("%s/.build-id/%.2s/%s%s", root ?: PG_DEFAULT_DEBUG_ROOT, build_id, build_id + 2, suffixes[i]),
            build_id);
    return end_search(&search, *ret);
}

struct pg_error *pg_program_fetch(const char *build_id, struct pg_elf **ret)
{
    char *path;
    struct file_search search = {.damage = pg_debuginfod_fetch(build_id, PG_FETCH_EXECUTABLE, &path)};
    *ret = open_program(&search, path, build_id);
    return end_search(&search, *ret);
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
    PG_AUTO_FREE char *directory = real_directory(debug);
    struct file_search search = {root, build_id, NULL};
    *ret = open_matching(&search, pg_format("%s/%.*s", pg_str_starts(name, "/") ? "" : directory, PG_STR_ARGS(name)),
                         NULL);
    if (!*ret)
        *ret = open_by_build_id(&search) ?: fetch_by_build_id(&search);
    PG_TRY(end_search(&search, *ret));
    if (*ret)
        return NULL;
    return pg_error_new(PG_ERROR_NOT_FOUND,
                        "%s: part of its debug information is in the dwz file %.*s, which is missing or from another "
                        "build\ninstall that file",
                        debug->path, PG_STR_ARGS(name));
}
