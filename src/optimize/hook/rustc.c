#include "rustc.h"

#include <stdlib.h>

struct renamed_option {
    unsigned minor;
    char old_name[64], new_name[64];
};

bool pg_hook_is_rustup(const char *program)
{
    char rustup[PATH_MAX + 8];
    struct stat own, other;
    snprintf(rustup, sizeof rustup, "%.*s/rustup", (int)(strrchr(program, '/') - program), program);
    return pg_hook_stat(program, &own) && pg_hook_stat(rustup, &other) && own.st_size == other.st_size;
}

/* rustc itself gets OUT_DIR from cargo, but not NUM_JOBS. */
bool pg_hook_is_in_build_script(void)
{
    return getenv("OUT_DIR") && getenv("NUM_JOBS") && getenv("CARGO");
}

static bool read_renamed_option(const char *setting, struct renamed_option *ret)
{
    const char *old_name = *setting == PG_HOOK_RENAMED_FLAG ? strchr(setting, ' ') : NULL;
    const char *new_name = old_name ? strchr(++old_name, ' ') : NULL;
    if (!new_name)
        return false;
    ret->minor = pg_hook_read_number(setting + 1);
    snprintf(ret->old_name, sizeof ret->old_name, "%.*s", (int)(new_name - old_name), old_name);
    snprintf(ret->new_name, sizeof ret->new_name, "%s", new_name + 1);
    return true;
}

static void ask(const struct pg_hook_tool *tool, char *option, struct pg_hook_argv *ret)
{
    pg_hook_run(tool->program, (char *[]){tool->given.items[0], option, NULL}, ret);
}

/* `name` starts with -C or -Z. */
static bool is_in_help(const struct pg_hook_tool *tool, const char *name)
{
    struct pg_hook_argv help = {0};
    ask(tool, name[1] == 'C' ? "-Chelp" : "-Zhelp", &help);
    bool is_listed = strstr(help.text, name + 2);
    pg_hook_argv_deinit(&help);
    return is_listed;
}

struct pg_rustc_release pg_hook_ask_rustc(const struct pg_hook_tool *tool)
{
    static const char start[] = "rustc 1.";
    struct pg_hook_argv version = {0};
    ask(tool, "-V", &version);
    struct pg_rustc_release release = {
        .minor = pg_hook_starts_with(version.text, start) ? pg_hook_read_number(version.text + strlen(start)) : 0,
        .is_nightly = strstr(version.text, "-nightly") || strstr(version.text, "-dev")};
    pg_hook_argv_deinit(&version);

    struct renamed_option option;
    for (char **setting = tool->settings.items; *setting && release.is_nightly; setting++)
        if (read_renamed_option(*setting, &option) && option.minor == release.minor &&
            !is_in_help(tool, option.new_name))
            return (struct pg_rustc_release){release.minor - 1, true};
    return release;
}

static void rename_flag(char **flag, const char *from, const char *to)
{
    size_t size = strcspn(*flag, "=");
    if (size == strlen(from) && pg_hook_starts_with(*flag, from) && asprintf(flag, "%s%s", to, *flag + size) < 0)
        pg_hook_fail("rename a flag of rustc");
}

/* RUSTC_BOOTSTRAP is 1 for all crates, -1 for none even in a nightly, or a list of crates. */
static bool takes_unstable_options(const struct pg_compiler_call *call, struct pg_rustc_release release)
{
    const char *list = getenv("RUSTC_BOOTSTRAP") ?: "";
    if (pg_hook_is_one_of(list, "1 -1"))
        return *list == '1';
    for (size_t size; call->crate_name && *list; list += size + (list[size] == ',')) {
        size = strcspn(list, ",");
        if (size == strlen(call->crate_name) && pg_hook_starts_with(list, call->crate_name))
            return true;
    }
    return release.is_nightly;
}

bool pg_hook_fit_rustc_flags(const struct pg_hook_tool *tool, const struct pg_compiler_call *call,
                             struct pg_rustc_release release, char **flags)
{
    bool has_unstable_flag = false;
    for (; *flags; flags++) {
        struct renamed_option option;
        for (char **setting = tool->settings.items; *setting && release.minor; setting++) {
            if (!read_renamed_option(*setting, &option))
                continue;
            if (release.minor >= option.minor)
                rename_flag(flags, option.old_name, option.new_name);
            else
                rename_flag(flags, option.new_name, option.old_name);
        }
        has_unstable_flag |= pg_hook_starts_with(*flags, "-Z");
    }
    if (!has_unstable_flag || takes_unstable_options(call, release))
        return true;

    /* A test for a nightly must fail as it does without profgen, whether it tries an option or a language feature. */
    if (call->has_unstable_option)
        return false;
    *flags = "-Zallow-features=";
    if (setenv("RUSTC_BOOTSTRAP", "1", 1) != 0)
        pg_hook_fail("set RUSTC_BOOTSTRAP");
    return true;
}
