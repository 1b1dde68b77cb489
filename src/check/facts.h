/* What the binaries of a build say about the functions that a profile names. Functions go by the profile's name ids.
 *
 * A place is a line offset, or for a probe profile the index of a call probe. The facts about a function come from all
 * of its copies, inlined or not, because a new build inlines differently.
 *
 * Under "-mllvm -sample-profile-remove-probe", clang 22 drops the probes and their checksums once it has applied a
 * profile by probes. Only the calls that it inlined because of the profile keep their indexes, in their discriminators.
 */
#pragma once

#include "binary/binary.h"
#include "check/llvm_stats.h"
#include "profile/profile.h"

struct pg_function_facts {
    bool present;
    bool has_namesake; /* one that differs only in its unique suffix */
    bool lost_probes;  /* it is in a binary whose probes were removed */
    uint32_t last_line;
    uint64_t checksum;
};

struct pg_facts {
    struct pg_function_facts *functions; /* by name id */
    struct pg_table places;
    struct pg_staleness staleness; /* as clang found it, in the binaries whose probes were removed */
    bool lacks_staleness;          /* one such binary does not say */
};

struct pg_facts_options {
    bool drop_unique_suffixes; /* as the compiler does for a profile that says it has none */
    bool seems_optimized;      /* the binary shows signs of having been built with some profile */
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
