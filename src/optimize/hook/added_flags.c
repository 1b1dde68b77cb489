#include "added_flags.h"

#include <stdlib.h>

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
        has_lto = pg_hook_has_lto_after(*flag, has_lto);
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
