/* The input is the argv of a compiler, with a NUL after each argument. */
#include "base/buffer.h"
#include "optimize/hook/added_flags.h"
#include "optimize/hook/call_files.h"
#include "optimize/hook/strip_options.h"
#include "target.h"

static void check_path(void *input, enum pg_hook_entry kind, const char *path)
{
    const pg_buffer *bytes = input;
    if (kind == PG_HOOK_OUTPUT ? strlen(path) > PATH_MAX + bytes->count
                               : path < bytes->items || path >= bytes->items + bytes->count)
        abort();
}

/* A response file that the hook writes gives the same arguments back. */
static void check_response(char **argv, const pg_buffer *bytes)
{
    PG_AUTO_FREE char *file = NULL;
    PG_AUTO_FREE char *split = NULL;
    size_t file_size = 0, split_size = 0;
    FILE *out = open_memstream(&file, &file_size);
    pg_hook_write_response(argv, PG_HOOK_QUOTED, out);
    fclose(out);
    out = open_memstream(&split, &split_size);
    pg_hook_split_response(file, PG_HOOK_QUOTED, out);
    fflush(out);
    if (!pg_str_equal((struct pg_str){split, split_size}, pg_buffer_str(bytes)))
        abort();
    pg_hook_split_response(argv[0], PG_HOOK_QUOTED, out);
    pg_hook_split_response(argv[0], PG_HOOK_LINES, out);
    fclose(out);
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

    char name[PATH_MAX], flag[] = "-fnew";
    if (strchr(pg_hook_tool_name(argv.items[0], name), '/'))
        abort();
    check_response(argv.items, &bytes);
    struct pg_compiler_call call =
        pg_hook_read_call(argv.items + 1, size % 2 ? PG_HOOK_GCC_SOURCE : PG_HOOK_RUSTC_SOURCE);
    pg_hook_list_files(argv.items + 1, &call, check_path, &bytes);
    pg_hook_list_destinations(size % 2 ? "tar" : "cp", argv.items + 1, check_path, &bytes);
    pg_hook_list_archived(argv.items + 1, check_path, &bytes);
    PG_AUTO_FREE char **inputs = (char **)pg_alloc(argv.count, sizeof *inputs);
    pg_hook_read_strip_call(argv.items + 1, size % 2, inputs);

    /* The flag is added once, and no argument is lost. */
    PG_AUTO_FREE char **edited = pg_hook_add_flags(argv.items, (char *[]){flag, NULL}, &call);
    size_t count = 0, added = 0;
    for (; edited[count]; count++)
        added += edited[count] == flag;
    if (added != 1 || count != argv.count)
        abort();
    pg_hook_drop_stripping(argv.items + 1);
    pg_hook_drop_linker_stripping(argv.items + 1, &call.output);
    pg_hook_drop_objcopy_stripping(argv.items + 1);
    return 0;
}
