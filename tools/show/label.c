#include "label.h"

#include "base/quote.h"

void put_label(pg_buffer *out, const struct pg_profile *profile, const struct pg_node *node, unsigned flags)
{
    PG_AUTO_FREE pg_buffer label = {0};
    pg_buffer_label(&label, profile, node, flags);
    pg_buffer_printable(out, pg_buffer_str(&label));
    pg_vec_push(out, '\n');
}

void put_json_label(struct pg_json *json, const struct pg_profile *profile, const struct pg_node *node, unsigned flags)
{
    PG_AUTO_FREE pg_buffer label = {0};
    for (int demangled = 0; demangled < 2; demangled++) {
        label.count = 0;
        pg_buffer_label(&label, profile, node, (flags & PG_LABEL_CONTEXT) | (demangled ? PG_LABEL_DEMANGLED : 0u));
        pg_json_string(json, demangled ? "demangled" : "name", pg_buffer_str(&label));
    }
}
