/* The input is .debug_line, and its string sections too. */
#include "binary/dwarf/file_table.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_str bytes = {(const char *)data, size};
    struct pg_dwarf file = {.sections = {.path = "input", .line = bytes, .line_str = bytes, .str = bytes}};
    struct pg_dwarf_unit unit = {.file = &file, .root = {.present = 1U << PG_AT_STMT_LIST}};
    for (uint64_t index = 0; index < 4; index++) {
        PG_AUTO_FREE char *path = NULL;
        pg_error_destroy(pg_file_ref_path((struct pg_file_ref){&unit, index}, &path));
        pg_error_destroy(pg_file_ref_md5((struct pg_file_ref){&unit, index}, &(struct pg_file_md5){0}));
    }
    return 0;
}
