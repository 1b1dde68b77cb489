/* What the binaries of a build say about the functions that a profile names. Functions go by the profile's name ids.
 *
 * A place is a line offset, or for a probe profile the index of a call probe. The facts about a function come from all
 * of its copies, inlined or not, because a new build inlines differently. */
#pragma once

#include "binary/binary.h"
#include "profile/profile.h"

struct pg_function_facts {
    bool present;
    bool has_namesake; /* one that differs only in its unique suffix */
    uint32_t last_line;
    uint64_t checksum;
};

struct pg_facts {
    struct pg_function_facts *functions; /* by name id */
    struct pg_table places;
};

struct pg_facts_options {
    bool drop_unique_suffixes; /* as the compiler does for a profile that says it has none */
    unsigned threads;
};

void pg_facts_init(struct pg_facts *facts, const struct pg_profile *profile);

/* Adds what one binary says. */
struct pg_error *pg_facts_add(struct pg_facts *facts, struct pg_profile *profile, struct pg_binary *binary,
                              const struct pg_facts_options *options);
void pg_facts_deinit(struct pg_facts *facts);

bool pg_facts_has_code(const struct pg_facts *facts, uint32_t function, uint32_t place);

/* An indirect call may call anything. */
bool pg_facts_may_call(const struct pg_facts *facts, uint32_t function, uint32_t place, uint32_t callee);

/* Some place at which the function calls the callee directly. */
bool pg_facts_find_call(const struct pg_facts *facts, uint32_t function, uint32_t callee, uint32_t *ret);
