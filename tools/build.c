/* profgen build: runs an unchanged build with a stored profile, or with more flags for its compilers. */
#include "optimize/build.h"
#include "optimize/probe_sections.h"
#include "optimize/reuse/reuse.h"

#include "base/arena.h"
#include "messages.h"
#include "options.h"
#include "rare/rare.h"

static const char help[] =
    "Usage: profgen build [OPTION...] -- COMMAND...\n"
    "\n"
    "Runs a build, and adds flags to each call of a compiler in it. The project's own flags stay.\n"
    "\n"
    "With a stored profile, which is refreshed in private if the code has changed:\n"
    "  --profile=FILE                          the profile; FILE.recipe has what optimize chose\n"
    "  --min=FRACTION                          fail if less of the profile applies (default: 0.5)\n"
    "  --no-post-link                          leave out the recipe's BOLT or Propeller\n"
    "  --debug-file-directory=DIR              keep a debug file of each binary there, by build id\n"
    "  --except=FILE                           a source or output that gets none of the flags; may repeat\n"
    "\n"
    "With flags of your own, which the build system does not see, so start from a clean tree:\n"
    "  --clang=FLAG, --gcc=FLAG, --rustc=FLAG  a flag for that compiler; each may repeat\n"
    "  --keep-symbols                          leave out the build's own stripping\n"
    "  --remove-probes                         leave no sections of pseudo-probes in what the build makes\n"
    "  --link-agent                            link the recorder's agent into static programs, to sample them\n"
    "  --countable                             prepare the other binaries for profgen record --count-rare\n"
    "\n"
    "Example:\n"
    "  profgen build --profile=profgen.prof -- make -j8\n";

static void say_note(const char *text)
{
    say("%s", text);
}

static struct pg_error *build_with_profile(struct pg_reuse_request *request, const struct pg_build_flags *flags)
{
    if (flags->added[PG_COMPILER_CLANG].count || flags->added[PG_COMPILER_GCC].count ||
        flags->added[PG_COMPILER_RUSTC].count || flags->keep_symbols || flags->removes_probes || flags->links_agent ||
        flags->is_countable)
        return pg_error_new(
            PG_ERROR_USAGE,
            "--profile chooses the flags by itself\n"
            "of the other options, it takes only --min, --no-post-link, --debug-file-directory and --except");
    if (!(request->least_fit >= 0 && request->least_fit <= 1))
        return pg_error_new(PG_ERROR_USAGE, "--min needs a fraction from 0 to 1, such as 0.9");
    request->excluded = flags->excluded;
    PG_TRY(thread_count(0, &request->threads));
    PG_CLEANUP(pg_warnings_deinit) pg_warnings warnings = {0};
    struct pg_error *error = pg_build_with_profile(request, &warnings);
    say_warnings(&warnings);
    return error;
}

static struct pg_error *run(char **argv, int *status)
{
    (void)status;
    PG_CLEANUP(pg_build_flags_deinit) struct pg_build_flags flags = {0};
    struct pg_reuse_request request = {.least_fit = PG_DEFAULT_LEAST_FIT, .note = say_note};
    bool has_least_fit = false;
    const struct option options[] = {OPTION("profile", &request.profile),
                                     OPTION_NOTED("min", &request.least_fit, &has_least_fit),
                                     OPTION("no-post-link", &request.skips_post_link),
                                     OPTION("debug-file-directory", &request.debug_directory),
                                     OPTION("clang", &flags.added[PG_COMPILER_CLANG]),
                                     OPTION("gcc", &flags.added[PG_COMPILER_GCC]),
                                     OPTION("rustc", &flags.added[PG_COMPILER_RUSTC]),
                                     OPTION("keep-symbols", &flags.keep_symbols),
                                     OPTION("remove-probes", &flags.removes_probes),
                                     OPTION("except", &flags.excluded),
                                     OPTION("link-agent", &flags.links_agent),
                                     OPTION("countable", &flags.is_countable)};
    AUTO_COMMAND_LINE struct command_line line = {.operand_ends_options = true};
    PG_TRY(parse_options(&line, argv, &build_command, options, PG_LENGTH(options)));
    if (!line.operands.count)
        return pg_error_new(PG_ERROR_USAGE, "build needs a command\nprofgen build --help has an example");
    if (flags.is_countable && !pg_rare_is_available())
        say_warning("--countable is ignored, since profgen cannot count rare code on this architecture");
    pg_vec_push(&line.operands, NULL);

    /* The build may change its directory, and may generate a source that is not there yet. */
    PG_CLEANUP(pg_arena_deinit) struct pg_arena paths = {0};
    PG_AUTO_FREE char *directory = pg_real_path(".");
    PG_EACH (source, &flags.excluded) {
        PG_AUTO_FREE char *path = **source == '/' || !directory ? NULL : pg_format("%s/%s", directory, *source);
        *source = path ? pg_arena_copy(&paths, path, strlen(path)) : *source;
    }

    request.argv = line.operands.items;
    if (request.profile)
        return build_with_profile(&request, &flags);
    if (has_least_fit || request.skips_post_link || request.debug_directory)
        return pg_error_new(PG_ERROR_USAGE, "--min, --no-post-link and --debug-file-directory need --profile");

    struct pg_jobs jobs = {.shows_output = true};
    PG_CLEANUP(pg_build_deinit) struct pg_build build = {0};
    pg_jobs_begin(&jobs);
    struct pg_error *error = pg_build_run(&jobs, line.operands.items, &flags, &build);
    if (!error && flags.removes_probes)
        error = pg_remove_probes_from_objects(&jobs, &build);
    pg_jobs_end(&jobs);
    PG_TRY(error);
    for (enum pg_compiler compiler = PG_COMPILER_CLANG; compiler <= PG_COMPILER_RUSTC; compiler++)
        if (flags.added[compiler].count && !build.sources[compiler])
            return pg_error_new(PG_ERROR_USAGE,
                                "the build compiled nothing with %s, so the flags of --%s were not used\n"
                                "give the flags for the compiler that the build runs",
                                pg_compiler_name(compiler), pg_compiler_name(compiler));
    return NULL;
}

const struct command build_command = {"build", help, run};
