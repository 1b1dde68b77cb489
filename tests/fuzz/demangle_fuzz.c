/* The input is a function's name. */
#include "base/demangle.h"
#include "base/short_name.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    PG_AUTO_FREE pg_buffer text = {0};
    pg_demangle((struct pg_str){(const char *)data, size}, &text);
    if (text.count > size + PG_MAX_DEMANGLED_SIZE || (size && !text.count))
        abort();
    for (enum pg_short_form form = PG_SHORT_FOLDED; form <= PG_SHORT_BARE; form++) {
        PG_AUTO_SHORT_NAME struct pg_short_name name = {0};
        pg_short_name_make(&name, pg_buffer_str(&text), form);
        size_t joined = 0;
        for (size_t i = 0; i < name.starts.count; i++)
            joined += pg_short_name_part(&name, i).size + (i ? strlen("::") : 0);
        if (joined != name.text.count || (size && !joined))
            abort();
    }
    return 0;
}
