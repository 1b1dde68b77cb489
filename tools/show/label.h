/* The names of nodes, as show and overlap print them. */
#pragma once

#include "base/json.h"
#include "profile/outline.h"

/* Ends a line of text with the label. */
void put_label(pg_buffer *out, const struct pg_profile *profile, const struct pg_node *node, unsigned flags);

/* Adds the members "name" and "demangled" to the open object. */
void put_json_label(struct pg_json *json, const struct pg_profile *profile, const struct pg_node *node, unsigned flags);
