/* Refuses the profiles that the readers would refuse, or would take for other profiles. */
#include "profile/encoding.h"
#include "writer/formats.h"

static size_t count_children(const struct pg_outline *outline, const struct pg_outline_entry *parent)
{
    const struct pg_outline_entry *entries = outline->entries.items;
    size_t count = 0;
    for (const struct pg_outline_entry *child = parent + 1; child < entries + parent->end; child = entries + child->end)
        count++;
    return count;
}

/* Counts over all the discriminators of a line, because the gcc format does not keep those in order. */
static bool has_too_many_targets(const struct pg_node *node)
{
    const struct pg_call *calls = node->calls.items;
    for (size_t i = PG_MAX_FANOUT; i < node->calls.count; i++)
        if (pg_location_line(calls[i].location) == pg_location_line(calls[i - PG_MAX_FANOUT].location))
            return true;
    return false;
}

struct pg_error *pg_check_fanout(const struct pg_outline *outline)
{
    PG_EACH (entry, &outline->entries) {
        const struct pg_node *node = entry->node;
        bool too_many_children = node->children.count > PG_MAX_FANOUT && count_children(outline, entry) > PG_MAX_FANOUT;
        if (too_many_children || has_too_many_targets(node))
            return pg_error_new(PG_ERROR_UNSUPPORTED,
                                "%s has more than %d %s, so the profile could not be read back\n"
                                "use fewer inputs, and only those of one program",
                                pg_names_text(&outline->profile->names, node->name).data, PG_MAX_FANOUT,
                                too_many_children ? "inlinees or callee contexts" : "call targets on one line");
    }
    return NULL;
}

struct pg_error *pg_check_numeric_names(const struct pg_outline *outline)
{
    PG_EACH (id, &outline->names) {
        const struct pg_name *name = &outline->profile->names.all.items[*id];
        uint64_t guid;
        if (!name->hashed && pg_name_spells_md5(name->text, &guid))
            return pg_error_hinted(
                PG_ERROR_UNSUPPORTED, PG_HINT_MD5,
                "the name %s would be read back as an MD5\nwrite ext-binary with hashed names instead",
                name->text.data);
    }
    return NULL;
}
