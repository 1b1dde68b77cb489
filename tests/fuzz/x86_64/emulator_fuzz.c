/* The instructions of another process, as the emulator decodes them. */
#include "../target.h"
#include "record/software/x86_64/decode.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_str text = {(const char *)data, size};
    struct pg_x86_native_form form;
    for (size_t at = 0; at <= size; at++) {
        struct pg_x86_step step = pg_x86_decode_step(pg_str_from(text, at), &form);
        if (step.size > size - at || (step.action == PG_DO_NATIVE && form.size > step.size + 1))
            abort();
    }
    return 0;
}
