/* The input is BOLT's traces or Propeller's clusters. It is checked against this program, or against the binary that
 * PROFGEN_FUZZ_BINARY names; clusters are read only for one that has a map of its blocks. */
#include "check/check.h"
#include "check/layouts.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static pg_target_build target;
    const char *binary = getenv("PROFGEN_FUZZ_BINARY") ?: "/proc/self/exe";
    if (!target.count && pg_target_build_open(&target, &binary, 1, NULL))
        abort();
    PG_CLEANUP(pg_check_deinit) struct pg_check check = {0};
    pg_error_destroy(pg_check_layout((struct pg_str){(const char *)data, size}, "input", &target, &check));
    return 0;
}
