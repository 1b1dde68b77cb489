#include "collect/mappings.h"

#include "base/buffer.h"

static struct pg_error *track(struct pg_mapped_files *files, struct pg_binary **binary, bool found)
{
    PG_TRY(pg_tracked_add(files->tracked, binary, files->options->kernel));
    struct pg_tracked *tracked = pg_vec_last(files->tracked);
    tracked->found = found;
    pg_match_index_add(&files->index, &tracked->identity, (uint32_t)files->tracked->count - 1, found);
    return NULL;
}

struct pg_error *pg_mapped_files_add_given(struct pg_mapped_files *files, const char *path)
{
    PG_CLEANUP(pg_close_untracked) struct pg_binary *binary = NULL;
    PG_TRY(pg_binary_open(path, &files->options->binary, &binary));
    if (files->options->recording.threads > 1 && !files->options->layout)
        pg_binary_read_ahead(binary);
    PG_TRY(track(files, &binary, false));
    files->tracked->given_count++;
    return NULL;
}

/* Whether the file that is now at the mapping's path is still the one that was mapped. */
static bool is_same_build(struct pg_mapping_identity *mapped, const struct pg_binary *binary, bool ignore_build_id)
{
    PG_CLEANUP(pg_binary_identity_deinit) struct pg_binary_identity identity = {0};
    pg_binary_identity_init(&identity, binary, false);
    enum pg_match match = pg_mapping_match(mapped, &identity);
    bool rebuilt = match == PG_MATCH_OTHER_BUILD || (mapped->mapping->deleted && match != PG_MATCH_BUILD_ID);
    return match != PG_MATCH_NONE && (!rebuilt || ignore_build_id);
}

/* Tracks the mapped file itself. One that cannot be read, has no debug information or was rebuilt is passed over. */
static struct pg_error *discover(struct pg_mapped_files *files, struct pg_mapping_identity *mapped, uint32_t *ret)
{
    PG_AUTO_FREE char *path = pg_format("%.*s", PG_STR_ARGS(mapped->mapping->path));
    if (*path != '/')
        return NULL;
    struct pg_binary_options options = {.debug_root = files->options->binary.debug_root};
    PG_CLEANUP(pg_close_untracked) struct pg_binary *binary = NULL;
    struct pg_error *error = pg_binary_open(path, &options, &binary);
    if (pg_error_is(error, PG_ERROR_NO_MEMORY))
        return error;
    pg_error_destroy(error);
    if (!binary || !pg_is_convertible(binary, files->options) ||
        !is_same_build(mapped, binary, files->options->ignore_build_id))
        return NULL;
    PG_TRY(track(files, &binary, true));
    *ret = (uint32_t)files->tracked->count - 1;
    return NULL;
}

/* Applies the user's choices to a match, and notes a mapping of another build for the messages. */
static enum pg_match match_tracked(const struct pg_collection_options *options, struct pg_tracked *tracked,
                                   struct pg_mapping_identity *mapped)
{
    enum pg_match match = pg_mapping_match(mapped, &tracked->identity);
    if (tracked->found)
        return match >= PG_MATCH_PATH ? match : PG_MATCH_NONE;
    if (match != PG_MATCH_OTHER_BUILD)
        return match;
    if (options->ignore_build_id)
        return PG_MATCH_NAME;
    if (!tracked->other_build_id) {
        tracked->other_build_id = pg_build_id_text(mapped->mapping->build_id);
        tracked->other_build_path = pg_format("%.*s", PG_STR_ARGS(mapped->mapping->path));
    }
    return PG_MATCH_NONE;
}

/* The best match wins, and among equals the binary that came first. */
static struct pg_error *choose_binary(struct pg_mapped_files *files, const struct pg_mapping *mapping, uint32_t *ret)
{
    PG_CLEANUP(pg_mapping_identity_deinit) struct pg_mapping_identity mapped = pg_mapping_identify(mapping);
    PG_AUTO_FREE pg_u32s candidates = {0};
    pg_match_index_find(&files->index, &mapped, &candidates);
    enum pg_match best = PG_MATCH_NONE;
    *ret = PG_NO_BINARY;
    PG_EACH (candidate, &candidates) {
        enum pg_match match = match_tracked(files->options, files->tracked->items[*candidate], &mapped);
        if (match > best || (match == best && match != PG_MATCH_NONE && *candidate < *ret)) {
            best = match;
            *ret = *candidate;
        }
    }
    if (best >= PG_MATCH_NAME)
        return NULL;
    if (best == PG_MATCH_NONE)
        return files->options->all_binaries ? discover(files, &mapped, ret) : NULL;
    PG_TRY(pg_tracked_add_trial(files->tracked, files->tracked->items[*ret], best));
    *ret = (uint32_t)files->tracked->count - 1;
    return NULL;
}

static void place_binary(const struct pg_mapped_files *files, const struct pg_mapping *mapping, uint32_t index,
                         struct pg_image *image)
{
    struct pg_tracked *tracked = files->tracked->items[index];
    if (!tracked->file)
        tracked->file = image->file;
    struct pg_image placed = *image;
    placed.binary = index;
    pg_mapping_place(mapping, tracked->binary, &placed);
    if (!placed.size)
        return;
    *image = placed;
    (tracked->trial_of ?: tracked)->bias = placed.bias;
    if (files->options->mapped)
        files->options->mapped(files->options->context, tracked->binary, mapping);
}

struct pg_error *pg_mapped_files_place(struct pg_mapped_files *files, const struct pg_mapping *mapping,
                                       struct pg_image *ret)
{
    PG_AUTO_FREE pg_buffer key = {0};
    pg_buffer_put(&key, mapping->path);
    pg_vec_push(&key, 0);
    pg_vec_push(&key, (char)(mapping->deleted + 2 * mapping->in_kernel));
    pg_buffer_put(&key, mapping->build_id);
    uint32_t file = pg_names_intern(&files->keys, pg_buffer_str(&key));
    if (file >= files->binary_of_key.count) {
        pg_vec_extend(&files->binary_of_key, file + (size_t)1);
        PG_TRY(choose_binary(files, mapping, &files->binary_of_key.items[file]));
    }
    uint32_t binary = files->binary_of_key.items[file];
    bool all_binaries = files->options->all_binaries;
    ret->file = file;
    ret->binary = PG_NO_BINARY;
    if (pg_mapping_may_be_copy(mapping, binary != PG_NO_BINARY))
        pg_copies_add(&files->copies, files->tracked, all_binaries, mapping, ret);
    else if (binary != PG_NO_BINARY)
        place_binary(files, mapping, binary, ret);
    if (ret->binary == PG_NO_BINARY && !ret->copy && !all_binaries)
        ret->size = 0;
    return NULL;
}

void pg_mapped_files_deinit(struct pg_mapped_files *files)
{
    pg_match_index_deinit(&files->index);
    pg_names_deinit(&files->keys);
    free(files->binary_of_key.items);
    free(files->copies.items);
}
