#include "check/check.h"

#include "base/sort.h"
#include "check/plain_names.h"
#include "check/shifts.h"
#include "reader/reader.h"

/* Code without a line gets an offset that depends on where its function starts, and is far beyond its end. */
enum { FAR_BEYOND = 1000 };

struct function_tally {
    PG_VEC(struct pg_landmark) landmarks;
    uint64_t lost[PG_LOSS_CAUSES];
    const struct pg_node *node;
    bool has_other_probes; /* its probes were removed, but the indexes of its inlined calls are not the profile's */
};

struct checker {
    struct pg_profile *profile;
    struct pg_facts facts;
    struct function_tally *tallies; /* by name id */
    struct pg_check *result;
    uint64_t unchecked, found_stale; /* of functions whose probes were removed: the weight that applies, and the rest */
};

static void checker_deinit(struct checker *checker)
{
    for (size_t name = 0; name < checker->profile->names.all.count; name++)
        free(checker->tallies[name].landmarks.items);
    free(checker->tallies);
    pg_facts_deinit(&checker->facts);
}

static void add_landmark(struct checker *checker, uint32_t function, pg_location location, uint32_t callee)
{
    uint32_t line = pg_location_line(location), unused;
    if (line < checker->facts.functions[function].last_line + FAR_BEYOND &&
        (!callee || pg_facts_find_call(&checker->facts, function, callee, &unused)))
        pg_vec_push(&checker->tallies[function].landmarks, (struct pg_landmark){line, callee, 0});
}

static bool landmark_before(const struct pg_landmark *a, const struct pg_landmark *b, const void *names)
{
    if (a->line != b->line || !a->callee || !b->callee)
        return a->line != b->line ? a->line < b->line : b->callee && !a->callee;
    return pg_names_compare(names, a->callee, b->callee) < 0;
}

PG_DEFINE_SORT(sort_landmarks, struct pg_landmark, landmark_before)

static void find_shifts(struct checker *checker)
{
    PG_AUTO_FREE pg_nodes nodes = {0};
    pg_profile_nodes(checker->profile, &nodes);
    PG_EACH (node, &nodes) {
        PG_EACH (line, &(*node)->lines)
            add_landmark(checker, (*node)->name, line->location, 0);
        PG_EACH (call, &(*node)->calls)
            add_landmark(checker, (*node)->name, call->location, call->name);
        PG_EACH (child, &(*node)->children) {
            add_landmark(checker, (*node)->name, child->node->site, 0);
            add_landmark(checker, (*node)->name, child->node->site, child->node->name);
        }
    }
    for (uint32_t name = 1; name < checker->profile->names.all.count; name++) {
        __typeof__(checker->tallies->landmarks) *marks = &checker->tallies[name].landmarks;
        sort_landmarks(marks->items, marks->count, &checker->profile->names);
        size_t kept = 0;
        PG_EACH (mark, marks)
            if (!kept || mark->line != marks->items[kept - 1].line || mark->callee != marks->items[kept - 1].callee)
                marks->items[kept++] = *mark;
        marks->count = kept;
        pg_shifts_find(&checker->facts, name, marks->items, kept);
    }
}

static bool has_shifted(const struct checker *checker, uint32_t function, pg_location location)
{
    const struct pg_landmark *marks = checker->tallies[function].landmarks.items;
    size_t at, count = checker->tallies[function].landmarks.count;
    PG_PARTITION(at, count, marks[at].line < pg_location_line(location));
    return at < count && marks[at].line == pg_location_line(location) && marks[at].shift;
}

/* clang inlines a call for the profile's sake only at a site where the profile has that callee, or where it has moved
 * such a site to in a stale function. So a function is stale if it has inlined a callee at none of the profile's sites.
 */
static void find_other_probes(struct checker *checker)
{
    PG_AUTO_FREE pg_nodes nodes = {0};
    pg_profile_nodes(checker->profile, &nodes);
    PG_CLEANUP(pg_table_deinit) struct pg_table agreeing = {0};
    PG_EACH (node, &nodes) {
        uint32_t function = (*node)->name;
        PG_EACH (call, &(*node)->calls)
            if (pg_facts_may_call(&checker->facts, function, pg_location_line(call->location), call->name))
                pg_table_put(&agreeing, function, call->name, 1);
        PG_EACH (child, &(*node)->children)
            if (pg_facts_may_call(&checker->facts, function, pg_location_line(child->node->site), child->node->name))
                pg_table_put(&agreeing, function, child->node->name, 1);
    }
    PG_EACH (node, &nodes) {
        uint32_t function = (*node)->name, elsewhere;
        PG_EACH (child, &(*node)->children)
            checker->tallies[function].has_other_probes |=
                !pg_table_get(&agreeing, function, child->node->name) &&
                pg_facts_find_call(&checker->facts, function, child->node->name, &elsewhere);
    }
}

static bool lacks_checksum(const struct checker *checker, uint32_t function)
{
    return checker->facts.functions[function].lost_probes && !checker->facts.functions[function].checksum;
}

/* An inlined function without branches can leave no instruction behind, and then only its probes would show it. */
static bool may_have_vanished(const struct checker *checker, const struct pg_node *node)
{
    const struct pg_node *caller = node->parent;
    if (caller == &checker->profile->root || node->lines.count > 1 + node->calls.count + node->children.count)
        return false;
    return checker->facts.functions[caller->name].present ? lacks_checksum(checker, caller->name)
                                                          : may_have_vanished(checker, caller);
}

/* These give PG_LOSS_CAUSES when all is well. */
static enum pg_loss_cause judge_function(const struct checker *checker, const struct pg_node *node)
{
    const struct pg_function_facts *known = &checker->facts.functions[node->name];
    if (!known->present && may_have_vanished(checker, node))
        return PG_LOSS_CAUSES;
    if (!known->present)
        return known->has_namesake ? PG_LOSS_SUFFIX : PG_LOSS_ABSENT;
    if (!checker->profile->kind.probes)
        return PG_LOSS_CAUSES;
    if (lacks_checksum(checker, node->name))
        return checker->tallies[node->name].has_other_probes ? PG_LOSS_CHECKSUM : PG_LOSS_CAUSES;
    if (!known->checksum)
        return PG_LOSS_NO_PROBES;
    return node->checksum && node->checksum != known->checksum ? PG_LOSS_CHECKSUM : PG_LOSS_CAUSES;
}

/* A call that is nowhere to be seen may just have been optimised away. */
static enum pg_loss_cause judge_site(const struct checker *checker, uint32_t function, const struct pg_node *callee)
{
    uint32_t place = pg_location_line(callee->site), elsewhere;
    if (has_shifted(checker, function, callee->site))
        return PG_LOSS_SHIFT;
    bool moved = !lacks_checksum(checker, function) &&
                 place < checker->facts.functions[function].last_line + FAR_BEYOND &&
                 !pg_facts_may_call(&checker->facts, function, place, callee->name) &&
                 pg_facts_find_call(&checker->facts, function, callee->name, &elsewhere);
    return moved ? PG_LOSS_CALL_SITE : PG_LOSS_CAUSES;
}

static void add_weight(struct checker *checker, const struct pg_node *culprit, enum pg_loss_cause cause,
                       uint64_t weight)
{
    pg_count_add(&checker->result->weight, weight);
    if (!checker->facts.functions[culprit->name].checksum && (cause == PG_LOSS_CAUSES || cause == PG_LOSS_CHECKSUM))
        pg_count_add(cause == PG_LOSS_CAUSES ? &checker->unchecked : &checker->found_stale, weight);
    if (cause == PG_LOSS_CAUSES) {
        pg_count_add(&checker->result->applied, weight);
    } else if (weight) {
        pg_count_add(&checker->result->lost[cause], weight);
        pg_count_add(&checker->tallies[culprit->name].lost[cause], weight);
        checker->tallies[culprit->name].node = culprit;
    }
}

static uint64_t weight_with_inlinees(const struct pg_node *node)
{
    uint64_t weight = 0;
    PG_EACH (line, &node->lines)
        pg_count_add(&weight, line->count);
    PG_EACH (child, &node->children)
        pg_count_add(&weight, weight_with_inlinees(child->node));
    return weight;
}

/* An inlinee's counts are reached only through its caller. Those of a full context fall back to the function. */
static void weigh(struct checker *checker, const struct pg_node *node)
{
    enum pg_loss_cause cause = judge_function(checker, node);
    PG_EACH (line, &node->lines) {
        bool shifted = cause == PG_LOSS_CAUSES && has_shifted(checker, node->name, line->location);
        add_weight(checker, node, shifted ? PG_LOSS_SHIFT : cause, line->count);
    }
    PG_EACH (child, &node->children) {
        enum pg_loss_cause barrier = cause == PG_LOSS_CAUSES ? judge_site(checker, node->name, child->node) : cause;
        if (barrier == PG_LOSS_CAUSES || checker->profile->kind.contexts)
            weigh(checker, child->node);
        else
            add_weight(checker, node, barrier, weight_with_inlinees(child->node));
    }
}

/* clang's own figure does not name the stale functions. It includes those that have been found already. */
static void subtract_staleness(struct checker *checker)
{
    struct pg_staleness staleness = checker->facts.staleness;
    struct pg_check *result = checker->result;
    if (checker->facts.lacks_staleness)
        pg_warn(&result->warnings,
                "the build's pseudo-probes were removed, so a change of control flow can go unnoticed\n"
                "build with -mllvm -persist-profile-staleness, and clang records such changes in the binary");
    if (!staleness.stale_samples || !staleness.samples)
        return;
    double share = (double)staleness.stale_samples / (double)staleness.samples;
    double more = share * ((double)checker->unchecked + (double)checker->found_stale) - (double)checker->found_stale;
    uint64_t weight = more >= (double)checker->unchecked ? checker->unchecked : more > 0 ? (uint64_t)more : 0;
    result->applied -= weight;
    pg_count_add(&result->lost[PG_LOSS_CHECKSUM], weight);
}

static struct pg_loss loss_of(const struct function_tally *tally)
{
    struct pg_loss loss = {.node = tally->node};
    for (enum pg_loss_cause cause = 0; cause < PG_LOSS_CAUSES; cause++) {
        pg_count_add(&loss.weight, tally->lost[cause]);
        loss.cause = tally->lost[cause] > tally->lost[loss.cause] ? cause : loss.cause;
    }
    PG_EACH (mark, &tally->landmarks)
        if (loss.cause == PG_LOSS_SHIFT && !loss.shift) {
            loss.line = mark->line;
            loss.shift = mark->shift;
        }
    return loss;
}

static bool loss_before(const struct pg_loss *a, const struct pg_loss *b, const void *names)
{
    return a->weight != b->weight ? a->weight > b->weight : pg_names_compare(names, a->node->name, b->node->name) < 0;
}

PG_DEFINE_SORT(sort_losses, struct pg_loss, loss_before)

static void close_binary(struct pg_binary **binary)
{
    pg_binary_close(*binary);
}

static struct pg_error *study(struct checker *checker, struct pg_binary *binary, const struct pg_facts_options *options,
                              enum pg_use_evidence *ret)
{
    PG_TRY(pg_find_profile_use(checker->profile, binary, ret));
    struct pg_facts_options own = *options;
    own.seems_optimized =
        *ret == PG_USE_IN_FLAGS || (*ret != PG_USE_NOT_IN_FLAGS && pg_hottest_comes_first(checker->profile, binary));
    PG_TRY(pg_facts_add(&checker->facts, checker->profile, binary, &own));
    pg_warn_of_plain_names(checker->profile, binary, &checker->result->warnings);
    return NULL;
}

static struct pg_error *study_binaries(struct checker *checker, const struct pg_check_request *request,
                                       const struct pg_facts_options *options)
{
    for (size_t i = 0; i < request->binary_count; i++) {
        PG_CLEANUP(close_binary) struct pg_binary *binary = NULL;
        PG_TRY(pg_binary_open(request->binaries[i], &request->binary_options, &binary));
        pg_vec_push(&checker->result->uses, PG_USE_UNKNOWN);
        PG_TRY(
            pg_binary_check_unchanged(binary, study(checker, binary, options, &pg_vec_last(&checker->result->uses))));
    }
    return NULL;
}

struct pg_error *pg_check_profile(const struct pg_check_request *request, struct pg_check *ret)
{
    struct pg_profile *profile = &ret->profile;
    PG_AUTO_FREE struct pg_profile_file file = {0};
    PG_TRY(pg_profile_read_file(profile, request->profile, &file));
    struct pg_facts_options options = {.threads = request->threads};
    PG_EACH (section, &file.sections)
        if (section->type == PG_SECTION_NAMES)
            options.drop_unique_suffixes = !(section->flags & PG_NAMES_UNIQUE_SUFFIX);

    size_t names = profile->names.all.count;
    PG_CLEANUP(checker_deinit) struct checker checker = {
        .profile = profile, .tallies = pg_alloc(names + 1, sizeof(struct function_tally)), .result = ret};
    pg_facts_init(&checker.facts, profile);
    PG_TRY(study_binaries(&checker, request, &options));
    (profile->kind.probes ? find_other_probes : find_shifts)(&checker);
    PG_EACH (child, &profile->root.children)
        weigh(&checker, child->node);
    subtract_staleness(&checker);
    for (size_t name = 0; name < names; name++)
        if (checker.tallies[name].node)
            pg_vec_push(&ret->losses, loss_of(&checker.tallies[name]));
    sort_losses(ret->losses.items, ret->losses.count, &profile->names);
    return NULL;
}

void pg_check_deinit(struct pg_check *check)
{
    free(check->losses.items);
    free(check->uses.items);
    pg_warnings_deinit(&check->warnings);
    pg_profile_deinit(&check->profile);
}
