#include "profgen/count/gcc_lines.h"

#include "base/count.h"

/* The first release of gcc that has each trait. */
enum {
    READS_DISCRIMINATORS = 13,
    NUMBERS_EVERY_BLOCK = 16, /* two marks with one line and discriminator are then copies of one block */
    IGNORES_ZEROS = 16,       /* it keeps its own guess for a block whose count is 0 */
};

/* A branch must have run this often before it counts as evidence that the way it never went is cold. */
enum { MIN_TELLING_COUNT = 4 };

enum mark_evidence {
    EVIDENCE_NONE,
    EVIDENCE_INSTRUCTION, /* which gcc may have moved to another block */
    EVIDENCE_BRANCH,      /* a conditional branch or a call, which runs only if its statement does */
    EVIDENCE_STATEMENT,
    EVIDENCE_KINDS
};

struct counted_mark {
    struct pg_source_mark mark;
    enum mark_evidence evidence;
    uint32_t block; /* numbers the runs of instructions that no sampled jump enters and no jump leaves */
    uint64_t count;
    uint64_t count_above; /* that of the block above, if it runs on into a label at this pc; otherwise `count` */
};

typedef PG_VEC(struct counted_mark) counted_marks;

/* Where the branches that ran often could have gone. */
struct successors {
    struct pg_table pcs; /* of conditional branches */
    bool has_indirect;   /* so any block that follows a jump or a return may be one */
};

/* The instruction at hand in a walk over a body. */
struct code_walk {
    uint32_t pc, block;
    enum pg_flow flow;
    bool is_covered, is_successor;
    uint64_t count, count_above;
};

/* NULL outside the coverage. `at` is an index of the coverage's ranges, which only moves forward. */
static const struct pg_counted_range *covering(const struct pg_coverage *coverage, size_t *at, uint32_t pc)
{
    while (*at < coverage->ranges.count && coverage->ranges.items[*at].range.end <= pc)
        ++*at;
    const struct pg_counted_range *found = *at < coverage->ranges.count ? &coverage->ranges.items[*at] : NULL;
    return found && found->range.start <= pc ? found : NULL;
}

static void find_successors(const struct pg_gcc_counting *counting, struct pg_range body, struct successors *ret)
{
    const struct pg_code *code = counting->code;
    const struct pg_coverage *coverage = counting->coverage;
    for (size_t at = pg_coverage_from(coverage, body.start);
         at < coverage->ranges.count && coverage->ranges.items[at].range.start < body.end; at++) {
        struct pg_counted_range covered = coverage->ranges.items[at];
        if (covered.count < MIN_TELLING_COUNT)
            continue;
        for (uint32_t pc = pg_code_search(code, PG_MAX(covered.range.start, body.start));
             pc < PG_MIN(covered.range.end, body.end); pc = pg_code_next(code, pc)) {
            ret->has_indirect |= pg_code_flow(code, pc) == PG_FLOW_INDIRECT_JUMP;
            if (pg_code_flow(code, pc) == PG_FLOW_CONDITIONAL) {
                pg_table_put(&ret->pcs, pg_code_next(code, pc), 0, 1);
                pg_table_put(&ret->pcs, pg_code_jump_target(code, pc), 0, 1);
            }
        }
    }
}

static bool range_starts_at(struct pg_counter_slice ranges, uint32_t pc)
{
    size_t at;
    PG_PARTITION(at, ranges.count, ranges.items[at].from < pc);
    return at < ranges.count && ranges.items[at].from == pc;
}

/* Ranges start after every call, since it returns there. So only a clearly higher count shows that jumps arrive too. */
static bool is_jumped_to(const struct pg_gcc_counting *counting, const struct code_walk *above,
                         const struct pg_counted_range *covered, uint32_t pc)
{
    if (!covered || covered->range.start != pc)
        return false;
    if (above->flow == PG_FLOW_CALL)
        return covered->count > above->count && covered->count - above->count > above->count / 4 + 8;
    return range_starts_at(counting->ranges, pc);
}

static struct code_walk step_to(const struct pg_gcc_counting *counting, const struct successors *successors,
                                const struct code_walk *above, const struct pg_counted_range *covered, uint32_t pc)
{
    uint64_t count = covered ? covered->count : 0;
    struct code_walk next = {
        pc, above->block, pg_code_flow(counting->code, pc), covered != NULL, above->is_successor, count, count};
    if (above->flow != PG_FLOW_PLAIN && above->flow != PG_FLOW_CALL) {
        next.block++;
        next.is_successor = successors->has_indirect && above->flow != PG_FLOW_CONDITIONAL;
    } else if (is_jumped_to(counting, above, covered, pc)) {
        next.block++;

        /* The marks that end the block above would lie before any padding. */
        if (!pg_code_is_padding(counting->code, above->pc))
            next.count_above = above->count;
    }
    next.is_successor |= !count && pg_table_get(&successors->pcs, pc, 0);
    return next;
}

/* A block that a frequent branch never went to gets the count 1 where gcc would ignore a 0. The blocks behind it keep
 * their 0, so gcc's guesses still order code about which the samples say nothing more. */
static struct counted_mark count_mark(const struct pg_gcc_counting *counting, const struct code_walk *walk,
                                      struct pg_source_mark mark)
{
    struct counted_mark counted = {mark, mark.is_statement ? EVIDENCE_STATEMENT : EVIDENCE_INSTRUCTION, walk->block,
                                   walk->count, walk->count_above};
    if (!walk->is_covered || mark.frame == PG_NO_FRAME)
        counted.evidence = EVIDENCE_NONE;
    if (!walk->count)
        counted.count = counted.count_above = walk->is_successor;
    if (counting->release < READS_DISCRIMINATORS)
        counted.mark.discriminator = 0;
    return counted;
}

/* A row counts only in the block where it starts. gcc writes no row for an instruction without a place, so the rest of
 * a row may belong to anything. */
static void count_marks(const struct pg_gcc_counting *counting, const struct pg_indexed_body *body, counted_marks *ret)
{
    struct successors successors = {0};
    if (counting->release >= IGNORES_ZEROS)
        find_successors(counting, body->range, &successors);
    size_t at = pg_coverage_from(counting->coverage, body->range.start);
    struct code_walk walk = {.flow = PG_FLOW_INVALID};
    pg_vec_reserve(ret, body->marks.count);
    for (uint32_t pc = pg_code_search(counting->code, body->range.start); pc < body->range.end;
         pc = pg_code_next(counting->code, pc)) {
        walk = step_to(counting, &successors, &walk, covering(counting->coverage, &at, pc), pc);
        for (; ret->count < body->marks.count && body->marks.items[ret->count].pc <= pc; ret->count++)
            ret->items[ret->count] = count_mark(counting, &walk, body->marks.items[ret->count]);
        struct counted_mark *last = ret->count ? &pg_vec_last(ret) : NULL;
        if (last && last->evidence == EVIDENCE_INSTRUCTION && last->block == walk.block &&
            (walk.flow == PG_FLOW_CONDITIONAL || walk.flow == PG_FLOW_CALL))
            last->evidence = EVIDENCE_BRANCH;
    }
    pg_table_deinit(&successors.pcs);
}

static bool same_place(const struct counted_mark *a, const struct counted_mark *b)
{
    return a->mark.frame == b->mark.frame && a->mark.line == b->mark.line &&
           a->mark.discriminator == b->mark.discriminator;
}

/* Looks for the place of `wanted` among the next marks of one block, from `from` on in the direction of `step`. */
static bool block_has_place(const counted_marks *marks, size_t from, int step, const struct counted_mark *wanted)
{
    enum { REACH = 64 };
    for (size_t at = from, left = REACH;
         at < marks->count && left && marks->items[at].block == marks->items[from].block; at += (size_t)step, left--)
        if (same_place(&marks->items[at], wanted))
            return true;
    return false;
}

/* The marks from `first` to `end` are the statements at a pc that is reached both from above and by jumps. The line
 * table does not say which of them come before the label, and so end the block above. A statement goes to the block
 * that has other marks of its place. One that cannot be placed is dropped, since gcc can infer a count that is missing.
 */
static void divide_at_label(counted_marks *marks, size_t first, size_t end)
{
    size_t below = first;
    while (below < end && !block_has_place(marks, end, 1, &marks->items[below]))
        below++;
    size_t above = below;
    while (above > first && !block_has_place(marks, first - 1, -1, &marks->items[above - 1]))
        above--;
    for (size_t i = first; i < above; i++) {
        marks->items[i].count = marks->items[i].count_above;
        marks->items[i].block--;
    }
    for (size_t i = above; i < below; i++)
        marks->items[i].evidence = EVIDENCE_NONE;
}

static void divide_at_labels(counted_marks *marks)
{
    for (size_t first = 0, end; first < marks->count; first = PG_MAX(end, first + 1)) {
        const struct counted_mark *head = &marks->items[first];
        end = first;
        while (end < marks->count && marks->items[end].mark.pc == head->mark.pc && marks->items[end].mark.is_statement)
            end++;

        /* Where the two blocks ran about equally often, either count will do. */
        if (head->count_above < head->count - head->count / 16)
            divide_at_label(marks, first, end);
    }
}

static uint64_t order_in_frame(struct pg_source_mark mark)
{
    return (uint64_t)mark.line << 48 | (uint64_t)mark.discriminator << 16 | mark.column;
}

PG_DEFINE_SORT_BY(sort_marks, struct counted_mark,
                  a->mark.frame != b->mark.frame ? a->mark.frame < b->mark.frame
                                                 : order_in_frame(a->mark) < order_in_frame(b->mark))

/* The marks have one place, and are in the order of their columns and then of their pcs. The statements of a macro all
 * have one column, so each block counts once. */
static uint64_t count_place(const struct counted_mark *first, const struct counted_mark *end, uint32_t release)
{
    uint64_t largest[EVIDENCE_KINDS] = {0}, statement = 0;
    enum mark_evidence best = EVIDENCE_NONE;
    const struct counted_mark *last = NULL;
    for (const struct counted_mark *mark = first; mark < end; mark++) {
        best = PG_MAX(best, mark->evidence);
        if (mark->evidence != EVIDENCE_STATEMENT) {
            largest[mark->evidence] = PG_MAX(largest[mark->evidence], mark->count);
            continue;
        }
        if (!last || last->mark.column != mark->mark.column)
            statement = mark->count;
        else if (release >= NUMBERS_EVERY_BLOCK && last->block != mark->block)
            pg_count_add(&statement, mark->count);
        else
            statement = PG_MAX(statement, mark->count);
        largest[EVIDENCE_STATEMENT] = PG_MAX(largest[EVIDENCE_STATEMENT], statement);
        last = mark;
    }

    /* Both blocks of "if (a) b;" get the line's count. The count of b is the one to give: the block of the test
     * usually has other lines, whose larger count wins. */
    if (last && release < READS_DISCRIMINATORS)
        return statement;
    return best == EVIDENCE_INSTRUCTION ? largest[best] : PG_MAX(largest[EVIDENCE_BRANCH], largest[EVIDENCE_STATEMENT]);
}

/* A whole loop or function may stand on one line, whose last statement hardly runs. If no line of a frame shows how hot
 * the frame is, the line of its hottest statement gets that count. `lines` are those of the marks from `first` on. */
static void keep_peak(const struct counted_mark *first, const struct counted_mark *end, struct pg_gcc_line *lines)
{
    uint64_t peak = 0, shown = 0;
    struct pg_gcc_line *line = lines, *peak_line = lines;
    for (const struct counted_mark *mark = first; mark < end; mark++) {
        line += mark > first && !same_place(mark - 1, mark);
        shown = PG_MAX(shown, line->count);
        if (mark->evidence == EVIDENCE_STATEMENT && mark->count > peak) {
            peak = mark->count;
            peak_line = line;
        }
    }
    if (shown < peak - peak / 2)
        peak_line->count = peak;
}

static void count_frame(const struct counted_mark *first, const struct counted_mark *end, uint32_t release,
                        pg_gcc_lines *ret)
{
    size_t first_line = ret->count;
    for (const struct counted_mark *head = first, *next = first; head < end; head = next) {
        while (next < end && same_place(head, next))
            next++;
        pg_vec_push(ret,
                    (struct pg_gcc_line){head->mark.frame, pg_location_of(head->mark.line, head->mark.discriminator),
                                         count_place(head, next, release)});
    }
    if (release < READS_DISCRIMINATORS)
        keep_peak(first, end, ret->items + first_line);
}

void pg_count_gcc_lines(const struct pg_gcc_counting *counting, const struct pg_indexed_body *body, pg_gcc_lines *ret)
{
    PG_AUTO_FREE counted_marks marks = {0};
    count_marks(counting, body, &marks);
    divide_at_labels(&marks);
    PG_KEEP_IF(mark, &marks, mark->evidence != EVIDENCE_NONE);
    sort_marks(marks.items, marks.count);
    for (size_t first = 0, end = 0; first < marks.count; first = end) {
        while (end < marks.count && marks.items[end].mark.frame == marks.items[first].mark.frame)
            end++;
        count_frame(marks.items + first, marks.items + end, counting->release, ret);
    }
}
