#include "compiler_call.h"

#include <sys/utsname.h>
#include <unistd.h>

bool pg_hook_is_configure_test(char **argv)
{
    for (; *argv; argv++)
        if (pg_hook_starts_with(*argv, "conftest."))
            return true;
    char directory[PATH_MAX];
    if (!getcwd(directory, sizeof directory))
        return false;
    const char *cmake = strstr(directory, "/CMakeFiles/");
    return strstr(directory, "/meson-private") ||
           (cmake && (strstr(cmake, "/CMakeScratch") || strstr(cmake, "/CMakeTmp") || strstr(cmake, "/CompilerId")));
}

bool pg_hook_has_lto_after(const char *option, bool had_lto)
{
    return strcmp(option, "-flto") == 0 || pg_hook_starts_with(option, "-flto=") ||
           (had_lto && strcmp(option, "-fno-lto") != 0);
}

static void read_c_option(const char *option, struct pg_compiler_call *call)
{
    if (pg_hook_is_one_of(option, "-E -M -MM -fsyntax-only -cc1 -cc1as -###") ||
        pg_hook_starts_with(option, "--print") || pg_hook_starts_with(option, "-print-"))
        call->is_query = true;
    if (pg_hook_starts_with(option, "-O"))
        call->optimizes = strcmp(option, "-O0") != 0;
    if (pg_hook_starts_with(option, "-Werror"))
        call->warnings_are_errors = true;
    call->has_lto = pg_hook_has_lto_after(option, call->has_lto);
    if (pg_hook_is_one_of(option, "-fPIC -fpic -shared"))
        call->is_for_shared_library = true;
    if (strcmp(option, "-funique-internal-linkage-names") == 0)
        call->has_unique_names = true;
    if (pg_hook_is_one_of(option, "-g0 -ggdb0 -gline-directives-only"))
        call->debug_level = PG_DEBUG_TOO_LITTLE;
    if (pg_hook_is_one_of(option, "-g1 -ggdb1 -gmlt -gline-tables-only"))
        call->debug_level = PG_DEBUG_LINES;
    if (pg_hook_is_one_of(option, "-g --debug -g2 -g3 -ggdb -ggdb2 -ggdb3 -glldb -gsce -gdbx -gfull -gused -gmodules "
                                  "-gdwarf -gdwarf-2 -gdwarf-3 -gdwarf-4 -gdwarf-5 -gdwarf32 -gdwarf64"))
        call->debug_level = PG_DEBUG_FULL;
}

static void read_c_call(char **argv, struct pg_compiler_call *call)
{
    bool stops_before_link = false, has_link_input = false, has_unread_file = false;
    const char *language = "none";
    for (struct pg_hook_argument argument; pg_hook_next_argument(&argv, pg_hook_c_options, &argument);) {
        enum pg_hook_input kind = pg_hook_input_of(&argument, language);
        call->compiles |= kind == PG_INPUT_SOURCE || kind == PG_INPUT_HEADER;
        has_link_input |= (kind != PG_INPUT_NONE && kind != PG_INPUT_HEADER) || strcmp(argument.name, "-l") == 0;
        if (strcmp(argument.name, "-x") == 0) {
            language = argument.value;
        } else if (pg_hook_is_one_of(argument.name, "-o --output")) {
            call->output = argument.value;
        } else if (!*argument.name) {
            read_c_option(argument.value, call);
            stops_before_link |= pg_hook_is_one_of(argument.value, "-c -S --precompile");
            has_unread_file |= *argument.value == '@';
            call->is_query |= strcmp(argument.value, "/dev/null") == 0;
        }
    }
    call->links = (has_link_input || has_unread_file) && !stops_before_link;
    call->makes_code = call->compiles || call->links || has_unread_file;
}

/* Whether the argument turns on the codegen option `name`, or else `was_on` if it is another option. */
static bool is_on_after(const struct pg_hook_argument *argument, const char *name, bool was_on)
{
    const char *value = pg_hook_codegen_value(argument, name);
    if (value)
        return !pg_hook_is_one_of(value, "off no n false");
    return was_on || (pg_hook_is_one_of(argument->name, "-C --codegen") && strcmp(argument->value, name) == 0);
}

static void read_rustc_call(char **argv, struct pg_compiler_call *call)
{
    bool has_lto = false, has_linker_lto = false;
    call->links = true;
    for (struct pg_hook_argument argument; pg_hook_next_argument(&argv, pg_hook_rustc_options, &argument);) {
        const char *option = *argument.name ? argument.name : argument.value;
        const char *level = strcmp(option, "-g") == 0 ? "2" : pg_hook_codegen_value(&argument, "debuginfo");
        if (level && pg_hook_is_one_of(level, "2 full"))
            call->debug_level = PG_DEBUG_FULL;
        else if (level)
            call->debug_level = pg_hook_is_one_of(level, "1 limited") ? PG_DEBUG_LINES : PG_DEBUG_TOO_LITTLE;
        if ((level = strcmp(option, "-O") == 0 ? "3" : pg_hook_codegen_value(&argument, "opt-level")))
            call->optimizes = strcmp(level, "0") != 0;
        if (strcmp(option, "--crate-type") == 0) {
            call->links = !pg_hook_is_one_of(argument.value, "lib rlib");
            call->refuses_lto |= !pg_hook_is_one_of(argument.value, "bin cdylib staticlib");
        }
        has_lto = is_on_after(&argument, "lto", has_lto);
        has_linker_lto = is_on_after(&argument, "linker-plugin-lto", has_linker_lto);
        if (strcmp(option, "--crate-name") == 0)
            call->crate_name = argument.value;
        if (strcmp(option, "-o") == 0)
            call->output = argument.value;
        call->is_query |= strcmp(option, "--print") == 0 && !pg_hook_starts_with(argument.value, "native-static-libs");
        call->has_unstable_option |= strcmp(option, "-Z") == 0;
        call->compiles |= pg_hook_is_rust_source(&argument);
    }
    call->makes_code = call->compiles;
    call->has_lto = has_lto || has_linker_lto;
}

struct pg_compiler_call pg_hook_read_call(char **argv, enum pg_hook_entry source_kind)
{
    struct pg_compiler_call call = {.source_kind = source_kind};
    (source_kind == PG_HOOK_RUSTC_SOURCE ? read_rustc_call : read_c_call)(argv, &call);
    if (call.is_query || pg_hook_is_configure_test(argv) || (call.output && strcmp(call.output, "/dev/null") == 0))
        return (struct pg_compiler_call){.source_kind = source_kind, .is_query = true};
    return call;
}

bool pg_hook_links_statically(char **argv)
{
    bool is_static = false;
    for (; *argv; argv++) {
        if (pg_hook_is_one_of(*argv, "-r -shared -m32 -mx32 -nostdlib -nodefaultlibs -nolibc -nostartfiles"))
            return false;
        is_static |= pg_hook_is_one_of(*argv, "-static --static -static-pie");
    }
    return is_static;
}

static bool is_host_target(const char *target)
{
    struct utsname host;
    return uname(&host) == 0 && pg_hook_starts_with(target, host.machine) && strstr(target, "-linux") &&
           !strstr(target, "gnux32") && !strstr(target, "android");
}

/* A cross compiler has its target before its name. */
static bool is_host_compiler(const char *path)
{
    char buffer[PATH_MAX];
    return pg_hook_tool_name(path, buffer) == buffer || is_host_target(buffer);
}

bool pg_hook_links_dynamically_for_host(char **argv, const char *program)
{
    bool is_so = is_host_compiler(*argv++) && is_host_compiler(program);
    for (struct pg_hook_argument argument; is_so && pg_hook_next_argument(&argv, "-o -T -target --target", &argument);)
        if (*argument.name)
            is_so = pg_hook_is_one_of(argument.name, "-target --target") ? is_host_target(argument.value)
                                                                         : strcmp(argument.name, "-T") != 0;
        else
            is_so =
                !strstr(argument.value, "+crt-static") &&
                !pg_hook_is_one_of(argument.value, "-r -Wl,-r -m16 -m32 -mx32 -static --static -static-pie -nostdlib "
                                                   "-nodefaultlibs -nolibc -nostartfiles");
    return is_so;
}
