#include "store/binaries.h"

#include <elf.h>
#include <sys/stat.h>

#include "binary/elf/bolt.h"
#include "binary/elf/debug_file.h"
#include "os/cleanup.h"
#include "os/path.h"
#include "store/code_copy.h"
#include "store/tree.h"

enum { MAX_INDEX_DEPTH = 12 };

void pg_binary_finder_deinit(struct pg_binary_finder *finder)
{
    PG_EACH (file, &finder->index) {
        free(file->build);
        free(file->path);
    }
    free(finder->index.items);
}

static void index_file(struct pg_binary_finder *finder, const char *path)
{
    unsigned type = pg_path_elf_type(path);
    PG_CLEANUP(pg_elf_close_variable) struct pg_elf *elf =
        type == ET_EXEC || type == ET_DYN ? pg_elf_try_open(path) : NULL;
    if (!elf)
        return;
    pg_vec_push(&finder->index, (struct pg_indexed_file){.has_code = pg_elf_has_code(elf),
                                                         .has_debug_info = pg_elf_section(elf, ".debug_info")});
    pg_vec_last(&finder->index).path = pg_format("%s", path);
    pg_vec_last(&finder->index).build = pg_build_name_of(elf);
}

/* Links to directories are not followed, and a directory that cannot be read is passed over. */
static void index_directory(struct pg_binary_finder *finder, const char *directory, int depth)
{
    PG_CLEANUP(pg_sorted_strings_deinit) pg_sorted_strings names = {0};
    pg_error_destroy(pg_store_list(directory, &names));
    PG_EACH (name, &names) {
        PG_AUTO_FREE char *path = pg_format("%s/%s", directory, *name);
        struct stat status;
        if (lstat(path, &status) != 0 || !S_ISDIR(status.st_mode))
            index_file(finder, path);
        else if (depth < MAX_INDEX_DEPTH)
            index_directory(finder, path, depth + 1);
    }
}

/* The path of a file of that build with code, or else with debug information. NULL if there is none. */
static const char *look_up(struct pg_binary_finder *finder, const char *build, bool wants_code)
{
    if (!finder->has_index) {
        finder->has_index = true;
        if (finder->debug_root)
            index_directory(finder, finder->debug_root, 0);
        PG_EACH (path, &finder->catalog->binaries)
            index_file(finder, *path);
    }
    PG_EACH (file, &finder->index)
        if (file->build && strcmp(file->build, build) == 0 && (wants_code ? file->has_code : file->has_debug_info))
            return file->path;
    return NULL;
}

static struct pg_elf *open_if_of_build(const char *path, const char *build)
{
    PG_CLEANUP(pg_elf_close_variable) struct pg_elf *elf = NULL;
    if (path)
        pg_error_destroy(pg_elf_open_if_present(path, &elf));
    PG_AUTO_FREE char *name = elf && pg_elf_has_code(elf) ? pg_build_name_of(elf) : NULL;
    if (!name || strcmp(name, build) != 0)
        return NULL;
    struct pg_elf *result = elf;
    elf = NULL;
    return result;
}

/* A search for one build's instructions. */
struct code_search {
    struct pg_elf *elf;
    int expanded_copy; /* -1, or the descriptor that `elf` was opened through */
};

static void code_search_deinit(struct code_search *search)
{
    pg_elf_close(search->elf);
    pg_close(&search->expanded_copy);
}

static void open_code_copy(struct code_search *search, const char *path, const char *build, pg_warnings *warnings)
{
    pg_warnings_note(warnings, pg_code_copy_expand(path, &search->expanded_copy));
    if (search->expanded_copy < 0)
        return;
    PG_AUTO_FREE char *expanded = pg_format("/proc/self/fd/%d", search->expanded_copy);
    search->elf = open_if_of_build(expanded, build);
    if (search->elf)
        return;
    pg_close(&search->expanded_copy);
    pg_warn(warnings, "%s was left out: it is not the code of that build\ndelete it", path);
}

static void find_code(struct pg_binary_finder *finder, const struct pg_build_sum *sum, struct code_search *search,
                      pg_warnings *warnings)
{
    const char *id = pg_build_name_id(sum->name);
    if (id)
        pg_warnings_note(warnings, pg_program_find(id, finder->debug_root, &search->elf));
    PG_EACH (path, &sum->paths)
        search->elf = search->elf ?: open_if_of_build(*path, sum->name);
    search->elf = search->elf ?: open_if_of_build(look_up(finder, sum->name, true), sum->name);
    const struct pg_cataloged_build *stored = pg_store_catalog_find(finder->catalog, sum->name);
    for (size_t i = 0; stored && i < stored->code_copies.count && !search->elf; i++)
        open_code_copy(search, stored->code_copies.items[i], sum->name, warnings);
    if (id && !search->elf)
        pg_warnings_note(warnings, pg_program_fetch(id, &search->elf));
}

struct pg_error *pg_stored_binary_open(struct pg_binary_finder *finder, const struct pg_build_sum *sum,
                                       struct pg_binary **ret, pg_warnings *warnings)
{
    PG_CLEANUP(code_search_deinit) struct code_search search = {NULL, -1};
    find_code(finder, sum, &search, warnings);
    if (!search.elf)
        return pg_error_new(PG_ERROR_NOT_FOUND, "its binary was not found");

    struct pg_binary_options options = {.debug_root = finder->debug_root, .is_local = true};
    PG_CLEANUP(pg_binary_close_variable) struct pg_binary *binary = NULL;
    PG_TRY(pg_binary_open(search.elf->path, &options, &binary));
    if (!binary->debug_elf) {
        pg_binary_close(binary);
        binary = NULL;
        options.debug_binary = look_up(finder, sum->name, false);
        options.is_local = false;
        PG_TRY(pg_binary_open(search.elf->path, &options, &binary));
    }
    if (!binary->debug_elf) {
        pg_warnings_note(warnings, pg_error_copy(binary->debug_file_damage));
        return pg_error_new(PG_ERROR_NOT_FOUND, "its debug information was not found%s",
                            pg_elf_is_from_bolt(binary->elf) ? "; llvm-bolt keeps that with --update-debug-sections"
                                                             : "");
    }

    /* Messages then name a file that the user knows. */
    if (search.expanded_copy >= 0)
        binary->elf->path =
            pg_arena_copy(&binary->elf->arena, binary->debug_elf->path, strlen(binary->debug_elf->path));
    *ret = binary;
    binary = NULL;
    return NULL;
}
