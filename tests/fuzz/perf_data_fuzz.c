#include "recording.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (pg_data_has_magic((struct pg_str){(const char *)data, size}))
        read_both_ways(data, size);
    return 0;
}
