/* The records that the recorder watches for --until-stable, one after another as in perf.data. */
#include <linux/perf_event.h>

#include "base/memory.h"
#include "record/convergence.h"
#include "target.h"

static bool is_system_file(struct pg_str path)
{
    return pg_str_starts(path, "/lib/");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_convergence *convergence = pg_convergence_create((struct pg_convergence_options){1, is_system_file});
    pg_convergence_set_layout(convergence, PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK);
    struct perf_event_header header;
    for (size_t at = 0; at + sizeof header <= size; at += PG_MAX(header.size, sizeof header)) {
        memcpy(&header, data + at, sizeof header);
        pg_convergence_observe(convergence, (struct pg_str){(const char *)data + at, PG_MIN(header.size, size - at)});
    }
    pg_convergence_destroy(convergence);
    return 0;
}
