/* Address spaces against a model that has an array of pages for each process. */
#include "perf/spaces/resolve.h"
#include "reading.h"

enum { PAGE = 4096, PAGES = 400, PROCESSES = 4, BRANCHES = 6 };

/* A sample, and the bias that each of its addresses had when it was taken; 0 where nothing wanted was mapped. */
struct modelled_sample {
    struct pg_sample_details details;
    uint64_t biases[2 * BRANCHES];
};

struct space_model {
    uint64_t seed, time;
    struct pg_spaces spaces;
    struct pg_recording_stats stats;
    uint64_t biases[PROCESSES][PAGES];
    struct pg_batch batch;
    PG_VEC(struct modelled_sample) samples;
};

static void apply_random_event(struct space_model *model, int32_t process, uint32_t kind)
{
    struct pg_process_event event = {.pid = 1 + process, .tid = 1 + process, .time = ++model->time};
    if (kind == 0) {
        event.kind = PG_PROCESS_EXEC;
        memset(model->biases[process], 0, sizeof *model->biases);
    } else if (kind < 3) {
        int32_t parent = (process + (int32_t)kind) % PROCESSES;
        event.kind = PG_PROCESS_FORK;
        event.parent = 1 + parent;
        memcpy(model->biases[process], model->biases[parent], sizeof *model->biases);
    } else {
        uint64_t first = random_below(&model->seed, PAGES - 4), pages = 1 + random_below(&model->seed, 4);
        event.kind = PG_PROCESS_MAP;
        event.executable = kind % 10;
        event.path = pg_str_of(kind % 4 ? "/app" : "/other");
        event.start = first * PAGE;
        event.size = pages * PAGE;
        event.offset = (PAGES + model->time) * PAGE;
        for (uint64_t page = first; event.executable && page < first + pages; page++)
            model->biases[process][page] = kind % 4 ? event.start - event.offset : 0;
    }
    assert_ok(pg_spaces_apply(&model->spaces, &event, &model->stats));
}

static void add_random_sample(struct space_model *model, int32_t process)
{
    struct modelled_sample sample = {.details.pid = 1 + process};
    uint32_t first = (uint32_t)model->batch.branches.count, near = random_below(&model->seed, PAGES - 8);
    for (size_t i = 0; i < BRANCHES; i++) {
        uint64_t from = near + random_below(&model->seed, 8), to = random_below(&model->seed, PAGES);
        pg_vec_push(&model->batch.branches, (struct pg_branch){from * PAGE + PAGE - 1, to * PAGE});
        sample.biases[2 * i] = model->biases[process][from];
        sample.biases[2 * i + 1] = model->biases[process][to];
    }
    pg_vec_push(&model->batch.samples,
                (struct pg_sample){.time = model->time, .first_branch = first, .branch_count = BRANCHES});
    pg_vec_push(&model->samples, sample);
}

static void resolve_sample(struct space_model *model, size_t index, pg_space_views *views)
{
    assert_true(pg_spaces_resolve(&model->spaces, &model->batch, &model->batch.samples.items[index],
                                  &model->samples.items[index].details, views, &model->stats));
}

/* Returns whether the sample got only the images that it touches. */
static bool check_images(struct space_model *model, size_t index, pg_space_views *views)
{
    const struct modelled_sample *want = &model->samples.items[index];
    struct pg_sample *sample = &model->batch.samples.items[index];
    pg_space_view_give_images(&views->items[want->details.view], &model->batch, sample);
    for (size_t i = 0; i < PG_LENGTH(want->biases); i++) {
        struct pg_branch branch = model->batch.branches.items[sample->first_branch + i / 2];
        const struct pg_image *image = sample->image_count
                                           ? pg_image_at(model->batch.images.items + sample->first_image,
                                                         sample->image_count, i % 2 ? branch.to : branch.from)
                                           : NULL;
        assert_int_equal(image ? image->bias : 0, want->biases[i]);
    }
    return !views->items[want->details.view].is_listed;
}

/* Images are only given out after all events, as may happen when threads overtake one another. */
static void compare_with_model(bool timed, bool text)
{
    struct pg_recording_options options = {0};
    struct pg_sink sink = {.place = place_apps};
    struct space_model model = {.seed = 1,
                                .spaces = {.options = &options, .sink = &sink, .text = text, .timed = timed}};
    PG_AUTO_FREE pg_space_views views = {0};
    pg_spaces_start_chunk(&model.spaces);
    for (int32_t process = 0; process < PROCESSES; process++)
        apply_random_event(&model, process, 0);
    for (size_t i = 0; i < 6000; i++) {
        if (i % 2)
            apply_random_event(&model, (int32_t)random_below(&model.seed, PROCESSES), random_below(&model.seed, 200));
        add_random_sample(&model, (int32_t)random_below(&model.seed, PROCESSES));
        if (!timed)
            resolve_sample(&model, i, &views);
    }
    for (size_t i = model.samples.count; timed && i--;)
        resolve_sample(&model, i, &views);

    size_t with_many_images = 0;
    for (size_t i = 0; i < model.samples.count; i++)
        with_many_images += check_images(&model, i, &views);
    assert_in_range(with_many_images, 500, model.samples.count - 500);
    pg_spaces_deinit(&model.spaces);
    pg_batch_deinit(&model.batch);
    free(model.samples.items);
}

TEST(samples_see_the_events_before_them)
{
    compare_with_model(false, true);
    compare_with_model(false, false);
}

TEST(timed_samples_see_the_events_of_their_time)
{
    compare_with_model(true, false);
}

TEST(a_child_without_a_fork_event_borrows_what_it_did_not_map)
{
    static const char text[] = "PERF_RECORD_MMAP2 1/1: [0x10000(0x4000) @ 0 08:01 1 0]: r-xp /app\n"
                               "PERF_RECORD_MMAP2 2/2: [0x12000(0x1000) @ 0 08:01 1 0]: r-xp /other\n"
                               "PERF_RECORD_MMAP2 3/3: [0x20000(0x1000) @ 0x7000 08:01 1 0]: r-xp /app\n"
                               "    2  0x10008/0x10004/P/-/-/1  0x12008/0x12004/P/-/-/1 \n"
                               "    3  0x20008/0x20004/P/-/-/1 \n"
                               "    3  0x10018/0x10014/P/-/-/1  0x20008/0x20004/P/-/-/1 \n";
    assert_reads(pg_str_of(text), "x1 at 0 every 0: 8>4P 12008>12004P\n"
                                  "x1 at 0 every 0: 7008>7004P\n"
                                  "x1 at 0 every 0: 18>14P 7008>7004P\n");
}

static struct pg_error *place_copy(void *context, const struct pg_mapping *mapping, struct pg_image *ret)
{
    (void)context;
    ret->copy = mapping->pid == 1;
    return NULL;
}

static void note_revision(void *context, struct pg_batch *batch, struct pg_sample *sample, bool frames_are_offsets)
{
    (void)batch, (void)frames_are_offsets;
    pg_vec_push((pg_u64s *)context, sample->address);
}

static struct pg_error *ignore_batch(void *context, unsigned worker, const struct pg_batch *batch)
{
    (void)context, (void)worker, (void)batch;
    return NULL;
}

TEST(samples_with_a_copy_are_revised_in_order)
{
    enum { SAMPLES = 4000 };
    PG_AUTO_FREE pg_buffer text = {0};
    for (int i = 0; i < SAMPLES; i++) {
        if (i % 100 < 2)
            pg_buffer_printf(&text, "PERF_RECORD_MMAP2 %d/%d: [0x1000(0x1000) @ 0 00:00 0 0]: r-xp //anon\n", 1 + i % 2,
                             1 + i % 2);
        pg_buffer_printf(&text, "%5d  %16x 0x1008/0x1004/P/-/-/1 \n", 1 + i % 2, i);
    }
    PG_AUTO_FREE pg_u64s revised = {0};
    assert_ok(read_descriptor(
        file_with(pg_buffer_str(&text)), (struct pg_recording_options){.threads = 6, .chunk_size = 300},
        (struct pg_sink){&revised, place_copy, ignore_batch, NULL, note_revision}, &(struct pg_recording_stats){0}));
    assert_int_equal(revised.count, SAMPLES / 2);
    for (size_t i = 0; i < revised.count; i++)
        assert_int_equal(revised.items[i], 2 * i);
}

TEST_MAIN(cmocka_unit_test(samples_see_the_events_before_them),
          cmocka_unit_test(timed_samples_see_the_events_of_their_time),
          cmocka_unit_test(a_child_without_a_fork_event_borrows_what_it_did_not_map),
          cmocka_unit_test(samples_with_a_copy_are_revised_in_order))
