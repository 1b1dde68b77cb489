#include "optimize/unsampled.h"

#include <elf.h>

#include "base/names.h"
#include "optimize/transaction/files.h"
#include "os/path.h"

static bool is_c(const struct pg_build_call *call)
{
    return call->compiler == PG_COMPILER_CLANG || call->compiler == PG_COMPILER_GCC;
}

/* The program or shared library that a call has made, or NULL. */
static const char *linked_binary(const struct pg_build_call *call)
{
    for (size_t i = 0; call->links && i < call->file_count; i++) {
        unsigned type = call->files[i].kind == PG_HOOK_OUTPUT ? pg_path_elf_type(call->files[i].path) : ET_NONE;
        if (type == ET_EXEC || type == ET_DYN)
            return call->files[i].path;
    }
    return NULL;
}

/* Sets is_unsampled for each call that links an unsampled binary. Returns whether each sampled one has its link. */
static bool find_links(const struct pg_build *build, const pg_words *sampled, bool *is_unsampled)
{
    PG_AUTO_FREE bool *is_traced = pg_alloc(sampled->count + 1, sizeof *is_traced);
    for (size_t call = 0; call < build->calls.count; call++) {
        const char *binary = linked_binary(&build->calls.items[call]);
        is_unsampled[call] = binary != NULL;
        for (size_t i = 0; binary && i < sampled->count; i++)
            if (pg_files_are_equal(binary, sampled->items[i])) {
                is_traced[i] = true;
                is_unsampled[call] = false;
            }
    }
    return !memchr(is_traced, false, sampled->count);
}

static void add_objects(struct pg_names *objects, const struct pg_build_call *call)
{
    for (size_t i = 0; i < call->file_count; i++) {
        PG_AUTO_FREE char *real = call->files[i].kind == PG_HOOK_OBJECT ? pg_real_path(call->files[i].path) : NULL;
        if (real)
            pg_names_intern(objects, pg_str_of(real));
    }
}

/* Whether the call compiles C or C++, and would get flags in spite of the excluded sources. */
static bool gets_flags(const struct pg_build_call *call, const struct pg_names *excluded)
{
    size_t sources = 0, excluded_sources = 0;
    for (size_t i = 0; i < call->file_count; i++)
        if (call->files[i].kind == PG_HOOK_CLANG_SOURCE || call->files[i].kind == PG_HOOK_GCC_SOURCE) {
            sources++;
            excluded_sources += pg_names_find(excluded, pg_str_of(call->files[i].path)) != 0;
        }
    return excluded_sources < sources && !(call->links && excluded_sources);
}

void pg_find_unsampled_outputs(const struct pg_build *build, const pg_words *sampled, pg_words *excluded)
{
    PG_AUTO_FREE bool *is_unsampled = pg_alloc(build->calls.count + 1, sizeof *is_unsampled);
    if (!find_links(build, sampled, is_unsampled))
        return;
    PG_CLEANUP(pg_names_deinit) struct pg_names of_unsampled = {0};
    PG_CLEANUP(pg_names_deinit) struct pg_names of_others = {0};
    PG_CLEANUP(pg_names_deinit) struct pg_names listed = {0};
    for (size_t i = 0; i < build->calls.count; i++)
        add_objects(is_unsampled[i] ? &of_unsampled : &of_others, &build->calls.items[i]);
    PG_EACH (source, excluded)
        pg_names_intern(&listed, pg_str_of(*source));

    PG_EACH (call, &build->calls) {
        bool is_candidate = is_c(call) && gets_flags(call, &listed);
        for (size_t i = 0; is_candidate && i < call->file_count; i++) {
            const struct pg_build_file *file = &call->files[i];
            PG_AUTO_FREE char *real = file->kind == PG_HOOK_OUTPUT ? pg_real_path(file->path) : NULL;
            if (!real || pg_names_find(&listed, pg_str_of(file->path)))
                continue;
            if (is_unsampled[call - build->calls.items] ||
                (pg_names_find(&of_unsampled, pg_str_of(real)) && !pg_names_find(&of_others, pg_str_of(real)))) {
                pg_names_intern(&listed, pg_str_of(file->path));
                pg_vec_push(excluded, file->path);
            }
        }
    }
}
