/* What a conversion knows of the tools that arrange code after profile-guided optimisation. */
#pragma once

#include "convert/product.h"

/* The optimisations that BOLT's manual recommends. */
#define PG_BOLT_FLAGS "-reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -split-all-cold -split-eh"

/* As pg_products_combine, for layouts. Propeller's files of several binaries become one pair, in which a name has the
 * layout from the most sampled binary. BOLT takes one binary at a time, so the others are removed with a warning. */
void pg_layouts_combine(pg_products *products, enum pg_format format, pg_warnings *warnings);
