/* The input is the section .llvm_stats of a binary. */
#include "check/llvm_stats.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pg_llvm_stats_read((struct pg_str){(const char *)data, size}, &(struct pg_staleness){0});
    return 0;
}
