#include "command_line.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#define LLVM_BITCODE_MAGIC "BC\xc0\xde"

/* The options whose value can be the next argument. */
static const char c_options_with_values[] =
    "-o --output -x -l -D -U -I -L -B -T -u -z -e -MF -MT -MQ -MJ -include -include-pch -imacros -isystem -iquote "
    "-idirafter -isysroot -iprefix -Xlinker -Xclang -Xassembler -Xpreprocessor -mllvm -target -specs --param --sysroot "
    "--config -dumpbase -dumpbase-ext -dumpdir -aux-info --serialize-diagnostics";
static const char rustc_options_with_values[] =
    "-o -C -Z -L -l -A -W -D -F --codegen --crate-name --crate-type --out-dir --extern --cfg --check-cfg --edition "
    "--emit --target --sysroot --cap-lints --remap-path-prefix --print";
static const char binutils_options_with_values[] =
    "-o -R -K -N -F -I -O -B -G -L -W -j --remove-section --only-section --keep-section --keep-symbol --keep-symbols "
    "--strip-symbol --target --input-target --output-target --add-gnu-debuglink --add-section --rename-section "
    "--set-section-flags --redefine-sym";
static const char objcopy_options_that_strip[] = "-S -g --strip-all --strip-all-gnu --strip-debug --strip-unneeded";

/* An option with its value, in whichever way the two were joined, or an operand. */
struct argument {
    char name[32];     /* empty unless it is an option with a value */
    const char *value; /* otherwise the whole argument */
};

static bool next_argument(char ***argv, const char *options_with_values, struct argument *ret)
{
    const char *text = **argv;
    if (!text)
        return false;
    ++*argv;
    *ret = (struct argument){.value = text};
    if (*text != '-')
        return true;
    bool is_apart = pg_hook_is_one_of(text, options_with_values), is_long = text[1] == '-';
    size_t size = is_apart ? strlen(text) : is_long ? strcspn(text, "=") : strnlen(text, 2);
    snprintf(ret->name, sizeof ret->name, "%.*s", (int)size, text);
    if (is_apart)
        ret->value = **argv ? *(*argv)++ : "";
    else if (text[size] && pg_hook_is_one_of(ret->name, options_with_values))
        ret->value = text + size + is_long;
    else
        *ret->name = '\0';
    return true;
}

static bool is_operand(const struct argument *argument)
{
    return !*argument->name && (*argument->value != '-' || !argument->value[1]);
}

static bool has_extension(const char *path, const char *list)
{
    const char *dot = strrchr(path, '.');
    return dot && pg_hook_is_one_of(dot + 1, list);
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* The length of a file's name without its extension. */
static int stem_length(const char *name)
{
    const char *dot = strrchr(name, '.');
    return (int)(dot ? (size_t)(dot - name) : strlen(name));
}

const char *pg_hook_tool_name(const char *path, char buffer[PATH_MAX])
{
    snprintf(buffer, PATH_MAX, "%s", base_name(path));
    for (char *dash; (dash = strrchr(buffer, '-')); *dash = '\0')
        if (dash[1] < '0' || dash[1] > '9')
            return dash + 1;
    return buffer;
}

/* Builds give their object files many extensions, such as .lo, .os and .obj, so the contents decide for those. */
static bool is_object(const char *path)
{
    if (has_extension(path, "o a"))
        return true;
    struct stat facts;
    int file = pg_hook_stat(path, &facts) && S_ISREG(facts.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return false;
    Elf64_Ehdr header;
    bool is_read = read(file, &header, sizeof header) == sizeof header;
    close(file);
    bool is_relocatable = is_read && memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_type == ET_REL;
    return is_relocatable || (is_read && memcmp(header.e_ident, LLVM_BITCODE_MAGIC, strlen(LLVM_BITCODE_MAGIC)) == 0);
}

enum input_kind { NO_INPUT, SOURCE_INPUT, HEADER_INPUT, ASSEMBLY_INPUT, OBJECT_INPUT };

/* `language` is the value of the last -x before the argument. */
static enum input_kind input_kind_of(const struct argument *argument, const char *language)
{
    const char *path = argument->value;
    if (!is_operand(argument) || *path == '@')
        return strcmp(argument->name, "-Xlinker") == 0 && has_extension(path, "o a") ? OBJECT_INPUT : NO_INPUT;
    if (strcmp(language, "none") != 0)
        return strstr(language, "assembler") ? ASSEMBLY_INPUT
               : strstr(language, "header")  ? HEADER_INPUT
                                             : SOURCE_INPUT;
    if (has_extension(path, "c cc cp cpp cxx c++ C CPP cppm i ii m mm M f for f90 f95 f03 f08 F F90 F95 F03 F08"))
        return SOURCE_INPUT;
    if (has_extension(path, "h hh hpp hxx h++ H"))
        return HEADER_INPUT;
    return has_extension(path, "s S sx") ? ASSEMBLY_INPUT : is_object(path) ? OBJECT_INPUT : NO_INPUT;
}

/* autoconf, CMake, meson and makefiles try the compiler on programs of their own. Those are not the project's sources,
 * and the answers should be the same in all builds. */
static bool is_configure_test(char **argv)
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

static bool has_lto_after(const char *option, bool had_lto)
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
    call->has_lto = has_lto_after(option, call->has_lto);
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
    for (struct argument argument; next_argument(&argv, c_options_with_values, &argument);) {
        enum input_kind kind = input_kind_of(&argument, language);
        call->compiles |= kind == SOURCE_INPUT || kind == HEADER_INPUT;
        has_link_input |= (kind != NO_INPUT && kind != HEADER_INPUT) || strcmp(argument.name, "-l") == 0;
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

/* The value of the codegen option `name`, if the argument sets it; otherwise NULL. */
static const char *codegen_value(const struct argument *argument, const char *name)
{
    bool is_set = pg_hook_is_one_of(argument->name, "-C --codegen") && pg_hook_starts_with(argument->value, name) &&
                  argument->value[strlen(name)] == '=';
    return is_set ? argument->value + strlen(name) + 1 : NULL;
}

/* Whether the argument turns on the codegen option `name`, or else `was_on` if it is another option. */
static bool is_on_after(const struct argument *argument, const char *name, bool was_on)
{
    const char *value = codegen_value(argument, name);
    if (value)
        return !pg_hook_is_one_of(value, "off no n false");
    return was_on || (pg_hook_is_one_of(argument->name, "-C --codegen") && strcmp(argument->value, name) == 0);
}

static bool is_rust_source(const struct argument *argument)
{
    struct stat facts;
    const char *path = argument->value;
    return is_operand(argument) && (has_extension(path, "rs") || strcmp(path, "-") == 0 ||
                                    (pg_hook_stat(path, &facts) && S_ISREG(facts.st_mode)));
}

static void read_rustc_call(char **argv, struct pg_compiler_call *call)
{
    bool has_lto = false, has_linker_lto = false;
    call->links = true;
    for (struct argument argument; next_argument(&argv, rustc_options_with_values, &argument);) {
        const char *option = *argument.name ? argument.name : argument.value;
        const char *level = strcmp(option, "-g") == 0 ? "2" : codegen_value(&argument, "debuginfo");
        if (level && pg_hook_is_one_of(level, "2 full"))
            call->debug_level = PG_DEBUG_FULL;
        else if (level)
            call->debug_level = pg_hook_is_one_of(level, "1 limited") ? PG_DEBUG_LINES : PG_DEBUG_TOO_LITTLE;
        if ((level = strcmp(option, "-O") == 0 ? "3" : codegen_value(&argument, "opt-level")))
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
        call->compiles |= is_rust_source(&argument);
    }
    call->makes_code = call->compiles;
    call->has_lto = has_lto || has_linker_lto;
}

struct pg_compiler_call pg_hook_read_call(char **argv, enum pg_hook_entry source_kind)
{
    struct pg_compiler_call call = {.source_kind = source_kind};
    (source_kind == PG_HOOK_RUSTC_SOURCE ? read_rustc_call : read_c_call)(argv, &call);
    if (call.is_query || is_configure_test(argv) || (call.output && strcmp(call.output, "/dev/null") == 0))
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
    for (struct argument argument; is_so && next_argument(&argv, "-o -T -target --target", &argument);)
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
    for (struct argument argument; next_argument(&argv, c_options_with_values, &argument);) {
        enum input_kind kind = input_kind_of(&argument, language);
        if (strcmp(argument.name, "-x") == 0)
            language = argument.value;
        if (pg_hook_is_one_of(argument.name, "-include -imacros"))
            visit(context, PG_HOOK_FORCED_HEADER, argument.value);
        if (kind == SOURCE_INPUT)
            list_source(argument.value, call, visit, context);
        else if (kind != NO_INPUT)
            visit(context, kind == OBJECT_INPUT ? PG_HOOK_OBJECT : PG_HOOK_OTHER_INPUT, argument.value);
        if ((kind == SOURCE_INPUT || kind == ASSEMBLY_INPUT) && makes_objects && !call->output) {
            char object[PATH_MAX];
            const char *name = base_name(argument.value);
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
    for (struct argument argument; next_argument(&argv, rustc_options_with_values, &argument);) {
        const char *crate = strchr(argument.value, '=');
        if (strcmp(argument.name, "--extern") == 0 && crate && has_extension(crate, "rlib rmeta"))
            visit(context, PG_HOOK_CRATE, crate + 1);
        if (strcmp(argument.name, "--out-dir") == 0)
            directory = argument.value;
        if (strcmp(argument.name, "--crate-type") == 0) {
            is_shared |= pg_hook_is_one_of(argument.value, "cdylib dylib proc-macro");
            is_static |= strcmp(argument.value, "staticlib") == 0;
        }
        suffix = codegen_value(&argument, "extra-filename") ?: suffix;
        if (is_rust_source(&argument)) {
            list_source(argument.value, call, visit, context);
            source = base_name(argument.value);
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
    if (is_configure_test(argv))
        return;
    for (; *argv; argv++)
        if (**argv != '-' && is_object(*argv))
            visit(context, has_extension(*argv, "a") ? PG_HOOK_ARCHIVE : PG_HOOK_OBJECT, *argv);
}

void pg_hook_list_destinations(const char *tool, char **argv, pg_hook_visitor *visit, void *context)
{
    bool packs = pg_hook_is_one_of(tool, "tar zip");
    const char *options =
        packs ? "-f --file -C --directory" : "-t --target-directory -m --mode -o --owner -g --group -S --suffix";
    const char *last = NULL, *named = NULL;
    for (struct argument argument; next_argument(&argv, options, &argument);) {
        if (pg_hook_is_one_of(argument.name, "-f --file -t --target-directory"))
            named = argument.value;
        else if (is_operand(&argument))
            last = argument.value;

        /* The archive follows a cluster of options, such as "czf", and is a file if it exists at all. */
        struct stat facts;
        if (packs && is_operand(&argument) && !(pg_hook_stat(last, &facts) && S_ISDIR(facts.st_mode)))
            visit(context, PG_HOOK_DESTINATION, last);
    }
    if (named || (last && !packs))
        visit(context, PG_HOOK_DESTINATION, named ?: last);
}

/* How many of the flags at the start are left out of this call. */
static int count_unsuited_flags(char **flags, const struct pg_compiler_call *call, bool has_lto)
{
    /* GNU ld refuses a plugin's option unless the compiler has given it the plugin. */
    if ((!has_lto && pg_hook_starts_with(*flags, "-Wl,-plugin-opt=")) ||
        (call->refuses_lto && strcmp(*flags, "-Clto=thin") == 0))
        return 1;

    /* A linker's flag makes clang warn, and turns the precompiling of a header into a link. */
    if (!call->links && strcmp(*flags, "-Xlinker") == 0 && flags[1])
        return 2;
    if (pg_hook_starts_with(*flags, "-Wl,") || pg_hook_starts_with(*flags, "-fuse-ld="))
        return !call->links;
    if (pg_hook_is_one_of(*flags, "-gline-tables-only -Cdebuginfo=1"))
        return call->debug_level >= PG_DEBUG_LINES;
    if (strcmp(*flags, "-Cdebuginfo=2") == 0)
        return call->debug_level == PG_DEBUG_FULL;
    return strcmp(*flags, "-fno-unique-internal-linkage-names") == 0 && call->has_unique_names;
}

/* An option that the hook cannot see may set the debug level, as in a response file that is a pipe. That option wins
 * if the added flag comes first. */
static bool comes_first(const char *flag, const struct pg_compiler_call *call)
{
    return call->debug_level == PG_DEBUG_UNSTATED && strcmp(flag, "-gline-tables-only") == 0;
}

static size_t count_of(char **argv)
{
    size_t count = 0;
    while (argv[count])
        count++;
    return count;
}

char **pg_hook_add_flags(char **argv, char **flags, const struct pg_compiler_call *call)
{
    char **all = (char **)calloc(count_of(argv) + count_of(flags) + 2, sizeof *all), **end = all;
    if (!all)
        return NULL;
    *end++ = *argv++;
    bool has_lto = call->has_lto;
    for (char **flag = flags; *flag; flag++) {
        has_lto = has_lto_after(*flag, has_lto);
        if (comes_first(*flag, call))
            *end++ = *flag;
    }
    while (*argv && strcmp(*argv, "--") != 0)
        *end++ = *argv++;

    /* A call that assembles and links would warn of the flags for compiling, and fail under -Werror. */
    if (*flags && call->source_kind == PG_HOOK_CLANG_SOURCE && !call->compiles)
        *end++ = "-Qunused-arguments";
    while (*flags) {
        int left_out = comes_first(*flags, call) ? 1 : count_unsuited_flags(flags, call, has_lto);
        if (left_out)
            flags += left_out;
        else
            *end++ = *flags++;
    }
    while (*argv)
        *end++ = *argv++;
    return all;
}

static bool makes_linker_strip(const char *option)
{
    return pg_hook_is_one_of(option, "-s -S --strip-all --strip-debug -strip-all -strip-debug");
}

/* Takes the options that strip out of an argument such as "-Wl,-O1,-s", in place. Returns whether there were any. */
static bool drop_linker_options(char *argument)
{
    bool has_dropped = false;
    char *end = argument + strlen("-Wl"), *rest = end + 1;
    for (char *option; (option = strsep(&rest, ","));) {
        if (makes_linker_strip(option)) {
            has_dropped = true;
            continue;
        }
        size_t size = strlen(option);
        *end++ = ',';
        memmove(end, option, size);
        end += size;
    }
    *end = '\0';
    return has_dropped;
}

static bool makes_rustc_linker_strip(const char *codegen_option)
{
    return pg_hook_is_one_of(codegen_option, "link-arg=-s link-args=-s link-arg=-Wl,-s link-args=-Wl,-s "
                                             "link-arg=-Wl,--strip-all link-args=-Wl,--strip-all");
}

bool pg_hook_drop_stripping(char **argv)
{
    bool has_dropped = false;
    char **end = argv;
    for (; *argv; argv++) {
        bool is_pair = argv[1] && ((strcmp(*argv, "-Xlinker") == 0 && makes_linker_strip(argv[1])) ||
                                   (strcmp(*argv, "-C") == 0 && makes_rustc_linker_strip(argv[1])));
        bool is_cut = pg_hook_starts_with(*argv, "-Wl,") && drop_linker_options(*argv);
        bool is_dropped = is_pair || strcmp(*argv, "-s") == 0 || (is_cut && strcmp(*argv, "-Wl") == 0) ||
                          (pg_hook_starts_with(*argv, "-C") && makes_rustc_linker_strip(*argv + 2));
        has_dropped |= is_cut || is_dropped;
        if (!is_dropped)
            *end++ = *argv;
        argv += is_pair;
    }
    *end = NULL;
    return has_dropped;
}

bool pg_hook_drop_linker_stripping(char **argv, const char **output)
{
    char **end = argv;
    *output = "a.out";
    for (; *argv; argv++) {
        if (argv[1] && pg_hook_is_one_of(*argv, "-o --output"))
            *output = argv[1];
        if (!makes_linker_strip(*argv))
            *end++ = *argv;
    }
    *end = NULL;
    return end != argv;
}

struct pg_strip_call pg_hook_read_strip_call(char **argv, bool is_objcopy, char **inputs)
{
    struct pg_strip_call call = {.strips = !is_objcopy};
    for (struct argument argument; next_argument(&argv, binutils_options_with_values, &argument);) {
        if (strcmp(argument.name, "-o") == 0 || (is_operand(&argument) && is_objcopy && call.input_count))
            call.output = argument.value;
        else if (is_operand(&argument))
            inputs[call.input_count++] = argv[-1];
        else if (!*argument.name && pg_hook_is_one_of(argument.value, "-V --version -h --help --only-keep-debug"))
            return (struct pg_strip_call){0};
        else if (!*argument.name)
            call.strips |= pg_hook_is_one_of(argument.value, objcopy_options_that_strip);
    }
    call.strips &= call.input_count > 0;
    return call;
}

void pg_hook_drop_objcopy_stripping(char **argv)
{
    char **end = argv;
    for (; *argv; argv++)
        if (!pg_hook_is_one_of(*argv, objcopy_options_that_strip))
            *end++ = *argv;
    *end = NULL;
}
