#include "optimize/units.h"

static struct pg_str stem_of(const char *path)
{
    struct pg_str name = pg_str_base_name(pg_str_of(path));
    const char *dot = pg_str_find_last(name, '.');
    return dot && dot != name.data ? pg_str_until(name, dot) : name;
}

void pg_compiled_sources_init(struct pg_compiled_sources *index, const struct pg_build *build)
{
    PG_EACH (file, &build->files) {
        if (file->kind != PG_HOOK_CLANG_SOURCE && file->kind != PG_HOOK_GCC_SOURCE)
            continue;
        pg_vec_push(&index->sources, (struct pg_compiled_source){.logged = file->path});
        struct pg_compiled_source *source = &pg_vec_last(&index->sources);
        source->real = pg_real_path(file->path) ?: pg_format("%s", file->path);
        uint32_t stem = pg_names_intern(&index->stems, stem_of(source->real));
        pg_vec_extend(&index->last_by_stem, stem + 1);
        source->namesake = index->last_by_stem.items[stem];
        index->last_by_stem.items[stem] = index->sources.count;
    }
}

void pg_compiled_sources_deinit(struct pg_compiled_sources *index)
{
    PG_EACH (source, &index->sources)
        free(source->real);
    free(index->sources.items);
    pg_names_deinit(&index->stems);
    free(index->last_by_stem.items);
}

/* 1 + the index of the last source with the path's stem, or 0. */
static size_t last_namesake(const struct pg_compiled_sources *index, const char *path)
{
    uint32_t stem = pg_names_find(&index->stems, stem_of(path));
    return stem ? index->last_by_stem.items[stem] : 0;
}

static bool has_suffix(const char *path, const char *suffix)
{
    struct pg_str text = pg_str_of(path);
    return pg_str_eat_suffix(&text, suffix);
}

bool pg_compiled_sources_has(const struct pg_compiled_sources *index, const char *source)
{
    for (size_t at = last_namesake(index, source); at; at = index->sources.items[at - 1].namesake) {
        const char *real = index->sources.items[at - 1].real;
        if (strcmp(real, source) == 0 || has_suffix(real, ".i") || has_suffix(real, ".ii"))
            return true;
    }
    return false;
}

static struct pg_str directory_of(const struct pg_compile_unit *unit)
{
    struct pg_str directory = pg_str_of("");
    if (unit->unit)
        pg_error_destroy(pg_entry_string(unit->unit, &unit->unit->root, PG_AT_COMP_DIR, &directory));
    return directory;
}

static char *path_of(const struct pg_compile_unit *unit)
{
    struct pg_str directory = directory_of(unit);
    return pg_str_starts(unit->name, "/") || !directory.size
               ? pg_format("%.*s", PG_STR_ARGS(unit->name))
               : pg_format("%.*s/%.*s", PG_STR_ARGS(directory), PG_STR_ARGS(unit->name));
}

static bool is_below(struct pg_str path, const char *directory)
{
    return pg_str_eat(&path, directory) && (!path.size || path.data[0] == '/');
}

char *pg_unit_project_source(const struct pg_compile_unit *unit, const char *project)
{
    PG_AUTO_FREE char *path = path_of(unit);
    PG_AUTO_FREE char *real = unit->name.size ? pg_real_path(path) : NULL;
    bool is_own = real && (is_below(pg_str_of(real), project) || is_below(directory_of(unit), project));
    return is_own ? pg_format("%s", real) : NULL;
}

/* The number of path components that both paths end in. */
static size_t shared_components(const char *first, const char *second)
{
    size_t a = strlen(first), b = strlen(second), count = 0;
    for (; a && b && first[a - 1] == second[b - 1]; a--, b--)
        count += first[a - 1] == '/';
    return count + (!b && a && first[a - 1] == '/');
}

static void mark_source(const struct pg_compiled_sources *index, const char *path, bool *marks)
{
    const struct pg_compiled_source *sources = index->sources.items;
    size_t best = 0, ties = 0;
    const char *best_path = NULL;
    for (size_t at = last_namesake(index, path); at; at = sources[at - 1].namesake) {
        size_t shared = shared_components(sources[at - 1].real, path);
        if (shared > best || !best_path) {
            best = shared;
            best_path = sources[at - 1].real;
            ties = 0;
        } else if (shared == best && strcmp(sources[at - 1].real, best_path) != 0) {
            ties++;
        }
    }
    for (size_t at = last_namesake(index, path); at; at = sources[at - 1].namesake)
        if (best && !ties && shared_components(sources[at - 1].real, path) == best)
            marks[at - 1] = true;
}

struct pg_error *pg_mark_sources_of(const struct pg_compiled_sources *index, const char *binary, bool *marks)
{
    PG_CLEANUP(pg_binary_close_variable) struct pg_binary *opened = NULL;
    PG_TRY(pg_binary_open(binary, NULL, &opened));
    PG_TRY(pg_debug_open(opened->debug, 1));
    PG_EACH (unit, &opened->debug->units) {
        struct pg_error *error = pg_compile_unit_index(unit);
        if (pg_error_is(error, PG_ERROR_NO_MEMORY))
            return error;
        pg_error_destroy(error);
        PG_AUTO_FREE char *path = path_of(unit);
        PG_AUTO_FREE char *real = path[0] == '/' ? pg_real_path(path) : NULL;
        mark_source(index, real ? real : path, marks);
    }
    return NULL;
}
