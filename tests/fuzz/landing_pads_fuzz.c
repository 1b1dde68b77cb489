/* .eh_frame, with the tables of exceptions behind it in the same section. */
#include <elf.h>

#include "binary/elf/landing_pads.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_section section = {.name = pg_str_of(".eh_frame"),
                                 .bytes = {(const char *)data, size},
                                 .address = 0x1000,
                                 .size = size,
                                 .flags = SHF_ALLOC};
    PG_AUTO_FREE pg_u64s pads = {0};
    pg_find_landing_pads(&(struct pg_elf){.sections = {&section, 1, 1}}, &pads);
    return 0;
}
