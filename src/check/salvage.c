#include "check/salvage.h"

#include "binary/elf/contents.h"
#include "refresh/profile_shapes.h"

/* The releases of clang that do each by default. */
enum { MATCHES_PROBES_SINCE = 18, FOLLOWS_NAMES_SINCE = 21 };

/* clang follows a name only if the function has this many probes, and either its checksum or this many calls. */
enum { LEAST_PROBES = 5, LEAST_CALLS = 3 };

/* Each compiler leaves its name in the section .comment, which strip keeps. Sets *ret to the newest clang there. */
static struct pg_error *find_clang_release(struct pg_binary *binary, uint64_t *ret)
{
    struct pg_str comment = {0};
    PG_TRY(pg_section_contents(binary->elf, pg_elf_section(binary->elf, ".comment"), &comment));
    while (comment.size) {
        uint64_t major;
        pg_str_cut(&comment, "clang version ");
        if (pg_str_eat_decimal(&comment, &major))
            *ret = PG_MAX(*ret, major);
    }
    return NULL;
}

static int32_t shift_of(const struct pg_profile_match *match, size_t feature)
{
    return (int32_t)pg_spot_line(match->spots[feature]) -
           (int32_t)pg_spot_line(match->profiled.features.items[feature].spot);
}

static bool is_found(const struct pg_salvage *salvage, const struct pg_profile_match *match, uint32_t function)
{
    return pg_match_pair(match, function).fate == PG_FATE_SAME_NAME || pg_salvages_name(salvage, function);
}

static bool is_anchor(const struct pg_salvage *salvage, const struct pg_profile_match *match, size_t feature)
{
    uint32_t callee = match->profiled.features.items[feature].callee;
    return callee && match->spots[feature] != PG_NO_SPOT && is_found(salvage, match, callee);
}

/* A probe is found if clang moves it as far as the match does. */
static void find_probes(struct pg_salvage *salvage, const struct pg_profile_match *match, const struct pg_shape *shape)
{
    int32_t shift_before = 0;
    for (size_t first = shape->first, last = shape->first + shape->count, end; first < last; first = end + 1) {
        for (end = first; end < last && !is_anchor(salvage, match, end);)
            end++;
        int32_t shift_after = end < last ? shift_of(match, end) : shift_before;
        for (size_t i = first; i <= end && i < last; i++)
            salvage->finds_probe[i] =
                match->spots[i] != PG_NO_SPOT &&
                shift_of(match, i) == (2 * (i - first) + 1 < end - first ? shift_before : shift_after);
        shift_before = shift_after;
    }
}

static bool may_follow_name(const struct pg_profile_match *match, uint32_t function)
{
    struct pg_pair pair = pg_match_pair(match, function);
    if (!pair.partner || pair.wrapper)
        return false;
    size_t probes = 0, calls = 0;
    struct pg_features features = pg_features_of(&match->profiled, function);
    PG_EACH (feature, &features) {
        probes += !feature->callee;
        calls += feature->callee && pg_match_pair(match, feature->callee).fate == PG_FATE_SAME_NAME;
    }
    return probes >= LEAST_PROBES && (!match->functions[function].is_changed || calls >= LEAST_CALLS);
}

static void follow_names(struct pg_salvage *salvage, const struct pg_profile_match *match)
{
    salvage->follows_name = pg_alloc(match->profiled.all.count, sizeof *salvage->follows_name);
    PG_AUTO_FREE pg_u32s callers = {0};
    for (uint32_t function = 0; function < match->profiled.all.count; function++)
        if (is_found(salvage, match, function))
            pg_vec_push(&callers, function);
    while (callers.count) {
        uint32_t caller = callers.items[--callers.count];
        struct pg_features calls = pg_features_of(&match->profiled, caller);
        struct pg_features built = pg_features_of(&match->built.shapes, pg_match_pair(match, caller).partner);
        PG_EACH (call, &calls) {
            if (!call->callee || is_found(salvage, match, call->callee) || !may_follow_name(match, call->callee))
                continue;
            bool is_direct = !built.count;
            PG_EACH (feature, &built)
                is_direct |= feature->callee == pg_match_pair(match, call->callee).partner;
            salvage->follows_name[call->callee] = is_direct;
            if (is_direct)
                pg_vec_push(&callers, call->callee);
        }
    }
}

struct pg_error *pg_salvage_init(struct pg_salvage *salvage, const struct pg_profile_match *match,
                                 const pg_target_build *target)
{
    if (!match->profile->kind.probes)
        return NULL;
    uint64_t release = 0;
    PG_EACH (binary, target)
        PG_TRY(find_clang_release(*binary, &release));
    if (release && release < MATCHES_PROBES_SINCE)
        return NULL;
    if (!release || release >= FOLLOWS_NAMES_SINCE)
        follow_names(salvage, match);
    salvage->finds_probe = pg_alloc(match->profiled.features.count + 1, sizeof *salvage->finds_probe);
    for (size_t function = 0; function < match->profiled.all.count; function++)
        if (match->functions[function].is_changed)
            find_probes(salvage, match, &match->profiled.all.items[function]);
    return NULL;
}

void pg_salvage_deinit(struct pg_salvage *salvage)
{
    free(salvage->follows_name);
    free(salvage->finds_probe);
}

bool pg_salvages_probe(const struct pg_salvage *salvage, const struct pg_profile_match *match, uint32_t function,
                       pg_location location, uint32_t callee)
{
    const struct pg_feature *feature = pg_features_find(pg_features_of(&match->profiled, function),
                                                        pg_spot_in_profile(match->profile, location), callee);
    return feature && salvage->finds_probe && salvage->finds_probe[feature - match->profiled.features.items];
}
