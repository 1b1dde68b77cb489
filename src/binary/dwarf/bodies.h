/* Getting the bodies of a binary: many in one parallel pass, or one at a time. */
#pragma once

#include "binary/dwarf/body.h"
#include "binary/dwarf/debug.h"

/* The body is valid only during the call, but its subprogram and its names live as long as the binary. No two calls
 * run at once with the same `worker`, which is below the number of threads. */
typedef struct pg_error *pg_body_visitor(void *context, unsigned worker, const struct pg_body *body);

/* Visits each body that overlaps one of the wanted ranges once, in no particular order. The ranges must rise and may
 * not overlap. This works a unit at a time and keeps nothing, so it takes little memory however large the binary is.
 * If `with_details`, each body's line table has the details of its rows. */
struct pg_error *pg_bodies_visit(struct pg_debug *debug, const pg_ranges *wanted, bool with_details, unsigned threads,
                                 pg_body_visitor *visit, void *context);

/* Reads the body on first use, from any thread. It and its unit's line table are then kept until the binary is closed.
 * *ret is NULL outside every function. */
struct pg_error *pg_body_at(struct pg_debug *debug, uint32_t pc, const struct pg_body **ret);
