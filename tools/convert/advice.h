/* The closing advice: how to give a profile to the compiler that built the binary. */
#pragma once

#include "convert/product.h"

/* Says which flag takes the profile at `output`, or else which format that compiler needs. */
void say_advice(const struct pg_product *product, const struct pg_write_options *written, const char *output);

/* The same for a layout. */
void say_layout_advice(const struct pg_product *product, const struct pg_request *request, const char *output);
