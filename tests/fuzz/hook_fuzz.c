/* The input is the argv of a compiler, with a NUL after each argument. */
#include "base/buffer.h"
#include "optimize/hook/command_line.h"
#include "target.h"

static void check_path(void *input, enum pg_hook_entry kind, const char *path)
{
    (void)kind;
    const pg_buffer *bytes = input;
    if (path < bytes->items || path >= bytes->items + bytes->count)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    PG_AUTO_FREE pg_buffer bytes = {0};
    pg_buffer_put(&bytes, (struct pg_str){(const char *)data, size});
    pg_vec_push(&bytes, '\0');
    PG_AUTO_FREE PG_VEC(char *) argv = {0};
    for (size_t at = 0; at < bytes.count; at += strlen(bytes.items + at) + 1)
        pg_vec_push(&argv, bytes.items + at);
    pg_vec_push(&argv, NULL);

    char name[PATH_MAX], flags[] = "-fnew\n";
    if (strchr(pg_hook_tool_name(argv.items[0], name), '/'))
        abort();
    struct pg_compiler_call call = pg_hook_read_call(argv.items + 1);
    pg_hook_list_files(argv.items + 1, PG_HOOK_GCC_SOURCE, call.optimizes, check_path, &bytes);
    pg_hook_list_archived(argv.items + 1, check_path, &bytes);
    pg_hook_strips_in_place(argv.items + 1);

    /* The flag is added once, and arguments are lost only for the sake of the symbols. */
    bool keep_symbols = size % 2;
    PG_AUTO_FREE char **edited = pg_hook_add_flags(argv.items, flags, call.has_debug_info, keep_symbols);
    size_t count = 0, added = 0;
    for (; edited[count]; count++)
        added += edited[count] == flags;
    if (added != 1 || count > argv.count || (!keep_symbols && count != argv.count))
        abort();
    return 0;
}
