/* What the readers of recordings produce: mappings, and batches of samples, which they hand to a sink. */
#pragma once

#include "base/str.h"
#include "base/vec.h"

/* The kernel's addresses start here, and its mapping's name starts so. */
#define PG_KERNEL_SPACE (UINT64_C(1) << 63)
#define PG_KERNEL_NAME "[kernel.kallsyms]"

/* A taken branch, in the addresses of the sampled process. */
struct pg_branch {
    uint64_t from, to;
};

#define PG_NO_BINARY UINT32_MAX

/* A mapping that the sink wants: at `address` in it lies the binary's own `address - bias`. */
struct pg_image {
    uint64_t start, size, bias;
    uint32_t binary;     /* PG_NO_BINARY if the sink only wants to know which samples fall in it */
    uint32_t file, copy; /* the sink's own notes, which the reader hands back unchanged */
};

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

/* Refers to runs of its batch's arrays. Branches are newest first, and frames leaf first. */
struct pg_sample {
    uint64_t repeats;
    uint64_t time;                       /* on the recording's clock; 0 if it is not known */
    uint32_t first_branch, branch_count; /* at least one */
    uint32_t first_frame, frame_count;
    uint32_t first_image, image_count; /* those of its process and the kernel, which do not overlap, by address */
};

struct pg_batch {
    PG_VEC(struct pg_sample) samples;
    PG_VEC(struct pg_branch) branches;
    pg_u64s frames;
    PG_VEC(struct pg_image) images;
    bool has_stacks;         /* the recording's first sample has a call stack */
    bool frames_are_offsets; /* user frames are offsets into files that are not named, as some perf versions print */
    bool unmapped;           /* no mapping event of any file came before these samples */
};

struct pg_sink {
    void *context;

    /* Called for each executable mapping, one at a time and in the recording's order. *ret starts with the
     * mapping's start and size. For a mapping that is not wanted, set its size to 0. */
    struct pg_error *(*place)(void *context, const struct pg_mapping *mapping, struct pg_image *ret);

    /* Called from several threads, in any order. `worker` is below the thread count, and names the calling thread. */
    struct pg_error *(*consume)(void *context, unsigned worker, const struct pg_batch *batch);

    /* Called one at a time, with bytes as stored. The size is 0 for a pipe. May be NULL. */
    void (*progress)(void *context, uint64_t done, uint64_t size);

    /* Called for each sample before `consume` gets it, one at a time and in the recording's order. It may change the
     * sample's frames, and give it other images by appending them to the batch's. May be NULL. */
    void (*revise)(void *context, struct pg_batch *batch, struct pg_sample *sample, bool frames_are_offsets);
};

struct pg_recording_options {
    unsigned threads;
    const char *event;    /* the event to read; NULL for the first that has branch stacks */
    const uint64_t *pids; /* if there are any, only their samples count */
    size_t pid_count;
    size_t chunk_size; /* bytes that a thread takes at a time; 0 for the default */
    bool portable;     /* use no vector instructions */
};

struct pg_recording_stats {
    uint64_t bytes, samples, mappings;
    uint64_t without_branches, other_process, other_event; /* samples that the sink was not given */
    uint64_t ambiguous;                  /* given, but of an unknown process while the mappings of several overlap */
    uint64_t lost;                       /* records and samples that perf reports as lost */
    uint64_t malformed, first_malformed; /* lines with a broken branch entry or mapping, and the number of the first */
    bool cut;                            /* the recording ends in the middle of a sample */
};
