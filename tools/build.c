/* profgen build: runs an unchanged build with more flags for its compilers. */
#include "optimize/build.h"
#include "optimize/probe_sections.h"

#include "base/arena.h"
#include "messages.h"
#include "options.h"
#include "rare/rare.h"

static const char help[] =
    "Usage: profgen build [OPTION...] -- COMMAND...\n"
    "\n"
    "Runs a build, and adds flags to each call of a compiler in it. The project's own flags stay.\n"
    "The build system does not see the added flags, so start from a clean tree.\n"
    "\n"
    "  --clang=FLAG, --gcc=FLAG, --rustc=FLAG  a flag for that compiler; each may repeat\n"
    "  --except=FILE                           a source or output that gets none of the flags; may repeat\n"
    "  --keep-symbols                          leave out the build's own stripping\n"
    "  --remove-probes                         leave no sections of pseudo-probes in what the build makes\n"
    "  --link-agent                            link the recorder's agent into static programs, to sample them\n"
    "  --countable                             prepare the other binaries for profgen record --count-rare\n"
    "\n"
    "Example:\n"
    "  profgen build --gcc=-g --gcc=-fauto-profile=$PWD/app.prof -- make -j8\n";

static struct pg_error *run(char **argv, int *status)
{
    (void)status;
    PG_CLEANUP(pg_build_flags_deinit) struct pg_build_flags flags = {0};
    const struct option options[] = {
        OPTION("clang", &flags.added[PG_COMPILER_CLANG]), OPTION("gcc", &flags.added[PG_COMPILER_GCC]),
        OPTION("rustc", &flags.added[PG_COMPILER_RUSTC]), OPTION("keep-symbols", &flags.keep_symbols),
        OPTION("remove-probes", &flags.removes_probes),   OPTION("except", &flags.excluded),
        OPTION("link-agent", &flags.links_agent),         OPTION("countable", &flags.is_countable)};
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
