#include "perf/event_choice.h"

enum { MAX_LISTED = 32 };

/* The kernel names the PMUs of cores like cpu_atom, armv8_pmuv3_1, armv9_cortex_x3 and apple_firestorm_pmu. */
static struct pg_str without_core(struct pg_str name)
{
    bool is_core = pg_str_starts(name, "cpu_") || pg_str_starts(name, "armv") || pg_str_starts(name, "apple_");
    if (is_core && pg_str_find(name, "/"))
        pg_str_cut(&name, "/");
    return name;
}

static bool is_named(struct pg_str name, const char *wanted)
{
    return pg_str_eat(&name, wanted) && (!name.size || name.data[0] == ':' || name.data[0] == '/');
}

enum pg_name_match pg_event_name_match(struct pg_str name, const char *wanted)
{
    if (wanted && pg_str_is(name, wanted))
        return PG_EXACT_NAME;
    return !wanted || is_named(name, wanted) || is_named(without_core(name), wanted) ? PG_NAME_WITH_MODIFIERS
                                                                                     : PG_OTHER_NAME;
}

bool pg_event_names_are_one_event(struct pg_str a, struct pg_str b)
{
    return pg_str_equal(without_core(a), without_core(b));
}

void pg_event_list_add(pg_buffer *list, size_t index, struct pg_str name, bool has_branches)
{
    if (index < MAX_LISTED)
        pg_buffer_printf(list, "%s%.*s%s", index ? ", " : "", PG_STR_ARGS(name),
                         has_branches ? "" : " (no branch stacks)");
    else if (index == MAX_LISTED)
        pg_buffer_text(list, ", and more");
}

struct pg_error *pg_event_unknown(const char *recording, const char *wanted, const pg_buffer *list)
{
    return pg_error_hinted(PG_ERROR_BAD_INPUT, PG_HINT_CHOOSE_EVENT, "%s: no event is named %s\nit has: %.*s",
                           recording, wanted, PG_STR_ARGS(pg_buffer_str(list)));
}

static struct pg_str name_of(const struct pg_event_choice *choice, uint32_t id)
{
    return pg_names_text(&choice->names, id);
}

static enum pg_name_match match_of(const struct pg_event_choice *choice, uint32_t id)
{
    return id ? pg_event_name_match(name_of(choice, id), choice->wanted) : PG_OTHER_NAME;
}

static uint32_t note_name(struct pg_event_choice *choice, struct pg_str name)
{
    if (!choice->latest || !pg_str_equal(name, name_of(choice, choice->latest))) {
        choice->latest = pg_names_intern(&choice->names, name);
        pg_vec_extend(&choice->events, choice->latest + (size_t)1);
    }
    return choice->latest;
}

static bool is_chosen(const struct pg_event_choice *choice, uint32_t id)
{
    return id == choice->chosen || (choice->chosen && match_of(choice, id) == match_of(choice, choice->chosen) &&
                                    pg_event_names_are_one_event(name_of(choice, id), name_of(choice, choice->chosen)));
}

bool pg_event_choice_admits(struct pg_event_choice *choice, struct pg_str event)
{
    if (!event.size)
        return !choice->wanted;
    uint32_t id = note_name(choice, event);
    choice->events.items[id].has_branches = true;
    if (!choice->chosen && match_of(choice, id) >= (choice->exact ? PG_EXACT_NAME : PG_NAME_WITH_MODIFIERS))
        choice->chosen = id;
    return is_chosen(choice, id);
}

void pg_event_choice_note_without_branches(struct pg_event_choice *choice, struct pg_str event)
{
    uint32_t id = note_name(choice, event);
    choice->events.items[id].without_branches++;
}

static struct pg_error *refuse_unknown(const struct pg_event_choice *choice, const char *recording)
{
    if (!choice->events.count)
        return pg_error_hinted(PG_ERROR_BAD_INPUT, PG_HINT_NO_EVENT,
                               "%s: an event was chosen, but this text names none\nprint it with perf script -F "
                               "+event, or pass perf.data itself",
                               recording);
    PG_AUTO_FREE pg_buffer list = {0};
    for (uint32_t id = 1; id < choice->events.count; id++)
        pg_event_list_add(&list, id - 1, name_of(choice, id), choice->events.items[id].has_branches);
    return pg_event_unknown(recording, choice->wanted, &list);
}

struct pg_error *pg_event_choice_finish(struct pg_event_choice *choice, const char *recording, uint64_t *ret)
{
    uint32_t best = choice->chosen;
    for (uint32_t id = 1; choice->wanted && id < choice->events.count; id++)
        if (match_of(choice, id) > match_of(choice, best))
            best = id;
    if (choice->wanted && !best)
        return refuse_unknown(choice, recording);
    if (choice->chosen && choice->chosen != best)
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: samples of %s were already counted when the first one of %s came\npass the text as a "
                            "plain file, which can be read twice",
                            recording, name_of(choice, choice->chosen).data, choice->wanted);
    choice->chosen = best;
    *ret = 0;
    for (uint32_t id = 1; best && id < choice->events.count; id++)
        if (!is_chosen(choice, id))
            *ret += choice->events.items[id].without_branches;
    return NULL;
}

void pg_event_choice_deinit(struct pg_event_choice *choice)
{
    pg_names_deinit(&choice->names);
    free(choice->events.items);
}
