#include "profile.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../convert/run.h"
#include "../messages.h"
#include "base/quote.h"
#include "binary/elf/bolt.h"
#include "os/path.h"

static struct pg_error *check_binary(const struct pg_request *request, const char *path)
{
    PG_CLEANUP(pg_binary_close_variable) struct pg_binary *binary = NULL;
    PG_TRY(pg_binary_open(path, &request->binary, &binary));
    return pg_request_check_binary(request, binary);
}

/* This is no error, since the program may only start another one, or spend its time in a library. A command of the
 * system, such as sh or make, usually does. But a process that is named with -p is usually the one that is meant. */
static void note_if_without_debug_info(const struct pg_request *request, const char *path, bool is_attached)
{
    PG_CLEANUP(pg_binary_close_variable) struct pg_binary *binary = NULL;
    PG_AUTO_FREE char *real_path = pg_real_path(path);
    pg_error_destroy(pg_binary_open(path, &request->binary, &binary));
    bool is_system = real_path && pg_is_system_file(pg_str_of(real_path));
    if (!binary || binary->debug_elf || pg_request_format(request)->is_layout || (is_system && !is_attached))
        return;
    const char *advice = is_system ? "install its debug package, or build it with -g" : "build it with -g";
    say("note: %s has no debug information, so the profile will lack its code; %s", path,
        pg_elf_is_from_bolt(binary->elf) ? PG_ADVICE_FOR_BOLT_DEBUG_INFO : advice);
}

/* Each probe function returns 0 if the path can be written, or else an errno value. */
static int probe_parent(const char *path)
{
    PG_AUTO_FREE char *directory = pg_format("%.*s.", pg_directory_length(path), path);
    return access(directory, W_OK | X_OK) == 0 ? 0 : errno;
}

/* A regular file is replaced by renaming, so it is the directory that must be writable. */
static int probe_file(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? EISDIR : 0;
    PG_AUTO_FREE char *target = pg_follow_links(path);
    return target ? probe_parent(target) : 0;
}

/* The conversion makes the missing directories, below the deepest one that exists. */
static int probe_directory(const char *path)
{
    PG_AUTO_FREE char *inside = pg_format("%s/.", path);
    int number = probe_parent(inside);
    for (int length; number == ENOENT && (length = pg_directory_length(inside)) > 0; number = probe_parent(inside))
        inside[length - 1] = 0;
    return number;
}

/* A directory that is missing may yet be made, by a command such as make or by the conversion for --output-dir. */
static struct pg_error *check_writable(const struct record_arguments *arguments)
{
    const char *directory = arguments->conversion.request.output_dir;
    int number = directory ? probe_directory(directory) : 0;
    if (number)
        return pg_error_system(number, "write", directory);
    const char *files[] = {arguments->profile, arguments->conversion.stats};
    for (size_t i = 0; i < PG_LENGTH(files); i++) {
        number = files[i] && strcmp(files[i], "-") != 0 ? probe_file(files[i]) : 0;
        if (number && (number != ENOENT || !(directory || arguments->options.command)))
            return pg_error_system(number, "write", files[i]);
        if (number && !directory && !arguments->conversion.quiet)
            say("note: the directory of %s does not exist; it must by the end of the recording", files[i]);
    }
    return NULL;
}

static struct pg_error *check_files(const struct record_arguments *arguments)
{
    const struct pg_request *request = &arguments->conversion.request;
    struct stat status;
    if (stat(arguments->options.output, &status) == 0 && !S_ISREG(status.st_mode))
        return pg_error_new(PG_ERROR_USAGE, "a profile is made from the recording, so -o needs a regular file");
    PG_TRY(check_writable(arguments));

    /* A command such as make may yet build a binary that is missing. */
    PG_EACH (path, &request->binaries)
        if (arguments->options.pid_count || access(*path, F_OK) == 0)
            PG_TRY(check_binary(request, *path));
    for (size_t i = 0; request->find_own_binaries && !arguments->conversion.quiet && i < request->programs.count; i++)
        note_if_without_debug_info(request, request->programs.items[i], arguments->options.pid_count);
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
    PG_TRY(settings_complete(settings));
    pg_request_complete_for_recorder(request, programs, settings->format);
    PG_TRY(pg_request_check(request));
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
    PG_AUTO_FREE char *recording = pg_shell_path(arguments->options.output);
    say("the recording is kept; convert it with: profgen --perfdata=%s --binary=PROGRAM", recording);
    return false;
}
