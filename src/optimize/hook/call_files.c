#include "call_files.h"

/* The length of a file's name without its extension. */
static int stem_length(const char *name)
{
    const char *dot = strrchr(name, '.');
    return (int)(dot ? (size_t)(dot - name) : strlen(name));
}

static void list_source(const char *path, const struct pg_compiler_call *call, pg_hook_visitor *visit, void *context)
{
    visit(context, call->source_kind, path);
    if (!call->optimizes)
        visit(context, PG_HOOK_UNOPTIMIZED, path);
}

static void list_c_files(char **argv, const struct pg_compiler_call *call, pg_hook_visitor *visit, void *context)
{
    bool makes_objects = false;
    for (char **at = argv; *at; at++)
        makes_objects |= strcmp(*at, "-c") == 0;
    const char *language = "none";
    for (struct pg_hook_argument argument; pg_hook_next_argument(&argv, pg_hook_c_options, &argument);) {
        enum pg_hook_input kind = pg_hook_input_of(&argument, language);
        if (strcmp(argument.name, "-x") == 0)
            language = argument.value;
        if (pg_hook_is_one_of(argument.name, "-include -imacros"))
            visit(context, PG_HOOK_FORCED_HEADER, argument.value);
        if (kind == PG_INPUT_SOURCE)
            list_source(argument.value, call, visit, context);
        else if (kind != PG_INPUT_NONE)
            visit(context, kind == PG_INPUT_OBJECT ? PG_HOOK_OBJECT : PG_HOOK_OTHER_INPUT, argument.value);
        if ((kind == PG_INPUT_SOURCE || kind == PG_INPUT_ASSEMBLY) && makes_objects && !call->output) {
            char object[PATH_MAX];
            const char *name = pg_hook_base_name(argument.value);
            snprintf(object, sizeof object, "%.*s.o", stem_length(name), name);
            visit(context, PG_HOOK_OUTPUT, object);
        }
    }
    if (call->output || call->links)
        visit(context, PG_HOOK_OUTPUT, call->output ?: "a.out");
}

static void list_rustc_files(char **argv, const struct pg_compiler_call *call, pg_hook_visitor *visit, void *context)
{
    const char *directory = NULL, *suffix = "", *source = "";
    bool is_shared = false, is_static = false;
    for (struct pg_hook_argument argument; pg_hook_next_argument(&argv, pg_hook_rustc_options, &argument);) {
        const char *crate = strchr(argument.value, '=');
        if (strcmp(argument.name, "--extern") == 0 && crate && pg_hook_has_extension(crate, "rlib rmeta"))
            visit(context, PG_HOOK_CRATE, crate + 1);
        if (strcmp(argument.name, "--out-dir") == 0)
            directory = argument.value;
        if (strcmp(argument.name, "--crate-type") == 0) {
            is_shared |= pg_hook_is_one_of(argument.value, "cdylib dylib proc-macro");
            is_static |= strcmp(argument.value, "staticlib") == 0;
        }
        suffix = pg_hook_codegen_value(&argument, "extra-filename") ?: suffix;
        if (pg_hook_is_rust_source(&argument)) {
            list_source(argument.value, call, visit, context);
            source = pg_hook_base_name(argument.value);
        }
    }
    if (call->output) {
        visit(context, PG_HOOK_OUTPUT, call->output);
        return;
    }
    char name[NAME_MAX + 1], path[PATH_MAX];
    snprintf(name, sizeof name, "%.*s", call->crate_name ? NAME_MAX : stem_length(source), call->crate_name ?: source);
    bool is_program = call->links && !is_shared && !is_static;
    for (char *dash; !is_program && (dash = strchr(name, '-'));)
        *dash = '_';
    const char *extensions[] = {is_program ? "" : NULL, is_shared ? ".so" : NULL, is_static ? ".a" : NULL,
                                call->links ? NULL : ".rlib", call->links ? NULL : ".rmeta"};
    for (size_t i = 0; *name && i < sizeof extensions / sizeof *extensions; i++)
        if (extensions[i] && snprintf(path, sizeof path, "%s%s%s%s%s%s", directory ?: "", directory ? "/" : "",
                                      is_program ? "" : "lib", name, suffix, extensions[i]) < (int)sizeof path)
            visit(context, PG_HOOK_OUTPUT, path);
}

void pg_hook_list_files(char **argv, const struct pg_compiler_call *call, pg_hook_visitor *visit, void *context)
{
    (call->source_kind == PG_HOOK_RUSTC_SOURCE ? list_rustc_files : list_c_files)(argv, call, visit, context);
}

void pg_hook_list_archived(char **argv, pg_hook_visitor *visit, void *context)
{
    if (pg_hook_is_configure_test(argv))
        return;
    for (; *argv; argv++)
        if (**argv != '-' && pg_hook_is_object(*argv))
            visit(context, pg_hook_has_extension(*argv, "a") ? PG_HOOK_ARCHIVE : PG_HOOK_OBJECT, *argv);
}

void pg_hook_list_destinations(const char *tool, char **argv, pg_hook_visitor *visit, void *context)
{
    bool packs = pg_hook_is_one_of(tool, "tar zip");
    const char *options =
        packs ? "-f --file -C --directory" : "-t --target-directory -m --mode -o --owner -g --group -S --suffix";
    const char *last = NULL, *named = NULL;
    for (struct pg_hook_argument argument; pg_hook_next_argument(&argv, options, &argument);) {
        if (pg_hook_is_one_of(argument.name, "-f --file -t --target-directory"))
            named = argument.value;
        else if (pg_hook_is_operand(&argument))
            last = argument.value;

        /* The archive follows a cluster of options, such as "czf", and is a file if it exists at all. */
        struct stat facts;
        if (packs && pg_hook_is_operand(&argument) && !(pg_hook_stat(last, &facts) && S_ISDIR(facts.st_mode)))
            visit(context, PG_HOOK_DESTINATION, last);
    }
    if (named || (last && !packs))
        visit(context, PG_HOOK_DESTINATION, named ?: last);
}
