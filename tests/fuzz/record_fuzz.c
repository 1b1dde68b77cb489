/* What the recorder reads of another process: its files in /proc. */
#include "os/procfs.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_str text = {(const char *)data, size};
    pg_thread_status_parse(text, &(struct pg_thread_status){0});
    for (struct pg_code_mapping mapping; pg_code_mapping_next(&text, &mapping);)
        if (mapping.start >= mapping.end || !mapping.path.size)
            abort();
    return 0;
}
