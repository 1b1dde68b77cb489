/* A sample profile: a tree of functions with counts.
 *
 * With full contexts the tree is the context trie, and each node that has samples is one context. Otherwise the top
 * level holds the functions, and below them are the calls inlined into them. */
#pragma once

#include "base/count.h"
#include "base/location.h"
#include "base/names.h"
#include "profile/gcc_details.h"
#include "profile/vtable_counts.h"

enum pg_context_attribute {
    PG_WAS_INLINED = 1,
    PG_SHOULD_BE_INLINED = 2,
    PG_DUPLICATED_INTO_BASE = 4,
};

struct pg_line {
    pg_location location;
    uint64_t count;
};

struct pg_call {
    pg_location location; /* always that of one of the node's lines */
    uint64_t count;
    uint32_t name;
};

struct pg_child {
    uint64_t order; /* see pg_child_order */
    struct pg_node *node;
};

/* Like PG_VEC, but in the profile's arena. */
#define PG_LIST(type)                                                                                                  \
    struct {                                                                                                           \
        __typeof__(type) *items;                                                                                       \
        uint32_t count, capacity;                                                                                      \
    }

struct pg_node {
    struct pg_node *parent;
    pg_location site; /* of the call, in the parent; 0 at the top level */
    uint32_t name;
    uint16_t attributes;
    bool has_samples;              /* false for a context that only leads to others */
    uint64_t total;                /* its samples; without full contexts, those of its inlinees are included */
    uint64_t head;                 /* how often it was entered */
    uint64_t checksum;             /* of its control flow, in a profile by pseudo-probes; otherwise 0 */
    PG_LIST(struct pg_line) lines; /* by location */
    PG_LIST(struct pg_call) calls; /* by location, then name id */

    /* In the order of LLVM's context trie, on which its pre-inliner's and nesting's results depend. The top level is
     * in that order only after pg_profile_sort_top. */
    PG_LIST(struct pg_child) children;
};

struct pg_profile_kind {
    bool contexts;       /* the tree holds full contexts, and not inlinees */
    bool probes;         /* a location is a pseudo-probe's index, and not a line offset */
    bool preinlined;     /* the attributes tell the compiler what to inline */
    bool flow_sensitive; /* the discriminators are LLVM's flow-sensitive ones */
};

/* A zeroed profile is empty. It may not be moved once it has nodes. */
struct pg_profile {
    struct pg_profile_kind kind;
    struct pg_node root;
    struct pg_names names;
    pg_u32s symbols;            /* the names of the symbol list, in any order, perhaps repeated */
    bool had_hashed_symbols;    /* its file had a symbol list of MD5 hashes, which is not kept */
    bool hides_unique_suffixes; /* some of the names that are known only by their MD5 have a .__uniq suffix */
    struct pg_gcc_details gcc;
    struct pg_vtable_counts vtables;      /* never with full contexts */
    PG_VEC(struct pg_node *) top_by_name; /* the top level by name id, with NULL for a name that is not there */
    struct pg_arena arena;
};

void pg_profile_deinit(struct pg_profile *profile);
#define PG_AUTO_PROFILE __attribute__((cleanup(pg_profile_deinit)))

/* Exchanges the contents of two profiles. */
void pg_profile_swap(struct pg_profile *a, struct pg_profile *b);

/* Makes room in a PG_LIST for `wanted` items in all. The arena never frees the old array, so the capacity at least
 * doubles. */
#define pg_list_reserve(profile, list, wanted)                                                                         \
    ((wanted) > (list)->capacity ? (void)((list)->items = pg_list_grow(profile, (list)->items, &(list)->capacity,      \
                                                                       wanted, sizeof *(list)->items))                 \
                                 : (void)0)
void *pg_list_grow(struct pg_profile *profile, const void *items, uint32_t *capacity, uint32_t wanted, size_t size);

/* Puts the top level in the order that all other children have. It is otherwise in the order of arrival. */
void pg_profile_sort_top(struct pg_profile *profile);

/* NULL when absent. Below the root, the site is ignored. */
struct pg_node *pg_node_find(struct pg_profile *profile, const struct pg_node *node, pg_location site, uint32_t name);

/* Adds the child, without samples, if it is absent. */
struct pg_node *pg_node_child(struct pg_profile *profile, struct pg_node *node, pg_location site, uint32_t name);

/* The key by which children are sorted, which is the hash that LLVM gives a call site. */
uint64_t pg_child_order(struct pg_profile *profile, pg_location site, uint32_t name);

/* Gives a node that no parent lists, with all below it, a new parent. The parent must not already have a child with
 * this site and name. */
void pg_node_attach(struct pg_profile *profile, struct pg_node *parent, pg_location site, struct pg_node *node);

/* Takes the children for which `unwanted` holds out of the list, in one pass. They stay intact, without a parent. */
typedef bool pg_node_test(struct pg_node *node, void *context);
void pg_node_prune(struct pg_profile *profile, struct pg_node *node, pg_node_test *unwanted, void *context);

/* Makes room for this many lines in all. */
void pg_node_reserve_lines(struct pg_profile *profile, struct pg_node *node, uint32_t count);

/* These add the line or call with a count of 0 if it is absent. The pointer is valid until the node's next change. */
uint64_t *pg_node_line(struct pg_profile *profile, struct pg_node *node, pg_location location);
uint64_t *pg_node_call(struct pg_profile *profile, struct pg_node *node, pg_location location, uint32_t name);

/* NULL when absent. */
struct pg_line *pg_node_find_line(const struct pg_node *node, pg_location location);
struct pg_call *pg_node_find_call(const struct pg_node *node, pg_location location, uint32_t name);

/* Adds the total, head, lines and calls of another node of the same profile, but not its children or attributes.
 * If their checksums disagree, adds nothing and returns false. */
bool pg_node_add(struct pg_profile *profile, struct pg_node *to, const struct pg_node *from);

/* The same without the calls, so that `from` may be of any profile. */
bool pg_node_add_lines(struct pg_profile *profile, struct pg_node *to, const struct pg_node *from, uint64_t weight);

/* Leaves the node without samples, but with its children. */
void pg_node_clear(struct pg_node *node);

/* How often the function was entered, as LLVM estimates it where there is no head count to trust. */
uint64_t pg_node_entry_count(const struct pg_profile *profile, const struct pg_node *node);

/* Lets a walk over a large tree wait for all of a node's children at once. */
static inline void pg_node_prefetch_children(const struct pg_node *node)
{
    PG_EACH (child, &node->children) {
        __builtin_prefetch(child->node);
        __builtin_prefetch(&child->node->children.count);
    }
}

typedef PG_VEC(struct pg_node *) pg_nodes;

/* Appends every node but the root, level by level. */
void pg_profile_nodes(struct pg_profile *profile, pg_nodes *ret);
