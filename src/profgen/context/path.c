#include "profgen/context/path.h"

#include "base/assert.h"

#define UNKNOWN_CONTEXT UINT32_MAX

void pg_context_path_init(struct pg_context_path *path, struct pg_context_trie *trie, struct pg_context_limits limits,
                          bool whole_discriminators)
{
    path->adder.trie = trie;
    path->limits = limits;
    path->whole_discriminators = whole_discriminators;
    pg_vec_extend(&path->steps, PG_EMPTY_PATH);
}

void pg_context_path_deinit(struct pg_context_path *path)
{
    free(path->steps.items);
    free(path->scratch.items);
    free(path->last_shortened.items);
}

static uint32_t *bucket_of(struct pg_context_path *path, const struct pg_path_step *step)
{
    return &path->buckets[(step->site + step->name) * 0x9e3779b97f4a7c15 >> (64 - PG_PATH_BUCKET_BITS)];
}

static bool same_call(const struct pg_path_step *a, const struct pg_path_step *b)
{
    return a->name == b->name && a->site == b->site;
}

static void keep_steps(struct pg_context_path *path, size_t length)
{
    PG_ASSERT(length >= PG_EMPTY_PATH && length <= path->steps.count);
    while (path->steps.count > length) {
        const struct pg_path_step *step = &path->steps.items[--path->steps.count];
        if (step->first_equal == path->steps.count)
            *bucket_of(path, step) = step->next_in_bucket;
    }
}

static void add_step(struct pg_context_path *path, uint32_t name, pg_location site,
                     const struct pg_inline_frame *inlinee)
{
    uint32_t index = (uint32_t)path->steps.count;
    pg_vec_reserve(&path->steps, path->steps.count + 1);
    struct pg_path_step *steps = path->steps.items, *step = &steps[path->steps.count++];
    if (!name) {
        *step = (struct pg_path_step){.inlinee = inlinee, .serial = ++path->last_serial, .last_cut = index};
        return;
    }
    *step = (struct pg_path_step){.site = pg_stored_location(site, path->whole_discriminators),
                                  .inlinee = inlinee,
                                  .serial = ++path->last_serial,
                                  .name = name,
                                  .context = UNKNOWN_CONTEXT,
                                  .last_cut = steps[index - 1].last_cut};
    uint32_t *bucket = bucket_of(path, step), equal = *bucket;
    while (equal && !same_call(&steps[equal], step))
        equal = steps[equal].next_in_bucket;
    step->first_equal = equal ? equal : index;
    if (!equal) {
        step->next_in_bucket = *bucket;
        *bucket = index;
    }
}

/* Makes the frame's callers follow the first `length` steps. Those that are there already stay, with their contexts. */
static void set_callers(struct pg_context_path *path, size_t length, const struct pg_inline_frame *frame)
{
    size_t wanted = length + frame->depth;
    if (!frame->caller || (wanted <= path->steps.count && path->steps.items[wanted - 1].inlinee == frame)) {
        keep_steps(path, wanted);
        return;
    }
    set_callers(path, length, frame->caller);
    add_step(path, frame->caller_unknown ? 0 : frame->caller->name, frame->site, frame);
}

size_t pg_context_path_add_call(struct pg_context_path *path, size_t length, struct pg_place call)
{
    if (call.frame)
        set_callers(path, length, call.frame);
    else
        keep_steps(path, length);
    add_step(path, call.frame ? call.frame->name : 0, call.location, NULL);
    return path->steps.count;
}

static bool extends_previous_context(const struct pg_context_path *path, size_t index)
{
    const struct pg_path_step *step = &path->steps.items[index];
    return (step->first_equal == index || !path->limits.repeat) &&
           index - step->last_cut <= pg_context_max_frames(path->limits);
}

static uint32_t called_from(struct pg_context_path *path, const struct pg_path_step *step, uint32_t name)
{
    return pg_context_child(&path->adder, step->context, step->context ? step->site : 0, name);
}

static uint32_t shortened_context(struct pg_context_path *path, size_t index)
{
    const struct pg_path_step *steps = path->steps.items;
    path->scratch.count = 0;
    pg_vec_reserve(&path->scratch, index);
    for (size_t i = steps[index].last_cut + 1; i <= index; i++)
        path->scratch.items[path->scratch.count++] = steps[i].first_equal;
    pg_context_shorten(&path->scratch, path->limits);

    /* Shortening never removes the last frame, unless it removes all. So the step keeps its site. */
    size_t count = path->scratch.count, same = 0;
    PG_ASSERT(!count || pg_vec_last(&path->scratch) == steps[index].first_equal);
    pg_vec_reserve(&path->last_shortened, count);
    struct pg_path_step *shortened = path->last_shortened.items;
    while (same < count && same < path->last_shortened.count &&
           same_call(&shortened[same], &steps[path->scratch.items[same]]))
        same++;
    path->last_shortened.count = same;
    for (size_t i = same; i < count; i++) {
        shortened[i] = steps[path->scratch.items[i]];
        shortened[i].context = called_from(path, i ? &shortened[i - 1] : &steps[0], shortened[i].name);
    }
    path->last_shortened.count = count;
    return count ? shortened[count - 1].context : 0;
}

static uint32_t enter(struct pg_context_path *path, size_t length, const struct pg_inline_frame *frame)
{
    set_callers(path, length, frame);
    struct pg_path_step *steps = path->steps.items;
    size_t last = path->steps.count - 1, known = last;
    while (steps[known].context == UNKNOWN_CONTEXT && extends_previous_context(path, known))
        known--;
    if (steps[known].context == UNKNOWN_CONTEXT)
        steps[known].context = shortened_context(path, known);
    for (; known < last; known++)
        steps[known + 1].context = called_from(path, &steps[known], steps[known + 1].name);
    return called_from(path, &steps[last], frame->name);
}

uint32_t pg_context_path_enter(struct pg_context_path *path, size_t length, const struct pg_inline_frame *frame)
{
    struct pg_entered_frame *recent = &path->recent[(uintptr_t)frame / sizeof *frame % PG_PATH_RECENT_FRAMES];
    uint64_t serial = path->steps.items[length - 1].serial;
    if (recent->frame != frame || recent->serial != serial)
        *recent = (struct pg_entered_frame){frame, serial, enter(path, length, frame)};
    return recent->context;
}
