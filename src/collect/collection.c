#include "collect/collection.h"

#include <inttypes.h>

#include "arch/list.h"
#include "base/count.h"
#include "collect/counting.h"
#include "collect/finish.h"
#include "collect/rare_join.h"
#include "perf/recording.h"

/* What one thread has seen of a recording's samples. */
struct sample_survey {
    struct pg_single_branch_forms forms;
    uint64_t single_branches;
    bool has_short_stack, has_whole_stack;
};

/* What the sink's functions get. */
struct open_recording {
    struct pg_collection *collection;
    const char *name;
    struct sample_survey *surveys; /* by thread */
};

void pg_collection_init(struct pg_collection *collection, const struct pg_collection_options *options)
{
    *collection = (struct pg_collection){.options = *options,
                                         .reads_addresses = options->recording.use == PG_USE_ADDRESSES,
                                         .files = {.options = &collection->options, .tracked = &collection->tracked}};
    pg_tracked_list_init(&collection->tracked, options->recording.threads);
    pg_vec_extend(&collection->takers, options->recording.threads);
    if (options->all_binaries)
        collection->file_tallies = pg_alloc(options->recording.threads, sizeof *collection->file_tallies);
}

void pg_collection_deinit(struct pg_collection *collection)
{
    pg_tracked_list_deinit(&collection->tracked);
    pg_recorded_files_deinit(&collection->files);
    free(collection->inputs);
    pg_rare_counts_deinit(&collection->rare_counts);
    pg_contributors_deinit(&collection->contributors);
    PG_EACH (takers, &collection->takers)
        pg_takers_deinit(takers);
    free(collection->takers.items);
    for (unsigned i = 0; collection->file_tallies && i < collection->options.recording.threads; i++)
        pg_file_tally_deinit(&collection->file_tallies[i]);
    free(collection->file_tallies);
    free(collection->sampled_files.items);
    PG_EACH (prefix, &collection->prefixes)
        free(*prefix);
    free((void *)collection->prefixes.items);
    free((void *)collection->stated_architectures.items);
}

struct pg_error *pg_collection_add_binary(struct pg_collection *collection, const char *path)
{
    PG_TRY(pg_recorded_files_add_given(&collection->files, path));
    struct pg_collection_options *options = &collection->options;
    pg_vec_reserve(&collection->prefixes, collection->prefixes.count + 1);
    char *prefix = options->prefix ? pg_format("%s", options->prefix)
                                   : pg_build_id_text(pg_vec_last(&collection->tracked)->binary->elf->build_id);
    pg_vec_push(&collection->prefixes, prefix);
    options->recording.build_ids = (const char *const *)collection->prefixes.items;
    options->recording.build_id_count = collection->prefixes.count;
    return NULL;
}

static void add_to_total(struct pg_collection *collection, const struct pg_batch *batch)
{
    uint64_t samples = 0;
    PG_EACH (sample, &batch->samples)
        pg_count_add(&samples, sample->repeats);
    uint64_t old = collection->samples, sum;
    do {
        sum = old;
        pg_count_add(&sum, samples);
    } while (!atomic_compare_exchange_weak(&collection->samples, &old, sum));
}

static void survey_samples(struct sample_survey *survey, const struct pg_batch *batch)
{
    if (batch->single_branches) {
        pg_single_branch_forms_add(&survey->forms, batch);
        survey->single_branches += batch->samples.count;
        return;
    }
    for (size_t i = 0; i < batch->samples.count && !survey->has_whole_stack; i++) {
        const struct pg_sample *sample = &batch->samples.items[i];
        bool is_short = sample->branch_count == 1 ||
                        (sample->branch_count == 2 && !batch->branches.items[sample->first_branch + 1].from);
        *(is_short ? &survey->has_short_stack : &survey->has_whole_stack) = true;
    }
}

static struct pg_error *consume(void *context, unsigned worker, const struct pg_batch *batch)
{
    const struct open_recording *recording = context;
    struct pg_collection *collection = recording->collection;
    if (!batch->samples.count)
        return NULL;
    if (batch->only_addresses && batch->frames_are_offsets)
        return pg_error_hinted(PG_ERROR_BAD_INPUT, PG_HINT_PERF_DATA,
                               "%s: this perf prints call stacks as offsets into files, so the samples have no "
                               "addresses\nprint the text with perf script -G, which leaves the call stacks out",
                               recording->name);
    if (batch->has_prefixes)
        collection->tracked.seen_prefix = true;
    *(batch->has_stacks ? &collection->seen_stacks : &collection->seen_no_stacks) = true;
    if (collection->seen_stacks && collection->seen_no_stacks && !collection->options.ignore_stacks)
        return pg_error_hinted(PG_ERROR_BAD_INPUT, PG_HINT_IGNORE_STACKS,
                               "%s: has %s, unlike an earlier recording\nrecord all of them with -g", recording->name,
                               batch->has_stacks ? "call stacks" : "no call stacks");
    if (batch->has_stacks && batch->frames_are_offsets)
        collection->offsets_seen = true;
    add_to_total(collection, batch);
    if (!batch->only_addresses)
        survey_samples(&recording->surveys[worker], batch);
    if (collection->file_tallies)
        pg_file_tally_add(&collection->file_tallies[worker], batch);
    return pg_count_batch(&collection->tracked, &collection->options, worker, batch, &collection->takers.items[worker]);
}

static struct pg_error *consume_accesses(void *context, unsigned worker, const struct pg_batch *batch)
{
    struct pg_collection *collection = ((const struct open_recording *)context)->collection;
    return pg_count_batch(&collection->tracked, &collection->options, worker, batch, &collection->takers.items[worker]);
}

static struct pg_collection *collection_of(void *context)
{
    return ((struct open_recording *)context)->collection;
}

static struct pg_error *place(void *context, const struct pg_mapping *mapping, struct pg_image *ret)
{
    return pg_recorded_files_place(&collection_of(context)->files, mapping, ret);
}

static void revise(void *context, struct pg_batch *batch, struct pg_sample *sample, bool frames_are_offsets)
{
    struct pg_collection *collection = collection_of(context);
    pg_copies_resolve(&collection->files.copies, &collection->tracked, batch, sample, frames_are_offsets);
}

static void progress(void *context, uint64_t done, uint64_t size)
{
    const struct pg_collection_options *options = &collection_of(context)->options;
    if (options->progress)
        options->progress(options->context, done, size);
}

static void finish_survey(const struct open_recording *recording, pg_warnings *warnings)
{
    enum { ENOUGH_TO_TELL = 100 };
    struct pg_collection *collection = recording->collection;
    struct sample_survey all = {0};
    for (unsigned i = 0; i < collection->options.recording.threads; i++) {
        const struct sample_survey *own = &recording->surveys[i];
        all.forms.not_taken |= own->forms.not_taken;
        all.forms.previous_targets |= own->forms.previous_targets;
        all.single_branches += own->single_branches;
        all.has_short_stack |= own->has_short_stack;
        all.has_whole_stack |= own->has_whole_stack;
    }
    collection->has_only_short_stacks |= all.has_short_stack && !all.has_whole_stack;
    if (all.single_branches)
        pg_tracked_list_count_single_branches(&collection->tracked, all.forms, collection->options.layout);
    if (all.single_branches >= ENOUGH_TO_TELL && !all.forms.not_taken && !all.forms.previous_targets)
        pg_warn(warnings,
                "%s has only taken branches, and no previous targets, so the code after a branch that is not taken "
                "gets no counts\nrecord without inv_event_filter, and print text with perf 6.15 or later",
                recording->name);
}

#define ADVISED_SPE "perf record -e arm_spe/branch_filter=1,jitter=1,event_filter=2/u"

static void warn_of_unfair_trace(const struct pg_recording_stats *stats, const char *name, pg_warnings *warnings)
{
    if (stats->trace_lacks_jitter)
        pg_warn(warnings,
                "%s was sampled without jitter, so a short loop may have all of its records at one branch, or none\n"
                "record with " ADVISED_SPE,
                name);
    if (stats->trace_is_filtered)
        pg_warn(warnings,
                "%s was recorded with a filter for events or latency, so its branches are no fair sample of those that "
                "ran\nrecord with " ADVISED_SPE,
                name);
    if (stats->trace_collisions)
        pg_warn(warnings,
                "samples collided in %" PRIu64 " parts of the trace in %s, so code after slow instructions has too few "
                "records\nrecord with a longer period (-c)",
                stats->trace_collisions, name);
}

/* For a recording that was cut, damaged, incomplete or unfairly sampled, but whose samples can be used. */
static void warn_of_damage(const struct pg_recording_stats *stats, const char *name, pg_warnings *warnings)
{
    if (stats->cut)
        pg_warn(warnings,
                "%s is cut off at its end\nthe profile holds its whole samples; check that perf finished and that the "
                "disk was not full",
                name);
    if (stats->lost)
        pg_warn(warnings,
                "perf lost %" PRIu64 " records while it wrote %s\nrecord with a larger buffer (-m) or a longer period",
                stats->lost, name);
    if (stats->malformed)
        pg_warn(warnings,
                "%s: %" PRIu64 " lines are damaged, the first being line %" PRIu64
                "\neach was read up to the damage; keep perf's own messages out of the file",
                name, stats->malformed, stats->first_malformed);
    if (stats->broken_records)
        pg_warn(warnings,
                "%s: %" PRIu64 " records of its trace are broken\nthe profile holds all the others; if there are many, "
                "copy the file again or record again",
                name, stats->broken_records);
    if (stats->trace_overflows)
        pg_warn(warnings,
                "the buffer of the trace in %s was full %" PRIu64 " times, and records were lost\n"
                "record with a larger buffer (-m ,SIZE) or a longer period",
                name, stats->trace_overflows);
    warn_of_unfair_trace(stats, name, warnings);
    if (stats->ambiguous && stats->has_trace)
        pg_warn(warnings,
                "%" PRIu64 " samples in %s name no known process, and the mappings of several processes overlap\n"
                "record with --per-thread, or with timestamps and --switch-events",
                stats->ambiguous, name);
    else if (stats->ambiguous)
        pg_warn_hinted(warnings, PG_HINT_PERF_DATA,
                       "%" PRIu64 " samples in %s name no known process, and the mappings of several processes "
                       "overlap\nprint it with perf script -F pid,ip,brstack, or pass perf.data itself",
                       stats->ambiguous, name);
}

static const char *name_of(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

struct pg_error *pg_collection_read(struct pg_collection *collection, const char *path, pg_warnings *warnings)
{
    const char *name = name_of(path);
    char *inputs = pg_format("%s", collection->inputs ? "the recordings" : name);
    free(collection->inputs);
    collection->inputs = inputs;

    PG_TRY(pg_tracked_list_prepare_for_prefixes(&collection->tracked, collection->options.prefix));
    unsigned threads = collection->options.recording.threads;
    uint64_t earlier_samples = collection->samples;
    PG_AUTO_FREE struct sample_survey *surveys = pg_alloc(threads, sizeof *surveys);
    struct open_recording recording = {collection, name, surveys};
    PG_AUTO_FREE pg_buffer appendix = {0};
    struct pg_sink sink = {&recording, place, consume, progress, revise};
    struct pg_recording_options options = collection->options.recording;
    options.appendix = collection->options.joins_rare_counts ? &appendix : NULL;
    struct pg_recording_stats own = {0}, *all = &collection->stats;
    PG_TRY(pg_recording_read(path, &options, &sink, &own));
    if (appendix.count)
        PG_TRY(pg_rare_counts_decode(pg_buffer_str(&appendix), name, &collection->rare_counts));
    finish_survey(&recording, warnings);
    warn_of_damage(&own, name, warnings);
    PG_TRY(pg_contributors_add(&collection->contributors, &collection->tracked, name,
                               collection->samples - earlier_samples));
    const struct pg_arch *arch = pg_arch_of_kernel_name(own.machine);
    if (arch)
        pg_vec_push(&collection->stated_architectures, arch);
    all->bytes += own.bytes;
    all->cut |= own.cut;
    all->has_trace |= own.has_trace;
    pg_count_add(&all->without_branches, own.without_branches);
    pg_count_add(&all->other_process, own.other_process);
    pg_count_add(&all->other_event, own.other_event);
    pg_count_add(&all->lost, own.lost);
    all->broken_records += own.broken_records;
    return NULL;
}

struct pg_error *pg_collection_read_accesses(struct pg_collection *collection, const char *path, pg_warnings *warnings)
{
    for (size_t i = 0; i < collection->tracked.count; i++) {
        struct pg_tracked *tracked = collection->tracked.items[i];
        if (!tracked->trial_of && !tracked->vtables.count)
            pg_vtables_find(pg_binary_symbol_file(tracked->binary), &tracked->vtables);
    }
    struct pg_recording_options *options = &collection->options.recording;
    options->use = PG_USE_ACCESSES;
    options->event = NULL;
    struct open_recording recording = {.collection = collection, .name = name_of(path)};
    struct pg_recording_stats stats = {0};
    PG_TRY(pg_recording_read(path, options, &(struct pg_sink){&recording, place, consume_accesses, progress, revise},
                             &stats));
    warn_of_damage(&stats, recording.name, warnings);
    pg_count_add(&collection->access_samples, stats.samples);
    if (stats.samples || stats.other_process)
        return NULL;
    return pg_error_new(PG_ERROR_BAD_INPUT,
                        "%s: has no samples of data accesses\npass the perf.data of perf record -d, or the text that "
                        "perf report -D prints of it",
                        recording.name);
}

struct pg_error *pg_collection_finish(struct pg_collection *collection)
{
    struct pg_tracked_list *list = &collection->tracked;
    PG_TRY(pg_tracked_list_finish(list, pg_collection_has_stacks(collection) ? PG_CONTEXTS_OF_CALLS : PG_CONTEXTS_NONE,
                                  collection->inputs));
    for (size_t i = 0; i < list->count; i++)
        if (!list->items[i]->trial_of)
            list->items[i]->samples = pg_sample_ledger(list, list->items[i], collection->takers.items,
                                                       collection->samples, &collection->stats);
    if (collection->file_tallies)
        pg_sampled_files_list(&collection->files, collection->file_tallies, &collection->sampled_files);
    return pg_rare_join(list, &collection->rare_counts);
}

struct pg_error *pg_collection_check_intact(const struct pg_collection *collection, struct pg_error *error)
{
    for (size_t i = 0; i < collection->tracked.count; i++)
        if (!collection->tracked.items[i]->trial_of)
            error = pg_binary_check_intact(collection->tracked.items[i]->binary, error);
    return error;
}
