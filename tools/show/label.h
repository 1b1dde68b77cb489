/* The names of nodes, as show and overlap print them. */
#pragma once

#include "profile/outline.h"

/* Ends a line of text with the label. */
void put_label(pg_buffer *out, const struct pg_profile *profile, const struct pg_node *node, unsigned flags);

/* Appends the JSON members "name" and "demangled". */
void put_json_label(pg_buffer *out, const struct pg_profile *profile, const struct pg_node *node, unsigned flags);
