/* One profile of several binaries, such as a program and its libraries, so that one flag serves a whole build. */
#pragma once

#include "convert/product.h"

/* Takes products that still have their profiles, and adds those to the profile of the most sampled binary whose
 * compiler reads the format. That product moves to the end of the list, and the others are marked as combined with it.
 * A profile of another kind, or for another compiler, is removed with a warning. Different functions of one name are
 * dropped, as namesakes.h describes. */
struct pg_error *pg_products_combine(pg_products *products, const struct pg_request *request, pg_warnings *warnings);

/* As pg_products_combine, for layouts. Propeller gets one pair of files for all the binaries, as
 * writer/propeller/function_groups.h describes. BOLT takes one binary at a time, so the others are removed with a
 * warning. */
void pg_layouts_combine(pg_products *products, const struct pg_request *request, pg_warnings *warnings);
