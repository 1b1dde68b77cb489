/* What the readers of recordings produce: mappings and batches of samples, which they hand to a sink. */
#pragma once

#include "base/buffer.h"
#include "base/str.h"
#include "base/vec.h"

/* The kernel's addresses start here, and the name of its mapping starts with this text. */
#define PG_KERNEL_SPACE (UINT64_C(1) << 63)
#define PG_KERNEL_NAME "[kernel.kallsyms]"

/* A taken branch, in the addresses of the sampled process. */
struct pg_branch {
    uint64_t from, to;
};

/* What the CPU says about its prediction of a branch. The values are the letters that perf script prints, so
 * that the parser can store them without looking at them. Any other value also means that nothing is known. */
enum pg_prediction {
    PG_PREDICTED = 'P',
    PG_MISPREDICTED = 'M',
    PG_PREDICTION_UNKNOWN = '-',
    PG_NOT_TAKEN = 'N', /* only in a batch of single branches */
};

/* The time of a sample that sees the last mappings of its process, since its own time is not known. */
#define PG_END_OF_TIME UINT64_MAX

#define PG_NO_BINARY UINT32_MAX

/* A mapping that the sink wants. At `address` in it lies what the binary itself has at `address - bias`. */
struct pg_image {
    uint64_t start, size, bias;
    uint32_t binary; /* PG_NO_BINARY if the sink only wants to know which samples fall in it */
    uint32_t file;   /* the sink's own note, which the reader hands back unchanged */
    uint32_t copy;   /* another such note; unless it is 0, the samples that have this image go through `revise` */
};

/* The image that holds the address, or NULL. The images must rise and not overlap. */
static inline const struct pg_image *pg_image_at(const struct pg_image *images, size_t count, uint64_t address)
{
    size_t after;
    PG_PARTITION(after, count, images[after].start <= address);
    return after && address - images[after - 1].start < images[after - 1].size ? &images[after - 1] : NULL;
}

/* Code that a process or the kernel mapped. */
struct pg_mapping {
    uint64_t start, size, offset;
    struct pg_str path;     /* without " (deleted)" */
    struct pg_str build_id; /* bytes, perhaps padded with zeros; empty if the recording does not say */
    int64_t pid;
    bool in_kernel, deleted;
    bool anonymous;                 /* no file is behind it */
    const struct pg_image *beneath; /* the first binary's image that it replaces in its process, or NULL */
};

/* A sample refers to slices of its batch's arrays. It has at least one branch. Its branches are newest first, and its
 * frames leaf first. Its images are those of its process and of the kernel; they rise and do not overlap. A process
 * with very many images lends a sample only those that hold one of its branches or frames. */
struct pg_sample {
    uint64_t repeats; /* how many equal samples this one stands for; at least 1 */
    uint64_t time;    /* on the recording's clock; 0 or PG_END_OF_TIME if it is not known, as in all text */
    uint64_t address; /* of the sampled instruction, or 0; in text with call stacks, the first frame */
    uint64_t period;  /* the number of events since the sample before, or 0 if the recording does not say */
    uint32_t first_branch, branch_count;
    uint32_t first_frame, frame_count;
    uint32_t first_image, image_count;
};

struct pg_batch {
    PG_VEC(struct pg_sample) samples;
    PG_VEC(struct pg_branch) branches; /* all that were taken, whether or not they touch an image */
    char *predictions;                 /* an enum pg_prediction for each branch */
    pg_u64s frames;
    PG_VEC(struct pg_image) images;
    bool has_stacks;         /* the recording's first sample has a call stack */
    bool frames_are_offsets; /* user frames are offsets into files that are not named, as some perf versions print */
    bool unmapped;           /* no mapping event of any file came before these samples */

    /* Each sample is one branch instruction, which need not have been taken. If the sample has a second branch, only
     * its `to` is known, which is the target of the last taken branch before. Frames mean nothing. */
    bool single_branches;

    /* No sample has a branch that was taken. In place of one, each has an entry whose `to` is its address, and whose
     * `from` is that of the data which it accessed, or 0. */
    bool only_addresses;
    bool has_prefixes; /* some of its chunk's addresses came with a build id */
};

static inline bool pg_sample_has_copy(const struct pg_batch *batch, const struct pg_sample *sample)
{
    for (uint32_t i = 0; i < sample->image_count; i++)
        if (batch->images.items[sample->first_image + i].copy)
            return true;
    return false;
}

/* Makes room for `added` more branches and their predictions. */
static inline void pg_batch_reserve_branches(struct pg_batch *batch, size_t added)
{
    if (__builtin_expect(batch->branches.count + added >= batch->branches.capacity, 0)) {
        pg_vec_reserve(&batch->branches, batch->branches.count + added);
        batch->predictions = pg_realloc(batch->predictions, batch->branches.capacity, sizeof *batch->predictions);
    }
}

static inline void pg_batch_add_branch(struct pg_batch *batch, struct pg_branch branch, char prediction)
{
    pg_batch_reserve_branches(batch, 1);
    batch->predictions[batch->branches.count] = prediction;
    batch->branches.items[batch->branches.count++] = branch;
}

static inline void pg_batch_deinit(struct pg_batch *batch)
{
    free(batch->samples.items);
    free(batch->branches.items);
    free(batch->predictions);
    free(batch->frames.items);
    free(batch->images.items);
}

/* Receives what a recording holds. All that a function is given is borrowed until it returns. An error that it returns
 * ends the reading. */
struct pg_sink {
    void *context;

    /* Called for each executable mapping, one at a time and in the recording's order. *ret starts with the
     * mapping's start and size. For a mapping that is not wanted, set its size to 0. */
    struct pg_error *(*place)(void *context, const struct pg_mapping *mapping, struct pg_image *ret);

    /* Called from several threads, in any order. `worker` is below the thread count, and names the calling thread. */
    struct pg_error *(*consume)(void *context, unsigned worker, const struct pg_batch *batch);

    /* Called one at a time, with bytes as stored. The size is 0 for a pipe. May be NULL. */
    void (*progress)(void *context, uint64_t done, uint64_t size);

    /* Called before `consume` for each sample that has an image whose `copy` is not 0. It may change the sample's
     * frames, and give it other images by appending them to the batch's. The calls come one at a time and in the
     * recording's order, and never during one of `place`; but `place` may already have seen later mappings. May be
     * NULL. */
    void (*revise)(void *context, struct pg_batch *batch, struct pg_sample *sample, bool frames_are_offsets);
};

/* What samples are read for. */
enum pg_sample_use {
    PG_USE_BRANCHES,
    PG_USE_ADDRESSES,
    PG_USE_ACCESSES, /* the addresses of the data too; text is then that of perf report -D */
};

/* Far above the addresses that binaries are linked at, and different for each index. */
static inline uint64_t pg_prefix_bias(size_t index)
{
    return (uint64_t)(index + 1) << 48;
}

struct pg_recording_options {
    unsigned threads;
    enum pg_sample_use use;
    const char *event;    /* the event to read; NULL for the first that suits the use */
    const uint64_t *pids; /* if there are any, only their samples count */
    size_t pid_count;
    bool single_branches; /* the branch stacks are those that perf makes up from a trace of single branches */

    /* Text may give an address as BUILDID:0xADDRESS. It then gets the pg_prefix_bias of that id's index in this list of
     * hexadecimal ids, or that of the list's length if it is not there. */
    const char *const *build_ids;
    size_t build_id_count;

    pg_buffer *appendix; /* NULL, or gets the recording's appendix if it has one; see data/appendix.h */

    /* For tests, which compare the results of different ways of reading. */
    size_t chunk_size; /* bytes that a thread takes at a time; 0 for the default */
    bool portable;     /* use no vector instructions, and do not map the file into memory */
};

struct pg_recording_stats {
    uint64_t bytes, samples, mappings;
    uint64_t without_branches, other_process, other_event; /* samples that the sink was not given */
    uint64_t ambiguous;                  /* given, but of an unknown process while the mappings of several overlap */
    uint64_t lost;                       /* records and samples that perf reports as lost */
    uint64_t malformed, first_malformed; /* lines with a broken branch entry or mapping, and the number of the first */
    uint64_t broken_records, trace_overflows; /* of a hardware trace; the second counts the times its buffer was full */
    bool has_trace;                           /* the samples come from such a trace */
    uint64_t trace_collisions; /* stretches of the trace in which a sample was due while the one before still ran */
    bool trace_lacks_jitter;   /* its samples were taken at an exact interval */
    bool trace_is_filtered;    /* it holds only the branches that were slow or caused some event */
    char machine[16];          /* as uname -m names it, if the recording's header says; otherwise empty */
    bool cut;                  /* the recording ends in the middle of a sample */
};

static inline void pg_note_machine(struct pg_recording_stats *stats, struct pg_str name)
{
    if (name.size && name.size < sizeof stats->machine)
        memcpy(stats->machine, name.data, name.size);
}
