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
    pg_convergence_set_event(
        convergence,
        &(struct perf_event_attr){.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK});
    struct pg_str bytes = {(const char *)data, size};
    for (struct pg_data_record record; pg_data_record_cut(&bytes, &record);)
        pg_convergence_observe(convergence, &record);
    pg_convergence_destroy(convergence);
    return 0;
}
