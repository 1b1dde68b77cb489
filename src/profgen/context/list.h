/* The nodes of a profile with full contexts, as arrays, so that work on them can be divided between threads. */
#pragma once

#include "profile/profile.h"

/* Every node but the root is listed, each before its children, and siblings in the order of LLVM's context trie. A
 * zeroed list is empty. */
struct pg_context_list {
    size_t count;
    struct pg_node **nodes;
    uint32_t *names;
    uint32_t *depths; /* 0 at the top level */
};

/* Makes room in a zeroed list, which the caller then fills. */
void pg_context_list_init(struct pg_context_list *list, size_t count);

/* Fills a zeroed list by walking the profile. */
void pg_context_list_of(struct pg_context_list *list, struct pg_profile *profile);

void pg_context_list_deinit(struct pg_context_list *list);
