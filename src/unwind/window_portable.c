/* For hosts that have no vector code. */
#include "unwind/window_vector.h"

size_t pg_window_translate_vectors(struct pg_window window, const void *addresses, size_t count, void *ret,
                                   bool *any_inside)
{
    (void)window, (void)addresses, (void)count, (void)ret, (void)any_inside;
    return 0;
}
