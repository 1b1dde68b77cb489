/* What a conversion of stores says about each stored build. */
#pragma once

#include "base/json.h"
#include "convert/conversion.h"

void say_builds(const struct pg_conversion *conversion);

/* The member "builds" of the statistics. */
void put_builds(const struct pg_conversion *conversion, struct pg_json *json);
