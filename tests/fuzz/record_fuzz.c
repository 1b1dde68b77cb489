/* What the recorder reads of another process: its instructions, and its files in /proc. */
#include "record/procfs.h"
#include "record/software/x86_64/decode.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_str text = {(const char *)data, size};
    struct pg_x86_native_form form;
    for (size_t at = 0; at <= size; at++) {
        struct pg_x86_step step = pg_x86_decode_step(pg_str_from(text, at), &form);
        if (step.size > size - at || (step.action == PG_DO_NATIVE && form.size > step.size + 1))
            abort();
    }
    pg_thread_status_parse(text, &(struct pg_thread_status){0});
    for (struct pg_code_mapping mapping; pg_code_mapping_next(&text, &mapping);)
        if (mapping.start >= mapping.end || !mapping.path.size)
            abort();
    return 0;
}
