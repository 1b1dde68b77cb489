/* A profile's nodes and names in the order of its files, which no id decides. */
#pragma once

#include "base/buffer.h"
#include "base/sort.h"
#include "profile/profile.h"

struct pg_outline_entry {
    const struct pg_node *node;
    uint32_t end;     /* the index after its descendants */
    uint16_t depth;   /* 0 at the top level */
    bool is_function; /* a context with samples, or a function at the top level */
};

struct pg_outline {
    const struct pg_profile *profile;
    pg_u32s names; /* those in use, sorted */
    pg_u32s ranks; /* by name id: its index in `names` */

    /* Parents first; siblings by call site, then name. That is also the order of contexts. Leaves out what has no
     * samples and leads to none. */
    PG_VEC(struct pg_outline_entry) entries;

    /* The values are indexes of entries, by descending total and then in their own order. */
    pg_keyeds functions;

    PG_VEC(struct pg_call) targets;
};

/* The outline is good until the profile changes. Fails if that is deeper than PG_MAX_DEPTH. */
struct pg_error *pg_outline_init(struct pg_outline *outline, const struct pg_profile *profile);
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

/* Sets outline->targets to the calls of a line, by descending count and then name. Ask for a node's lines in order,
 * with *next_call starting at 0. */
void pg_outline_take_targets(struct pg_outline *outline, const struct pg_node *node, pg_location location,
                             uint32_t *next_call);

void pg_sort_names(const struct pg_names *names, pg_u32s *ids);

enum pg_label_flags {
    PG_LABEL_CONTEXT = 1,
    PG_LABEL_DEMANGLED = 2,
    PG_LABEL_SHORT = 4, /* demangled, and shortened to the room below */
};

/* The room, in bytes, for a function's name in a line of text, and for each caller in its context. */
enum { PG_LABEL_ROOM = 72, PG_LABEL_CALLER_ROOM = 40 };

/* Appends a node's name, or its context as "main:3.1 @ foo:2 @ bar". */
void pg_buffer_label(pg_buffer *out, const struct pg_profile *profile, const struct pg_node *node, unsigned flags);

static inline void pg_buffer_context(pg_buffer *out, const struct pg_profile *profile, const struct pg_node *node)
{
    pg_buffer_label(out, profile, node, PG_LABEL_CONTEXT);
}
