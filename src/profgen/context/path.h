/* The calls that lead to the code at hand, and the named context that they make once they are shortened.
 *
 * A thread keeps one path while it goes from stack to stack and from instruction to instruction, and changes only its
 * end. Each step remembers its context, so that most contexts cost one lookup in the trie. That works because a step
 * that occurs nowhere earlier in the path can be part of no repeat: its context extends that of the step before it.
 * Only after a step that does occur earlier is the whole path shortened anew, as recursion.h describes.
 *
 *     step       main:3   walk:7          walk:7          visit:2
 *     context    [main]   [main:3 walk]   [main:3 walk]   [main:3 walk:7 visit]
 *     found by   lookup   lookup          shortening      lookup
 */
#pragma once

#include "counters/context_trie.h"
#include "profgen/context/recursion.h"
#include "profgen/symbolize/frames.h"

/* A function, and the site in it of the next call. A step without a name is a cut: no context continues through it. */
struct pg_path_step {
    pg_location site;
    const struct pg_inline_frame *inlinee; /* what the step calls, if that is inlined */
    uint64_t serial;                       /* no other step of this path ever had it */
    uint32_t name;
    uint32_t context;        /* of the step's function, once it has been asked for */
    uint32_t last_cut;       /* the index of the nearest cut at or before this step */
    uint32_t first_equal;    /* the index of the first step that has this name and site */
    uint32_t next_in_bucket; /* if this step is that first one */
};

enum { PG_PATH_BUCKET_BITS = 9, PG_PATH_RECENT_FRAMES = 256 };

/* A result of pg_context_path_enter. */
struct pg_entered_frame {
    const struct pg_inline_frame *frame;
    uint64_t serial; /* of the step that called its outermost function */
    uint32_t context;
};

struct pg_context_path {
    struct pg_context_adder adder;
    struct pg_context_limits limits;
    bool whole_discriminators;
    PG_VEC(struct pg_path_step) steps;          /* the first is always a cut */
    uint32_t buckets[1 << PG_PATH_BUCKET_BITS]; /* a hash table of the distinct steps */
    uint64_t last_serial;
    struct pg_entered_frame recent[PG_PATH_RECENT_FRAMES];
    pg_u32s scratch;
    PG_VEC(struct pg_path_step) last_shortened; /* the next is likely to begin alike */
};

/* The length of a path that has no calls. */
enum { PG_EMPTY_PATH = 1 };

/* Starts a zeroed path, whose contexts will go into `trie`. */
void pg_context_path_init(struct pg_context_path *path, struct pg_context_trie *trie, struct pg_context_limits limits,
                          bool whole_discriminators);
void pg_context_path_deinit(struct pg_context_path *path);

/* Keeps the first `length` steps, and adds those of a call: the functions that its place is inlined into, and then the
 * place itself. An unknown place adds a cut. Returns the new length. */
size_t pg_context_path_add_call(struct pg_context_path *path, size_t length, struct pg_place call);

/* The context of code in `frame`, when the first `length` steps have called its outermost function. It is added to the
 * trie if it is absent. The steps after the first `length` may be replaced. */
uint32_t pg_context_path_enter(struct pg_context_path *path, size_t length, const struct pg_inline_frame *frame);
