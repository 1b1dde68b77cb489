#include "collect/copies.h"

enum {
    PAGE_SIZE = 4096,
    HUGE_PAGE_SIZE = 2 << 20,
    DECISIVE_BRANCHES = 1024, /* after so many, the decision on a mapping stands */
    EAGER_SEARCHES = 16,      /* after so many samples, the search for a mapping's binary is tried ever more rarely */
};

bool pg_mapping_may_be_copy(const struct pg_mapping *mapping, bool matched)
{
    if (mapping->in_kernel || mapping->build_id.size)
        return false;
    if (mapping->anonymous || pg_str_starts(mapping->path, "/dev/hugepages/"))
        return true;
    /* A whole program can be run from a memfd too. */
    if (pg_str_starts(mapping->path, "/memfd:"))
        return !matched || mapping->beneath;
    /* hugetlbfs can be mounted anywhere. */
    return !matched && ((mapping->start | mapping->size) % HUGE_PAGE_SIZE == 0 || pg_str_find(mapping->path, "huge") ||
                        (mapping->deleted && mapping->beneath));
}

static const struct pg_binary *binary_of(const struct pg_tracked_list *list, uint32_t number)
{
    return list->items[number]->binary;
}

static bool overlaps_text(const struct pg_copy *copy, const struct pg_binary *binary, uint64_t bias)
{
    uint64_t start = binary->text.base + bias;
    return start - copy->start < copy->size || copy->start - start < binary->text.size;
}

/* A copy is huge pages or much of the text, and it passes each end of the text by less than a huge page. */
static bool has_size_of_copy(const struct pg_copy *copy, const struct pg_binary *binary)
{
    return copy->size >= PG_MIN(binary->text.size / 16, HUGE_PAGE_SIZE) &&
           copy->size < binary->text.size + 2 * (uint64_t)HUGE_PAGE_SIZE;
}

static bool could_hold(const struct pg_copy *copy, const struct pg_tracked *tracked)
{
    enum pg_elf_kind kind = tracked->binary->elf->kind;
    if (tracked->trial_of || kind == PG_ELF_RELOCATABLE)
        return false;
    return kind == PG_ELF_FIXED ? overlaps_text(copy, tracked->binary, 0) : has_size_of_copy(copy, tracked->binary);
}

void pg_copies_add(pg_copies *copies, const struct pg_tracked_list *list, bool more_may_come,
                   const struct pg_mapping *mapping, struct pg_image *image)
{
    struct pg_copy copy = {mapping->start, mapping->size, mapping->offset, mapping->anonymous, .binary = PG_NO_BINARY};
    if (mapping->beneath) {
        copy.binary = mapping->beneath->binary;
        copy.bias = mapping->beneath->bias;
    }
    bool possible = mapping->beneath || more_may_come;
    for (size_t i = 0; i < list->given_count && !possible; i++)
        possible = could_hold(&copy, list->items[i]);
    if (!possible)
        return;
    pg_vec_push(copies, copy);
    image->copy = (uint32_t)copies->count;
    image->binary = copy.binary;
    image->bias = copy.bias;
}

/* A sample, with the images of its process. */
struct sample_view {
    const struct pg_batch *batch;
    const struct pg_sample *sample;
    const struct pg_image *images;
};

static struct pg_fit fit_at(const struct pg_copy *copy, const struct pg_binary *binary, uint64_t bias,
                            struct sample_view view)
{
    struct pg_image image = {.start = copy->start, .size = copy->size, .bias = bias};
    return pg_fit_of(binary, &image, view.batch, view.sample);
}

/* An address in the copy that one of the sample's branches has, or 0. */
static uint64_t sampled_address(const struct pg_image *image, struct sample_view view)
{
    const struct pg_branch *branches = view.batch->branches.items + view.sample->first_branch;
    for (uint32_t i = 0; i < view.sample->branch_count; i++) {
        if (pg_image_holds(image, branches[i].from))
            return branches[i].from;
        if (pg_image_holds(image, branches[i].to))
            return branches[i].to;
    }
    return 0;
}

/* What was not copied of a text is still mapped from its file, and tells where the binary lies. */
static bool guess_from_neighbours(const struct pg_tracked_list *list, struct pg_copy *copy, struct sample_view view)
{
    for (uint32_t i = 0; i < view.sample->image_count; i++) {
        const struct pg_image *image = &view.images[i];
        if (!image->copy && image->binary != PG_NO_BINARY &&
            overlaps_text(copy, binary_of(list, image->binary), image->bias)) {
            copy->binary = image->binary;
            copy->bias = image->bias;
            return true;
        }
    }
    return false;
}

static bool is_mapped_from_file(uint32_t number, struct sample_view view)
{
    for (uint32_t i = 0; i < view.sample->image_count; i++)
        if (!view.images[i].copy && view.images[i].binary == number)
            return true;
    return false;
}

/* The places that were tried for a copy's code, and the last of those at which the sample fits. */
struct place_search {
    uint64_t tried, found, bias;
    uint32_t binary, exact;
};

static void try_place(struct place_search *search, uint32_t number, uint64_t bias, struct pg_fit fit)
{
    search->tried++;
    if (pg_fit_is_good(fit))
        *search = (struct place_search){search->tried, search->found + 1, bias, number, fit.exact};
}

/* Tries each page of the text as the one that holds the address. */
static void try_pages(struct place_search *search, const struct pg_copy *copy, const struct pg_binary *binary,
                      uint32_t number, uint64_t address, struct sample_view view)
{
    uint64_t page = address & -(uint64_t)PAGE_SIZE, before = page - copy->start, after = copy->size - before;
    for (uint64_t pc = 0; pc < binary->text.size; pc += PAGE_SIZE) {
        uint64_t bias = page - pc - binary->text.base;
        if (before < pc + HUGE_PAGE_SIZE && pc + after < binary->text.size + (uint64_t)HUGE_PAGE_SIZE)
            try_place(search, number, bias, fit_at(copy, binary, bias, view));
    }
}

/* When perf attaches after a whole text was replaced, only the branches tell what the copy holds, and where. */
static void guess_from_branches(const struct pg_tracked_list *list, struct pg_copy *copy, uint64_t address,
                                struct sample_view view)
{
    struct place_search search = {0};
    for (uint32_t i = 0; i < list->given_count; i++) {
        const struct pg_binary *binary = binary_of(list, i);
        if (!could_hold(copy, list->items[i]) || is_mapped_from_file(i, view))
            continue;
        if (binary->elf->kind == PG_ELF_FIXED)
            try_place(&search, i, 0, fit_at(copy, binary, 0, view));
        else
            try_pages(&search, copy, binary, i, address, view);
    }
    /* A direct branch of other code fits by chance at one place in thousands, so many places need more proof. */
    uint32_t needed = search.tried <= 16 ? 1 : search.tried <= 4096 ? 2 : 3;
    if (search.found == 1 && (search.exact >= needed || (!search.bias && copy->unplaced == 1))) {
        copy->binary = search.binary;
        copy->bias = search.bias;
    }
}

static void guess(const struct pg_tracked_list *list, struct pg_copy *copy, uint64_t address, struct sample_view view)
{
    /* Samples without branches cannot show that memory of the right size holds a binary's code. */
    if (guess_from_neighbours(list, copy, view) || !address || view.batch->only_addresses)
        return;
    uint64_t count = ++copy->unplaced;
    if (count <= EAGER_SEARCHES || !(count & (count - 1)))
        guess_from_branches(list, copy, address, view);
}

static bool is_decided(const struct pg_copy *copy)
{
    return copy->fit.fitting + copy->fit.misfitting >= DECISIVE_BRANCHES;
}

/* A library can be closed, so other code may have come to its addresses. Where no branches can tell, only whole huge
 * pages are taken for a copy, since those are what a library's text is copied for. */
static bool needs_branches(const struct pg_copy *copy, const struct pg_binary *binary)
{
    return pg_is_library(binary) && (copy->start | copy->size) % HUGE_PAGE_SIZE;
}

/* Weighs the sample, and returns whether the copy holds its binary's code by all that is known so far. */
static bool holds_binary(const struct pg_tracked_list *list, struct pg_copy *copy, const struct pg_image *image,
                         struct sample_view view)
{
    if (is_decided(copy))
        return pg_fit_is_good(copy->fit);
    uint64_t address = sampled_address(image, view);
    if (copy->binary == PG_NO_BINARY)
        guess(list, copy, address, view);
    if (copy->binary == PG_NO_BINARY ||
        (view.batch->only_addresses && needs_branches(copy, binary_of(list, copy->binary))))
        return false;
    if (address) {
        struct pg_fit fit = fit_at(copy, binary_of(list, copy->binary), copy->bias, view);
        copy->fit.fitting += fit.fitting;
        copy->fit.misfitting += fit.misfitting;
    }
    /* If only the call stack passes through the copy, it is enough that nothing speaks against it. */
    return pg_fit_is_good(copy->fit) || (!address && !copy->fit.misfitting);
}

static uint64_t file_offset_of(const struct pg_binary *binary, uint64_t address)
{
    PG_EACH (segment, &binary->elf->segments)
        if (segment->executable && address - segment->address < segment->size)
            return address - segment->address + segment->offset;
    return UINT32_MAX;
}

/* A perf that prints frames as file offsets prints addresses for anonymous memory, and for a memfd offsets into that.
 * This turns both into offsets into the binary. */
static void restore_offsets(const struct pg_copy *copy, const struct pg_binary *binary, struct pg_batch *batch,
                            const struct pg_sample *sample)
{
    uint64_t newest = batch->branches.items[sample->first_branch].to;
    for (uint32_t i = 0; i < sample->frame_count; i++) {
        uint64_t *frame = &batch->frames.items[sample->first_frame + i];
        uint64_t distance = *frame - (copy->anonymous ? copy->start : copy->offset);
        uint64_t address = copy->start + distance - copy->bias;
        if (distance < copy->size &&
            (copy->anonymous ||
             (i ? pg_code_call_before(&binary->code, pg_text_pc(binary->text, address)) != PG_EXTERNAL
                : newest - copy->start < copy->size)))
            *frame = file_offset_of(binary, address);
    }
}

/* Samples share their images, but a decision may hold for one sample only. */
static void give_own_images(struct pg_batch *batch, struct pg_sample *sample)
{
    size_t first = batch->images.count;
    pg_vec_reserve(&batch->images, first + sample->image_count);
    memcpy(batch->images.items + first, batch->images.items + sample->first_image,
           sample->image_count * sizeof *batch->images.items);
    batch->images.count += sample->image_count;
    sample->first_image = (uint32_t)first;
}

void pg_copies_resolve(pg_copies *copies, const struct pg_tracked_list *list, struct pg_batch *batch,
                       struct pg_sample *sample, bool frames_are_offsets)
{
    if (!copies->count || !pg_sample_has_copy(batch, sample))
        return;
    give_own_images(batch, sample);
    struct pg_image *images = batch->images.items + sample->first_image;
    for (struct pg_image *image = images; image < images + sample->image_count; image++) {
        if (!image->copy)
            continue;
        struct pg_copy *copy = &copies->items[image->copy - 1];
        image->binary = PG_NO_BINARY;
        if (!holds_binary(list, copy, image, (struct sample_view){batch, sample, images}))
            continue;
        image->binary = copy->binary;
        image->bias = copy->bias;
        if (frames_are_offsets)
            restore_offsets(copy, binary_of(list, copy->binary), batch, sample);
    }
}
