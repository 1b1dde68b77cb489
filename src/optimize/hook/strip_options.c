#include "strip_options.h"

static const char binutils_options_with_values[] =
    "-o -R -K -N -F -I -O -B -G -L -W -j --remove-section --only-section --keep-section --keep-symbol --keep-symbols "
    "--strip-symbol --target --input-target --output-target --add-gnu-debuglink --add-section --rename-section "
    "--set-section-flags --redefine-sym";
static const char objcopy_options_that_strip[] = "-S -g --strip-all --strip-all-gnu --strip-debug --strip-unneeded";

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
    for (struct pg_hook_argument argument; pg_hook_next_argument(&argv, binutils_options_with_values, &argument);) {
        if (strcmp(argument.name, "-o") == 0 || (pg_hook_is_operand(&argument) && is_objcopy && call.input_count))
            call.output = argument.value;
        else if (pg_hook_is_operand(&argument))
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
