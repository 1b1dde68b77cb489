/* The input is a function's name. */
#include "base/demangle.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    PG_AUTO_FREE pg_buffer text = {0};
    pg_demangle((struct pg_str){(const char *)data, size}, &text);
    if (text.count > size + PG_MAX_DEMANGLED_SIZE || (size && !text.count))
        abort();
    return 0;
}
