#include "perf/script/dump.h"

static bool eat_hex_after(struct pg_str *text, const char *label, uint64_t *ret)
{
    pg_str_cut(text, label);
    pg_str_eat(text, "0x");
    return pg_str_eat_hex(text, ret);
}

/* "SAMPLE(IP, 0x4002): 4242/4242: 0x2608a2 period: 233 addr: 0x3b3fb0" */
bool pg_dump_sample(struct pg_str text, struct pg_chunk *chunk)
{
    uint64_t pid, address, period = 0, data;
    pg_str_cut(&text, "): ");
    bool has_pid = !pg_str_eat(&text, "-");
    if (!pg_str_eat_decimal(&text, &pid) || pid > INT32_MAX || !eat_hex_after(&text, ": ", &address))
        return false;
    if (pg_str_eat(&text, " period: "))
        pg_str_eat_decimal(&text, &period);
    if (!eat_hex_after(&text, " addr: ", &data))
        return false;
    struct pg_sample *sample =
        pg_chunk_add_address(chunk, chunk->batch.frames.count, has_pid ? (int32_t)pid : PG_NO_PID, (struct pg_str){0},
                             (struct pg_branch){data, address});
    if (sample)
        sample->period = period;
    return true;
}
