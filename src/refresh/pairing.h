/* Decides which function of a new program each function of an old one has become.
 *
 * Functions that kept their names are paired first. The others are paired in rounds, from the strongest evidence to the
 * weakest: the less of a name is left, the more alike the shapes must be. A round looks either at what the paired
 * callers now call, or at all unpaired functions. Each new pair is evidence about its callers and callees, so the
 * rounds start over after any success. That is how the many instances of a Rust generic, whose names differ only in a
 * hash, are told apart.
 *
 * Two functions are paired only if each is clearly the other's best candidate. */
#pragma once

#include "profile/profile.h"
#include "refresh/align.h"

/* What became of a function of the profile. */
enum pg_fate {
    PG_FATE_SAME_NAME,
    PG_FATE_NEW_SUFFIX,    /* clang's unique suffix changed, came or went */
    PG_FATE_NEW_HASH,      /* of a Rust name */
    PG_FATE_NEW_SIGNATURE, /* its parameters or template arguments */
    PG_FATE_MOVED,         /* to another file, namespace or class */
    PG_FATE_RENAMED,
    PG_FATE_AMBIGUOUS, /* several candidates fit equally well */
    PG_FATE_GONE,
    PG_FATE_COUNT,
};

struct pg_pair {
    uint32_t partner; /* in the new program, or 0 */
    enum pg_fate fate;
    bool by_callers; /* a caller's call led to the partner, and not only its name and shape */

    /* Unless this is 0, the function's body has moved to the partner, and its callers now call this wrapper. */
    uint32_t wrapper;
    pg_spot wrapper_call;
};

/* A zeroed struct is empty. */
struct pg_pairing {
    struct pg_shape_comparison comparison;
    struct pg_pair *pairs; /* by old name id */
    uint32_t *old_tokens, *new_tokens;
};

/* `same_names` has for each old name id the new function of that name, or 0. The shapes must outlive the pairing. */
void pg_pairing_init(struct pg_pairing *pairing, const struct pg_shapes *old, const struct pg_shapes *new,
                     struct pg_profile_kind kind, const uint32_t *same_names);
void pg_pairing_deinit(struct pg_pairing *pairing);
