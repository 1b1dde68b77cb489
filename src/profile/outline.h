/* A profile's nodes and names in the order of its files. That order depends on the names and counts alone, and never on
 * the ids of the names, which differ from run to run. Once it is made, any number of threads may read an outline. */
#pragma once

#include "base/buffer.h"
#include "base/sort.h"
#include "profile/profile.h"

struct pg_outline_entry {
    const struct pg_node *node;
    uint32_t end;     /* the index after its descendants */
    uint16_t depth;   /* 0 at the top level */
    bool is_function; /* whether it has a record of its own: a full context with samples, or a top-level function */
};

struct pg_outline {
    const struct pg_profile *profile;
    pg_u32s names; /* the ids of the names that the entries, their calls and their vtables use, sorted by name */
    pg_u32s ranks; /* by name id: its index in `names` */

    /* Parents first, and siblings by call site and then name, which is also the order of full contexts. A node is left
     * out if it has no samples and leads to none. */
    PG_VEC(struct pg_outline_entry) entries;

    /* The values are the indexes of the entries that are functions, by descending total and then by index. */
    pg_keyeds functions;
};

/* Uses up to `threads` threads. The outline is valid until the profile changes. Fails if the profile is deeper than
 * PG_MAX_DEPTH, and must be released even then. */
struct pg_error *pg_outline_init(struct pg_outline *outline, const struct pg_profile *profile, unsigned threads);
void pg_outline_deinit(struct pg_outline *outline);
#define PG_AUTO_OUTLINE __attribute__((cleanup(pg_outline_deinit)))

/* Steps *at, which starts as the parent, through the entries right below it. Full contexts have no inlinees. */
static inline bool pg_next_inlinee(const struct pg_outline *outline, const struct pg_outline_entry *parent,
                                   const struct pg_outline_entry **at)
{
    *at = *at == parent ? parent + 1 : outline->entries.items + (*at)->end;
    return !outline->profile->kind.contexts && *at < outline->entries.items + parent->end;
}

uint32_t pg_outline_inlinee_count(const struct pg_outline *outline, const struct pg_outline_entry *entry);

/* For a pass over the entries in their order: prefetches what it will need a few entries after this one. */
__attribute__((always_inline)) static inline void pg_outline_prefetch(const struct pg_outline *outline,
                                                                      const struct pg_outline_entry *entry)
{
    enum { NODES_AHEAD = 12, LISTS_AHEAD = 6 };
    if (outline->entries.items + outline->entries.count - entry > NODES_AHEAD) {
        __builtin_prefetch(entry[NODES_AHEAD].node);
        __builtin_prefetch(&entry[NODES_AHEAD].node->calls.count);
        __builtin_prefetch(entry[LISTS_AHEAD].node->lines.items);
        __builtin_prefetch(entry[LISTS_AHEAD].node->calls.items);
    }
}

typedef PG_VEC(struct pg_call) pg_call_targets;

/* Replaces the content of `ret` by the calls of one line, by descending count and then by name. *next_call is the index
 * in the node's calls at which they begin, and is moved past them. So ask for a node's lines in order, starting at 0.
 */
void pg_outline_take_targets(const struct pg_outline *outline, const struct pg_node *node, pg_location location,
                             uint32_t *next_call, pg_call_targets *ret);

/* Replaces the content of `ret` by a node's vtable counts, by location and then by name. */
static inline void pg_outline_vtables(const struct pg_outline *outline, const struct pg_node *node,
                                      pg_vtable_count_list *ret)
{
    pg_vtable_counts_list(&outline->profile->vtables, node, outline->ranks.items, ret);
}

enum pg_label_flags {
    PG_LABEL_CONTEXT = 1,
    PG_LABEL_DEMANGLED = 2,
    PG_LABEL_SHORT = 4, /* demangled, and shortened to the room below */
};

/* The room, in bytes, for a function's name in a line of text, and for each caller in its context. */
enum { PG_LABEL_ROOM = 72, PG_LABEL_CALLER_ROOM = 40 };

/* Appends a node's name, or its context as "main:3.1 @ foo:2 @ bar". */
void pg_buffer_label(pg_buffer *out, const struct pg_profile *profile, const struct pg_node *node, unsigned flags);
