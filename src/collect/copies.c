#include "collect/copies.h"

#include "collect/collection.h"

enum {
    PAGE_SIZE = 4096,
    HUGE_PAGE_SIZE = 2 << 20,
    DECISIVE_BRANCHES = 1024, /* after so many, the verdict on a mapping stands */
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

static const struct pg_binary *binary_of(const struct pg_collection *collection, uint32_t target)
{
    return collection->targets[target]->binary;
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

static bool could_hold(const struct pg_copy *copy, const struct pg_target *target)
{
    enum pg_elf_kind kind = target->binary->elf->kind;
    if (target->principal || kind == PG_ELF_RELOCATABLE)
        return false;
    return kind == PG_ELF_FIXED ? overlaps_text(copy, target->binary, 0) : has_size_of_copy(copy, target->binary);
}

void pg_copies_add(struct pg_collection *collection, const struct pg_mapping *mapping, struct pg_image *image)
{
    struct pg_copy copy = {mapping->start, mapping->size, mapping->offset, mapping->anonymous, .target = PG_NO_BINARY};
    if (mapping->beneath) {
        copy.target = mapping->beneath->binary;
        copy.bias = mapping->beneath->bias;
    }
    bool possible = mapping->beneath || collection->options.all_binaries;
    for (size_t i = 0; i < collection->given_count && !possible; i++)
        possible = could_hold(&copy, collection->targets[i]);
    if (!possible)
        return;
    pg_vec_push(&collection->copies, copy);
    image->copy = (uint32_t)collection->copies.count;
    image->binary = copy.target;
    image->bias = copy.bias;
}

/* A sample, with the images of its process. */
struct witness {
    const struct pg_batch *batch;
    const struct pg_sample *sample;
    const struct pg_image *images;
};

static struct pg_fit fit_at(const struct pg_copy *copy, const struct pg_binary *binary, uint64_t bias,
                            struct witness witness)
{
    struct pg_image image = {.start = copy->start, .size = copy->size, .bias = bias};
    return pg_fit_of(binary, &image, witness.batch, witness.sample);
}

/* An address in the copy that one of the sample's branches has, or 0. */
static uint64_t sampled_address(const struct pg_image *image, struct witness witness)
{
    const struct pg_branch *branches = witness.batch->branches.items + witness.sample->first_branch;
    for (uint32_t i = 0; i < witness.sample->branch_count; i++) {
        if (pg_image_holds(image, branches[i].from))
            return branches[i].from;
        if (pg_image_holds(image, branches[i].to))
            return branches[i].to;
    }
    return 0;
}

/* What was not copied of a text is still mapped from its file, and tells where the binary lies. */
static bool guess_from_neighbours(const struct pg_collection *collection, struct pg_copy *copy, struct witness witness)
{
    for (uint32_t i = 0; i < witness.sample->image_count; i++) {
        const struct pg_image *image = &witness.images[i];
        if (!image->copy && image->binary != PG_NO_BINARY &&
            overlaps_text(copy, binary_of(collection, image->binary), image->bias)) {
            copy->target = image->binary;
            copy->bias = image->bias;
            return true;
        }
    }
    return false;
}

static bool is_mapped_from_file(uint32_t target, struct witness witness)
{
    for (uint32_t i = 0; i < witness.sample->image_count; i++)
        if (!witness.images[i].copy && witness.images[i].binary == target)
            return true;
    return false;
}

/* The places that were tried for a copy's code, and the last of those at which the sample fits. */
struct search {
    uint64_t tried, found, bias;
    uint32_t target, exact;
};

static void try_place(struct search *search, uint32_t target, uint64_t bias, struct pg_fit fit)
{
    search->tried++;
    if (pg_fit_is_good(fit))
        *search = (struct search){search->tried, search->found + 1, bias, target, fit.exact};
}

/* Tries each page of the text as the one that holds the address. */
static void try_pages(struct search *search, const struct pg_copy *copy, const struct pg_binary *binary,
                      uint32_t target, uint64_t address, struct witness witness)
{
    uint64_t page = address & -(uint64_t)PAGE_SIZE, before = page - copy->start, after = copy->size - before;
    for (uint64_t pc = 0; pc < binary->text.size; pc += PAGE_SIZE) {
        uint64_t bias = page - pc - binary->text.base;
        if (before < pc + HUGE_PAGE_SIZE && pc + after < binary->text.size + (uint64_t)HUGE_PAGE_SIZE)
            try_place(search, target, bias, fit_at(copy, binary, bias, witness));
    }
}

/* When perf attaches after a whole text was replaced, only the branches tell what the copy holds, and where. */
static void guess_from_branches(const struct pg_collection *collection, struct pg_copy *copy, uint64_t address,
                                struct witness witness)
{
    struct search search = {0};
    for (uint32_t i = 0; i < collection->given_count; i++) {
        const struct pg_binary *binary = binary_of(collection, i);
        if (!could_hold(copy, collection->targets[i]) || is_mapped_from_file(i, witness))
            continue;
        if (binary->elf->kind == PG_ELF_FIXED)
            try_place(&search, i, 0, fit_at(copy, binary, 0, witness));
        else
            try_pages(&search, copy, binary, i, address, witness);
    }
    /* A direct branch of other code fits by chance at one place in thousands, so many places need more proof. */
    uint32_t needed = search.tried <= 16 ? 1 : search.tried <= 4096 ? 2 : 3;
    if (search.found == 1 && (search.exact >= needed || (!search.bias && copy->unplaced == 1))) {
        copy->target = search.target;
        copy->bias = search.bias;
    }
}

static void guess(const struct pg_collection *collection, struct pg_copy *copy, uint64_t address,
                  struct witness witness)
{
    if (guess_from_neighbours(collection, copy, witness) || !address)
        return;
    uint64_t count = ++copy->unplaced;
    if (count <= EAGER_SEARCHES || !(count & (count - 1)))
        guess_from_branches(collection, copy, address, witness);
}

static bool is_decided(const struct pg_copy *copy)
{
    return copy->fit.fitting + copy->fit.misfitting >= DECISIVE_BRANCHES;
}

/* Weighs the sample, and returns whether the copy holds its binary's code by all that is known so far. */
static bool holds_binary(const struct pg_collection *collection, struct pg_copy *copy, const struct pg_image *image,
                         struct witness witness)
{
    if (is_decided(copy))
        return pg_fit_is_good(copy->fit);
    uint64_t address = sampled_address(image, witness);
    if (copy->target == PG_NO_BINARY)
        guess(collection, copy, address, witness);
    if (copy->target == PG_NO_BINARY)
        return false;
    if (address) {
        struct pg_fit fit = fit_at(copy, binary_of(collection, copy->target), copy->bias, witness);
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

/* Samples share their images, but a verdict may hold for one sample only. */
static void give_own_images(struct pg_batch *batch, struct pg_sample *sample)
{
    size_t first = batch->images.count;
    pg_vec_reserve(&batch->images, first + sample->image_count);
    memcpy(batch->images.items + first, batch->images.items + sample->first_image,
           sample->image_count * sizeof *batch->images.items);
    batch->images.count += sample->image_count;
    sample->first_image = (uint32_t)first;
}

static bool has_copy(const struct pg_batch *batch, const struct pg_sample *sample)
{
    for (uint32_t i = 0; i < sample->image_count; i++)
        if (batch->images.items[sample->first_image + i].copy)
            return true;
    return false;
}

void pg_copies_judge(struct pg_collection *collection, struct pg_batch *batch, struct pg_sample *sample,
                     bool frames_are_offsets)
{
    if (!collection->copies.count || !has_copy(batch, sample))
        return;
    give_own_images(batch, sample);
    struct pg_image *images = batch->images.items + sample->first_image;
    for (struct pg_image *image = images; image < images + sample->image_count; image++) {
        if (!image->copy)
            continue;
        struct pg_copy *copy = &collection->copies.items[image->copy - 1];
        image->binary = PG_NO_BINARY;
        if (!holds_binary(collection, copy, image, (struct witness){batch, sample, images}))
            continue;
        const struct pg_target *target = collection->targets[copy->target];
        image->binary = copy->target;
        image->bias = copy->bias;
        if (frames_are_offsets)
            restore_offsets(copy, target->binary, batch, sample);
    }
}
