#include "report/place_offsets.h"

struct pg_offset_position {
    struct pg_report_position position; /* its line is 0 until code with the offset is found */
    bool is_ambiguous;                  /* code at another position has the same offset */
    unsigned kinds;                     /* of enum pg_code_kind */
};

void pg_offset_placer_add(struct pg_offset_placer *placer, uint32_t function, struct pg_report_position position,
                          enum pg_code_kind kind)
{
    const struct pg_report *report = placer->report;
    uint16_t offset = (uint16_t)(position.line - report->functions.items[function].first_line);
    const struct pg_report_count *count = pg_report_count_at(report, function, offset);
    if (!count || !position.line)
        return;
    pg_vec_extend(&placer->positions, report->counts.count);
    struct pg_offset_position *known = &placer->positions.items[count - report->counts.items];
    if (known->position.line)
        known->is_ambiguous |=
            known->position.line != position.line || known->position.other_file != position.other_file;
    known->position = position;
    known->kinds |= kind;
}

void pg_offset_placer_finish(struct pg_offset_placer *placer)
{
    struct pg_report *report = placer->report;
    for (size_t i = 0; i < placer->positions.count; i++) {
        const struct pg_offset_position *known = &placer->positions.items[i];
        struct pg_report_count *count = &report->counts.items[i];
        if (known->kinds == PG_CODE_INSTRUCTION)
            pg_count_add(&count->values[report->side_count - 1], count->possible_calls);
        else if (known->kinds && !(known->kinds & PG_CODE_INLINED_LOOP))
            memcpy(count->values, count->if_loop_free, sizeof count->values);
        count->is_placed = known->position.line && !known->is_ambiguous && pg_report_count_is_known(count);
        if (count->is_placed)
            pg_vec_push(&report->lines, (struct pg_report_line){
                                            count->function, known->position, {count->values[0], count->values[1]}});
    }
}
