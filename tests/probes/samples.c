/* Prints what the recording reader hands to its sink: mappings, samples with their images, then the statistics.
 *
 * usage: samples [threads=N] [chunk=BYTES] [portable] [quiet] [pid=N]... [event=NAME] [want=TEXT] [fail=N]
 *                [addresses | accesses] [periods] RECORDING
 *
 * Mappings whose path holds the wanted text are placed so that addresses become file offsets. */
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/buffer.h"
#include "perf/recording.h"

struct probe {
    const char *want;
    bool quiet, shows_periods;
    uint64_t failing_batch; /* an odd one fails, and an even one runs out of memory */
    atomic_uint_fast64_t batches;
};

static struct pg_error *place(void *context, const struct pg_mapping *mapping, struct pg_image *ret)
{
    const struct probe *probe = context;
    ret->bias = mapping->start - mapping->offset;
    if (*probe->want && !pg_str_find(mapping->path, probe->want))
        ret->size = 0;
    if (probe->quiet)
        return NULL;
    flockfile(stdout);
    printf("map %" PRId64 " %" PRIx64 "+%" PRIx64 "@%" PRIx64 " <", mapping->pid, mapping->start, mapping->size,
           mapping->offset);
    for (size_t i = 0; i < mapping->build_id.size; i++)
        printf("%02x", (uint8_t)mapping->build_id.data[i]);
    printf(">%s%s %.*s\n", mapping->in_kernel ? " kernel" : "", mapping->deleted ? " deleted" : "",
           PG_STR_ARGS(mapping->path));
    funlockfile(stdout);
    return NULL;
}

static void put_hex(pg_buffer *out, const char *before, uint64_t value)
{
    pg_buffer_text(out, before);
    pg_buffer_hex(out, value);
}

static void put_sample(pg_buffer *out, const struct pg_batch *batch, const struct pg_sample *sample)
{
    pg_buffer_printf(out, "sample %" PRIu64 "%s%s%s |", sample->repeats, batch->has_stacks ? " stacks" : "",
                     batch->frames_are_offsets ? " offsets" : "", batch->unmapped ? " unmapped" : "");
    for (uint32_t i = 0; i < sample->frame_count; i++)
        put_hex(out, " ", batch->frames.items[sample->first_frame + i]);
    pg_buffer_text(out, " |");
    for (uint32_t i = 0; i < sample->branch_count; i++) {
        put_hex(out, " ", batch->branches.items[sample->first_branch + i].from);
        put_hex(out, ">", batch->branches.items[sample->first_branch + i].to);
    }
    pg_buffer_text(out, " |");
    for (uint32_t i = 0; i < sample->image_count; i++) {
        const struct pg_image *image = &batch->images.items[sample->first_image + i];
        put_hex(out, " ", image->start);
        put_hex(out, "+", image->size);
        put_hex(out, "@", image->start - image->bias);
    }
    pg_buffer_text(out, "\n");
}

static struct pg_error *consume(void *context, unsigned worker, const struct pg_batch *batch)
{
    struct probe *probe = context;
    if (++probe->batches == probe->failing_batch) {
        if (probe->failing_batch % 2)
            return pg_error_new(PG_ERROR_BAD_INPUT, "worker %u was told to fail", worker);
        pg_out_of_memory();
    }
    if (probe->quiet)
        return NULL;
    PG_AUTO_FREE pg_buffer out = {0};
    PG_EACH (sample, &batch->samples) {
        put_sample(&out, batch, sample);
        if (probe->shows_periods)
            pg_buffer_printf(&out, "period %" PRIu64 "\n", sample->period);
    }
    fwrite(out.items, 1, out.count, stdout);
    return NULL;
}

static void print_stats(const struct pg_recording_stats *stats)
{
    printf("stats samples=%" PRIu64 " mappings=%" PRIu64 " without_branches=%" PRIu64 " other_process=%" PRIu64
           " other_event=%" PRIu64 " ambiguous=%" PRIu64 " lost=%" PRIu64 " malformed=%" PRIu64
           " first_malformed=%" PRIu64 " cut=%d\n",
           stats->samples, stats->mappings, stats->without_branches, stats->other_process, stats->other_event,
           stats->ambiguous, stats->lost, stats->malformed, stats->first_malformed, stats->cut);
}

int main(int argc, char **argv)
{
    struct probe probe = {.want = ""};
    struct pg_recording_options options = {.threads = 1};
    PG_AUTO_FREE pg_u64s pids = {0};
    for (int i = 1; i < argc - 1; i++) {
        struct pg_str value = pg_str_of(argv[i]), name = pg_str_cut(&value, "=");
        uint64_t number = 0;
        pg_str_to_decimal(value, &number);
        if (pg_str_is(name, "threads"))
            options.threads = (unsigned)number;
        else if (pg_str_is(name, "chunk"))
            options.chunk_size = number;
        else if (pg_str_is(name, "portable"))
            options.portable = true;
        else if (pg_str_is(name, "quiet"))
            probe.quiet = true;
        else if (pg_str_is(name, "periods"))
            probe.shows_periods = true;
        else if (pg_str_is(name, "addresses"))
            options.use = PG_USE_ADDRESSES;
        else if (pg_str_is(name, "accesses"))
            options.use = PG_USE_ACCESSES;
        else if (pg_str_is(name, "pid"))
            pg_vec_push(&pids, number);
        else if (pg_str_is(name, "event"))
            options.event = value.data;
        else if (pg_str_is(name, "want"))
            probe.want = value.data;
        else if (pg_str_is(name, "fail"))
            probe.failing_batch = number;
        else
            return 2;
    }
    options.pids = pids.items;
    options.pid_count = pids.count;

    struct pg_recording_stats stats = {0};
    struct pg_error *error =
        pg_recording_read(argv[argc - 1], &options, &(struct pg_sink){&probe, place, consume, NULL, NULL}, &stats);
    if (!error) {
        print_stats(&stats);
        return 0;
    }
    fprintf(stderr, "%s\n", pg_error_message(error));
    pg_error_destroy(error);
    return 1;
}
