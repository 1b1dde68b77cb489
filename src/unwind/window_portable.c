/* For hosts that have no vector code. */
#include "unwind/window.h"

bool pg_window_translate(const struct pg_window *window, const void *addresses, size_t count, void *ret)
{
    return pg_window_translate_singly(window, addresses, count, ret);
}
