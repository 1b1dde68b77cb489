/* What the watcher reads of a process: its cgroups, the mounts, its maps, and the first page of a loaded binary. */
#include "os/procfs.h"
#include "record/loaded_id.h"
#include "target.h"
#include "watch/criteria.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_str text = {(const char *)data, size};
    PG_CLEANUP(pg_criteria_deinit) struct pg_criteria criteria = {0};
    pg_error_destroy(pg_criteria_add_cgroup(&criteria, "/cg/web", text));
    pg_error_destroy(pg_criteria_add_unit(&criteria, "web"));
    pg_criteria_match_cgroup(&criteria, text);
    pg_maps_file_start(text, 0x2000, 7);
    pg_build_id_in_head(text);
    return 0;
}
