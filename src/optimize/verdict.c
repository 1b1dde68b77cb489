#include "optimize/verdict.h"

#include <unistd.h>

/* Further lines count only as part of the whole output. */
enum { MOST_LINES = 1 << 20 };

static const uint64_t hash_factor = 0x9e3779b97f4a7c15;

void pg_printed_read(struct pg_printed *printed, FILE *output)
{
    PG_AUTO_FREE pg_keyeds lines = {0};
    unsigned char block[1 << 16];
    uint64_t line = 0;
    ssize_t size;
    for (off_t at = 0; (size = pread(fileno(output), block, sizeof block, at)) > 0; at += size) {
        printed->hash = printed->hash * hash_factor + pg_str_hash((struct pg_str){(const char *)block, (size_t)size});
        for (ssize_t i = 0; i < size && lines.count < MOST_LINES; i++) {
            line = (line ^ line >> 32) * hash_factor + block[i] + 1;
            if (block[i] == '\n') {
                pg_vec_push(&lines, (struct pg_keyed){line, 0});
                line = 0;
            }
        }
    }
    if (line)
        pg_vec_push(&lines, (struct pg_keyed){line, 0});
    pg_sort_keyed(lines.items, lines.count);
    PG_EACH (each, &lines)
        if (!printed->lines.count || pg_vec_last(&printed->lines) != each->key)
            pg_vec_push(&printed->lines, each->key);
}

void pg_output_history_add(struct pg_output_history *history, enum pg_side side, const struct pg_printed *printed,
                           int status)
{
    if (side == PG_BEFORE && !history->runs[PG_BEFORE]) {
        history->first_hash = printed->hash;
        history->first_status = status;
        PG_EACH (line, &printed->lines)
            pg_vec_push(&history->steady_lines, (struct pg_keyed){*line, 0});
    }
    history->runs[side]++;
    if (side == PG_BEFORE) {
        history->varies |= printed->hash != history->first_hash;
        history->status_varies |= status != history->first_status;
    } else {
        history->unequal_runs += printed->hash != history->first_hash;
        history->odd_statuses += status != history->first_status;
    }

    size_t at = 0, kept = 0;
    PG_EACH (line, &history->steady_lines) {
        while (at < printed->lines.count && printed->lines.items[at] < line->key)
            at++;
        bool is_printed = at < printed->lines.count && printed->lines.items[at] == line->key;
        line->value += !is_printed;
        if (is_printed || side == PG_AFTER)
            history->steady_lines.items[kept++] = *line;
    }
    history->steady_lines.count = kept;
}

void pg_output_history_restart(struct pg_output_history *history)
{
    history->runs[PG_AFTER] = history->unequal_runs = history->odd_statuses = 0;
    PG_EACH (line, &history->steady_lines)
        line->value = 0;
}

bool pg_output_history_differs(const struct pg_output_history *history)
{
    if (history->odd_statuses && !history->status_varies)
        return true;
    if (!history->varies)
        return history->unequal_runs > 0;
    PG_EACH (line, &history->steady_lines)
        if (2 * line->value > history->runs[PG_AFTER])
            return true;
    return false;
}

static enum pg_outcome judge_speedup(const struct pg_speedup *speedup, double least_ratio)
{
    if (pg_speedup_verdict(speedup) == PG_SPEED_SLOWER)
        return PG_OUTCOME_SLOWER;
    return speedup->low < least_ratio ? PG_OUTCOME_BELOW_MINIMUM : PG_OUTCOME_KEPT;
}

enum pg_outcome pg_judge_speedups(const struct pg_speedup *speedups, size_t count, double least_ratio, size_t *worst)
{
    static const int badness[] = {[PG_OUTCOME_KEPT] = 0, [PG_OUTCOME_BELOW_MINIMUM] = 1, [PG_OUTCOME_SLOWER] = 2};
    *worst = 0;
    for (size_t i = 1; i < count; i++) {
        int order =
            badness[judge_speedup(&speedups[i], least_ratio)] - badness[judge_speedup(&speedups[*worst], least_ratio)];
        if (order > 0 || (order == 0 && speedups[i].ratio < speedups[*worst].ratio))
            *worst = i;
    }
    return judge_speedup(&speedups[*worst], least_ratio);
}
