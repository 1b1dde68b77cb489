#include "check/check.h"

#include "base/sort.h"
#include "check/layouts.h"
#include "check/plain_names.h"
#include "check/removed_probes.h"
#include "check/salvage.h"
#include "check/worth.h"
#include "os/input.h"
#include "profile/count_changes.h"
#include "reader/reader.h"
#include "refresh/profile_shapes.h"

/* In place of a cause, when all is well. */
#define NOT_LOST PG_LOSS_CAUSES

struct function_tally {
    uint64_t lost[PG_LOSS_CAUSES];
    uint64_t harm[PG_LOSS_CAUSES]; /* that its misplaced counts do */
    const struct pg_node *node;
    enum pg_loss_cause of_name; /* why the compiler does not find it */
    bool has_other_probes;      /* its probes were removed, but its inlined calls show that they have changed */
};

struct checker {
    struct pg_check *result;
    struct pg_profile_match match;
    struct pg_salvage salvage;
    struct pg_worth worth;
    struct pg_removed_probes removed;
    bool drops_unique_suffixes;     /* as clang does for a profile that says it has none */
    struct function_tally *tallies; /* by name id */
    uint64_t unchecked;             /* the weight that applies in functions whose probes were removed */
};

static void checker_deinit(struct checker *checker)
{
    free(checker->tallies);
    pg_worth_deinit(&checker->worth);
    pg_salvage_deinit(&checker->salvage);
    pg_match_deinit(&checker->match);
}

static const struct pg_shape *built_shape(const struct checker *checker, uint32_t function)
{
    return &checker->match.built.shapes.all.items[pg_match_pair(&checker->match, function).partner];
}

static enum pg_loss_cause judge_name(const struct checker *checker, uint32_t function)
{
    const struct pg_profile_match *match = &checker->match;
    struct pg_pair pair = pg_match_pair(match, function);
    if (!pair.partner)
        return PG_LOSS_ABSENT;
    struct pg_str name = pg_names_text(&match->built.names, pair.partner), plain = pg_name_without_unique_suffix(name);
    if (checker->drops_unique_suffixes && plain.size != name.size && pair.fate <= PG_FATE_NEW_SUFFIX)
        return pg_guid_of(plain) == pg_name_guid(&match->profile->names.all.items[function]) ? NOT_LOST
                                                                                             : PG_LOSS_SUFFIX;
    switch (pair.fate) {
    case PG_FATE_SAME_NAME: return NOT_LOST;
    case PG_FATE_NEW_SUFFIX: return PG_LOSS_SUFFIX;
    case PG_FATE_NEW_HASH: return PG_LOSS_HASH;
    case PG_FATE_NEW_SIGNATURE: return PG_LOSS_SIGNATURE;
    default: return PG_LOSS_ABSENT;
    }
}

static void judge_functions(struct checker *checker)
{
    const struct pg_profile_match *match = &checker->match;
    checker->tallies = pg_alloc(match->profiled.all.count, sizeof *checker->tallies);
    for (uint32_t function = 1; function < match->profile->names.all.count; function++) {
        struct function_tally *tally = &checker->tallies[function];
        tally->of_name = judge_name(checker, function);
        if (!match->profile->kind.probes || !pg_match_pair(match, function).partner ||
            built_shape(checker, function)->checksum)
            continue;
        if (!checker->removed.were_removed)
            tally->of_name = PG_LOSS_NO_PROBES;

        /* Where clang has recorded its own findings, those count instead. */
        tally->has_other_probes = checker->removed.lacks_staleness && pg_has_other_call_probes(match, function);
    }
}

/* Whether a line that has a call has changed by itself, between two lines that stay. */
static bool is_moved_call(const struct pg_profile_match *match, uint32_t function, pg_location location)
{
    struct pg_features all = pg_features_of(&match->profiled, function);
    struct pg_features line = pg_features_on_line(all, pg_spot_in_profile(match->profile, location));
    bool has_call = false;
    PG_EACH (feature, &line)
        has_call |= feature->callee != 0;
    if (!has_call)
        return false;
    size_t first = (size_t)(line.items - all.items), end = first + line.count;
    const pg_spot *spots = match->spots + match->profiled.all.items[function].first;
    return (!first || spots[first - 1] == all.items[first - 1].spot) &&
           (end == all.count || spots[end] == all.items[end].spot);
}

/* Why the compiler does not find a line or, unless `callee` is 0, an inlinee of a function that it has found. */
static enum pg_loss_cause judge_place(const struct checker *checker, const struct pg_node *node, pg_location location,
                                      uint32_t callee, bool *is_salvaged)
{
    const struct pg_profile_match *match = &checker->match;
    if (checker->tallies[node->name].has_other_probes)
        return PG_LOSS_CHECKSUM;
    if (pg_match_has_other_checksum(match, node)) {
        *is_salvaged = true;
        return pg_salvages_probe(&checker->salvage, match, node->name, location, callee) ? NOT_LOST : PG_LOSS_CHECKSUM;
    }
    pg_location moved;
    if (pg_match_location(match, node, location, callee, &moved) && moved == location)
        return NOT_LOST;
    if (!callee && pg_spot_in_profile(match->profile, location) >= PG_FIRST_OUTER_SPOT)
        return NOT_LOST; /* most such code has no line, and the compiler never looks it up */
    if (callee && !pg_match_pair(match, callee).partner)
        return NOT_LOST; /* the loss is the callee's */
    return is_moved_call(match, node->name, location) ? PG_LOSS_CALL_SITE : PG_LOSS_SHIFT;
}

static void add_weight(struct checker *checker, const struct pg_node *culprit, enum pg_loss_cause cause,
                       bool is_salvaged, uint64_t weight)
{
    struct pg_check *result = checker->result;
    pg_count_add(&result->weight, weight);
    if (cause == NOT_LOST) {
        pg_count_add(&result->applied, weight);
        pg_count_add(&result->salvaged, is_salvaged ? weight : 0);
        if (checker->match.profile->kind.probes && !built_shape(checker, culprit->name)->checksum)
            pg_count_add(&checker->unchecked, weight);
    } else if (weight) {
        pg_count_add(&result->lost[cause], weight);
        pg_count_add(&checker->tallies[culprit->name].lost[cause], weight);
        checker->tallies[culprit->name].node = culprit;
    }
}

/* A function that the compiler does not find is merely compiled as if there were no profile. */
static void add_harm(struct checker *checker, const struct pg_node *culprit, enum pg_loss_cause cause, uint64_t harm)
{
    struct function_tally *tally = &checker->tallies[culprit->name];
    if (!harm || (cause != PG_LOSS_CHECKSUM && cause != PG_LOSS_SHIFT && cause != PG_LOSS_CALL_SITE))
        return;
    pg_count_add(&tally->harm[cause], harm);
    tally->node = culprit;
}

static bool is_found(const struct checker *checker, uint32_t function)
{
    enum pg_loss_cause cause = checker->tallies[function].of_name;
    return cause == NOT_LOST || (cause != PG_LOSS_NO_PROBES && pg_salvages_name(&checker->salvage, function));
}

/* Inlining a call pays only if the compiler also finds the callee's counts. */
static void weigh_calls(struct checker *checker, const struct pg_node *node, bool is_caller_salvaged)
{
    struct pg_profile *profile = &checker->result->profile;
    PG_EACH (call, &node->calls) {
        bool is_salvaged = is_caller_salvaged;
        enum pg_loss_cause cause = is_found(checker, node->name)
                                       ? judge_place(checker, node, call->location, 0, &is_salvaged)
                                       : checker->tallies[node->name].of_name;
        const struct pg_node *culprit = node, *callee = pg_node_find(profile, &profile->root, 0, call->name);
        if (cause == NOT_LOST && callee && !is_found(checker, call->name)) {
            cause = checker->tallies[call->name].of_name;
            culprit = callee;
        }
        is_salvaged |= checker->tallies[call->name].of_name != NOT_LOST && is_found(checker, call->name);
        add_weight(checker, culprit, cause, is_salvaged, pg_worth_of_call(&checker->worth, node, call));
    }
}

/* An inlinee's counts are reached only through its caller. Those of a full context fall back to the function. */
static void weigh(struct checker *checker, const struct pg_node *node, bool is_caller_salvaged)
{
    enum pg_loss_cause of_name = checker->tallies[node->name].of_name;
    const bool has_name = is_found(checker, node->name), follows_name = has_name && of_name != NOT_LOST;
    PG_EACH (line, &node->lines) {
        bool is_salvaged = is_caller_salvaged || follows_name;
        enum pg_loss_cause cause = has_name ? judge_place(checker, node, line->location, 0, &is_salvaged) : of_name;
        add_weight(checker, node, cause, is_salvaged, line->count);
        add_harm(checker, node, cause, pg_harm_of_misplaced_line(line));
    }
    weigh_calls(checker, node, is_caller_salvaged || follows_name);
    PG_EACH (child, &node->children) {
        const struct pg_node *callee = child->node;
        bool is_salvaged = is_caller_salvaged || follows_name;
        enum pg_loss_cause cause =
            has_name ? judge_place(checker, node, callee->site, callee->name, &is_salvaged) : of_name;
        if (checker->match.profile->kind.contexts) {
            weigh(checker, callee, false);
        } else if (cause == NOT_LOST) {
            weigh(checker, callee, is_salvaged);
        } else {
            add_weight(checker, node, cause, false, pg_worth_of_tree(&checker->worth, callee));
            add_harm(checker, node, cause, pg_harm_of_misplaced_inlinee(&checker->worth, callee));
        }
    }
}

static uint64_t scaled(uint64_t value, uint64_t part, uint64_t whole)
{
    return whole ? (uint64_t)((unsigned __int128)value * part / whole) : 0;
}

/* Harm cancels what other parts of the profile gain, and counts as a loss of its function. Wrong counts are taken to
 * cost a function at most as much as the right ones would gain. */
static void subtract_harm(struct checker *checker)
{
    struct pg_check *result = checker->result;
    uint64_t all_harm = 0;
    for (size_t function = 0; function < checker->match.profiled.all.count; function++) {
        struct function_tally *tally = &checker->tallies[function];
        for (enum pg_loss_cause cause = 0; cause < PG_LOSS_CAUSES; cause++) {
            tally->harm[cause] = PG_MIN(tally->harm[cause], tally->lost[cause]);
            pg_count_add(&all_harm, tally->harm[cause]);
        }
    }
    const uint64_t applied = result->applied, cancelled = PG_MIN(all_harm, applied);
    for (size_t function = 0; function < checker->match.profiled.all.count; function++) {
        struct function_tally *tally = &checker->tallies[function];
        for (enum pg_loss_cause cause = 0; cause < PG_LOSS_CAUSES; cause++) {
            uint64_t harm = PG_MIN(scaled(tally->harm[cause], cancelled, all_harm), result->applied);
            result->applied -= harm;
            pg_count_add(&result->lost[cause], harm);
            pg_count_add(&tally->lost[cause], harm);
        }
    }
    result->salvaged = scaled(result->salvaged, result->applied, applied);
}

/* clang's own figures do not name the stale functions. It is taken to have salvaged as much of them as of their calls,
 * and half if no call has moved to guide it. */
static void subtract_staleness(struct checker *checker)
{
    struct pg_staleness staleness = checker->removed.staleness;
    struct pg_check *result = checker->result;
    if (checker->removed.lacks_staleness)
        pg_warn(&result->warnings,
                "the build's pseudo-probes were removed, so a change of control flow can go unnoticed\n"
                "build with -mllvm -persist-profile-staleness, and clang records such changes in the binary");
    uint64_t stale = scaled(checker->unchecked, PG_MIN(staleness.stale_samples, staleness.samples), staleness.samples);
    uint64_t moved_calls = staleness.recovered_calls;
    pg_count_add(&moved_calls, staleness.lost_calls);
    uint64_t salvaged = moved_calls ? scaled(stale, staleness.recovered_calls, moved_calls) : stale / 2;
    result->applied -= stale - salvaged;
    pg_count_add(&result->salvaged, salvaged);
    result->salvaged = PG_MIN(result->salvaged, result->applied);
    pg_count_add(&result->lost[PG_LOSS_CHECKSUM], stale - salvaged);
}

static struct pg_loss loss_of(struct checker *checker, uint32_t function)
{
    const struct function_tally *tally = &checker->tallies[function];
    const struct pg_profile_match *match = &checker->match;
    struct pg_loss loss = {.node = tally->node};
    for (enum pg_loss_cause cause = 0; cause < PG_LOSS_CAUSES; cause++) {
        pg_count_add(&loss.weight, tally->lost[cause]);
        loss.cause = tally->lost[cause] > tally->lost[loss.cause] ? cause : loss.cause;
    }
    struct pg_features features = pg_features_of(&match->profiled, function);
    PG_EACH (feature, &features) {
        pg_spot spot = match->spots[feature - match->profiled.features.items];
        if (loss.cause == PG_LOSS_SHIFT && !loss.shift && spot != PG_NO_SPOT) {
            loss.line = pg_spot_line(feature->spot);
            loss.shift = (int32_t)pg_spot_line(spot) - (int32_t)loss.line;
        }
    }
    struct pg_pair pair = pg_match_pair(match, function);
    if (pair.partner && pair.fate != PG_FATE_SAME_NAME)
        loss.new_name =
            pg_names_intern(&checker->result->profile.names, pg_names_text(&match->built.names, pair.partner));
    return loss;
}

static struct pg_error *study_binary(struct checker *checker, struct pg_binary *binary, struct pg_binary_traits traits)
{
    struct pg_check *result = checker->result;
    pg_vec_push(&result->uses, PG_USE_UNKNOWN);
    PG_TRY(pg_find_profile_use(&result->profile, binary, &pg_vec_last(&result->uses)));
    enum pg_use_evidence use = pg_vec_last(&result->uses);
    bool seems_optimized =
        use == PG_USE_IN_FLAGS || (use != PG_USE_NOT_IN_FLAGS && pg_hottest_comes_first(&result->profile, binary));
    pg_warn_of_plain_names(&result->profile, binary, &result->warnings);
    return pg_removed_probes_add(&checker->removed, binary, traits, seems_optimized);
}

static struct pg_error *check_samples(struct pg_str bytes, const struct pg_check_request *request,
                                      const pg_target_build *target, struct pg_check *ret)
{
    struct pg_profile *profile = &ret->profile;
    PG_CLEANUP(checker_deinit) struct checker checker = {.result = ret};
    PG_AUTO_FREE struct pg_profile_file file = {0};
    ret->unit = "samples";
    PG_TRY(pg_profile_decode(profile, bytes, request->profile, &file));
    PG_EACH (section, &file.sections)
        if (section->type == PG_SECTION_NAMES)
            checker.drops_unique_suffixes = !(section->flags & PG_NAMES_UNIQUE_SUFFIX);

    PG_TRY(pg_match_init(&checker.match, profile, target, request->threads));
    for (size_t i = 0; i < target->count; i++)
        PG_TRY(study_binary(&checker, target->items[i], checker.match.built.traits.items[i]));
    PG_TRY(pg_salvage_init(&checker.salvage, &checker.match, target));
    PG_TRY(pg_worth_init(&checker.worth, &checker.match, target, request->threads));
    judge_functions(&checker);
    PG_EACH (child, &profile->root.children)
        weigh(&checker, child->node, false);
    subtract_staleness(&checker);
    uint64_t kept = pg_worth_after_refresh(&checker.worth);
    bool lacks_probes = ret->lost[PG_LOSS_NO_PROBES] || checker.removed.were_removed;
    ret->refreshable =
        kept - PG_MIN(kept, lacks_probes ? ret->lost[PG_LOSS_NO_PROBES] + ret->lost[PG_LOSS_CHECKSUM] : 0);
    subtract_harm(&checker);
    ret->samples = pg_tree_line_sum(&profile->root);
    for (uint32_t function = 0; function < checker.match.profiled.all.count; function++) {
        if (checker.tallies[function].node) {
            struct pg_loss loss = loss_of(&checker, function);
            pg_vec_push(&ret->losses, loss);
        }
    }
    return NULL;
}

static bool loss_before(const struct pg_loss *a, const struct pg_loss *b, const void *names)
{
    return a->weight != b->weight ? a->weight > b->weight : pg_names_compare(names, a->node->name, b->node->name) < 0;
}

PG_DEFINE_SORT(sort_losses, struct pg_loss, loss_before)

struct pg_error *pg_check_profile(const struct pg_check_request *request, struct pg_check *ret)
{
    PG_AUTO_FREE pg_buffer file = {0};
    PG_TRY(pg_input_load(request->profile, &file));
    PG_CLEANUP(pg_target_build_deinit) pg_target_build target = {0};
    PG_TRY(pg_target_build_open(&target, request->binaries, request->binary_count, &request->binary_options));
    struct pg_str bytes = pg_buffer_str(&file);
    PG_TRY(pg_target_build_check_unchanged(&target, pg_is_layout(bytes, request->profile)
                                                        ? pg_check_layout(bytes, request->profile, &target, ret)
                                                        : check_samples(bytes, request, &target, ret)));
    if (ret->is_layout)
        ret->samples = ret->weight;
    sort_losses(ret->losses.items, ret->losses.count, &ret->profile.names);
    return NULL;
}

void pg_check_deinit(struct pg_check *check)
{
    free(check->losses.items);
    free(check->uses.items);
    pg_warnings_deinit(&check->warnings);
    pg_profile_deinit(&check->profile);
}
