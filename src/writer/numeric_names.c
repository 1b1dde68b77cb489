/* The readers take a long decimal number for an MD5, so a function cannot be stored under such a name. */
#include "profile/encoding.h"
#include "writer/formats.h"

struct pg_error *pg_check_numeric_names(const struct pg_outline *outline)
{
    /* The names are sorted, so only the first few can start with a digit. */
    PG_EACH (id, &outline->names) {
        const struct pg_name *name = &outline->profile->names.all.items[*id];
        if ((uint8_t)name->text.data[0] > '9')
            break;
        uint64_t guid;
        if (!name->hashed && pg_name_spells_md5(name->text, &guid))
            return pg_error_hinted(
                PG_ERROR_UNSUPPORTED, PG_HINT_MD5,
                "the name %s would be read back as an MD5\nwrite ext-binary with hashed names instead",
                name->text.data);
    }
    return NULL;
}
