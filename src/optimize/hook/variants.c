#include "variants.h"

#include <stdlib.h>
#include <unistd.h>

static unsigned ask_release(const struct pg_hook_tool *tool)
{
    struct pg_hook_argv answer = {0};
    pg_hook_run(tool->program, (char *[]){tool->given.items[0], "-dumpversion", NULL}, &answer);
    unsigned major = pg_hook_read_number(answer.text);
    pg_hook_argv_deinit(&answer);
    return major;
}

/* Like the compilers, this takes the directory's name from $PWD if that is right. */
static char *expand_directory(char *flag)
{
    const char *mark = strstr(flag, PG_HOOK_DIRECTORY_MARK);
    if (!mark)
        return flag;
    char *directory = get_current_dir_name(), *expanded;
    if (!directory || asprintf(&expanded, "%.*s%s%s", (int)(mark - flag), flag, directory, mark + 1) < 0)
        pg_hook_fail("name the compiler's directory");
    free(directory);
    return expanded;
}

void pg_hook_add_variant(const struct pg_hook_tool *tool, enum pg_hook_setting compiler,
                         const struct pg_compiler_call *call, unsigned rustc_minor, char **flags)
{
    unsigned facts = (call->has_lto ? PG_HOOK_VARIANT_LTO : 0) |
                     (call->debug_level >= PG_DEBUG_LINES ? PG_HOOK_VARIANT_DEBUG_INFO : 0);
    unsigned release = rustc_minor;
    char **chosen = NULL;
    for (char **setting = tool->settings.items; *setting && call->makes_code; setting++) {
        const char *text = *setting;
        if (text[0] != PG_HOOK_VARIANT || text[1] != (char)compiler ||
            pg_hook_read_number(strrchr(text, ' ') + 1) != facts)
            continue;
        if (!chosen && compiler != PG_HOOK_RUSTC_FLAG)
            release = ask_release(tool);
        if (!chosen || pg_hook_read_number(text + 3) <= release)
            chosen = setting + 1;
    }
    while (*flags)
        flags++;
    for (; chosen && *chosen && **chosen == PG_HOOK_VARIANT_FLAG; chosen++)
        *flags++ = expand_directory(*chosen + 1);
}
