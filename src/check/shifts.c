/* An edit moves everything below it by the same amount, whereas the optimiser removes single lines and calls. So this
 * picks the cheapest explanation, in which both a landmark that is not found and a change of the shift have a cost. */
#include "check/shifts.h"

enum { NEAR = 24, MAX_SHIFTS = 96, MISSING_LINE_COST = 2, MISSING_CALL_COST = 3, CHANGE_COST = 5 };

struct shifts {
    int32_t items[MAX_SHIFTS]; /* the first is 0, and wins ties */
    size_t count;
};

static void add_shift(struct shifts *shifts, int32_t shift)
{
    for (size_t i = 0; i < shifts->count; i++)
        if (shifts->items[i] == shift)
            return;
    if (shifts->count < MAX_SHIFTS)
        shifts->items[shifts->count++] = shift;
}

static uint64_t cost_of(const struct pg_facts *facts, uint32_t function, const struct pg_landmark *mark, int32_t shift)
{
    if (shift < 0 && mark->line < (uint32_t)-shift)
        return MISSING_CALL_COST;
    uint32_t line = mark->line + (uint32_t)shift;
    if (mark->callee)
        return pg_facts_may_call(facts, function, line, mark->callee) ? 0 : MISSING_CALL_COST;
    return pg_facts_has_code(facts, function, line) ? 0 : MISSING_LINE_COST;
}

/* Small shifts, and those that would explain a misplaced call. None if everything is in place. */
static struct shifts list_shifts(const struct pg_facts *facts, uint32_t function, const struct pg_landmark *landmarks,
                                 size_t count)
{
    struct shifts shifts = {0};
    for (const struct pg_landmark *mark = landmarks; mark < landmarks + count; mark++) {
        if (!cost_of(facts, function, mark, 0))
            continue;
        for (int32_t shift = shifts.count ? NEAR + 1 : 0; shift <= NEAR; shift++) {
            add_shift(&shifts, shift);
            add_shift(&shifts, -shift);
        }
        uint32_t line;
        if (mark->callee && pg_facts_find_call(facts, function, mark->callee, &line))
            add_shift(&shifts, (int32_t)(line - mark->line));
    }
    return shifts;
}

static uint8_t cheapest(const uint64_t *costs, size_t count)
{
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        best = costs[i] < costs[best] ? i : best;
    return (uint8_t)best;
}

void pg_shifts_find(const struct pg_facts *facts, uint32_t function, struct pg_landmark *landmarks, size_t count)
{
    struct shifts shifts = list_shifts(facts, function, landmarks, count);
    if (!shifts.count)
        return;
    PG_AUTO_FREE uint8_t *previous = pg_alloc(count, shifts.count);
    uint64_t costs[MAX_SHIFTS] = {0};
    for (size_t k = 1; k < shifts.count; k++)
        costs[k] = CHANGE_COST;
    for (size_t i = 0; i < count; i++) {
        uint8_t best = cheapest(costs, shifts.count);
        uint64_t changed = costs[best] + CHANGE_COST;
        bool new_line = !i || landmarks[i].line != landmarks[i - 1].line;
        for (size_t k = 0; k < shifts.count; k++) {
            bool changes = new_line && changed <= costs[k];
            previous[i * shifts.count + k] = changes ? best : (uint8_t)k;
            costs[k] = (changes ? changed : costs[k]) + cost_of(facts, function, &landmarks[i], shifts.items[k]);
        }
    }
    uint8_t chosen = cheapest(costs, shifts.count);
    for (size_t i = count; i--; chosen = previous[i * shifts.count + chosen])
        landmarks[i].shift = shifts.items[chosen];
}
