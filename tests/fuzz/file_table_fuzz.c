/* The input is .debug_line, and its string sections too. */
#include <dwarf.h>

#include "binary/dwarf/file_table.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char abbrev[] = {1, DW_TAG_compile_unit, 0, DW_AT_stmt_list, DW_FORM_data1, 0, 0, 0}, info[] = {1, 0};
    struct pg_str bytes = {(const char *)data, size};
    struct pg_dwarf file = {.path = "input",
                            .sections = {.info = {info, sizeof info},
                                         .abbrev = {abbrev, sizeof abbrev},
                                         .line = bytes,
                                         .line_str = bytes,
                                         .str = bytes}};
    struct pg_dwarf_unit unit = {.file = &file, .end = sizeof info, .version = 5, .address_size = 8, .offset_size = 4};
    for (uint64_t index = 0; index < 4; index++) {
        PG_AUTO_FREE char *path = NULL;
        pg_error_destroy(pg_file_table_path(&unit, index, &path));
    }
    return 0;
}
