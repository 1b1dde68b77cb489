/* What the kernel says about the processors: /proc/cpuinfo, and the lists in /sys. */
#include "os/procfs.h"
#include "record/hardware/host.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_str text = {(const char *)data, size};
    PG_AUTO_FREE pg_u32s processors = {0};
    PG_AUTO_FREE pg_branch_events events = {0};
    pg_cpu_list_parse(text, &processors);
    pg_error_destroy(pg_host_branch_events(text, &events));
    return 0;
}
