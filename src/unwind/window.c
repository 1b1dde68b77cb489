#include "unwind/window.h"

#include "unwind/window_vector.h"

bool pg_window_translate(struct pg_window window, const void *addresses, size_t count, void *ret)
{
    bool any = false;
    size_t done = pg_window_translate_vectors(window, addresses, count, ret, &any);
    for (; done < count; done++) {
        uint64_t offset = ((const uint64_t *)addresses)[done] - window.start;
        uint32_t pc = ((uint32_t)offset + window.first_pc) | -(uint32_t)(offset >= window.size);
        memcpy((char *)ret + done * sizeof pc, &pc, sizeof pc);
        any |= offset < window.size;
    }
    return any;
}
