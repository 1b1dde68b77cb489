#include "check/removed_probes.h"

#include "binary/elf/contents.h"

/* clang gives a build with a profile by lines discriminators of the ordinary kind, and also a build that ignores a
 * profile by probes because it has none. */
struct pg_error *pg_removed_probes_add(struct pg_removed_probes *removed, struct pg_binary *binary,
                                       struct pg_binary_traits traits, bool seems_optimized)
{
    if (!traits.lacks_probes)
        return NULL;
    struct pg_elf *elf = binary->elf;
    struct pg_str section = {0};
    PG_TRY(pg_section_contents(elf, pg_elf_section(elf, PG_LLVM_STATS_SECTION), &section));
    uint64_t samples_before = removed->staleness.samples;
    if (!pg_llvm_stats_read(section, &removed->staleness))
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: section " PG_LLVM_STATS_SECTION " is damaged\nbuild the binary again", elf->path);
    bool has_staleness = removed->staleness.samples != samples_before;
    if (has_staleness || traits.has_probe_discriminators || (seems_optimized && !traits.has_line_discriminators)) {
        removed->were_removed = true;
        removed->lacks_staleness |= !has_staleness;
    }
    return NULL;
}

/* clang inlines a call for the profile's sake only at a site where the profile has that callee, or where it has moved
 * such a site to in a stale function. So a function is stale if it has inlined a callee at none of the profile's sites.
 */
bool pg_has_other_call_probes(const struct pg_profile_match *match, uint32_t function)
{
    struct pg_features profiled = pg_features_of(&match->profiled, function);
    struct pg_features built = pg_features_of(&match->built.shapes, pg_match_pair(match, function).partner);
    PG_EACH (inlinee, &profiled) {
        uint32_t callee = pg_match_pair(match, inlinee->callee).partner;
        if (!(inlinee->flags & PG_FEATURE_INLINED) || !callee || pg_features_find(built, inlinee->spot, callee))
            continue;
        bool has_index = false, agrees = false;
        PG_EACH (call, &built) {
            has_index |= call->callee == callee && call->spot;
            agrees |= call->callee == callee && pg_features_find(profiled, call->spot, inlinee->callee);
        }
        if (has_index && !agrees)
            return true;
    }
    return false;
}
