#include "optimize/transaction/includes.h"

#include "os/input.h"
#include "os/path.h"

static struct pg_str name_of(const char *path)
{
    return pg_str_base_name(pg_str_of(path));
}

static void skip_blanks(struct pg_str *text)
{
    while (pg_str_eat(text, " ") || pg_str_eat(text, "\t"))
        continue;
}

/* The file's name without its directory, or nothing if the line includes no file. */
static struct pg_str included_name(struct pg_str line)
{
    skip_blanks(&line);
    if (!pg_str_eat(&line, "#"))
        return (struct pg_str){0};
    skip_blanks(&line);
    if (!pg_str_eat(&line, "include_next") && !pg_str_eat(&line, "include") && !pg_str_eat(&line, "import"))
        return (struct pg_str){0};
    skip_blanks(&line);
    const char *end = pg_str_eat(&line, "\"") ? "\"" : pg_str_eat(&line, "<") ? ">" : NULL;
    return end ? pg_str_base_name(pg_str_cut(&line, end)) : (struct pg_str){0};
}

static bool includes_one_of(const char *path, const struct pg_names *names)
{
    PG_AUTO_FREE pg_buffer text = {0};
    pg_error_destroy(pg_input_load(path, &text));
    for (struct pg_str rest = pg_buffer_str(&text); rest.size;) {
        struct pg_str name = included_name(pg_str_cut(&rest, "\n"));
        if (name.size && pg_names_find(names, name))
            return true;
    }
    return false;
}

/* Adds the names of all files that include one of `names`, directly or through others. */
static void add_includers(const struct pg_names *files, struct pg_names *names)
{
    for (size_t known = 0; known != names->all.count;) {
        known = names->all.count;
        for (uint32_t id = 1; id < files->all.count; id++) {
            const char *path = pg_names_text(files, id).data;
            if (!pg_names_find(names, name_of(path)) && includes_one_of(path, names))
                pg_names_intern(names, name_of(path));
        }
    }
}

/* Appends the time at which each call began. */
static void list_starts(const struct pg_build *build, pg_u64s *ret)
{
    for (size_t at = 0; at < build->log.count; at += strlen(build->log.items + at) + 1)
        if (build->log.items[at] == PG_HOOK_CALL)
            pg_vec_push(ret, strtoull(build->log.items + at + 2, NULL, 10));
}

static bool leads_to_header(const struct pg_build_file *file, const struct pg_names *includers, const char *header)
{
    if (file->kind == PG_HOOK_RUSTC_SOURCE) {
        PG_AUTO_FREE char *root = pg_real_path(file->path);
        return root && strncmp(root, header, (size_t)pg_directory_length(root)) == 0;
    }
    return (file->kind == PG_HOOK_CLANG_SOURCE || file->kind == PG_HOOK_GCC_SOURCE ||
            file->kind == PG_HOOK_OTHER_INPUT || file->kind == PG_HOOK_FORCED_HEADER) &&
           pg_names_find(includers, name_of(file->path));
}

bool pg_build_read_before(const struct pg_build *build, const struct pg_names *files, const char *header,
                          uint64_t written)
{
    PG_CLEANUP(pg_names_deinit) struct pg_names includers = {0};
    pg_names_intern(&includers, name_of(header));
    add_includers(files, &includers);
    PG_AUTO_FREE pg_u64s starts = {0};
    list_starts(build, &starts);

    /* Only the last call that wrote an output counts. */
    PG_CLEANUP(pg_names_deinit) struct pg_names later_outputs = {0};
    for (size_t index = PG_MIN(starts.count, build->calls.count); index--;) {
        const struct pg_build_call *call = &build->calls.items[index];
        bool reads = false, has_output = false;
        for (const struct pg_build_file *file = call->files; file && file < call->files + call->file_count; file++) {
            reads |= leads_to_header(file, &includers, header);
            if (file->kind == PG_HOOK_OUTPUT && !pg_names_find(&later_outputs, pg_str_of(file->path))) {
                pg_names_intern(&later_outputs, pg_str_of(file->path));
                has_output = true;
            }
        }
        if (reads && has_output && starts.items[index] < written)
            return true;
    }
    return false;
}
