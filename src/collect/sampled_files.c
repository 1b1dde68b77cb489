#include "collect/sampled_files.h"

#include "base/count.h"
#include "binary/elf/bolt.h"

struct pg_file_status_text pg_file_status_text(enum pg_file_status status)
{
    static const struct pg_file_status_text texts[] = {
        [PG_FILE_USED] = {"used", NULL, NULL},
        [PG_FILE_NOT_A_FILE] = {"not_a_file", NULL, NULL},
        [PG_FILE_MISSING] = {"missing", "no longer at this path", "name a copy of the build that ran"},
        [PG_FILE_UNREADABLE] = {"unreadable", "it or its debug file cannot be read", "name it, to see the error"},
        [PG_FILE_REPLACED] = {"replaced", "rebuilt or replaced since it ran", "name a copy of the build that ran"},
        [PG_FILE_NO_DEBUG_INFO] = {"no_debug_info", "no debug information", "if it is yours, build it with -g"},
        [PG_FILE_NO_DEBUG_INFO_AFTER_BOLT] = {"no_debug_info", "no debug information, which BOLT drops by default",
                                              PG_ADVICE_FOR_BOLT_DEBUG_INFO},
        [PG_FILE_NO_SYMBOLS] = {"no_symbols", "no symbol table", "name the binary as it was before stripping"},
        [PG_FILE_NO_BLOCK_MAP] = {"no_block_map", "no map of basic blocks",
                                  "if it is yours, build it with clang's -fbasic-block-address-map"},
        [PG_FILE_MISFITS] = {"misfit", "resembles a named binary, but has other code", "name that file too"},
    };
    return texts[status];
}

static void add_at(pg_u64s *counts, size_t index, uint64_t samples)
{
    pg_vec_extend(counts, index + 1);
    pg_count_add(&counts->items[index], samples);
}

void pg_file_tally_add(struct pg_file_tally *tally, const struct pg_batch *batch)
{
    PG_EACH (sample, &batch->samples) {
        uint64_t address = batch->branches.items[sample->first_branch].to;
        const struct pg_image *image =
            sample->image_count ? pg_image_at(batch->images.items + sample->first_image, sample->image_count, address)
                                : NULL;
        if (image && image->binary != PG_NO_BINARY)
            add_at(&tally->by_binary, image->binary, sample->repeats);
        else
            add_at(&tally->by_file, image ? image->file : 0, sample->repeats);
    }
}

void pg_file_tally_deinit(struct pg_file_tally *tally)
{
    free(tally->by_binary.items);
    free(tally->by_file.items);
}

static int compare_paths(const void *first, const void *second)
{
    const struct pg_sampled_file *a = first, *b = second;
    int order = strcmp(a->path, b->path);
    order = order ? order : PG_COMPARE(a->status, b->status);
    order = order ? order : pg_str_compare(a->build_id, b->build_id);
    return order ? order : PG_COMPARE(a->has_debug_info, b->has_debug_info);
}

static int compare_samples(const void *first, const void *second)
{
    const struct pg_sampled_file *a = first, *b = second;
    return a->samples != b->samples ? PG_COMPARE(b->samples, a->samples) : compare_paths(a, b);
}

static const char *path_of(const struct pg_recorded_files *mapped, uint32_t file)
{
    return file ? pg_recorded_file_path(mapped, file) : "[unknown]";
}

/* A mapping of a tracked binary's file may hold none of that binary's code, or be a copy that was judged not to. */
static struct pg_sampled_file unused_file(const struct pg_recorded_files *mapped, uint32_t file, uint64_t samples)
{
    struct pg_sampled_file unused = {path_of(mapped, file), samples, .status = PG_FILE_NOT_A_FILE};
    if (file)
        unused.status = mapped->matches.items[file].status;
    if (unused.status == PG_FILE_USED)
        unused.status = PG_FILE_MISFITS;
    if (unused.status == PG_FILE_REPLACED)
        unused.build_id = pg_recorded_file_build_id(mapped, file);
    return unused;
}

static void list_tally(const struct pg_recorded_files *mapped, const struct pg_file_tally *tally,
                       pg_sampled_files *files)
{
    for (uint32_t i = 0; i < tally->by_file.count; i++)
        if (tally->by_file.items[i])
            pg_vec_push(files, unused_file(mapped, i, tally->by_file.items[i]));
    for (size_t i = 0; i < tally->by_binary.count; i++) {
        const struct pg_tracked *tracked = mapped->tracked->items[i];
        const char *path = tracked->file ? path_of(mapped, tracked->file) : tracked->binary->elf->path;
        if (tally->by_binary.items[i])
            pg_vec_push(files,
                        (struct pg_sampled_file){path, tally->by_binary.items[i],
                                                 tracked->binary->debug_elf && !tracked->trial_failed,
                                                 .status = tracked->trial_failed ? PG_FILE_MISFITS : PG_FILE_USED});
    }
}

void pg_sampled_files_list(const struct pg_recorded_files *mapped, const struct pg_file_tally *tallies,
                           pg_sampled_files *files)
{
    for (unsigned i = 0; i < mapped->tracked->threads; i++)
        list_tally(mapped, &tallies[i], files);
    if (!files->count)
        return;
    qsort(files->items, files->count, sizeof *files->items, compare_paths);
    size_t kept = 1;
    for (size_t i = 1; i < files->count; i++) {
        if (compare_paths(&files->items[kept - 1], &files->items[i]) == 0)
            pg_count_add(&files->items[kept - 1].samples, files->items[i].samples);
        else
            files->items[kept++] = files->items[i];
    }
    files->count = kept;
    qsort(files->items, kept, sizeof *files->items, compare_samples);
}
