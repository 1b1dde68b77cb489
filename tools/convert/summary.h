/* Telling in words what a conversion did. */
#pragma once

#include "convert/conversion.h"

/* For each product: what was read, what was dropped and why, what was written, and how to use it. */
void say_conversion(const struct pg_conversion *conversion, bool with_details);
