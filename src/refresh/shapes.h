/* The shapes of a program's functions: the places at which each has code, and what it calls there. A profile and a
 * build are both reduced to this form, so that they can be compared.
 *
 * A shape is the union of all copies of its function, inlined or not, because each build inlines differently. */
#pragma once

#include "base/location.h"
#include "base/names.h"
#include "profile/gcc_details.h"

/* A line offset or a probe's index in the upper 16 bits, and the base of the discriminator in the lower ones. */
typedef uint32_t pg_spot;

#define PG_NO_SPOT UINT32_MAX

static inline uint32_t pg_spot_line(pg_spot spot)
{
    return spot >> 16;
}

static inline uint32_t pg_spot_discriminator(pg_spot spot)
{
    return spot & UINT16_MAX;
}

/* Offsets from this one on have wrapped around. They belong to code from above the function's first line, such as a
 * Rust macro's, or to code without a line. They change whenever the function moves in its file. */
#define PG_FIRST_OUTER_SPOT (UINT32_C(1) << 31)

/* PG_NO_SPOT for a place that does not fit. Such a place is never moved. */
static inline pg_spot pg_spot_of(uint32_t line, uint32_t discriminator)
{
    return line < UINT16_MAX ? line << 16 | (discriminator & UINT16_MAX) : PG_NO_SPOT;
}

enum pg_feature_flag {
    PG_FEATURE_RAN = 1,            /* the profile has a count above 0 */
    PG_FEATURE_INLINED = 2,        /* the callee is inlined in some copy */
    PG_FEATURE_CALLS_ANYTHING = 4, /* the build has an indirect call */
    PG_FEATURE_CALLS_OUTSIDE = 8,  /* the build has a call whose callee is not known */
    PG_FEATURE_BLOCK_PROBE = 16,
};

/* Code at a spot or, unless `callee` is 0, a call there. Functions go by the ids of their names. */
struct pg_feature {
    uint32_t function;
    pg_spot spot;
    uint32_t callee, flags;
};

struct pg_shape {
    uint32_t first, count; /* its features, once the shapes are finished */
    uint64_t checksum;     /* of its pseudo-probes, or 0 */
    uint64_t weight;       /* in a profile, the sum of the counts of its lines */
    bool is_present;
    bool has_probes;          /* in a build: its features are those of its pseudo-probes */
    bool has_other_checksums; /* namesakes differ, so its features are those of several functions */
};

/* Set `names` and `gcc`, which are borrowed, and leave the rest zero. */
struct pg_shapes {
    struct pg_names *names;
    struct pg_gcc_details *gcc;
    PG_VEC(struct pg_shape) all;        /* by name id */
    PG_VEC(struct pg_feature) features; /* once finished, by function, spot and callee */
    struct pg_table feature_index;
    struct pg_table checksums; /* a set of each checksum with its function */
    struct pg_table
        borrowed_spots; /* in a build, a set of each function with the lines of others that its contexts may count */
};

void pg_shapes_deinit(struct pg_shapes *shapes);

/* Marks the function as present. The pointer is valid until the next function is added. */
struct pg_shape *pg_shapes_add(struct pg_shapes *shapes, uint32_t function);
void pg_shapes_add_checksum(struct pg_shapes *shapes, uint32_t function, uint64_t checksum);

/* A feature that is added again gains the flags. One at PG_NO_SPOT is ignored. */
void pg_shapes_add_feature(struct pg_shapes *shapes, struct pg_feature feature);

/* Sorts the features. Afterwards nothing may be added, and the functions below may be used. */
void pg_shapes_finish(struct pg_shapes *shapes);

struct pg_features {
    const struct pg_feature *items;
    size_t count;
};

static inline struct pg_features pg_features_of(const struct pg_shapes *shapes, uint32_t function)
{
    const struct pg_shape *shape = &shapes->all.items[function];
    return (struct pg_features){shape->count ? shapes->features.items + shape->first : NULL, shape->count};
}

/* The features from the spot `first` through `last`. */
struct pg_features pg_features_within(struct pg_features features, pg_spot first, pg_spot last);

static inline struct pg_features pg_features_on_line(struct pg_features features, pg_spot spot)
{
    return pg_features_within(features, spot & ~(pg_spot)UINT16_MAX, spot | UINT16_MAX);
}

/* Those on the function's own lines. */
static inline struct pg_features pg_inner_features(struct pg_features features)
{
    return pg_features_within(features, 0, PG_FIRST_OUTER_SPOT - 1);
}

/* NULL when absent. */
const struct pg_feature *pg_features_find(struct pg_features features, pg_spot spot, uint32_t callee);

static inline bool pg_shapes_have_checksum(const struct pg_shapes *shapes, uint32_t function, uint64_t checksum)
{
    return pg_table_get(&shapes->checksums, checksum, function);
}
