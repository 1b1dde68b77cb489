/* What a conversion knows of the tools that arrange code after profile-guided optimisation. */
#pragma once

#include "convert/product.h"

/* The optimisations that BOLT's manual recommends. Without relocations, it cannot move or split functions. */
const char *pg_bolt_flags(bool has_relocations);

/* As pg_products_combine, for layouts. Propeller gets one pair of files for all the binaries, as
 * writer/propeller/function_groups.h describes. BOLT takes one binary at a time, so the others are removed with a
 * warning. */
void pg_layouts_combine(pg_products *products, const struct pg_request *request, pg_warnings *warnings);
