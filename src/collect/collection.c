#include "collect/collection.h"

#include "base/count.h"
#include "base/threads.h"
#include "collect/diagnosis.h"
#include "collect/targets.h"
#include "perf/recording.h"

/* A doubtful match holds if at most one branch in this many misses the binary's instructions. In other code nearly all
 * do. */
enum { FIT = 100 };

struct reading {
    struct pg_collection *collection;
    const char *path;
};

void pg_collection_init(struct pg_collection *collection, const struct pg_collection_options *options)
{
    *collection = (struct pg_collection){.options = *options};
    collection->targets = (struct pg_target **)pg_alloc(PG_MAX_TARGETS, sizeof *collection->targets);
    if (options->all_binaries)
        collection->file_tallies = pg_alloc(options->recording.threads, sizeof *collection->file_tallies);
}

void pg_collection_deinit(struct pg_collection *collection)
{
    for (size_t i = 0; i < collection->target_count; i++)
        pg_target_destroy(collection->targets[i], collection->options.recording.threads);
    free((void *)collection->targets);
    free(collection->inputs);
    pg_names_deinit(&collection->files);
    free(collection->target_of_file.items);
    free(collection->copies.items);
    for (unsigned i = 0; collection->file_tallies && i < collection->options.recording.threads; i++)
        pg_file_tally_deinit(&collection->file_tallies[i]);
    free(collection->file_tallies);
    free(collection->sampled_files.items);
}

struct pg_error *pg_collection_add_binary(struct pg_collection *collection, const char *path)
{
    struct pg_binary *binary;
    PG_TRY(pg_binary_open(path, &collection->options.binary, &binary));
    PG_TRY(pg_targets_add(collection, binary, NULL));
    collection->given_count++;
    return NULL;
}

static struct pg_error *add_sample(struct pg_collection *collection, unsigned worker, const struct pg_batch *batch,
                                   const struct pg_sample *sample, struct pg_placement placement)
{
    const struct pg_collection_options *options = &collection->options;
    struct pg_target *target = collection->targets[placement.number];
    if (!target->unwinders[worker]) {
        bool by_probes = !options->dwarf_correlation && target->has_probes;
        target->unwinders[worker] =
            pg_unwinder_create(target->binary, batch->has_stacks && !options->ignore_stacks,
                               (by_probes && options->functions_from_symbols) || !target->binary->debug_elf);
        target->unwinders[worker]->for_gcc = options->for_gcc;
    }
    struct pg_unwinder *unwinder = target->unwinders[worker];

    /* One thread at a time, since two would mostly wait for the same unit. */
    if (unwinder->automaton.fresh.count && options->read_ahead && !atomic_exchange(&target->reading_ahead, true)) {
        pg_unwinder_read_ahead(unwinder,
                               unwinder->automaton.with_stacks || options->dwarf_correlation || !target->has_probes);
        target->reading_ahead = false;
    }
    return pg_unwinder_add(unwinder, batch, sample, placement);
}

typedef PG_VEC(struct pg_placement) placements;

static void note_image(placements *touched, struct pg_placement all, const struct pg_image *image)
{
    PG_EACH (placement, touched) {
        if (placement->number == image->binary) {
            if (placement->images != image)
                *placement = (struct pg_placement){all.images, all.count, image->binary};
            return;
        }
    }
    pg_vec_push(touched, (struct pg_placement){image, 1, image->binary});
}

/* Lists the binaries that the sample's branches touch. Most lie in one image, which is the quick case. */
static void find_touched(const struct pg_batch *batch, const struct pg_sample *sample, placements *touched)
{
    struct pg_placement all = {batch->images.items + sample->first_image, sample->image_count, 0};
    const struct pg_branch *branches = batch->branches.items + sample->first_branch;
    const struct pg_image *image = NULL;
    size_t ends = 2 * (size_t)sample->branch_count;
    touched->count = 0;
    for (size_t i = 0; i < ends + sample->frame_count; i++) {
        uint64_t address = i >= ends ? batch->frames.items[sample->first_frame + i - ends]
                           : i & 1   ? branches[i / 2].to
                                     : branches[i / 2].from;
        if (!image || address - image->start >= image->size) {
            image = pg_image_at(all.images, all.count, address);
            if (image && image->binary != PG_NO_BINARY)
                note_image(touched, all, image);
        }
    }
}

/* Without mapping events, a binary can only be where it was linked. */
static struct pg_error *add_unmapped(struct pg_collection *collection, unsigned worker, const struct pg_batch *batch,
                                     const struct pg_sample *sample)
{
    for (uint32_t i = 0; i < collection->given_count; i++) {
        const struct pg_binary *binary = collection->targets[i]->binary;
        struct pg_image image = {.start = binary->text.base, .size = binary->text.size, .binary = i};
        if (binary->elf->kind == PG_ELF_FIXED || collection->given_count == 1)
            PG_TRY(add_sample(collection, worker, batch, sample, (struct pg_placement){&image, 1, i}));
    }
    return NULL;
}

static void add_to_total(struct pg_collection *collection, uint64_t samples)
{
    uint64_t old = collection->samples, sum;
    do {
        sum = old;
        pg_count_add(&sum, samples);
    } while (!atomic_compare_exchange_weak(&collection->samples, &old, sum));
}

static struct pg_error *consume(void *context, unsigned worker, const struct pg_batch *batch)
{
    struct reading *reading = context;
    struct pg_collection *collection = reading->collection;
    if (!batch->samples.count)
        return NULL;
    if ((collection->stacks_seen |= 1 << batch->has_stacks) == 3 && !collection->options.ignore_stacks)
        return pg_error_hinted(PG_ERROR_BAD_INPUT, PG_HINT_IGNORE_STACKS,
                               "%s: has %s, unlike an earlier recording\nrecord all of them with -g", reading->path,
                               batch->has_stacks ? "call stacks" : "no call stacks");
    if (batch->has_stacks && batch->frames_are_offsets)
        collection->offsets_seen = true;

    PG_AUTO_FREE placements touched = {0};
    uint64_t samples = 0;
    PG_EACH (sample, &batch->samples) {
        pg_count_add(&samples, sample->repeats);
        if (sample->image_count == 1) {
            const struct pg_image *image = batch->images.items + sample->first_image;
            if (image->binary != PG_NO_BINARY)
                PG_TRY(add_sample(collection, worker, batch, sample, (struct pg_placement){image, 1, image->binary}));
        } else if (sample->image_count) {
            find_touched(batch, sample, &touched);
            PG_EACH (placement, &touched)
                PG_TRY(add_sample(collection, worker, batch, sample, *placement));
        } else if (batch->unmapped) {
            PG_TRY(add_unmapped(collection, worker, batch, sample));
        }
    }
    add_to_total(collection, samples);
    if (collection->file_tallies)
        pg_file_tally_add(&collection->file_tallies[worker], batch);
    return NULL;
}

static struct pg_error *place(void *context, const struct pg_mapping *mapping, struct pg_image *ret)
{
    return pg_targets_place(((struct reading *)context)->collection, mapping, ret);
}

static void revise(void *context, struct pg_batch *batch, struct pg_sample *sample, bool frames_are_offsets)
{
    pg_copies_judge(((struct reading *)context)->collection, batch, sample, frames_are_offsets);
}

static void progress(void *context, uint64_t done, uint64_t size)
{
    const struct pg_collection_options *options = &((struct reading *)context)->collection->options;
    if (options->progress)
        options->progress(options->context, done, size);
}

struct pg_error *pg_collection_read(struct pg_collection *collection, const char *path, pg_warnings *warnings)
{
    const char *name = strcmp(path, "-") == 0 ? "standard input" : path;
    char *inputs = pg_format("%s", collection->inputs ? "the recordings" : name);
    free(collection->inputs);
    collection->inputs = inputs;

    struct reading reading = {collection, name};
    struct pg_sink sink = {&reading, place, consume, progress, revise};
    struct pg_recording_stats own = {0}, *all = &collection->stats;
    PG_TRY(pg_recording_read(path, &collection->options.recording, &sink, &own));
    pg_recording_judge(&own, name, warnings);
    all->bytes += own.bytes;
    all->cut |= own.cut;
    pg_count_add(&all->without_branches, own.without_branches);
    pg_count_add(&all->other_process, own.other_process);
    pg_count_add(&all->other_event, own.other_event);
    pg_count_add(&all->lost, own.lost);
    return NULL;
}

static struct pg_error *finish_unwinder(void *context, size_t index)
{
    struct pg_collection *collection = context;
    unsigned threads = collection->options.recording.threads;
    struct pg_unwinder *unwinder = collection->targets[index / threads]->unwinders[index % threads];
    if (unwinder)
        pg_unwinder_finish(unwinder);
    return NULL;
}

static bool is_accepted(const struct pg_target *target)
{
    if (!target->principal || (target->doubt == PG_MATCH_DOUBTFUL_NAME && !target->principal->file))
        return true;
    return target->stats.walk.branches && target->stats.walk.misplaced <= target->stats.walk.branches / FIT;
}

struct pg_error *pg_collection_finish(struct pg_collection *collection)
{
    unsigned threads = collection->options.recording.threads;
    PG_TRY(pg_parallel(threads, collection->target_count * threads, finish_unwinder, collection));
    for (size_t i = 0; i < collection->target_count; i++) {
        struct pg_target *target = collection->targets[i], *owner = target->principal ? target->principal : target;
        for (unsigned j = 0; j < threads; j++)
            if (target->unwinders[j])
                pg_unwind_stats_add(&target->stats, &target->unwinders[j]->stats);
        bool accepted = is_accepted(target);
        target->rejected = !accepted;
        if (accepted && owner != target)
            pg_unwind_stats_add(&owner->stats, &target->stats);
        for (unsigned j = 0; j < threads && accepted; j++)
            if (target->unwinders[j])
                pg_unwinder_merge(target->unwinders[j], &owner->counters);
    }
    for (size_t i = 0; i < collection->target_count; i++)
        collection->targets[i]->counters.kind =
            pg_collection_has_stacks(collection) ? PG_CONTEXTS_OF_CALLS : PG_CONTEXTS_NONE;
    if (collection->file_tallies)
        pg_sampled_files_list(collection);
    return NULL;
}

struct pg_error *pg_collection_check_unchanged(const struct pg_collection *collection, struct pg_error *error)
{
    for (size_t i = 0; i < collection->target_count; i++)
        if (!collection->targets[i]->principal)
            error = pg_binary_check_unchanged(collection->targets[i]->binary, error);
    return error;
}
