#include "optimize/reuse/products.h"

#include <elf.h>
#include <unistd.h>

#include "base/sort.h"
#include "optimize/reuse/tree.h"
#include "optimize/transaction/files.h"
#include "optimize/unstripped.h"
#include "os/clock.h"
#include "os/command.h"
#include "os/input.h"
#include "os/path.h"

#define COPY_SUFFIX ".unstripped"

struct product_search {
    struct pg_reuse_state *state;
    const struct pg_build *build;
    uint64_t began;
    struct pg_table helpers; /* the inodes of cargo's build scripts and macros, which it does not optimise */
    struct pg_names seen;    /* paths of files and directories */
};

static void listing_deinit(struct product_search *listing)
{
    pg_table_deinit(&listing->helpers);
    pg_names_deinit(&listing->seen);
}

static bool is_first_visit(struct product_search *listing, const char *path)
{
    bool is_first = !pg_names_find(&listing->seen, pg_str_of(path));
    pg_names_intern(&listing->seen, pg_str_of(path));
    return is_first;
}

struct pg_error *pg_keep_binary(struct pg_reuse_state *state, const struct pg_built_file *product, const char *from)
{
    PG_AUTO_FREE pg_buffer bytes = {0};
    PG_TRY(pg_input_load(from, &bytes));
    return pg_history_keep(&state->history, product->contents, COPY_SUFFIX, pg_buffer_str(&bytes));
}

/* Some file systems keep only whole seconds. */
static bool is_written_since(const struct stat *facts, struct timespec time)
{
    return facts->st_mtim.tv_nsec ? pg_nanoseconds(facts->st_mtim) >= pg_nanoseconds(time)
                                  : facts->st_mtim.tv_sec >= time.tv_sec;
}

/* Rust's own libraries are archives too, but their generic functions have no code yet. */
static bool is_static_library(const char *path)
{
    struct pg_str name = pg_str_of(path);
    return pg_str_eat_suffix(&name, ".a");
}

/* A build also renames and copies what the compilers write, so every new compiled file counts. */
static struct pg_error *note_file(void *context, const char *path, const struct stat *facts)
{
    struct product_search *listing = context;
    struct pg_reuse_state *state = listing->state;
    if (!S_ISREG(facts->st_mode) || !is_written_since(facts, listing->build->began) || !pg_file_is_compiled(path) ||
        !is_first_visit(listing, path))
        return NULL;
    unsigned type = pg_path_elf_type(path);
    bool is_binary = (type == ET_EXEC || type == ET_DYN) && !pg_table_get(&listing->helpers, facts->st_ino, 0);
    struct pg_built_file *product = pg_history_product(&state->history, path);
    uint64_t contents = is_binary || is_static_library(path) ? pg_file_hash(path) : 0;
    state->has_new_binary |= contents != product->contents;
    *product = (struct pg_built_file){.path = product->path,
                                      .key = state->key,
                                      .command = state->command,
                                      .began = listing->began,
                                      .contents = contents};
    pg_built_file_stamp(product);
    if (!contents)
        return NULL;
    PG_CLEANUP(pg_memory_file_close) struct pg_memory_file copy = {.descriptor = -1};
    PG_TRY(pg_open_unstripped(listing->build, path, &copy));
    return copy.descriptor < 0 ? NULL : pg_keep_binary(state, product, copy.path);
}

static void note_call(struct product_search *listing, const struct pg_build_call *call)
{
    bool is_unoptimized = false;
    for (const struct pg_build_file *file = call->files; file < call->files + call->file_count; file++) {
        struct stat facts;
        is_unoptimized |= file->kind == PG_HOOK_UNOPTIMIZED;
        if (is_unoptimized && call->compiler == PG_COMPILER_RUSTC && file->kind == PG_HOOK_OUTPUT &&
            stat(file->path, &facts) == 0)
            pg_table_put_index(&listing->helpers, facts.st_ino, 0, 0);

        /* The recipe may leave a source without flags on purpose. */
        if ((file->kind == PG_HOOK_CLANG_SOURCE || file->kind == PG_HOOK_GCC_SOURCE) &&
            pg_stored_profile_suits(&listing->state->stored, call->compiler))
            pg_history_mark(&listing->state->history, pg_str_base_name(pg_str_of(file->path)));
    }
}

struct pg_error *pg_note_products(struct pg_reuse_state *state, const struct pg_build *build, uint64_t began)
{
    if (!build->calls.count)
        return NULL;
    PG_CLEANUP(listing_deinit) struct product_search listing = {.state = state, .build = build, .began = began};
    PG_EACH (call, &build->calls)
        if (call->file_count)
            note_call(&listing, call);
    PG_TRY(pg_visit_files(state->history.project, state->history.directory, note_file, &listing));

    /* The build may write outside the working directory. */
    PG_EACH (file, &build->files) {
        bool is_made = file->kind == PG_HOOK_OUTPUT || file->kind == PG_HOOK_ARCHIVE || file->kind == PG_HOOK_OBJECT;
        PG_AUTO_FREE char *path = is_made ? pg_real_path(file->path) : NULL;
        struct stat facts;
        if (!path || stat(path, &facts) != 0)
            continue;
        PG_TRY(note_file(&listing, path, &facts));
        if (pg_names_find(&listing.seen, pg_str_of(path)))
            pg_history_product(&state->history, path)->is_logged = true;
        PG_AUTO_FREE char *cargo = pg_cargo_directory_of(path);
        if (cargo && is_first_visit(&listing, cargo))
            PG_TRY(pg_visit_files(cargo, NULL, note_file, &listing));
    }
    return NULL;
}

struct named_binary {
    const struct pg_built_file *product;
    uint32_t name; /* an id of the lasting name */
};

/* An earlier version of a program stays behind under another name, and another command may build it for another target.
 * The profile may still fit those, which says nothing about the new one. */
static bool replaces(const struct pg_reuse_state *state, struct named_binary a, struct named_binary b)
{
    bool is_own = a.product->command == state->command;
    if (a.name != b.name)
        return false;
    return is_own != (b.product->command == state->command) ? is_own : a.product->began > b.product->began;
}

const char *pg_fullest_copy(struct pg_reuse_state *state, const struct pg_built_file *product)
{
    const char *copy = pg_history_path(&state->history, product->contents, COPY_SUFFIX);
    return access(copy, F_OK) == 0 ? copy : product->path;
}

static void list_products(struct pg_reuse_state *state, bool wants_static_libraries, pg_words *ret)
{
    PG_CLEANUP(pg_names_deinit) struct pg_names names = {0};
    PG_AUTO_FREE PG_VEC(struct named_binary) binaries = {0};
    PG_EACH (product, &state->history.products) {
        if (!product->contents || is_static_library(product->path) != wants_static_libraries ||
            !pg_is_current(state, product))
            continue;
        PG_AUTO_FREE char *name = pg_lasting_name(pg_str_of(product->path));
        struct named_binary binary = {product, pg_names_intern(&names, pg_str_of(name))};
        pg_vec_push(&binaries, binary);
    }

    /* The order must not depend on that in which the files were found. */
    PG_AUTO_FREE pg_keyeds kept = {0};
    PG_EACH (binary, &binaries) {
        bool is_replaced = false;
        PG_EACH (other, &binaries)
            is_replaced |= replaces(state, *other, *binary);
        if (!is_replaced)
            pg_vec_push(&kept, (struct pg_keyed){binary->product->contents, (uint64_t)(binary - binaries.items)});
    }
    pg_sort_keyed(kept.items, kept.count);
    PG_EACH (entry, &kept) {
        if (entry > kept.items && entry[-1].key == entry->key)
            continue;
        const char *path = pg_fullest_copy(state, binaries.items[entry->value].product);
        pg_vec_push(ret, path);
    }
}

void pg_list_binaries(struct pg_reuse_state *state, pg_words *ret)
{
    list_products(state, false, ret);
}

/* GNU ld usually knows only the host's architecture, and lld knows all, and bitcode too. */
static const char *find_linker(void)
{
    static const char *const names[] = {"ld.lld-22", "ld.lld", "ld.lld-21", "ld.lld-20", "ld.lld-19"};
    for (size_t i = 0; i < PG_LENGTH(names); i++) {
        PG_AUTO_FREE char *path = pg_find_program(names[i]);
        if (path)
            return names[i];
    }
    return "ld";
}

struct pg_error *pg_link_static_libraries(struct pg_reuse_state *state, const char **ret)
{
    *ret = NULL;
    PG_AUTO_FREE pg_words libraries = {0};
    list_products(state, true, &libraries);
    if (!libraries.count)
        return NULL;

    /* No product has this hash, so the file is deleted when the history is saved. */
    const char *program = pg_history_path(&state->history, 2, ".linked");
    PG_AUTO_FREE pg_words argv = {0};
    PG_ADD_WORDS(&argv, find_linker(), "-o", program, "--entry=0", "--unresolved-symbols=ignore-all",
                 "--allow-multiple-definition", "--noinhibit-exec", "--whole-archive");
    pg_vec_append(&argv, libraries.items, libraries.count);
    pg_vec_push(&argv, NULL);
    struct pg_jobs quiet = state->jobs;
    quiet.shows_output = false;
    PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = argv.items};
    struct pg_error *error = pg_job_run(&quiet, &job, "linking them");
    if (error)
        pg_warn(state->warnings, "the static libraries are not checked: %s", pg_error_message(error));
    *ret = error ? NULL : program;
    pg_error_destroy(error);
    return pg_jobs_check_interrupt(&quiet);
}
