#include "perf/trace/owners.h"

#include "perf/data/decode.h"

static void note_thread(struct pg_trace_owners *owners, uint32_t process, uint32_t thread)
{
    if (process <= INT32_MAX)
        pg_table_put_index(&owners->process_of_thread, thread, 0, process);
}

static void note_switch(struct pg_trace_owners *owners, struct pg_data_origin origin, uint32_t process)
{
    if (origin.cpu < 0 || !origin.time)
        return;
    uint32_t index =
        pg_table_find_or_push(&owners->timeline_of_cpu, (uint32_t)origin.cpu, 0, &owners->timelines, (pg_keyeds){0});
    pg_vec_push(&owners->timelines.items[index], (struct pg_keyed){origin.time, process});
}

static struct pg_trace_clock read_clock(struct pg_cursor in)
{
    struct pg_trace_clock clock = {.shift = pg_cursor_u64(&in)};
    clock.multiplier = pg_cursor_u64(&in);
    clock.zero = pg_cursor_u64(&in);
    if (in.failed || clock.shift >= 64)
        return (struct pg_trace_clock){0};

    /* Older perf ends the record here, and then these are read as 0. */
    uint64_t start = pg_cursor_u64(&in), mask = pg_cursor_u64(&in);
    pg_cursor_skip(&in, 1);
    bool wraps = pg_cursor_u8(&in);
    clock.start = wraps ? start : 0;
    clock.mask = wraps ? mask : UINT64_MAX;
    return clock;
}

void pg_trace_owners_add(struct pg_trace_owners *owners, const struct pg_catalog *catalog,
                         const struct pg_data_record *record)
{
    struct pg_cursor in = pg_cursor_at(record->body, 0);
    uint32_t process = pg_cursor_u32(&in), thread = pg_cursor_u32(&in);
    bool switches_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    switch (record->type) {
    case PG_RECORD_TIME_CONV: owners->clock = read_clock(pg_cursor_at(record->body, 0)); break;
    case PERF_RECORD_FORK: note_thread(owners, process, pg_cursor_u32(&in)); break;
    case PERF_RECORD_COMM:
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2: note_thread(owners, process, thread); break;
    case PERF_RECORD_ITRACE_START:
        note_thread(owners, process, thread);
        note_switch(owners, pg_data_origin_of(catalog, record->body), process);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE: {
        /* Only the second kind names the other process of the switch. */
        struct pg_data_origin origin = pg_data_origin_of(catalog, record->body);
        if (!switches_out || record->type == PERF_RECORD_SWITCH_CPU_WIDE)
            note_switch(owners, origin, switches_out ? process : (uint32_t)origin.pid);
        break;
    }
    default: break;
    }
}

void pg_trace_owners_finish(struct pg_trace_owners *owners)
{
    PG_EACH (timeline, &owners->timelines)
        pg_sort_keyed(timeline->items, timeline->count);
}

uint64_t pg_trace_time(const struct pg_trace_owners *owners, uint64_t ticks)
{
    const struct pg_trace_clock *clock = &owners->clock;
    if (!ticks || !clock->multiplier)
        return PG_END_OF_TIME;
    ticks = clock->start + ((ticks - clock->start) & clock->mask);
    return clock->zero + (uint64_t)((unsigned __int128)ticks * clock->multiplier >> clock->shift);
}

static int32_t process_of_thread(const struct pg_trace_owners *owners, int32_t thread)
{
    uint32_t found;
    return thread >= 0 && pg_table_find_index(&owners->process_of_thread, (uint32_t)thread, 0, &found) ? (int32_t)found
                                                                                                       : PG_NO_PID;
}

static int32_t process_on_cpu(const struct pg_trace_owners *owners, int32_t cpu, uint64_t time)
{
    uint32_t found;
    if (time == PG_END_OF_TIME || !pg_table_find_index(&owners->timeline_of_cpu, (uint32_t)cpu, 0, &found))
        return PG_NO_PID;
    const pg_keyeds *timeline = &owners->timelines.items[found];
    size_t after;
    PG_PARTITION(after, timeline->count, timeline->items[after].key <= time);
    return after ? (int32_t)timeline->items[after - 1].value : PG_NO_PID;
}

/* A record has its thread's id on the host, while a perf that runs in a container knows only the container's ids. So an
 * unknown id counts last. A CPU's buffer may name the thread that perf started, but holds its children too. */
int32_t pg_trace_process(const struct pg_trace_owners *owners, int32_t thread, int32_t buffer_thread, int32_t cpu,
                         uint64_t time)
{
    int32_t process = process_of_thread(owners, thread);
    if (process == PG_NO_PID)
        process = process_on_cpu(owners, cpu, time);
    if (process == PG_NO_PID)
        process = process_of_thread(owners, buffer_thread);
    if (process == PG_NO_PID)
        process = buffer_thread >= 0 ? buffer_thread : thread >= 0 ? thread : PG_NO_PID;
    return process;
}

void pg_trace_owners_deinit(struct pg_trace_owners *owners)
{
    PG_EACH (timeline, &owners->timelines)
        free(timeline->items);
    free(owners->timelines.items);
    pg_table_deinit(&owners->process_of_thread);
    pg_table_deinit(&owners->timeline_of_cpu);
}
