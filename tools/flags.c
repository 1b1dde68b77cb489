/* profgen flags: prints the flags with which a compiler uses a stored profile. */
#include "base/quote.h"
#include "messages.h"
#include "optimize/reuse/stored.h"
#include "options.h"
#include "os/output.h"

static const char help[] = "Usage: profgen flags --profile=FILE --compiler=COMMAND [--lines]\n"
                           "\n"
                           "Prints the flags that build with a stored profile, quoted for a shell. Add them to the\n"
                           "project's own, for compiling and linking.\n"
                           "\n"
                           "  --profile=FILE      the profile; FILE.recipe, if it exists, has what optimize chose\n"
                           "  --compiler=COMMAND  the clang, gcc or rustc that the build runs\n"
                           "  --lines             print each flag on a line of its own, without quotes\n"
                           "\n"
                           "Example:\n"
                           "  make CC=clang CFLAGS=\"-O2 $(profgen flags --profile=app.prof --compiler=clang)\"\n";

static struct pg_error *put_flags(const pg_words *flags, bool as_lines, pg_buffer *out)
{
    PG_EACH (flag, flags) {
        if (as_lines && strchr(*flag, '\n'))
            return pg_error_new(PG_ERROR_USAGE, "the profile's path has a line break\nmove it, or leave out --lines");
        if (as_lines)
            pg_buffer_text(out, *flag);
        else
            pg_buffer_shell_word(out, *flag);
        pg_vec_push(out, as_lines || flag == &pg_vec_last(flags) ? '\n' : ' ');
    }
    return NULL;
}

static struct pg_error *run(char **argv, int *status)
{
    (void)status;
    const char *profile = NULL, *compiler = NULL;
    bool as_lines = false;
    const struct option options[] = {OPTION("profile", &profile), OPTION("compiler", &compiler),
                                     OPTION("lines", &as_lines)};
    AUTO_COMMAND_LINE struct command_line line = {0};
    PG_TRY(parse_options(&line, argv, &flags_command, options, PG_LENGTH(options)));
    if (!profile || !compiler || !*compiler || line.operands.count)
        return pg_error_new(
            PG_ERROR_USAGE,
            "flags needs --profile and --compiler, and nothing else\nprofgen flags --help has an example");

    PG_CLEANUP(pg_stored_profile_deinit) struct pg_stored_profile stored = {0};
    PG_TRY(pg_stored_profile_load(profile, &stored));
    PG_CLEANUP(pg_arena_deinit) struct pg_arena arena = {0};
    PG_CLEANUP(pg_warnings_deinit) pg_warnings warnings = {0};
    PG_AUTO_FREE pg_words flags = {0};
    struct pg_jobs jobs = {0};
    pg_jobs_begin(&jobs);
    struct pg_error *error = pg_flags_for_compiler(&jobs, &stored, compiler, &arena, &flags, &warnings);
    pg_jobs_end(&jobs);
    PG_TRY(error);
    say_warnings(&warnings);
    if (pg_recipe_needs_bootstrap(&flags) && !getenv("RUSTC_BOOTSTRAP"))
        say("a stable rustc takes these flags only with RUSTC_BOOTSTRAP=1 in the environment");
    PG_AUTO_FREE pg_buffer out = {0};
    PG_TRY(put_flags(&flags, as_lines, &out));
    return pg_output_write("-", pg_buffer_str(&out));
}

const struct command flags_command = {"flags", help, run};
