#include "optimize/reuse/debug_files.h"

#include <unistd.h>

#include "binary/elf/bolt.h"
#include "optimize/reuse/products.h"
#include "optimize/transaction/files.h"
#include "os/input.h"
#include "os/output.h"

#define BOLT_SUFFIX ".bolt"

struct pg_error *pg_keep_bolt_output(struct pg_reuse_state *state, const struct pg_built_file *product,
                                     const char *output)
{
    if (!state->request->debug_directory)
        return NULL;
    PG_AUTO_FREE pg_buffer bytes = {0};
    PG_TRY(pg_input_load(output, &bytes));
    return pg_output_write(pg_history_path(&state->history, product->contents, BOLT_SUFFIX), pg_buffer_str(&bytes));
}

struct elf_pair {
    struct pg_elf *release, *full;
};

static void close_pair(struct elf_pair *pair)
{
    pg_elf_close(pair->release);
    pg_elf_close(pair->full);
}

static bool has_same_code(const struct elf_pair *pair)
{
    const struct pg_section *code = pg_elf_section(pair->release, ".text"),
                            *other = pg_elf_section(pair->full, ".text");
    return code && other && code->address == other->address && pg_str_equal(code->bytes, other->bytes);
}

static struct pg_error *save_debug_file(struct pg_reuse_state *state, const struct pg_built_file *product)
{
    PG_CLEANUP(close_pair) struct elf_pair pair = {pg_elf_try_open(product->path), NULL};
    if (!pair.release)
        return NULL;
    pair.full = pg_elf_try_open(pg_elf_is_from_bolt(pair.release)
                                    ? pg_history_path(&state->history, product->contents, BOLT_SUFFIX)
                                    : pg_fullest_copy(state, product));
    struct pg_str id = pair.release->build_id;
    if (!id.size) {
        pg_warn(state->warnings, "%s gets no debug file, since it has no build id\nlink it with -Wl,--build-id",
                product->path);
        return NULL;
    }
    if (!pair.full || !pg_elf_section(pair.full, ".debug_info") || pair.full->build_id.size != id.size ||
        !has_same_code(&pair)) {
        pg_warn(state->warnings, "%s gets no debug file, since the build never had its debug information",
                product->path);
        return NULL;
    }

    PG_AUTO_FREE char *text = pg_build_id_text(id);
    const char *directory = state->request->debug_directory;
    PG_AUTO_FREE char *path = pg_format("%s/%s/.build-id/%.2s/%s.debug",
                                        *directory == '/' ? "" : state->history.project, directory, text, text + 2);
    if (access(path, F_OK) == 0)
        return NULL;

    /* If the linker strips, the copy comes from a second link, which has another build id. */
    PG_AUTO_FREE pg_buffer bytes = {0};
    pg_buffer_put(&bytes, pair.full->image);
    char *own_id = memmem(bytes.items, bytes.count, pair.full->build_id.data, id.size);
    if (own_id)
        memcpy(own_id, id.data, id.size);
    pg_make_parents(path);
    return pg_output_write(path, pg_buffer_str(&bytes));
}

struct pg_error *pg_save_debug_files(struct pg_reuse_state *state)
{
    PG_EACH (product, &state->history.products)
        if (state->request->debug_directory && product->contents && pg_is_current(state, product))
            PG_TRY(save_debug_file(state, product));
    return NULL;
}
