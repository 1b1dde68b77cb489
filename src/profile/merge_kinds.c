#include "profile/merge_kinds.h"

#include "profile/merge.h"

struct pg_error *pg_merged_kind_add(struct pg_merged_kind *merged, struct pg_profile_kind added, bool states_kind,
                                    const char *name, pg_warnings *warnings)
{
    struct pg_profile_kind *kind = &merged->kind;
    if (!merged->first) {
        merged->first = name;
        *kind = added;
    }
    PG_TRY(pg_kinds_check("merge", *kind, merged->first, added, name));
    if (states_kind && !merged->first_stated) {
        merged->first_stated = name;
        kind->flow_sensitive = added.flow_sensitive;
    }
    if (states_kind && kind->flow_sensitive != added.flow_sensitive)
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "cannot merge profiles of different kinds\n"
                            "only one of %s and %s has flow-sensitive discriminators\n"
                            "use profiles of binaries that were built alike",
                            merged->first_stated, name);
    if (kind->preinlined != added.preinlined && !merged->warned_of_preinlining) {
        merged->warned_of_preinlining = true;
        pg_warn(warnings,
                "only one of %s and %s is marked as pre-inlined\n"
                "the result is, so clang will follow its inlining decisions",
                merged->first, name);
    }
    kind->preinlined |= added.preinlined;
    return NULL;
}
