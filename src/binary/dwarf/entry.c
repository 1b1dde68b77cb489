#include "binary/dwarf/entry.h"

void pg_entry_read_attributes(const struct pg_abbrevs *abbrevs, const struct pg_abbrev *abbrev,
                              struct pg_dwarf_format format, struct pg_cursor *in, struct pg_entry *ret)
{
    struct pg_cursor own = *in; /* a copy whose address no call gets stays in registers */
    uint32_t present = 0;
    for (uint32_t i = abbrev->first_field, end = i + abbrev->field_count; i < end; i++) {
        struct pg_field field = abbrevs->fields.items[i];
        pg_cursor_skip(&own, field.skip);
        ret->forms[field.attribute] = field.form.number;
        present |= 1U << field.attribute;
        if (field.form.size != PG_SIZE_VARIES) {
            ret->values[field.attribute] = pg_cursor_fixed(&own, (size_t)field.form.size) | field.implicit;
            continue;
        }
        *in = own;
        ret->values[field.attribute] = pg_form_read_varying(format, in, &ret->forms[field.attribute]);
        own = *in;
    }
    pg_cursor_skip(&own, abbrev->trailing_size);
    *in = own;
    ret->tag = abbrev->tag;
    ret->present = present;
}

bool pg_entry_read(const struct pg_abbrevs *abbrevs, struct pg_dwarf_format format, struct pg_cursor in,
                   struct pg_entry *ret)
{
    ret->offset = pg_cursor_offset(&in);
    uint64_t code = pg_cursor_uleb(&in);
    const struct pg_abbrev *abbrev = code ? pg_abbrevs_find(abbrevs, code) : NULL;
    if (abbrev)
        pg_entry_read_attributes(abbrevs, abbrev, format, &in, ret);
    return abbrev && !in.failed;
}
