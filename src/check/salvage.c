#include "check/salvage.h"

#include "binary/elf/contents.h"
#include "refresh/profile_shapes.h"

/* The releases of clang that do each by default. */
enum { MATCHES_PROBES_SINCE = 18, FOLLOWS_NAMES_SINCE = 21 };

/* clang follows a name only if the function has this many probes, and either its checksum or this many calls. */
enum { LEAST_PROBES = 5, LEAST_CALLS = 3 };

/* A function with more pairs of calls than this is judged as if it had no calls. */
enum { MOST_CELLS = 16 << 20 };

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

/* A call of the profile that clang pairs with one of the build. */
struct anchor {
    size_t feature;
    int32_t shift;
};

typedef PG_VEC(struct anchor) anchor_list;
typedef PG_VEC(const struct pg_feature *) call_list;

/* clang takes the longest common subsequence of the callees' names, and disregards where the calls are. So a call can
 * be paired with an earlier one of the same function that the profile does not list. */
static void find_anchors(const struct pg_salvage *salvage, const struct pg_profile_match *match, uint32_t function,
                         anchor_list *ret)
{
    PG_AUTO_FREE call_list old = {0}, new = {0};
    struct pg_features profiled = pg_features_of(&match->profiled, function);
    struct pg_features built = pg_features_of(&match->built.shapes, pg_match_pair(match, function).partner);
    PG_EACH (call, &profiled)
        if (call->callee && is_found(salvage, match, call->callee))
            pg_vec_push(&old, call);
    PG_EACH (call, &built)
        if (call->callee && call->spot)
            pg_vec_push(&new, call);
    const size_t width = new.count + 1;
    if (old.count > MOST_CELLS / width)
        return;

    /* A cell has the length of the subsequence from its two calls on. */
    PG_AUTO_FREE uint32_t *lengths = pg_alloc((old.count + 1) * width, sizeof *lengths);
    for (size_t row = old.count; row--;) {
        uint32_t callee = pg_match_pair(match, old.items[row]->callee).partner;
        for (size_t column = new.count; column--;) {
            uint32_t *cell = &lengths[row * width + column];
            *cell = new.items[column]->callee == callee ? cell[width + 1] + 1 : PG_MAX(cell[1], cell[width]);
        }
    }
    for (size_t row = 0, column = 0; row < old.count && column < new.count;) {
        const struct pg_feature *before = old.items[row], *after = new.items[column];
        const uint32_t *cell = &lengths[row * width + column];
        bool is_pair = after->callee == pg_match_pair(match, before->callee).partner;
        if (is_pair)
            pg_vec_push(ret, (struct anchor){(size_t)(before - match->profiled.features.items),
                                             (int32_t)pg_spot_line(after->spot) - (int32_t)pg_spot_line(before->spot)});
        row += is_pair || cell[1] < cell[width];
        column += is_pair || cell[1] >= cell[width];
    }
}

/* A probe is found if clang moves it as far as the match does. */
static void find_probes(struct pg_salvage *salvage, const struct pg_profile_match *match, uint32_t function)
{
    PG_AUTO_FREE anchor_list anchors = {0};
    find_anchors(salvage, match, function, &anchors);
    const struct pg_shape *shape = &match->profiled.all.items[function];
    struct anchor before = {shape->first, 0};
    for (size_t i = shape->first, next = 0; i < shape->first + shape->count; i++) {
        if (next < anchors.count && anchors.items[next].feature == i)
            before = anchors.items[next++];
        bool is_nearer_to_next = next < anchors.count && anchors.items[next].feature - i <= i - before.feature + 1;
        salvage->finds_probe[i] =
            match->spots[i] != PG_NO_SPOT &&
            shift_of(match, i) == (is_nearer_to_next && before.feature != i ? anchors.items[next] : before).shift;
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
    for (uint32_t function = 0; function < match->profiled.all.count; function++)
        if (match->functions[function].is_changed)
            find_probes(salvage, match, function);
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
