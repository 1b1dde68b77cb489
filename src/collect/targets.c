#include "collect/targets.h"

#include "base/buffer.h"
#include "binary/ftrace.h"
#include "binary/probes/probes.h"

struct pg_error *pg_targets_add(struct pg_collection *collection, struct pg_binary *binary, struct pg_target *principal)
{
    if (collection->target_count == PG_MAX_TARGETS) {
        pg_binary_close(principal ? NULL : binary);
        return pg_error_hinted(PG_ERROR_UNSUPPORTED, PG_HINT_FEWER_BINARIES,
                               "more than %d binaries, which is the limit", PG_MAX_TARGETS);
    }
    struct pg_target *target = pg_alloc(1, sizeof *target);
    target->binary = binary;
    target->principal = principal;
    target->has_probes = pg_probes_file(binary);
    target->unwinders =
        (struct pg_unwinder **)pg_alloc(collection->options.recording.threads, sizeof *target->unwinders);
    collection->targets[collection->target_count++] = target;
    if (!principal &&
        (collection->options.kernel || binary->elf->kind == PG_ELF_RELOCATABLE || binary->text.base >= PG_KERNEL_SPACE))
        pg_ftrace_find_calls(binary);
    return NULL;
}

void pg_target_destroy(struct pg_target *target, unsigned threads)
{
    for (unsigned i = 0; i < threads; i++)
        pg_unwinder_destroy(target->unwinders[i]);
    free((void *)target->unwinders);
    pg_counters_deinit(&target->counters);
    pg_binary_close(target->principal ? NULL : target->binary);
    free(target->other_build_path);
    free(target->other_build_id);
    free(target);
}

/* A file that cannot be read, has no debug information or was rebuilt since is passed over. */
static struct pg_error *discover(struct pg_collection *collection, const struct pg_mapping *mapping, uint32_t *ret)
{
    PG_AUTO_FREE char *path = pg_format("%.*s", PG_STR_ARGS(mapping->path));
    struct pg_binary_options options = {.debug_root = collection->options.binary.debug_root};
    struct pg_binary *binary = NULL;
    if (*path == '/')
        pg_error_destroy(pg_binary_open(path, &options, &binary));
    enum pg_match match = binary && binary->debug_elf ? pg_mapping_match(mapping, binary, false) : PG_MATCH_NONE;
    if (match == PG_MATCH_NONE ||
        ((match == PG_MATCH_OTHER_BUILD || (mapping->deleted && match != PG_MATCH_BUILD_ID)) &&
         !collection->options.ignore_build_id)) {
        pg_binary_close(binary);
        return NULL;
    }
    PG_TRY(pg_targets_add(collection, binary, NULL));
    *ret = (uint32_t)collection->target_count;
    collection->targets[*ret - 1]->found = true;
    return NULL;
}

static enum pg_match match_target(const struct pg_collection *collection, struct pg_target *target,
                                  const struct pg_mapping *mapping)
{
    enum pg_match match = pg_mapping_match(mapping, target->binary, collection->options.kernel);
    if (target->found)
        return match >= PG_MATCH_PATH ? match : PG_MATCH_NONE;
    if (match != PG_MATCH_OTHER_BUILD)
        return match;
    if (collection->options.ignore_build_id)
        return PG_MATCH_NAME;
    if (!target->other_build_path) {
        target->other_build_id = pg_build_id_text(mapping->build_id);
        target->other_build_path = pg_format("%.*s", PG_STR_ARGS(mapping->path));
    }
    return PG_MATCH_NONE;
}

/* Sets *ret to a target's index plus one, or leaves it 0. */
static struct pg_error *choose_target(struct pg_collection *collection, const struct pg_mapping *mapping, uint32_t *ret)
{
    enum pg_match best = PG_MATCH_NONE;
    for (uint32_t i = 0; i < collection->target_count; i++) {
        struct pg_target *target = collection->targets[i];
        enum pg_match match = target->principal ? PG_MATCH_NONE : match_target(collection, target, mapping);
        if (match > best) {
            best = match;
            *ret = i + 1;
        }
    }
    if (best >= PG_MATCH_NAME)
        return NULL;
    if (best == PG_MATCH_NONE)
        return collection->options.all_binaries ? discover(collection, mapping, ret) : NULL;

    struct pg_target *principal = collection->targets[*ret - 1];
    PG_TRY(pg_targets_add(collection, principal->binary, principal));
    *ret = (uint32_t)collection->target_count;
    collection->targets[*ret - 1]->doubt = best;
    return NULL;
}

static void place_target(struct pg_collection *collection, const struct pg_mapping *mapping, uint32_t index,
                         struct pg_image *image)
{
    struct pg_target *target = collection->targets[index];
    if (!target->file)
        target->file = image->file;
    struct pg_image placed = *image;
    placed.binary = index;
    pg_mapping_place(mapping, target->binary, &placed);
    if (!placed.size)
        return;
    *image = placed;
    if (collection->options.mapped)
        collection->options.mapped(collection->options.context, target->binary, mapping);
}

struct pg_error *pg_targets_place(struct pg_collection *collection, const struct pg_mapping *mapping,
                                  struct pg_image *ret)
{
    PG_AUTO_FREE pg_buffer key = {0};
    pg_buffer_put(&key, mapping->path);
    pg_vec_push(&key, 0);
    pg_vec_push(&key, (char)(mapping->deleted + 2 * mapping->in_kernel));
    pg_buffer_put(&key, mapping->build_id);
    uint32_t file = pg_names_intern(&collection->files, pg_buffer_str(&key));
    if (file >= collection->target_of_file.count) {
        pg_vec_extend(&collection->target_of_file, file + (size_t)1);
        PG_TRY(choose_target(collection, mapping, &collection->target_of_file.items[file]));
    }
    uint32_t number = collection->target_of_file.items[file];
    ret->file = file;
    ret->binary = PG_NO_BINARY;
    if (pg_mapping_may_be_copy(mapping, number))
        pg_copies_add(collection, mapping, ret);
    else if (number)
        place_target(collection, mapping, number - 1, ret);
    if (ret->binary == PG_NO_BINARY && !ret->copy && !collection->options.all_binaries)
        ret->size = 0;
    return NULL;
}
