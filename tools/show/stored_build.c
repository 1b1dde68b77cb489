#include "stored_build.h"

#include <time.h>

#include "store/tree.h"

struct time_text time_text(uint64_t seconds)
{
    struct time_text result;
    struct tm parts;
    time_t time = (time_t)PG_MIN(seconds, PG_STORE_LAST_TIME);
    strftime(result.text, sizeof result.text, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&time, &parts));
    return result;
}

void put_stored_build(const struct pg_build_sum *sum, struct pg_json *json)
{
    pg_json_text(json, pg_build_name_id(sum->name) ? "build_id" : "code_hash", strchr(sum->name, '-') + 1);
    pg_json_begin_array(json, "paths");
    PG_EACH (path, &sum->paths)
        pg_json_text(json, NULL, *path);
    pg_json_end_array(json);
    pg_json_text(json, "first", time_text(sum->first).text);
    pg_json_text(json, "last", time_text(sum->last).text);
    pg_json_u64(json, "hosts", sum->hosts.count);
    pg_json_u64(json, "intervals", sum->intervals);
    pg_json_u64(json, "recordings", sum->recordings);
    pg_json_u64(json, "samples", sum->samples);
}
