/* Choosing which of a recording's sampling events to read. perf.data and text share the rules for names. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/names.h"

enum pg_name_match { PG_OTHER_NAME, PG_NAME_WITH_MODIFIERS, PG_EXACT_NAME };

/* How a recorded name answers to the one that the user asked for. If `wanted` is NULL, all names answer equally. */
enum pg_name_match pg_event_name_match(struct pg_str name, const char *wanted);

/* A CPU with several kinds of core has each event once for each kind, as in cpu_core/NAME/ and cpu_atom/NAME/. */
bool pg_event_names_are_one_event(struct pg_str a, struct pg_str b);

/* Adds the recording's next event, counted from 0, to the list that pg_event_unknown prints. */
void pg_event_list_add(pg_buffer *list, size_t index, struct pg_str name, bool has_branches);
struct pg_error *pg_event_unknown(const char *recording, const char *wanted, const pg_buffer *list);

struct pg_text_event {
    uint64_t without_branches; /* samples */
    bool has_branches;
};

/* Text has no table of events, so the choice is made as its samples come, in their order. Zero it, then set `wanted`,
 * and set `exact` if the text is known to hold that very name. */
struct pg_event_choice {
    const char *wanted;
    bool exact;
    struct pg_names names;
    PG_VEC(struct pg_text_event) events; /* by name */
    uint32_t chosen, latest;             /* names, or 0 */
};

/* Notes a sample with branches, and returns whether it counts. Its event is empty if the text names none. */
bool pg_event_choice_admits(struct pg_event_choice *choice, struct pg_str event);
void pg_event_choice_note_without_branches(struct pg_event_choice *choice, struct pg_str event);

/* Fails unless the wanted event was read. Sets *ret to how many of the samples without branches were of others. */
struct pg_error *pg_event_choice_finish(struct pg_event_choice *choice, const char *recording, uint64_t *ret);
void pg_event_choice_deinit(struct pg_event_choice *choice);
