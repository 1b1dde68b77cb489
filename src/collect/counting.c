#include "collect/counting.h"

struct batch_job {
    const struct pg_tracked_list *list;
    const struct pg_collection_options *options;
    unsigned worker;
    const struct pg_batch *batch;
    struct pg_takers *takers;
    uint32_t set; /* of the entries that have taken the present sample */
};

static struct pg_unwinding *create_unwinding(const struct batch_job *job, const struct pg_tracked *tracked)
{
    const struct pg_collection_options *options = job->options;
    bool by_probes = !options->dwarf_correlation && tracked->has_probes;
    struct pg_unwinder_options unwinding = {
        .with_stacks = job->batch->has_stacks && !options->ignore_stacks,
        .symbols_are_functions = (by_probes && options->functions_from_symbols) || !tracked->binary->debug_elf,
        .in_kernel = (tracked->trial_of ?: tracked)->identity.runs_in_kernel,
        .keep_first_times = options->keep_first_times || (options->keep_first_times_if_flat && !job->batch->has_stacks),
        .layout = options->layout,
    };
    return pg_unwinding_create(tracked->binary, unwinding, job->list->threads);
}

/* Of the threads that find no unwinding at once, the first to have made one wins. */
static struct pg_unwinder *create_unwinder(const struct batch_job *job, struct pg_tracked *tracked, size_t kind)
{
    if (!tracked->unwindings[kind]) {
        struct pg_unwinding *absent = NULL, *made = create_unwinding(job, tracked);
        if (!atomic_compare_exchange_strong(&tracked->unwindings[kind], &absent, made))
            pg_unwinding_destroy(made);
    }
    return pg_unwinder_create(tracked->unwindings[kind]);
}

/* Judges one branch of the sample, so that a recording of another build stands out among many. */
static void spot_check(struct pg_walk_stats *checks, const struct pg_binary *binary, const struct pg_batch *batch,
                       const struct pg_sample *sample, const struct pg_placement *placement)
{
    const struct pg_branch *middle = batch->branches.items + sample->first_branch + (sample->branch_count - 1) / 2;
    struct pg_pc_branch branch;
    pg_placement_translate(placement, binary->text, middle, 2, &branch);
    pg_walk_stats_add_branch(checks, &binary->code, branch, sample->repeats);
}

static struct pg_error *add_sample(struct batch_job *job, const struct pg_sample *sample,
                                   const struct pg_placement *placement)
{
    const struct pg_batch *batch = job->batch;
    struct pg_tracked *tracked = job->list->items[placement->number];
    const struct pg_binary *binary = tracked->binary;
    uint64_t period = job->options->ignore_periods ? 0 : sample->period;
    uint64_t weight = pg_periods_weight(period, sample->repeats);
    struct pg_thread_counts *own = &tracked->by_thread[pg_tracked_slot(job->worker, period)];
    if (job->options->recording.use == PG_USE_ACCESSES) {
        const pg_vtables *vtables = &(tracked->trial_of ?: tracked)->vtables;
        if (pg_address_counts_add_access(&own->addresses, binary, vtables, batch, sample, weight, placement))
            pg_periods_add_sample(&own->access_periods, period, sample->repeats);
        return NULL;
    }

    bool is_taken, adds_calls = false;
    if (batch->only_addresses) {
        enum pg_address_use use = pg_address_counts_add(&own->addresses, binary, batch, sample, weight, placement);
        is_taken = use == PG_ADDRESS_USED;
        adds_calls = use == PG_ADDRESS_ONLY_CALLS;
    } else if (batch->single_branches) {
        is_taken = pg_single_branches_add(&own->single_branches, binary, batch, sample, weight, placement);
        pg_count_add(&own->single_samples, is_taken ? sample->repeats : 0);
    } else {
        if (!own->unwinder)
            own->unwinder = create_unwinder(job, tracked, pg_period_kind(period));
        pg_loop_excess_add(&own->loop_excess, batch, sample, weight, placement, &binary->text);
        PG_TRY(pg_unwinder_add(own->unwinder, batch, sample, weight, placement, &is_taken));
    }
    if (is_taken || adds_calls)
        pg_periods_add_sample(&own->periods, period, sample->repeats);
    if (!is_taken)
        return NULL;
    own->has_samples = true;
    job->set = pg_takers_extend(job->takers, job->set, placement->number);
    if (job->options->several_recordings)
        spot_check(&own->spot_checks, binary, batch, sample, placement);
    return NULL;
}

typedef PG_VEC(struct pg_placement) placements;

static void note_image(placements *touched, const struct pg_placement *all, const struct pg_image *image)
{
    PG_EACH (placement, touched) {
        if (placement->number == image->binary) {
            if (placement->images != image)
                *placement = (struct pg_placement){all->images, all->count, image->binary};
            return;
        }
    }
    pg_vec_push(touched, (struct pg_placement){image, 1, image->binary});
}

/* An image, or the gap between two. */
struct address_interval {
    uint64_t start, size;
};

/* Notes the binary at the address, if there is one. Returns the addresses around it that need no noting of their own.
 */
static struct address_interval note_address(placements *touched, const struct pg_placement *all, uint64_t address)
{
    size_t after;
    PG_PARTITION(after, all->count, all->images[after].start <= address);
    const struct pg_image *below = after ? &all->images[after - 1] : NULL;
    if (below && address - below->start < below->size) {
        if (below->binary != PG_NO_BINARY)
            note_image(touched, all, below);
        return (struct address_interval){below->start, below->size};
    }
    uint64_t start = below ? below->start + below->size : 0;
    return (struct address_interval){start, (after < all->count ? all->images[after].start : 0) - start};
}

/* Lists the binaries that the sample's branches and frames touch. Most addresses lie where the one before did. */
static void find_touched(const struct pg_batch *batch, const struct pg_sample *sample, placements *touched)
{
    struct pg_placement all = {batch->images.items + sample->first_image, sample->image_count, 0};
    const struct pg_branch *branches = batch->branches.items + sample->first_branch;
    struct address_interval noted = {0};
    touched->count = 0;
    for (const struct pg_branch *branch = branches, *end = branches + sample->branch_count; branch < end; branch++) {
        if (__builtin_expect(branch->from - noted.start >= noted.size, 0))
            noted = note_address(touched, &all, branch->from);
        if (__builtin_expect(branch->to - noted.start >= noted.size, 0))
            noted = note_address(touched, &all, branch->to);
    }
    for (uint32_t i = 0; i < sample->frame_count; i++) {
        uint64_t frame = batch->frames.items[sample->first_frame + i];
        if (__builtin_expect(frame - noted.start >= noted.size, 0))
            noted = note_address(touched, &all, frame);
    }
}

static struct pg_image image_of(const struct pg_binary *binary, uint32_t number, uint64_t bias)
{
    return (struct pg_image){
        .start = binary->text.base + bias, .size = binary->text.size, .bias = bias, .binary = number};
}

/* Without mapping events, a binary can only be where it was linked, or where its build id stands before an address. */
static struct pg_error *add_unmapped(struct batch_job *job, const struct pg_sample *sample)
{
    const struct pg_tracked_list *list = job->list;
    for (uint32_t i = 0; i < list->given_count; i++) {
        const struct pg_binary *binary = list->items[i]->binary;
        struct pg_image images[] = {image_of(binary, i, 0), image_of(binary, i, pg_prefix_bias(i))};
        bool needs_prefix = list->given_count == 1 ? list->without_prefix != NULL : binary->elf->kind != PG_ELF_FIXED;
        bool may_have_prefix = job->batch->has_prefixes && binary->text.base < pg_prefix_bias(0);
        size_t count = (size_t)!needs_prefix + may_have_prefix;
        if (count)
            PG_TRY(add_sample(job, sample, &(struct pg_placement){images + needs_prefix, count, i}));
    }
    if (!list->without_prefix)
        return NULL;
    struct pg_image image = image_of(list->without_prefix->binary, (uint32_t)list->given_count, 0);
    return add_sample(job, sample, &(struct pg_placement){&image, 1, image.binary});
}

/* The dump of data accesses may lack the mappings of the code. It is then taken to be of the same run as the branches.
 */
static struct pg_error *add_as_last_mapped(struct batch_job *job, const struct pg_sample *sample)
{
    for (uint32_t i = 0; i < job->list->given_count; i++) {
        struct pg_image image = image_of(job->list->items[i]->binary, i, job->list->items[i]->bias);
        PG_TRY(add_sample(job, sample, &(struct pg_placement){&image, 1, i}));
    }
    return NULL;
}

struct pg_error *pg_count_batch(const struct pg_tracked_list *list, const struct pg_collection_options *options,
                                unsigned worker, const struct pg_batch *batch, struct pg_takers *takers)
{
    struct batch_job job = {list, options, worker, batch, takers, 0};
    PG_AUTO_FREE placements touched = {0};
    PG_EACH (sample, &batch->samples) {
        if (sample->image_count == 1) {
            const struct pg_image *image = batch->images.items + sample->first_image;
            if (image->binary != PG_NO_BINARY)
                PG_TRY(add_sample(&job, sample, &(struct pg_placement){image, 1, image->binary}));
        } else if (sample->image_count) {
            find_touched(batch, sample, &touched);
            PG_EACH (placement, &touched)
                PG_TRY(add_sample(&job, sample, placement));
        } else if (options->recording.use == PG_USE_ACCESSES && batch->unmapped) {
            PG_TRY(add_as_last_mapped(&job, sample));
        } else if (batch->unmapped) {
            PG_TRY(add_unmapped(&job, sample));
        }
        if (options->recording.use != PG_USE_ACCESSES)
            pg_takers_count(takers, job.set, sample->repeats);
        job.set = 0;
    }
    return NULL;
}
