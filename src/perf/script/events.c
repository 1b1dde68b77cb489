#include "perf/script/events.h"

#include "base/count.h"

static bool eat_id(struct pg_str *text, int32_t *ret)
{
    uint64_t number;
    bool negative = pg_str_eat(text, "-");
    if (!pg_str_eat_decimal(text, &number) || number > UINT32_MAX)
        return false;
    *ret = negative || number > INT32_MAX ? PG_NO_PID : (int32_t)number;
    return true;
}

static bool eat_ids(struct pg_str *text, const char *separator, struct pg_process_event *event)
{
    return eat_id(text, &event->pid) && pg_str_eat(text, separator) && eat_id(text, &event->tid);
}

static bool eat_number(struct pg_str *text, const char *before, uint64_t *ret)
{
    if (!pg_str_eat(text, before))
        return false;
    pg_str_eat(text, "0x");
    return pg_str_eat_hex(text, ret);
}

static void read_build_id(struct pg_str digits, struct pg_process_event *event)
{
    for (uint64_t byte; digits.size >= 2 && event->build_id_size < PG_MAX_BUILD_ID &&
                        pg_str_to_hex((struct pg_str){digits.data, 2}, &byte);
         digits = pg_str_from(digits, 2))
        event->build_id[event->build_id_size++] = (char)byte;
}

/* "4242/4242: [0x401000(0x1000) @ 0x1000 08:01 1234 0]: r-xp /opt/app" */
static bool read_mapping(struct pg_str text, struct pg_process_event *event)
{
    pg_str_eat_blanks(&text);
    if (!eat_ids(&text, "/", event) || !eat_number(&text, ": [", &event->start) ||
        !eat_number(&text, "(", &event->size) || !eat_number(&text, ") @ ", &event->offset))
        return false;
    struct pg_str file = pg_str_cut(&text, "]: ");
    if (pg_str_eat(&file, " <"))
        read_build_id(file, event);
    struct pg_str permissions = pg_str_cut(&text, " ");
    event->kind = PG_PROCESS_MAP;
    event->executable = pg_str_find(permissions, "x") != NULL;
    event->in_kernel = event->pid == PG_NO_PID;
    event->path = pg_str_trim(text);
    return permissions.size != 0;
}

/* "(4243:4243):(4242:4242)" */
static bool read_task(struct pg_str text, enum pg_process_event_kind kind, struct pg_process_event *event)
{
    event->kind = kind;
    return eat_ids(&text, ":", event) && pg_str_eat(&text, "):(") && eat_id(&text, &event->parent);
}

/* " exec: app:4242/4242" */
static bool read_name(struct pg_str text, struct pg_process_event *event)
{
    event->kind = pg_str_starts(text, " exec") ? PG_PROCESS_EXEC : PG_PROCESS_NAME;
    const char *colon = pg_str_find_last(text, ':');
    if (!colon)
        return false;
    text = pg_str_from(text, (size_t)(colon + 1 - text.data));
    return eat_ids(&text, "/", event);
}

/* " lost 12", or ": id:7: lost:12" */
static uint64_t lost_count(struct pg_str text)
{
    text = pg_str_trim(text);
    size_t start = text.size;
    while (start && pg_is_digit(text.data[start - 1]))
        start--;
    uint64_t count;
    return pg_str_to_decimal(pg_str_from(text, start), &count) ? count : 1;
}

bool pg_script_event(struct pg_str text, struct pg_chunk *chunk)
{
    struct pg_process_event event = {.samples_before = chunk->batch.samples.count};
    bool known = false;
    if (pg_str_eat(&text, "MMAP")) {
        pg_str_eat(&text, "2");
        if (!(known = read_mapping(text, &event)))
            return false;
    } else if (pg_str_eat(&text, "FORK(")) {
        known = read_task(text, PG_PROCESS_FORK, &event);
    } else if (pg_str_eat(&text, "EXIT(")) {
        known = read_task(text, PG_PROCESS_EXIT, &event);
    } else if (pg_str_eat(&text, "COMM")) {
        known = read_name(text, &event);
    } else if (pg_str_eat(&text, "LOST")) {
        pg_count_add(&chunk->stats.lost, lost_count(text));
    }
    if (known)
        pg_vec_push(&chunk->events, event);
    return true;
}
