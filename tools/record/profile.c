#include "profile.h"

#include <sys/stat.h>
#include <unistd.h>

#include "../convert/run.h"
#include "../messages.h"

static struct pg_error *check_binary(const struct pg_request *request, const char *path)
{
    PG_CLEANUP(pg_close_untracked) struct pg_binary *binary = NULL;
    PG_TRY(pg_binary_open(path, &request->binary, &binary));
    struct pg_generate_options options = pg_request_generate_options(request, request->write.format);
    return pg_request_format(request)->encode_profile ? pg_generate_check(binary, &options) : NULL;
}

/* This is no error, since the program may only start another one, or spend its time in a library. */
static void note_if_without_debug_info(const struct pg_request *request, const char *path)
{
    PG_CLEANUP(pg_close_untracked) struct pg_binary *binary = NULL;
    PG_AUTO_FREE char *real_path = pg_real_path(path);
    pg_error_destroy(pg_binary_open(path, &request->binary, &binary));
    if (binary && !binary->debug_elf && real_path && !pg_is_system_file(pg_str_of(real_path)))
        say("note: %s has no debug information, so the profile will lack its code; build it with -g", path);
}

static struct pg_error *check_files(const struct record_arguments *arguments)
{
    const struct pg_request *request = &arguments->conversion.request;
    struct stat status;
    if (stat(arguments->options.output, &status) == 0 && !S_ISREG(status.st_mode))
        return pg_error_new(PG_ERROR_USAGE, "a profile is made from the recording, so -o needs a regular file");

    /* A command such as make may yet build a binary that is missing. */
    PG_EACH (path, &request->binaries)
        if (arguments->options.pid_count || access(*path, F_OK) == 0)
            PG_TRY(check_binary(request, *path));
    for (size_t i = 0; request->find_own_binaries && !arguments->conversion.quiet && i < request->programs.count; i++)
        note_if_without_debug_info(request, request->programs.items[i]);
    return NULL;
}

struct pg_error *profile_prepare(struct record_arguments *arguments, struct pg_paths programs)
{
    struct settings *settings = &arguments->conversion;
    struct pg_request *request = &settings->request;
    if (arguments->profile && request->output_dir)
        return pg_error_new(PG_ERROR_USAGE, "--profile makes one profile, and --output-dir one for each binary\n"
                                            "give only one of them");
    pg_vec_push(&settings->recordings, arguments->options.output);
    request->output = arguments->profile;
    request->programs = programs;
    request->find_own_binaries = !settings->binaries.count && !request->all_binaries;
    request->combine =
        arguments->profile && (request->find_own_binaries || request->all_binaries || settings->binaries.count > 1);
    request->choose_format = !settings->format && !request->skip_symbolization && !request->write.md5 &&
                             !request->write.compress && !request->generate.symbol_list;
    PG_TRY(settings_complete(settings));
    return check_files(arguments);
}

static struct pg_error *convert(void *settings)
{
    return run_conversion(settings);
}

bool profile_make(const struct record_arguments *arguments)
{
    struct pg_error *error = pg_guard(convert, (void *)&arguments->conversion);
    if (!error)
        return true;
    say_error(error);
    say("the recording is kept; convert it with: profgen --perfdata=%s --binary=PROGRAM", arguments->options.output);
    return false;
}
