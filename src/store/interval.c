#include "store/interval.h"

#include "counters/bolt_traces.h"
#include "perf/recording.h"
#include "store/tree.h"
#include "unwind/exceptions.h"

/* With an image's bias, this turns an address into an offset into the file. */
static const struct pg_text whole_file = {0, PG_MAX_TEXT_SIZE};

static struct pg_elf *open_mapped_file(const struct pg_interval *interval, const struct pg_mapping *mapping)
{
    PG_AUTO_FREE char *path = NULL;
    if (interval->locate)
        path = interval->locate(interval->context, mapping);
    else if (!mapping->deleted)
        path = pg_format("%.*s", PG_STR_ARGS(mapping->path));
    struct pg_elf *elf = NULL;
    if (path)
        pg_error_destroy(pg_elf_open_if_present(path, &elf));
    return elf;
}

static uint32_t build_named(struct pg_interval *interval, const char *name)
{
    for (uint32_t i = 0; i < interval->builds.count; i++)
        if (strcmp(interval->builds.items[i].name, name) == 0)
            return i;
    pg_vec_reserve(&interval->builds, interval->builds.count + 1);
    char *copy = pg_format("%s", name);
    pg_vec_push(&interval->builds, (struct pg_sampled_build){.name = copy});
    return (uint32_t)interval->builds.count - 1;
}

/* The index of the mapped file's build, or PG_NO_BINARY. */
static uint32_t identify(struct pg_interval *interval, const struct pg_mapping *mapping)
{
    PG_AUTO_FREE char *stated =
        pg_build_id_unpadded(mapping->build_id).size ? pg_build_name_of_id(mapping->build_id) : NULL;
    uint32_t index = stated ? build_named(interval, stated) : PG_NO_BINARY;
    if (stated && interval->builds.items[index].elf)
        return index;
    PG_CLEANUP(pg_elf_close_variable) struct pg_elf *elf = open_mapped_file(interval, mapping);
    PG_AUTO_FREE char *found = elf ? pg_build_name_of(elf) : NULL;
    if (!found || (stated && strcmp(stated, found) != 0))
        return index;
    index = build_named(interval, found);
    if (!interval->builds.items[index].elf) {
        interval->builds.items[index].elf = elf;
        elf = NULL;
    }
    return index;
}

uint32_t pg_interval_build(struct pg_interval *interval, const struct pg_mapping *mapping)
{
    if (mapping->in_kernel || mapping->anonymous || !pg_str_starts(mapping->path, "/") ||
        memchr(mapping->path.data, 0, mapping->path.size))
        return PG_NO_BINARY;
    uint32_t index = identify(interval, mapping);
    if (index == PG_NO_BINARY)
        interval->unidentified++;
    else
        pg_sorted_strings_add(&interval->builds.items[index].paths, mapping->path);
    return index;
}

static struct pg_error *place(void *context, const struct pg_mapping *mapping, struct pg_image *ret)
{
    struct pg_interval *interval = context;

    /* A program that moves its code to huge pages maps anonymous memory over a part of its own image. */
    const struct pg_image *beneath = mapping->beneath;
    if (mapping->anonymous && beneath && mapping->start >= beneath->start &&
        mapping->start + mapping->size <= beneath->start + beneath->size) {
        ret->binary = beneath->binary;
        ret->bias = beneath->bias;
        return NULL;
    }

    ret->binary = pg_interval_build(interval, mapping);
    ret->bias = mapping->start - mapping->offset;
    if (ret->binary == PG_NO_BINARY)
        ret->size = 0;
    return NULL;
}

static void count_traces(struct pg_sampled_build *build, const uint32_t *offsets, size_t count, uint64_t weight)
{
    uint32_t end = PG_UNKNOWN_PC;
    for (size_t i = 0; i < count; i++) {
        struct pg_tally_key trace = {offsets[2 * i], offsets[2 * i + 1], end};
        if (trace.from == PG_EXTERNAL && trace.to == PG_EXTERNAL)
            continue;
        pg_tally_add(&build->counts.lists[PG_STORED_TRACES], trace, weight);
        end = trace.from;
    }
}

static void count_mispredictions(struct pg_sampled_build *build, const struct pg_batch *batch,
                                 const struct pg_sample *sample, uint64_t weight, const struct pg_placement *placement)
{
    for (size_t i = sample->first_branch; i < sample->first_branch + sample->branch_count; i++) {
        uint32_t ends[2];
        if (batch->predictions[i] == PG_MISPREDICTED && !pg_is_exception(batch->branches.items[i]) &&
            pg_placement_translate(placement, whole_file, &batch->branches.items[i], 2, ends))
            pg_tally_add(&build->counts.lists[PG_STORED_MISPREDICTIONS],
                         (struct pg_tally_key){ends[0], ends[1], PG_UNKNOWN_PC}, weight);
    }
}

/* Adds the build at the address to those that the sample touches. `last` is the image of the address before. */
static void note_build(struct pg_interval *interval, const struct pg_placement *all, uint64_t address,
                       const struct pg_image **last)
{
    if (*last && address - (*last)->start < (*last)->size)
        return;
    *last = pg_image_at(all->images, all->count, address);
    if (!*last)
        return;
    PG_EACH (build, &interval->touched)
        if (*build == (*last)->binary)
            return;
    pg_vec_push(&interval->touched, (*last)->binary);
}

static void add_sample(struct pg_interval *interval, const struct pg_batch *batch, const struct pg_sample *sample)
{
    pg_vec_reserve(&interval->uninterrupted, sample->branch_count);
    pg_vec_reserve(&interval->offsets, 2 * (size_t)sample->branch_count);
    struct pg_branch *branches = interval->uninterrupted.items;
    size_t count =
        pg_exceptions_remove_all(batch->branches.items + sample->first_branch, sample->branch_count, branches);

    struct pg_placement placement = {batch->images.items + sample->first_image, sample->image_count, 0};
    const struct pg_image *last = NULL;
    interval->touched.count = 0;
    for (size_t i = 0; i < count; i++) {
        note_build(interval, &placement, branches[i].from, &last);
        note_build(interval, &placement, branches[i].to, &last);
    }

    uint64_t period = sample->period ?: 1, weight = pg_periods_weight(period, sample->repeats);
    PG_EACH (index, &interval->touched) {
        struct pg_sampled_build *build = &interval->builds.items[*index];
        placement.number = *index;
        pg_placement_translate(&placement, whole_file, branches, 2 * count, interval->offsets.items);
        count_traces(build, interval->offsets.items, count, weight);
        count_mispredictions(build, batch, sample, weight, &placement);
        pg_loop_excess_add(&build->loop_excess, batch, sample, weight, &placement, &whole_file);
        pg_periods_add_sample(&build->periods, period, sample->repeats);
    }
    pg_count_add(&interval->samples, interval->touched.count ? sample->repeats : 0);
}

void pg_interval_flush(struct pg_interval *interval)
{
    struct pg_batch *batch = &interval->waiting;
    for (uint32_t build = (uint32_t)batch->images.count; build < interval->builds.count; build++) {
        uint64_t start = pg_interval_address(build, 0);
        pg_vec_push(&batch->images, (struct pg_image){start, PG_MAX_TEXT_SIZE, start, .binary = build});
    }
    PG_EACH (sample, &batch->samples) {
        sample->image_count = (uint32_t)batch->images.count;
        add_sample(interval, batch, sample);
    }
    batch->samples.count = batch->branches.count = 0;
}

void pg_interval_add(struct pg_interval *interval, const struct pg_branch *branches, const char *predictions,
                     size_t count, uint64_t period, uint64_t time)
{
    enum { MOST_WAITING = 4096 };
    struct pg_batch *batch = &interval->waiting;
    if (batch->samples.count && (batch->samples.items->time != time || batch->samples.count == MOST_WAITING))
        pg_interval_flush(interval);
    struct pg_sample sample = {.repeats = 1,
                               .time = time,
                               .period = period,
                               .first_branch = (uint32_t)batch->branches.count,
                               .branch_count = (uint32_t)count};
    for (size_t i = 0; i < count; i++)
        pg_batch_add_branch(batch, branches[i], (char)(predictions ? predictions[i] : PG_PREDICTION_UNKNOWN));
    if (count)
        pg_vec_push(&batch->samples, sample);
}

static struct pg_error *consume(void *context, unsigned worker, const struct pg_batch *batch)
{
    (void)worker;
    if (batch->samples.count && (batch->single_branches || batch->only_addresses))
        return pg_error_new(PG_ERROR_UNSUPPORTED, "a store takes only samples with branch stacks");
    PG_EACH (sample, &batch->samples)
        if (sample->image_count)
            add_sample(context, batch, sample);
    return NULL;
}

struct pg_sink pg_interval_sink(struct pg_interval *interval)
{
    return (struct pg_sink){.context = interval, .place = place, .consume = consume};
}

struct pg_error *pg_interval_read(struct pg_interval *interval, const char *path, struct pg_recording_stats *stats)
{
    struct pg_sink sink = pg_interval_sink(interval);
    struct pg_recording_stats unwanted = {0};
    return pg_recording_read(path, &(struct pg_recording_options){.threads = 1}, &sink, stats ?: &unwanted);
}

void pg_sampled_build_finish(struct pg_sampled_build *build)
{
    PG_EACH (target, &build->loop_excess.all)
        pg_tally_add(&build->counts.lists[PG_STORED_LOOP_EXCESS],
                     (struct pg_tally_key){target->pc, target->pc, target->pc}, target->sum);
}

void pg_interval_deinit(struct pg_interval *interval)
{
    PG_EACH (build, &interval->builds) {
        free(build->name);
        pg_sorted_strings_deinit(&build->paths);
        pg_elf_close(build->elf);
        pg_store_counts_deinit(&build->counts);
        pg_target_sums_deinit(&build->loop_excess);
    }
    free(interval->builds.items);
    pg_batch_deinit(&interval->waiting);
    free(interval->touched.items);
    free(interval->offsets.items);
    free(interval->uninterrupted.items);
    *interval = (struct pg_interval){.locate = interval->locate, .context = interval->context};
}
