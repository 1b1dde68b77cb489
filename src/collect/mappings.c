#include "collect/mappings.h"

#include "base/buffer.h"
#include "binary/elf/bolt.h"
#include "binary/elf/debug_file.h"

static struct pg_error *track(struct pg_recorded_files *files, struct pg_binary **binary, bool found)
{
    PG_TRY(pg_tracked_add(files->tracked, binary, files->options->kernel));
    struct pg_tracked *tracked = pg_vec_last(files->tracked);
    tracked->found = found;
    pg_match_index_add(&files->index, &tracked->identity, (uint32_t)files->tracked->count - 1, found);
    return NULL;
}

struct pg_error *pg_recorded_files_add_given(struct pg_recorded_files *files, const char *path)
{
    PG_CLEANUP(pg_binary_close_variable) struct pg_binary *binary = NULL;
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

static enum pg_file_status status_of(const struct pg_collection_options *options, struct pg_mapping_identity *mapped,
                                     const struct pg_binary *binary)
{
    if (!binary)
        return mapped->exists ? PG_FILE_UNREADABLE : PG_FILE_MISSING;
    if (!is_same_build(mapped, binary, options->ignore_build_id))
        return PG_FILE_REPLACED;
    if (pg_is_convertible(binary, options))
        return PG_FILE_USED;
    if (options->layout)
        return options->layout == PG_LAYOUT_FROM_COUNTERS && !pg_has_block_map(binary) ? PG_FILE_NO_BLOCK_MAP
                                                                                       : PG_FILE_NO_SYMBOLS;
    if (binary->debug_file_damage)
        return PG_FILE_UNREADABLE;
    return pg_elf_is_from_bolt(binary->elf) ? PG_FILE_NO_DEBUG_INFO_AFTER_BOLT : PG_FILE_NO_DEBUG_INFO;
}

/* A file that cannot be opened leaves *ret NULL. */
static struct pg_error *try_to_open(const char *path, const struct pg_binary_options *options, struct pg_binary **ret)
{
    struct pg_error *error = pg_binary_open(path, options, ret);
    if (pg_error_is(error, PG_ERROR_NO_MEMORY))
        return error;
    pg_error_destroy(error);
    return NULL;
}

/* For a file that has been replaced or removed since it ran. */
static struct pg_error *open_by_build_id(const struct pg_mapping *mapping, const struct pg_binary_options *options,
                                         struct pg_binary **ret)
{
    struct pg_str id = pg_build_id_unpadded(mapping->build_id);
    if (!id.size)
        return NULL;
    PG_AUTO_FREE char *text = pg_build_id_text(id);
    PG_CLEANUP(pg_elf_close_variable) struct pg_elf *elf = NULL;
    pg_error_destroy(pg_program_find(text, options->debug_root, &elf));
    if (!elf && !options->is_local)
        pg_error_destroy(pg_program_fetch(text, &elf));
    return elf ? try_to_open(elf->path, options, ret) : NULL;
}

/* Tracks the mapped file itself, or notes why it cannot be converted. */
static struct pg_error *discover(struct pg_recorded_files *files, struct pg_mapping_identity *mapped,
                                 struct pg_recorded_file_match *ret)
{
    const struct pg_mapping *mapping = mapped->mapping;
    PG_AUTO_FREE char *path = pg_format("%.*s", PG_STR_ARGS(mapping->path));
    ret->status = PG_FILE_NOT_A_FILE;
    if (*path != '/' || mapping->anonymous || pg_str_starts(mapping->path, "/memfd:"))
        return NULL;
    struct pg_binary_options options = {.debug_root = files->options->binary.debug_root,
                                        .is_local =
                                            files->options->is_local && files->options->is_local(mapping->path)};
    PG_CLEANUP(pg_binary_close_variable) struct pg_binary *binary = NULL;
    PG_TRY(try_to_open(path, &options, &binary));
    ret->status = status_of(files->options, mapped, binary);
    if (ret->status == PG_FILE_MISSING || ret->status == PG_FILE_REPLACED) {
        pg_binary_close(binary);
        binary = NULL;
        PG_TRY(open_by_build_id(mapping, &options, &binary));
        if (binary && pg_is_convertible(binary, files->options))
            ret->status = PG_FILE_USED;
    }
    if (ret->status != PG_FILE_USED)
        return NULL;
    PG_TRY(track(files, &binary, true));
    ret->binary = (uint32_t)files->tracked->count - 1;
    ret->by_build_id = pg_mapping_match(mapped, &pg_vec_last(files->tracked)->identity) == PG_MATCH_BUILD_ID;
    return NULL;
}

/* Applies the user's choices to a match. */
static enum pg_match match_tracked(const struct pg_collection_options *options, const struct pg_tracked *tracked,
                                   struct pg_mapping_identity *mapped)
{
    enum pg_match match = pg_mapping_match(mapped, &tracked->identity);
    if (tracked->found)
        return match >= PG_MATCH_PATH ? match : PG_MATCH_NONE;
    if (match == PG_MATCH_OTHER_BUILD && options->ignore_build_id)
        return PG_MATCH_NAME;

    /* Many programs have code of one size, and only branches can tell them apart. An address that starts an instruction
     * in one of them does so in another by chance, and on some architectures always. */
    return match == PG_MATCH_PERHAPS_BY_SHAPE && options->recording.use == PG_USE_ADDRESSES ? PG_MATCH_NONE : match;
}

/* For the messages about a mapping that no binary took. */
static void note_other_builds(const struct pg_recorded_files *files, struct pg_mapping_identity *mapped,
                              const pg_u32s *candidates)
{
    PG_EACH (candidate, candidates) {
        struct pg_tracked *tracked = files->tracked->items[*candidate];
        if (!tracked->other_build_id && match_tracked(files->options, tracked, mapped) == PG_MATCH_OTHER_BUILD) {
            tracked->other_build_id = pg_build_id_text(mapped->mapping->build_id);
            tracked->other_build_path = pg_format("%.*s", PG_STR_ARGS(mapped->mapping->path));
        }
    }
}

/* The best match wins, and among equals the binary that came first. */
static struct pg_error *choose_binary(struct pg_recorded_files *files, const struct pg_mapping *mapping,
                                      struct pg_recorded_file_match *ret)
{
    PG_CLEANUP(pg_mapping_identity_deinit) struct pg_mapping_identity mapped = pg_mapping_identify(mapping);
    PG_AUTO_FREE pg_u32s candidates = {0};
    pg_match_index_find(&files->index, &mapped, &candidates);
    enum pg_match best = PG_MATCH_OTHER_BUILD;
    ret->binary = PG_NO_BINARY;
    PG_EACH (candidate, &candidates) {
        enum pg_match match = match_tracked(files->options, files->tracked->items[*candidate], &mapped);
        if (match > best || (match == best && match != PG_MATCH_OTHER_BUILD && *candidate < ret->binary)) {
            best = match;
            ret->binary = *candidate;
        }
    }
    ret->by_build_id = best == PG_MATCH_BUILD_ID;
    if (best >= PG_MATCH_NAME)
        return NULL;
    if (ret->binary != PG_NO_BINARY) {
        PG_TRY(pg_tracked_add_trial(files->tracked, files->tracked->items[ret->binary], best));
        pg_vec_last(files->tracked)->trial_has_no_branches = files->options->recording.use == PG_USE_ADDRESSES;
        ret->binary = (uint32_t)files->tracked->count - 1;
        return NULL;
    }
    if (files->options->all_binaries)
        PG_TRY(discover(files, &mapped, ret));
    if (ret->binary == PG_NO_BINARY)
        note_other_builds(files, &mapped, &candidates);
    return NULL;
}

static void note_evidence(struct pg_tracked *tracked, const struct pg_mapping *mapping, bool by_build_id)
{
    struct pg_binary_identity *identity = &tracked->identity;
    *(by_build_id ? &identity->matched_by_build_id : &identity->matched_otherwise) = true;
    identity->mapped_beyond_end |= !by_build_id && pg_mapping_is_beyond(mapping, tracked->binary);
}

static void place_binary(const struct pg_recorded_files *files, const struct pg_mapping *mapping, uint32_t index,
                         struct pg_image *image)
{
    struct pg_tracked *tracked = files->tracked->items[index];
    if (!tracked->file)
        tracked->file = image->file;
    note_evidence(tracked, mapping, files->matches.items[image->file].by_build_id);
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

struct pg_error *pg_recorded_files_place(struct pg_recorded_files *files, const struct pg_mapping *mapping,
                                         struct pg_image *ret)
{
    PG_AUTO_FREE pg_buffer key = {0};
    pg_buffer_put(&key, mapping->path);
    pg_vec_push(&key, 0);
    pg_vec_push(&key, (char)(mapping->deleted + 2 * mapping->in_kernel));
    pg_buffer_put(&key, mapping->build_id);
    uint32_t file = pg_str_set_intern(&files->keys, pg_buffer_str(&key));
    if (file >= files->matches.count) {
        pg_vec_extend(&files->matches, file + (size_t)1);
        PG_TRY(choose_binary(files, mapping, &files->matches.items[file]));
    }
    uint32_t binary = files->matches.items[file].binary;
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

void pg_recorded_files_deinit(struct pg_recorded_files *files)
{
    pg_match_index_deinit(&files->index);
    pg_str_set_deinit(&files->keys);
    free(files->matches.items);
    free(files->copies.items);
}
