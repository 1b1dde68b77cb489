#include "refresh/align.h"

/* The scores of a pair of steps, and the cost of a change of the shift. */
enum {
    SCORE_CODE = 1,
    SCORE_SAME_EDGE = 1, /* for each side on which both lines have a neighbour with code, or neither has */
    SCORE_ENTRY = 8,
    SCORE_PAIRED_CALLEE = 8,
    SCORE_SAME_TOKEN = 6,
    SCORE_MAYBE_RENAMED = 3,
    SCORE_INDIRECT_CALL = 3,
    COST_MISSING_CALL = 2,
    COST_NEW_CALL = 1,
    COST_SHIFT = 7,
    COST_SHIFT_BY_ONE = 4,
    COST_SHIFT_AFTER_LOST_CALL = 2, /* the call was probably deleted, which explains the shift */
    COST_OUTER_SHIFT = 2,           /* lines from outside the function seldom share one */
    LEAST_MOVED_SCORE = 6,          /* of a moved block, after the cost of its shift */
};

enum { MOST_MOVED_BLOCKS = 4, MOST_CELLS = 16 << 20, MOST_COMPARED_CALLEES = 64, NOTHING_TO_COMPARE = 50 };

#define NO_STEP UINT32_MAX

/* Flags of a step, besides those of its features. */
enum {
    HAS_CALLEE = 1 << 8,
    HAS_UNPAIRED_CALLEE = 1 << 9,
    FOLLOWS_CODE = 1 << 10,
    PRECEDES_CODE = 1 << 11,
    IS_ENTRY = 1 << 12
};

/* One item of a sequence: a line with all its discriminators, a probe, or one discriminator of a line. */
struct step {
    struct pg_features features;
    int32_t position;
    uint32_t flags;
    uint32_t partner;        /* its index in the other sequence, or NO_STEP */
    uint64_t discriminators; /* a bit for each, modulo 64 */
    uint64_t tokens;         /* likewise for its callees */
};

typedef PG_VEC(struct step) step_list;

struct alignment {
    const struct pg_shape_comparison *comparison;
    step_list old, new;
    bool is_outer;
    int score;
};

static void alignment_deinit(struct alignment *alignment)
{
    free(alignment->old.items);
    free(alignment->new.items);
}

static uint64_t bit_of_token(uint32_t token)
{
    return UINT64_C(1) << (token * UINT32_C(0x9e3779b1) >> 26);
}

static void list_steps(struct pg_features features, const uint32_t *tokens, bool by_discriminator, step_list *ret)
{
    PG_EACH (feature, &features) {
        uint32_t discriminator = pg_spot_discriminator(feature->spot);
        int32_t position = (int32_t)(by_discriminator ? discriminator : pg_spot_line(feature->spot));
        if (!ret->count || pg_vec_last(ret).position != position) {
            bool follows = ret->count && pg_vec_last(ret).position + 1 == position;
            if (follows)
                pg_vec_last(ret).flags |= PRECEDES_CODE;
            pg_vec_push(ret, (struct step){.features.items = feature,
                                           .position = position,
                                           .flags = follows ? FOLLOWS_CODE : 0,
                                           .partner = NO_STEP});
        }
        struct step *step = &pg_vec_last(ret);
        step->features.count++;
        step->flags |= feature->flags;
        step->discriminators |= by_discriminator ? 1 : UINT64_C(1) << discriminator % 64;
        if (feature->callee) {
            step->flags |= HAS_CALLEE | (tokens[feature->callee] & PG_UNPAIRED ? HAS_UNPAIRED_CALLEE : 0);
            step->tokens |= bit_of_token(tokens[feature->callee]);
        }
    }
}

/* A profile does not say which probes are calls. But a call runs whenever the probe before it does. */
static void infer_block_probes(step_list *steps)
{
    for (size_t i = 1; i < steps->count; i++) {
        struct step *step = &steps->items[i];
        if (!(step->flags & HAS_CALLEE) && step[-1].position + 1 == step->position &&
            (step[-1].flags ^ step->flags) & PG_FEATURE_RAN)
            step->flags |= PG_FEATURE_BLOCK_PROBE;
    }
}

static bool has_token(struct pg_features features, const uint32_t *tokens, uint32_t token)
{
    if (token == PG_UNPAIRED)
        return false; /* its name is not known */
    PG_EACH (feature, &features)
        if (feature->callee && tokens[feature->callee] == token)
            return true;
    return false;
}

static int score_of_token(uint32_t token)
{
    return token & PG_UNPAIRED ? SCORE_SAME_TOKEN : SCORE_PAIRED_CALLEE;
}

static int score_of_discriminators(uint64_t discriminators)
{
    return discriminators == 1 ? 1 : PG_MIN(1 + __builtin_popcountll(discriminators), 5);
}

/* Several targets of one indirect call count once. */
static int score_calls(const struct pg_shape_comparison *comparison, const struct step *old, const struct step *new)
{
    int score = 0, others = 0;
    struct pg_features compared = {old->features.items, PG_MIN(old->features.count, MOST_COMPARED_CALLEES)};
    PG_EACH (feature, &compared) {
        if (!feature->callee)
            continue;
        uint32_t token = comparison->old_tokens[feature->callee];
        if (new->tokens & bit_of_token(token) && has_token(new->features, comparison->new_tokens, token))
            score += score_of_token(token);
        else if (new->flags & PG_FEATURE_CALLS_ANYTHING || (token & PG_UNPAIRED && new->flags & HAS_UNPAIRED_CALLEE))
            others = new->flags & PG_FEATURE_CALLS_ANYTHING ? SCORE_INDIRECT_CALL : SCORE_MAYBE_RENAMED;
        else if (!others)
            others = -COST_MISSING_CALL;
    }
    return score + others;
}

/* Steps are paired only if this is above 0. */
static int score_steps(const struct pg_shape_comparison *comparison, const struct step *old, const struct step *new)
{
    uint32_t agreeing = ~(old->flags ^ new->flags);
    int score = SCORE_CODE + SCORE_SAME_EDGE * __builtin_popcount(agreeing & (FOLLOWS_CODE | PRECEDES_CODE));
    if (old->flags & new->flags & IS_ENTRY)
        score += SCORE_ENTRY;
    if (old->discriminators == new->discriminators)
        score += score_of_discriminators(old->discriminators);
    if (old->flags & HAS_CALLEE)
        return new->flags & PG_FEATURE_BLOCK_PROBE ? 0 : score + score_calls(comparison, old, new);
    if (old->flags & PG_FEATURE_BLOCK_PROBE && !(new->flags & PG_FEATURE_BLOCK_PROBE))
        return score - COST_MISSING_CALL;
    if (new->flags & HAS_CALLEE && (old->flags & PG_FEATURE_RAN || new->flags & PG_FEATURE_INLINED))
        return score - (old->flags & PG_FEATURE_RAN ? COST_MISSING_CALL : COST_NEW_CALL);
    return score;
}

/* The most that an old step can score. */
static int best_score(const struct alignment *alignment, const struct step *old)
{
    const struct pg_shape_comparison *comparison = alignment->comparison;
    int calls = 0;
    struct pg_features compared = {old->features.items, PG_MIN(old->features.count, MOST_COMPARED_CALLEES)};
    PG_EACH (feature, &compared) {
        uint32_t token = comparison->old_tokens[feature->callee];
        if (feature->callee)
            calls += token == PG_UNPAIRED ? SCORE_MAYBE_RENAMED : score_of_token(token);
    }
    if (old->partner != NO_STEP && alignment->new.items[old->partner].flags & PG_FEATURE_CALLS_ANYTHING && calls)
        calls = score_calls(comparison, old, &alignment->new.items[old->partner]);
    return SCORE_CODE + 2 * SCORE_SAME_EDGE + score_of_discriminators(old->discriminators) + calls;
}

/* The best chain of pairs that ends in a cell of the table. Cells count from 1, and 0 is the empty chain. */
struct pair_chain {
    int score;
    uint32_t cell;
};

/* The table has a row for each old step. In a huge function, a row covers only the new steps near the diagonal. */
static size_t first_column(const struct alignment *alignment, size_t row, size_t width)
{
    size_t middle = row * alignment->new.count / alignment->old.count;
    return PG_MIN(middle - PG_MIN(middle, width / 2), alignment->new.count - width);
}

/* The better of `best` and a chain whose shift differs by one, if that one ends before the column. */
static struct pair_chain or_shifted_by_one(const struct alignment *alignment, struct pair_chain best,
                                           struct pair_chain near, size_t column, size_t width)
{
    if (!near.cell || near.score - COST_SHIFT_BY_ONE <= best.score ||
        first_column(alignment, (near.cell - 1) / width, width) + (near.cell - 1) % width >= column)
        return best;
    return (struct pair_chain){near.score - COST_SHIFT_BY_ONE, near.cell};
}

static bool is_same_call(const struct pg_shape_comparison *comparison, const struct step *old, const struct step *new)
{
    return old->flags & HAS_CALLEE && score_calls(comparison, old, new) >= SCORE_SAME_TOKEN;
}

/* Pairs up the best rising chain of the steps that have no partner yet. Any run of plain code resembles any other, so
 * the chain of a moved block must score well and hold a call. */
static bool pair_best_chain(struct alignment *alignment, bool is_moved)
{
    const size_t rows = alignment->old.count, columns = alignment->new.count;
    const size_t width = PG_MIN(columns, MOST_CELLS / rows);
    const int32_t lowest_shift = alignment->new.items[0].position - pg_vec_last(&alignment->old).position - 1;
    const int32_t highest_shift = pg_vec_last(&alignment->new).position - alignment->old.items[0].position + 1;
    PG_AUTO_FREE uint32_t *previous = pg_realloc(NULL, rows * width + 1, sizeof *previous);
    PG_AUTO_FREE struct pair_chain *before_column = pg_alloc(columns + 1, sizeof *before_column); /* in earlier rows */
    PG_AUTO_FREE struct pair_chain *in_row = pg_alloc(columns, sizeof *in_row);
    PG_AUTO_FREE struct pair_chain *by_shift = pg_alloc((size_t)(highest_shift - lowest_shift) + 1, sizeof *by_shift);

    for (size_t row = 0; row < rows; row++) {
        const struct step *old = &alignment->old.items[row];
        if (old->partner != NO_STEP)
            continue;
        int shift_cost = alignment->is_outer ? COST_OUTER_SHIFT : COST_SHIFT;
        if (row && old[-1].flags & HAS_UNPAIRED_CALLEE)
            shift_cost = COST_SHIFT_AFTER_LOST_CALL;
        size_t first = first_column(alignment, row, width);
        for (size_t column = first; column < first + width; column++) {
            const struct step *new = &alignment->new.items[column];
            int score = new->partner == NO_STEP ? score_steps(alignment->comparison, old, new) : 0;
            in_row[column] = (struct pair_chain){0};
            if (score <= 0)
                continue;
            const struct pair_chain *same_shift = &by_shift[new->position - old->position - lowest_shift];
            struct pair_chain from = {before_column[column].score - shift_cost, before_column[column].cell};
            from = or_shifted_by_one(alignment, from, same_shift[-1], column, width);
            from = or_shifted_by_one(alignment, from, same_shift[1], column, width);
            if ((same_shift->cell || new->position == old->position) && same_shift->score >= from.score)
                from = *same_shift;
            uint32_t cell = (uint32_t)(row * width + column - first + 1);
            previous[cell] = from.cell;
            in_row[column] = (struct pair_chain){from.score + score, cell};
        }
        struct pair_chain best = {0};
        for (size_t column = first; column < columns; column++) {
            if (column < first + width && in_row[column].cell) {
                by_shift[alignment->new.items[column].position - old->position - lowest_shift] = in_row[column];
                best = in_row[column].score > best.score ? in_row[column] : best;
            }
            if (best.score > before_column[column + 1].score)
                before_column[column + 1] = best;
        }
    }

    bool is_credible = !is_moved || alignment->is_outer;
    for (uint32_t cell = before_column[columns].cell; cell && !is_credible; cell = previous[cell]) {
        size_t row = (cell - 1) / width, column = first_column(alignment, row, width) + (cell - 1) % width;
        is_credible = is_same_call(alignment->comparison, &alignment->old.items[row], &alignment->new.items[column]);
    }
    if (!is_credible || before_column[columns].score < (is_moved ? LEAST_MOVED_SCORE : 1))
        return false;
    alignment->score += before_column[columns].score;
    for (uint32_t cell = before_column[columns].cell; cell; cell = previous[cell]) {
        size_t row = (cell - 1) / width, column = first_column(alignment, row, width) + (cell - 1) % width;
        alignment->old.items[row].partner = (uint32_t)column;
        alignment->new.items[column].partner = (uint32_t)row;
    }
    return true;
}

static int32_t shift_of(const struct alignment *alignment, const struct step *old)
{
    return alignment->new.items[old->partner].position - old->position;
}

/* Pairs up the old steps from `first` up to `end` with the new ones between their neighbours, if there are as many.
 * These runs are too short to pay for a change of the shift, as in a function of one line that gained a comment. */
static void pair_gap(struct alignment *alignment, size_t first, size_t end)
{
    struct step *old = alignment->old.items, *new = alignment->new.items;
    size_t new_first = first ? old[first - 1].partner + (size_t)1 : 0;
    size_t new_end = end < alignment->old.count ? old[end].partner : alignment->new.count;
    int32_t shift_before = first ? shift_of(alignment, &old[first - 1]) : 0;
    if (new_first + (end - first) != new_end ||
        (end < alignment->old.count && shift_before == shift_of(alignment, &old[end])))
        return;
    for (size_t row = first, column = new_first; row < end; row++, column++) {
        int score = score_steps(alignment->comparison, &old[row], &new[column]);
        if (score > 0 && new[column].partner == NO_STEP) {
            old[row].partner = (uint32_t)column;
            new[column].partner = (uint32_t)row;
            alignment->score += score / 2;
        }
    }
}

static void pair_steps(struct alignment *alignment)
{
    if (!alignment->old.count || !alignment->new.count)
        return;
    pair_best_chain(alignment, false);
    for (int i = 0; i < MOST_MOVED_BLOCKS && pair_best_chain(alignment, true); i++)
        continue;
    for (size_t first = 0, end = 0; first < alignment->old.count; first = end + 1) {
        for (end = first; end < alignment->old.count && alignment->old.items[end].partner == NO_STEP;)
            end++;
        if (first < end)
            pair_gap(alignment, first, end);
    }
}

/* The new position of an old step without a partner, or -1. Unless its neighbours have different shifts, it moves with
 * them: its code was changed in place, or the optimiser has removed it from this build and may not from the next. */
static int32_t position_without_partner(const struct alignment *alignment, size_t row, int32_t shift_before,
                                        size_t *next_paired)
{
    const struct step *old = alignment->old.items, *new = alignment->new.items;
    while (*next_paired < alignment->old.count && (*next_paired <= row || old[*next_paired].partner == NO_STEP))
        ++*next_paired;
    int32_t position = old[row].position + (alignment->is_outer ? 0 : shift_before);
    if (!alignment->is_outer && *next_paired < alignment->old.count &&
        shift_of(alignment, &old[*next_paired]) != shift_before)
        return -1;
    size_t at;
    PG_PARTITION(at, alignment->new.count, new[at].position < position);
    return at < alignment->new.count && new[at].position == position && new[at].partner != NO_STEP ? -1 : position;
}

/* `spots` is indexed like `features`. By discriminator, it already holds their new lines. */
static void place_steps(const struct alignment *alignment, struct pg_features features, bool by_discriminator,
                        pg_spot *spots)
{
    int32_t shift = 0;
    size_t next_paired = 0;
    for (size_t row = 0; row < alignment->old.count; row++) {
        const struct step *step = &alignment->old.items[row];
        if (step->partner != NO_STEP)
            shift = shift_of(alignment, step);
        int32_t position = step->partner != NO_STEP ? step->position + shift
                                                    : position_without_partner(alignment, row, shift, &next_paired);
        PG_EACH (feature, &step->features) {
            pg_spot *spot = &spots[feature - features.items];
            if (position < 0)
                *spot = PG_NO_SPOT;
            else if (by_discriminator)
                *spot = pg_spot_of(pg_spot_line(*spot), (uint32_t)position);
            else
                *spot = pg_spot_of((uint32_t)position, pg_spot_discriminator(feature->spot));
        }
    }
}

/* A changed macro renumbers the blocks and calls of each line that uses it. */
static void align_discriminators(const struct pg_shape_comparison *comparison, struct pg_features old,
                                 struct pg_features new, pg_spot *spots)
{
    if (pg_spot_discriminator(pg_vec_last(&old).spot) == 0 || pg_spot_discriminator(pg_vec_last(&new).spot) == 0)
        return;
    PG_CLEANUP(alignment_deinit) struct alignment alignment = {.comparison = comparison};
    list_steps(old, comparison->old_tokens, true, &alignment.old);
    list_steps(new, comparison->new_tokens, true, &alignment.new);
    pair_steps(&alignment);
    place_steps(&alignment, old, true, spots);
}

static struct pg_likeness judge(const struct alignment *alignment)
{
    const struct pg_shape_comparison *comparison = alignment->comparison;
    int64_t best = 0;
    int evidence = 0;
    PG_EACH (old, &alignment->old) {
        best += best_score(alignment, old);
        if (old->partner == NO_STEP)
            continue;
        const struct step *new = &alignment->new.items[old->partner];
        if (is_same_call(comparison, old, new))
            evidence += 2;
        else if (old->discriminators != 1 && old->discriminators == new->discriminators)
            evidence++;
        else if (!comparison->by_probes && old > alignment->old.items && !(old->flags & FOLLOWS_CODE) &&
                 old[-1].partner != NO_STEP)
            evidence += shift_of(alignment, old) == shift_of(alignment, old - 1) && old[-1].partner + 1 == old->partner;
    }

    /* Lines that only the new function has count against it, but less so if the profile leaves out cold lines, or
     * if much else agrees. */
    enum { AMPLE_EVIDENCE = 6 };
    int64_t percent = PG_MIN(100 * (int64_t)PG_MAX(alignment->score, 0) / PG_MAX(best, 1), 100);
    int64_t rows = (int64_t)alignment->old.count, columns = PG_MAX((int64_t)alignment->new.count, rows);
    percent = comparison->old_has_zeros && evidence < AMPLE_EVIDENCE ? percent * rows / columns
                                                                     : percent * (rows + columns) / (2 * columns);
    return (struct pg_likeness){(int)percent, evidence};
}

/* Without comparable spots, only the sets of callees are left. The optimiser may have hidden any of them. */
static struct pg_likeness compare_callees(const struct pg_shape_comparison *comparison, struct pg_features old,
                                          struct pg_features new)
{
    int called = 0, found = 0;
    for (size_t i = 0; i < old.count && new.count && called < MOST_COMPARED_CALLEES; i++) {
        if (!old.items[i].callee)
            continue;
        called++;
        found += has_token(new, comparison->new_tokens, comparison->old_tokens[old.items[i].callee]);
    }
    return (struct pg_likeness){NOTHING_TO_COMPARE + (100 - NOTHING_TO_COMPARE) * found / PG_MAX(called, 1), 2 * found};
}

bool pg_has_comparable_spots(const struct pg_shape_comparison *comparison, uint32_t old, uint32_t new)
{
    const struct pg_shape *before = &comparison->old->all.items[old], *after = &comparison->new->all.items[new];
    return before->count && after->count &&
           (!comparison->by_probes ||
            (after->has_probes && !after->has_other_checksums && !before->has_other_checksums));
}

static bool has_same_checksum(const struct pg_shape_comparison *comparison, uint32_t old, uint32_t new)
{
    return pg_shapes_have_checksum(comparison->new, new, comparison->old->all.items[old].checksum);
}

static bool may_call_at(struct pg_features features, pg_spot spot, uint32_t callee)
{
    const struct pg_feature *code = pg_features_find(features, spot, 0);
    return pg_features_find(features, spot, callee) ||
           (code && code->flags & (PG_FEATURE_CALLS_ANYTHING | PG_FEATURE_CALLS_OUTSIDE));
}

/* A call that is nowhere to be seen may have been optimised away, or may go through a tail call or an alias. */
static bool is_misplaced(const struct pg_shape_comparison *comparison, const struct pg_feature *call,
                         struct pg_features new)
{
    uint32_t token = comparison->old_tokens[call->callee];
    if (token & PG_UNPAIRED)
        return !has_token(pg_features_within(new, call->spot, call->spot), comparison->new_tokens, token);
    return !may_call_at(new, call->spot, token) &&
           (!pg_features_within(new, call->spot, call->spot).count || has_token(new, comparison->new_tokens, token));
}

bool pg_is_unchanged(const struct pg_shape_comparison *comparison, uint32_t old, uint32_t new)
{
    if (!pg_has_comparable_spots(comparison, old, new))
        return true;
    if (comparison->by_probes && !has_same_checksum(comparison, old, new))
        return false;
    struct pg_features before = pg_features_of(comparison->old, old), after = pg_features_of(comparison->new, new);
    size_t calls = 0, misplaced = 0;
    PG_EACH (feature, &before) {
        bool has_call = feature < &pg_vec_last(&before) && feature[1].spot == feature->spot;
        calls += feature->callee != 0;
        if (feature->callee)
            misplaced += is_misplaced(comparison, feature, after);
        else if (!comparison->by_probes && !(has_call && comparison->from_stacks) &&
                 !pg_features_within(after, feature->spot, feature->spot).count &&
                 !pg_table_get(&comparison->new->borrowed_spots, new, feature->spot))
            return false;
    }
    return comparison->from_stacks ? misplaced < 2 || 3 * misplaced < calls : !misplaced;
}

/* Moves the inlined calls of one callee that did not land on a call of it. Those on one line take its free calls in
 * order. Otherwise there must be just one such call and one free spot in the whole function. */
static void place_inlined_calls(const struct pg_shape_comparison *comparison, struct pg_features old,
                                struct pg_features new, uint32_t callee, pg_spot *spots)
{
    uint32_t paired = comparison->old_tokens[callee];
    PG_AUTO_FREE pg_u32s free_spots = {0}, homeless = {0};
    PG_EACH (feature, &new)
        if (feature->callee == paired)
            pg_vec_push(&free_spots, feature->spot);
    bool is_called = free_spots.count;
    for (uint32_t i = 0; i < old.count; i++) {
        if (old.items[i].callee != callee)
            continue;
        PG_KEEP_IF(spot, &free_spots, *spot != spots[i]);
        if (old.items[i].flags & PG_FEATURE_INLINED && !may_call_at(new, spots[i], paired))
            pg_vec_push(&homeless, i);
    }
    PG_EACH (index, &homeless) {
        pg_spot found = homeless.count == 1 && free_spots.count == 1 ? free_spots.items[0] : PG_NO_SPOT;
        for (size_t i = free_spots.count; i--;)
            if (pg_spot_line(free_spots.items[i]) == pg_spot_line(spots[*index]))
                found = free_spots.items[i];
        PG_KEEP_IF(spot, &free_spots, *spot != found);

        /* Where the line has no call at all, the optimiser may have removed it, and the compiler still sees it. */
        bool other_call = false;
        struct pg_features there = pg_features_within(new, spots[*index], spots[*index]);
        PG_EACH (feature, &there)
            other_call |= feature->callee || feature->flags & PG_FEATURE_BLOCK_PROBE;
        if (found != PG_NO_SPOT || (other_call && !is_called) || (other_call && comparison->by_probes))
            spots[*index] = found;
    }
}

static void place_calls(const struct pg_shape_comparison *comparison, struct pg_features old, struct pg_features new,
                        pg_spot *spots)
{
    PG_CLEANUP(pg_table_deinit) struct pg_table done = {0};
    for (size_t i = 0; i < old.count; i++) {
        uint32_t callee = old.items[i].callee, token = comparison->old_tokens[callee];
        if (!(old.items[i].flags & PG_FEATURE_INLINED) || token & PG_UNPAIRED || may_call_at(new, spots[i], token) ||
            pg_table_get(&done, callee, 0))
            continue;
        pg_table_put(&done, callee, 0, true);
        place_inlined_calls(comparison, old, new, callee, spots);
    }
}

/* `spots` is indexed like `old`, and may be NULL. */
static void align_lines(struct alignment *alignment, struct pg_features old, struct pg_features new, pg_spot *spots)
{
    const struct pg_shape_comparison *comparison = alignment->comparison;
    if (!old.count || !new.count)
        return;
    list_steps(old, comparison->old_tokens, false, &alignment->old);
    list_steps(new, comparison->new_tokens, false, &alignment->new);
    if (comparison->by_probes)
        infer_block_probes(&alignment->old);
    int32_t entry = comparison->by_probes ? 1 : 0;
    if (alignment->old.count && alignment->new.count && alignment->old.items[0].position == entry &&
        alignment->new.items[0].position == entry) {
        alignment->old.items[0].flags |= IS_ENTRY;
        alignment->new.items[0].flags |= IS_ENTRY;
        alignment->score = -SCORE_ENTRY; /* all functions have that in common */
    }
    pair_steps(alignment);
    if (!spots)
        return;
    place_steps(alignment, old, false, spots);
    PG_EACH (step, &alignment->old)
        if (step->partner != NO_STEP)
            align_discriminators(comparison, step->features, alignment->new.items[step->partner].features,
                                 spots + (step->features.items - old.items));
}

struct pg_likeness pg_align(const struct pg_shape_comparison *comparison, uint32_t old, uint32_t new, pg_spot *spots)
{
    struct pg_features before = pg_features_of(comparison->old, old), after = pg_features_of(comparison->new, new);
    bool same_checksum = comparison->by_probes && has_same_checksum(comparison, old, new);
    for (size_t i = 0; spots && i < before.count; i++)
        spots[i] = before.items[i].spot;
    if (!pg_has_comparable_spots(comparison, old, new))
        return same_checksum ? (struct pg_likeness){100, 0} : compare_callees(comparison, before, after);

    /* Probes count from 1. An inlined call that the optimiser merged with another has lost its index. */
    if (comparison->by_probes)
        after = pg_features_within(after, pg_spot_of(1, 0), PG_NO_SPOT);
    PG_CLEANUP(alignment_deinit) struct alignment inner = {.comparison = comparison};
    PG_CLEANUP(alignment_deinit) struct alignment outer = {.comparison = comparison, .is_outer = true};
    align_lines(&inner, pg_inner_features(before), pg_inner_features(after), same_checksum ? NULL : spots);
    if (spots && !same_checksum)
        align_lines(&outer, pg_features_within(before, PG_FIRST_OUTER_SPOT, PG_NO_SPOT),
                    pg_features_within(after, PG_FIRST_OUTER_SPOT, PG_NO_SPOT),
                    spots + pg_inner_features(before).count);
    if (spots)
        place_calls(comparison, before, after, spots);
    if (!inner.old.count)
        return compare_callees(comparison, before, after);

    /* Probes have no discriminators. Their checksum tells as much about the control flow. */
    struct pg_likeness likeness = judge(&inner);
    if (same_checksum)
        likeness.evidence += (int)(inner.old.count / 2);
    else if (comparison->by_probes)
        likeness.percent = likeness.percent * PG_MIN(14 + likeness.evidence, 20) / 20;
    return likeness;
}
