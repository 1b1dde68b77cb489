#include "refresh/pairing.h"

#include "base/groups.h"
#include "base/sort.h"
#include "refresh/name_keys.h"

/* How closely a paired caller's call of a candidate matches its old call. */
enum call_match { NOT_CALLED, IN_CALLER, ON_LINE, AT_SPOT };

/* A candidate's score is the percentage of its likeness, plus these. It must lead by MARGIN. */
enum { SCORE_PER_CALL_MATCH = 40, SCORE_HOME_FILE = 30, MARGIN = 5 };

/* A function that has more candidates than this counts as ambiguous. */
enum { MOST_CANDIDATES = 128 };

/* The hottest functions that are searched for by their shape alone, and the bound on all rounds. */
enum { MOST_SEARCHED = 256, MOST_ROUNDS = 512 };

/* The likeness that is needed of a shape that is the only evidence, and of one in an unrelated file. */
enum { LEAST_EVIDENCE = 5, LEAST_LIKENESS_IN_OTHER_FILE = 80, LEAST_LIKENESS_IN_CALLER = 80 };

/* A renamed function must have just the same shape, less this much for each point of evidence. */
enum { LIKENESS_PER_EVIDENCE = 4 };

#define ANY_NAME PG_KEY_KINDS

/* Where a round finds its candidates, and which of them it may pair. */
enum round_kind {
    BY_CALLERS,   /* what the paired callers call */
    SOLE_FIT,     /* any function, if both have no other candidate */
    TOPMOST_FIT,  /* any function, unless an unpaired caller may yet decide */
    BEST_FIT,     /* any function */
    SHARED_CALLEE /* what the paired callers call, even if it has a partner already */
};

struct round_rule {
    enum pg_key_kind key; /* that must be equal */
    enum round_kind kind;
    int least_likeness;
};

static const struct round_rule rules[] = {
    {PG_KEY_DEMANGLED, BY_CALLERS, 0},
    {PG_KEY_DEMANGLED, SOLE_FIT, 30},
    {PG_KEY_DEMANGLED, TOPMOST_FIT, 30},
    {PG_KEY_DEMANGLED, BEST_FIT, 30},
    {PG_KEY_QUALIFIED, BY_CALLERS, 20},
    {PG_KEY_QUALIFIED, BEST_FIT, 50},
    {PG_KEY_IDENTIFIER, BY_CALLERS, 40},
    {PG_KEY_IDENTIFIER, BEST_FIT, 80},
    {ANY_NAME, BY_CALLERS, 65},
    {ANY_NAME, BEST_FIT, 90},
    {PG_KEY_DEMANGLED, SHARED_CALLEE, 50},
};

static bool asks_callers(const struct round_rule *rule)
{
    return rule->kind == BY_CALLERS || rule->kind == SHARED_CALLEE;
}

struct candidate {
    uint32_t old, new;
    enum call_match call;
    int score;
    bool is_waiting; /* for a caller to be paired */
};

/* The two best scores that a function has in a round. */
struct standing {
    int best, second;
};

/* The file of the other program that most of a file's functions are in. */
struct file_vote {
    uint32_t file, votes;
};

struct pairer {
    struct pg_pairing *pairing;
    const struct pg_shapes *old, *new;
    struct pg_key_maker key_maker;
    struct pg_name_key *old_keys, *new_keys;
    struct pg_groups new_by_key[PG_KEY_KINDS];
    struct pg_groups calls_of;          /* the old features by callee */
    struct file_vote *images, *origins; /* by the id of an old file, and of a new one */
    pg_u32s unpaired;                   /* old functions, the hottest first */
    pg_spot *spots;                     /* by old feature; set for the callers in `is_aligned` */
    bool *is_aligned;

    /* The round at hand. */
    PG_VEC(struct candidate) candidates;
    struct pg_table candidate_index;
};

static void pairer_deinit(struct pairer *pairer)
{
    pg_key_maker_deinit(&pairer->key_maker);
    free(pairer->old_keys);
    free(pairer->new_keys);
    for (size_t kind = 0; kind < PG_KEY_KINDS; kind++)
        pg_groups_deinit(&pairer->new_by_key[kind]);
    pg_groups_deinit(&pairer->calls_of);
    free(pairer->images);
    free(pairer->origins);
    free(pairer->unpaired.items);
    free(pairer->spots);
    free(pairer->is_aligned);
    free(pairer->candidates.items);
    pg_table_deinit(&pairer->candidate_index);
}

static bool is_free(const struct pairer *pairer, uint32_t new)
{
    return pairer->pairing->new_tokens[new] & PG_UNPAIRED;
}

static void pair(struct pg_pairing *pairing, uint32_t old, struct pg_pair paired)
{
    pairing->pairs[old] = paired;
    pairing->old_tokens[old] = pairing->new_tokens[paired.partner] = paired.partner;
}

/* Preparing the rounds. */

static void make_keys(struct pairer *pairer)
{
    struct pg_pairing *pairing = pairer->pairing;
    size_t new_count = pairer->new->all.count;
    pairer->key_maker.has_hashes = pairer->old->names->all.items[pairer->unpaired.items[0]].hashed;
    pairer->old_keys = pg_alloc(pairer->old->all.count, sizeof *pairer->old_keys);
    pairer->new_keys = pg_alloc(new_count, sizeof *pairer->new_keys);
    for (uint32_t new = 1; new < pairer->new->names->all.count; new++) {
        if (is_free(pairer, new))
            pairer->new_keys[new] = pg_name_key_make(&pairer->key_maker, pairer->new, new);
        else
            pairer->new_keys[new].file = pg_name_key_file(&pairer->key_maker, pairer->new, new);
        pairing->new_tokens[new] |= pairer->new_keys[new].of[PG_KEY_QUALIFIED];
    }
    PG_EACH (old, &pairer->unpaired)
        pairer->old_keys[*old] = pg_name_key_make(&pairer->key_maker, pairer->old, *old);

    PG_AUTO_FREE uint32_t *keys = pg_alloc(new_count, sizeof *keys);
    for (size_t kind = 0; kind < PG_KEY_KINDS; kind++) {
        for (size_t new = 0; new < new_count; new++)
            keys[new] = pairer->new_keys[new].of[kind];
        pg_groups_init(&pairer->new_by_key[kind], keys, new_count, pairer->key_maker.strings.all.count + 1);
    }
    PG_EACH (old, &pairer->unpaired) {
        uint32_t key = pairer->old_keys[*old].of[PG_KEY_QUALIFIED];
        if (pg_group_of(&pairer->new_by_key[PG_KEY_QUALIFIED], key).count)
            pairing->old_tokens[*old] |= key;
    }
}

static void vote_for_file(struct pairer *pairer, struct pg_table *tally, uint32_t old_file, uint32_t new_file)
{
    if (!old_file || !new_file)
        return;
    uint32_t votes = pg_table_get(tally, old_file, new_file) + 1;
    pg_table_put(tally, old_file, new_file, votes);
    if (votes > pairer->images[old_file].votes)
        pairer->images[old_file] = (struct file_vote){new_file, votes};
    if (votes > pairer->origins[new_file].votes)
        pairer->origins[new_file] = (struct file_vote){old_file, votes};
}

/* A unique suffix is a hash of its file's path, so all static functions of a file change theirs alike. */
static void pair_files(struct pairer *pairer)
{
    PG_CLEANUP(pg_table_deinit) struct pg_table tally = {0};
    pairer->images = pg_alloc(pairer->key_maker.strings.all.count + 1, sizeof *pairer->images);
    pairer->origins = pg_alloc(pairer->key_maker.strings.all.count + 1, sizeof *pairer->origins);
    for (uint32_t new = 1; new < pairer->new->names->all.count; new++)
        if (!is_free(pairer, new))
            vote_for_file(pairer, &tally, pairer->new_keys[new].file, pairer->new_keys[new].file);
    PG_EACH (old, &pairer->unpaired) {
        const struct pg_name_key *key = &pairer->old_keys[*old];
        struct pg_group namesakes = pg_group_of(&pairer->new_by_key[PG_KEY_DEMANGLED], key->of[PG_KEY_DEMANGLED]);
        if (key->of[PG_KEY_DEMANGLED] && namesakes.count == 1)
            vote_for_file(pairer, &tally, key->file, pairer->new_keys[namesakes.items[0]].file);
    }
}

static void index_calls(struct pairer *pairer)
{
    size_t count = pairer->old->features.count;
    PG_AUTO_FREE uint32_t *callees = pg_alloc(count + 1, sizeof *callees);
    for (size_t i = 0; i < count; i++)
        callees[i] = pairer->old->features.items[i].callee;
    pg_groups_init(&pairer->calls_of, callees, count, pairer->old->all.count);
    pairer->spots = pg_alloc(count + 1, sizeof *pairer->spots);
    pairer->is_aligned = pg_alloc(pairer->old->all.count, sizeof *pairer->is_aligned);
}

/* Finding candidates. */

static void propose(struct pairer *pairer, const struct round_rule *rule, uint32_t old, uint32_t new,
                    enum call_match call)
{
    uint32_t key = rule->key == ANY_NAME ? 0 : pairer->old_keys[old].of[rule->key];
    if ((rule->kind != SHARED_CALLEE && !is_free(pairer, new)) ||
        (rule->key != ANY_NAME && (!key || key != pairer->new_keys[new].of[rule->key])))
        return;
    uint32_t index = pg_table_find_or_push(&pairer->candidate_index, old, new, &pairer->candidates,
                                           (struct candidate){.old = old, .new = new});
    pairer->candidates.items[index].call = PG_MAX(pairer->candidates.items[index].call, call);
}

/* The new spot of an old call whose caller is paired, or PG_NO_SPOT. */
static pg_spot spot_of_call(struct pairer *pairer, uint32_t index)
{
    const struct pg_shape_comparison *comparison = &pairer->pairing->comparison;
    uint32_t caller = pairer->old->features.items[index].function, partner = pairer->pairing->pairs[caller].partner;
    if (!pg_has_comparable_spots(comparison, caller, partner))
        return PG_NO_SPOT;
    if (!pairer->is_aligned[caller]) {
        pairer->is_aligned[caller] = true;
        struct pg_features features = pg_features_of(pairer->old, caller);
        pg_spot *spots = pairer->spots + pairer->old->all.items[caller].first;
        if (pg_is_unchanged(comparison, caller, partner))
            PG_EACH (feature, &features)
                *spots++ = feature->spot;
        else
            pg_align(comparison, caller, partner, spots);
    }
    return pairer->spots[index];
}

/* Whether the lines before and after an old call have moved as far as the call. Next to an edit, the alignment cannot
 * tell a renamed callee from a neighbour that took its place. */
static bool is_far_from_edits(const struct pairer *pairer, uint32_t index)
{
    const struct pg_feature *all = pairer->old->features.items, *call = &all[index];
    struct pg_features features = pg_inner_features(pg_features_of(pairer->old, call->function));
    if (call->spot >= PG_FIRST_OUTER_SPOT)
        return false;
    struct pg_features line = pg_features_on_line(features, call->spot);
    const struct pg_feature *neighbours[] = {line.items > features.items ? line.items - 1 : NULL,
                                             &pg_vec_last(&line) < &pg_vec_last(&features) ? &pg_vec_last(&line) + 1
                                                                                           : NULL};
    uint32_t shift = pg_spot_line(pairer->spots[index]) - pg_spot_line(call->spot);
    for (size_t i = 0; i < PG_LENGTH(neighbours); i++) {
        pg_spot spot = neighbours[i] ? pairer->spots[neighbours[i] - all] : 0;
        if (neighbours[i] && (spot == PG_NO_SPOT || pg_spot_line(spot) - pg_spot_line(neighbours[i]->spot) != shift))
            return false;
    }
    return true;
}

static void propose_callees(struct pairer *pairer, const struct round_rule *rule, uint32_t old)
{
    struct pg_group calls = pg_group_of(&pairer->calls_of, old);
    PG_EACH (index, &calls) {
        uint32_t caller = pairer->pairing->pairs[pairer->old->features.items[*index].function].partner;
        if (!caller)
            continue;
        pg_spot spot = spot_of_call(pairer, *index);
        if (spot != PG_NO_SPOT && rule->key == ANY_NAME && !is_far_from_edits(pairer, *index))
            spot = PG_NO_SPOT;
        struct pg_features features = pg_features_of(pairer->new, caller);
        PG_EACH (feature, &features) {
            enum call_match call = IN_CALLER;
            if (pg_spot_line(feature->spot) == pg_spot_line(spot))
                call = feature->spot == spot && rule->key != ANY_NAME ? AT_SPOT : ON_LINE;
            if (feature->callee && (call != IN_CALLER || rule->kind != SHARED_CALLEE))
                propose(pairer, rule, old, feature->callee, call);
        }
    }
}

/* Whether the paired callers show what an old function has become, if anything: they all call directly. */
static bool has_telling_callers(struct pairer *pairer, uint32_t old)
{
    bool has_caller = false;
    struct pg_group calls = pg_group_of(&pairer->calls_of, old);
    PG_EACH (index, &calls) {
        uint32_t caller = pairer->pairing->pairs[pairer->old->features.items[*index].function].partner;
        if (!caller)
            continue;
        struct pg_features features = pg_features_of(pairer->new, caller);
        pg_spot spot = spot_of_call(pairer, *index);
        if (spot != PG_NO_SPOT)
            features = pg_features_on_line(features, spot);
        PG_EACH (feature, &features)
            if (feature->flags & PG_FEATURE_CALLS_ANYTHING)
                return false;
        has_caller = true;
    }
    return has_caller;
}

static uint32_t last_line(const struct pg_shapes *shapes, uint32_t function)
{
    struct pg_features features = pg_inner_features(pg_features_of(shapes, function));
    return features.count ? pg_spot_line(pg_vec_last(&features).spot) : 0;
}

static bool has_similar_length(const struct pairer *pairer, uint32_t old, uint32_t new, uint32_t slack)
{
    uint32_t length = last_line(pairer->old, old), new_length = last_line(pairer->new, new);
    return new_length + slack >= length && new_length <= length + slack;
}

/* Proposes the functions of about the same length that call the same paired functions. */
static void propose_lookalikes(struct pairer *pairer, const struct round_rule *rule, uint32_t old)
{
    enum { MOST_CALLEES = 4 };
    uint32_t callees[MOST_CALLEES], length = last_line(pairer->old, old);
    size_t callee_count = 0;
    struct pg_features features = pg_features_of(pairer->old, old);
    PG_EACH (feature, &features)
        if (feature->callee && pairer->pairing->pairs[feature->callee].partner && callee_count < MOST_CALLEES)
            callees[callee_count++] = pairer->pairing->pairs[feature->callee].partner;
    if (!length || has_telling_callers(pairer, old))
        return;
    uint32_t slack = callee_count ? length / 4 + 1 : 0;
    for (uint32_t new = 1; new < pairer->new->all.count; new++) {
        bool by_length = pg_has_comparable_spots(&pairer->pairing->comparison, old, new);
        if (!is_free(pairer, new) || (by_length ? !has_similar_length(pairer, old, new, slack) : !callee_count))
            continue;
        unsigned found = 0;
        struct pg_features others = pg_features_of(pairer->new, new);
        for (size_t i = 0; i < callee_count; i++)
            PG_EACH (other, &others)
                found |= (unsigned)(other->callee == callees[i]) << i;
        if (2 * (size_t)__builtin_popcount(found) >= callee_count)
            propose(pairer, rule, old, new, NOT_CALLED);
    }
}

static void propose_namesakes(struct pairer *pairer, const struct round_rule *rule, uint32_t old)
{
    uint32_t key = pairer->old_keys[old].of[rule->key];
    struct pg_group namesakes = key ? pg_group_of(&pairer->new_by_key[rule->key], key) : (struct pg_group){0};
    size_t first = pairer->candidates.count;
    for (size_t i = 0; i < namesakes.count && pairer->candidates.count - first <= MOST_CANDIDATES; i++)
        propose(pairer, rule, old, namesakes.items[i], NOT_CALLED);
}

/* Judging them. */

/* Returns 0 for a candidate that does not fit. */
static int score_candidate(const struct pairer *pairer, const struct round_rule *rule,
                           const struct candidate *candidate)
{
    struct pg_likeness likeness = pg_align(&pairer->pairing->comparison, candidate->old, candidate->new, NULL);
    int least = rule->least_likeness, score = 1 + likeness.percent + SCORE_PER_CALL_MATCH * (int)candidate->call;
    uint32_t old_file = pairer->old_keys[candidate->old].file, new_file = pairer->new_keys[candidate->new].file;
    struct file_vote image = pairer->images[old_file], origin = pairer->origins[new_file];
    if (new_file && image.file == new_file && origin.file == old_file) {
        score += rule->key == ANY_NAME ? 0 : SCORE_HOME_FILE;
        least = rule->key <= PG_KEY_QUALIFIED && image.votes > 1 ? least / 2 : least;
    } else if (old_file && new_file && (image.votes || origin.votes) && candidate->call < ON_LINE) {
        least = PG_MAX(least, LEAST_LIKENESS_IN_OTHER_FILE);
    }
    if (rule->key == ANY_NAME)
        least = PG_MAX(least, 100 - LIKENESS_PER_EVIDENCE * likeness.evidence);

    /* A longer function may hold much of an unrelated one by chance. The length is known if cold lines are listed. */
    const struct pg_shape_comparison *comparison = &pairer->pairing->comparison;
    if (rule->key == ANY_NAME && likeness.evidence < 2 * LEAST_EVIDENCE && comparison->old_has_zeros &&
        pg_has_comparable_spots(comparison, candidate->old, candidate->new) &&
        !has_similar_length(pairer, candidate->old, candidate->new, last_line(pairer->old, candidate->old) / 4 + 3))
        return 0;
    if (rule->key == ANY_NAME && candidate->call < ON_LINE) {
        if (likeness.evidence < LEAST_EVIDENCE)
            return 0;
        least = PG_MAX(least, LEAST_LIKENESS_IN_CALLER);
    }
    return likeness.percent >= least ? score : 0;
}

static void rank(struct standing *standing, int score)
{
    standing->second = PG_MAX(standing->second, PG_MIN(standing->best, score));
    standing->best = PG_MAX(standing->best, score);
}

static bool leads(struct standing standing, int score)
{
    return score == standing.best && (!standing.second || score >= standing.second + MARGIN);
}

static enum pg_fate fate_of(const struct pairer *pairer, uint32_t old, uint32_t new)
{
    const struct pg_name_key *before = &pairer->old_keys[old], *after = &pairer->new_keys[new];
    struct pg_str old_name = pg_names_text(pairer->old->names, old), new_name = pg_names_text(pairer->new->names, new);
    bool had_suffix = pg_str_find(old_name, PG_UNIQUE_SUFFIX), has_suffix = pg_str_find(new_name, PG_UNIQUE_SUFFIX);
    bool same[PG_KEY_KINDS];
    for (size_t kind = 0; kind < PG_KEY_KINDS; kind++)
        same[kind] = before->of[kind] && before->of[kind] == after->of[kind];
    if (same[PG_KEY_QUALIFIED] && (same[PG_KEY_DEMANGLED] ? had_suffix || has_suffix : had_suffix != has_suffix))
        return PG_FATE_NEW_SUFFIX;
    if (same[PG_KEY_DEMANGLED] && pg_is_rust_name(old_name))
        return PG_FATE_NEW_HASH;
    if (same[PG_KEY_QUALIFIED])
        return same[PG_KEY_DEMANGLED] && before->file != after->file ? PG_FATE_MOVED : PG_FATE_NEW_SIGNATURE;
    return same[PG_KEY_IDENTIFIER] ? PG_FATE_MOVED : PG_FATE_RENAMED;
}

static void find_candidates(struct pairer *pairer, const struct round_rule *rule)
{
    pairer->candidates.count = 0;
    pg_table_deinit(&pairer->candidate_index);
    pairer->candidate_index = (struct pg_table){0};
    PG_EACH (old, &pairer->unpaired) {
        size_t first = pairer->candidates.count;
        if (asks_callers(rule))
            propose_callees(pairer, rule, *old);
        else if (rule->key != ANY_NAME)
            propose_namesakes(pairer, rule, *old);
        else if (old - pairer->unpaired.items < MOST_SEARCHED && pairer->old->all.items[*old].weight)
            propose_lookalikes(pairer, rule, *old);

        /* Of a great many candidates, only those on the line of a call are worth aligning. */
        bool has_too_many = pairer->candidates.count - first > MOST_CANDIDATES;
        if (has_too_many && rule->key == PG_KEY_DEMANGLED)
            pairer->pairing->pairs[*old].fate = PG_FATE_AMBIGUOUS;
        for (struct candidate *candidate = pairer->candidates.items + first; first < pairer->candidates.count;
             candidate++, first++)
            if (!has_too_many || candidate->call >= ON_LINE)
                candidate->score = score_candidate(pairer, rule, candidate);
    }
    PG_KEEP_IF(candidate, &pairer->candidates, candidate->score);
}

static bool has_unpaired_caller(const struct pairer *pairer, uint32_t old)
{
    struct pg_group calls = pg_group_of(&pairer->calls_of, old);
    PG_EACH (index, &calls) {
        uint32_t caller = pairer->old->features.items[*index].function;
        if (caller != old && !pairer->pairing->pairs[caller].partner)
            return true;
    }
    return false;
}

/* Returns whether it has paired anything. */
static bool run_round(struct pairer *pairer, const struct round_rule *rule)
{
    find_candidates(pairer, rule);
    if (!pairer->candidates.count)
        return false;
    PG_AUTO_FREE struct standing *old_standings = pg_alloc(pairer->old->all.count, sizeof *old_standings);
    PG_AUTO_FREE struct standing *new_standings = pg_alloc(pairer->new->all.count, sizeof *new_standings);
    PG_EACH (candidate, &pairer->candidates) {
        candidate->is_waiting = rule->kind == TOPMOST_FIT && has_unpaired_caller(pairer, candidate->old);
        rank(&old_standings[candidate->old], candidate->score);
        rank(&new_standings[candidate->new], candidate->score);
    }
    struct pg_pair *pairs = pairer->pairing->pairs;
    PG_EACH (candidate, &pairer->candidates) {
        struct standing of_old = old_standings[candidate->old], of_new = new_standings[candidate->new];
        if (rule->kind == SOLE_FIT ? of_old.second || of_new.second : candidate->is_waiting)
            continue;
        if (leads(of_old, candidate->score) && (rule->kind == SHARED_CALLEE || leads(of_new, candidate->score)))
            pair(pairer->pairing, candidate->old,
                 (struct pg_pair){.partner = candidate->new,
                                  .fate = fate_of(pairer, candidate->old, candidate->new),
                                  .by_callers = asks_callers(rule)});
        else if (candidate->score == of_old.best && candidate->score + MARGIN > of_new.best)
            pairs[candidate->old].fate = PG_FATE_AMBIGUOUS;
    }
    size_t before = pairer->unpaired.count;
    PG_KEEP_IF(old, &pairer->unpaired, !pairs[*old].partner);
    return pairer->unpaired.count < before;
}

static bool is_hotter(const uint32_t *a, const uint32_t *b, const void *context)
{
    const struct pg_shapes *shapes = context;
    uint64_t first = shapes->all.items[*a].weight, second = shapes->all.items[*b].weight;
    return first != second ? first > second : pg_names_compare(shapes->names, *a, *b) < 0;
}

PG_DEFINE_SORT(sort_by_weight, uint32_t, is_hotter)

static void run_rounds(struct pairer *pairer)
{
    sort_by_weight(pairer->unpaired.items, pairer->unpaired.count, pairer->old);
    make_keys(pairer);
    pair_files(pairer);
    index_calls(pairer);

    /* A rule that asks callers reaches one level further down in each round, so it is repeated at once. */
    for (size_t next = 0, rounds = 0; next < PG_LENGTH(rules) && rounds < MOST_ROUNDS; rounds++) {
        bool has_paired = run_round(pairer, &rules[next]);
        while (has_paired && asks_callers(&rules[next]) && run_round(pairer, &rules[next]))
            continue;
        next = has_paired && next ? 0 : next + 1;
    }
}

/* A function that needs another parameter often keeps its name for a short wrapper, which calls the old body. */
static void follow_wrapped_body(struct pg_pairing *pairing, uint32_t old)
{
    enum { LEAST_LIKENESS = 50, LEAD_OVER_WRAPPER = 20 };
    const struct pg_shape_comparison *comparison = &pairing->comparison;
    struct pg_pair *paired = &pairing->pairs[old];
    struct pg_features features = pg_features_of(comparison->new, paired->partner);
    if (!pg_has_comparable_spots(comparison, old, paired->partner) ||
        2 * features.count > comparison->old->all.items[old].count || pg_is_unchanged(comparison, old, paired->partner))
        return;
    struct standing standing = {0};
    const struct pg_feature *best = NULL;
    PG_EACH (feature, &features) {
        if (!feature->callee || !(pairing->new_tokens[feature->callee] & PG_UNPAIRED) ||
            (best && best->callee == feature->callee))
            continue;
        struct pg_likeness likeness = pg_align(comparison, old, feature->callee, NULL);
        if (likeness.percent < LEAST_LIKENESS || likeness.evidence < LEAST_EVIDENCE)
            continue;
        best = likeness.percent > standing.best ? feature : best;
        rank(&standing, likeness.percent);
    }
    if (!best || !leads(standing, standing.best) ||
        standing.best < pg_align(comparison, old, paired->partner, NULL).percent + LEAD_OVER_WRAPPER)
        return;
    *paired = (struct pg_pair){best->callee, PG_FATE_RENAMED, true, paired->partner, best->spot};
    pairing->new_tokens[best->callee] = best->callee;
}

static bool has_zeros(const struct pg_shapes *shapes)
{
    PG_EACH (feature, &shapes->features)
        if (!(feature->flags & PG_FEATURE_RAN))
            return true;
    return false;
}

void pg_pairing_init(struct pg_pairing *pairing, const struct pg_shapes *old, const struct pg_shapes *new,
                     struct pg_profile_kind kind, const uint32_t *same_names)
{
    pairing->pairs = pg_alloc(old->all.count, sizeof *pairing->pairs);
    pairing->old_tokens = pg_alloc(old->all.count, sizeof *pairing->old_tokens);
    pairing->new_tokens = pg_alloc(new->all.count, sizeof *pairing->new_tokens);
    pairing->comparison = (struct pg_shape_comparison){
        old,           new, pairing->old_tokens, pairing->new_tokens, kind.probes, kind.contexts || kind.preinlined,
        has_zeros(old)};
    for (size_t name = 0; name < new->all.count; name++)
        pairing->new_tokens[name] = PG_UNPAIRED;

    PG_CLEANUP(pairer_deinit) struct pairer pairer = {.pairing = pairing, .old = old, .new = new};
    for (uint32_t name = 0; name < old->all.count; name++) {
        pairing->old_tokens[name] = PG_UNPAIRED;
        pairing->pairs[name].fate = PG_FATE_GONE;
        if (same_names[name])
            pair(pairing, name, (struct pg_pair){.partner = same_names[name], .fate = PG_FATE_SAME_NAME});
        else if (old->all.items[name].is_present)
            pg_vec_push(&pairer.unpaired, name);
    }
    if (pairer.unpaired.count)
        run_rounds(&pairer);
    for (uint32_t name = 0; name < old->all.count; name++)
        if (pairing->pairs[name].partner)
            follow_wrapped_body(pairing, name);
}

void pg_pairing_deinit(struct pg_pairing *pairing)
{
    free(pairing->pairs);
    free(pairing->old_tokens);
    free(pairing->new_tokens);
}
