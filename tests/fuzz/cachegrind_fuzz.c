/* The output file of cachegrind. */
#include "optimize/compare/meter.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint64_t total;
    pg_cachegrind_total((struct pg_str){(const char *)data, size}, &total);
    return 0;
}
