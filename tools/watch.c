/* profgen watch: samples a service into a store, for as long as it runs. */
#include "watch/watch.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "messages.h"
#include "options.h"
#include "os/procfs.h"
#include "os/signals.h"
#include "store/writer.h"

static const double day = PG_DAY, max_keep = 100000, least_max_size = 64 << 10;

struct watch_arguments {
    struct command_line line;
    pg_words names, cgroups, units;
    struct pg_criteria criteria;
    struct pg_watch_options options;
    bool quiet;
};

static void watch_arguments_deinit(struct watch_arguments *arguments)
{
    free((void *)arguments->names.items);
    free((void *)arguments->cgroups.items);
    free((void *)arguments->units.items);
    pg_criteria_deinit(&arguments->criteria);
    command_line_deinit(&arguments->line);
}

/* As systemd and du take it: 500M, 1.5G or 2GiB, in powers of 1,024. */
static struct pg_error *read_size(const char *text, uint64_t *ret)
{
    static const char units[] = "KMGT";
    char *rest;
    double size = strtod(text, &rest);
    const char *unit = *rest ? strchr(units, *rest & ~0x20) : NULL;
    if (unit && *unit) {
        size = ldexp(size, 10 * (int)(unit - units + 1));
        rest += rest[1] == 'i' ? 2 : 1;
    }
    if (!pg_is_digit(*text) || (*rest && strcmp(rest, "B") != 0) || size > 0x1p62 ||
        (size > 0 && size < least_max_size))
        return pg_error_new(
            PG_ERROR_USAGE,
            "--max-size needs a size of at least 64K, such as 500M or 2G, or 0 for no limit; not \"%s\"", text);
    *ret = (uint64_t)size;
    return NULL;
}

static struct pg_error *choose_processes(struct watch_arguments *arguments)
{
    struct pg_criteria *criteria = &arguments->criteria;
    pg_words *command = &arguments->line.operands;
    bool has_criteria = arguments->names.count || arguments->cgroups.count || arguments->units.count;
    if (has_criteria == (command->count > 0))
        return pg_error_new(PG_ERROR_USAGE, "give either a command, or --name, --cgroup or --unit\n"
                                            "for example: profgen watch --store=DIR --name=PROGRAM");
    PG_AUTO_FREE pg_buffer mounts = {0};
    if (arguments->cgroups.count)
        pg_proc_read(&mounts, "/proc/self/mountinfo");
    PG_EACH (name, &arguments->names)
        PG_TRY(pg_criteria_add_name(criteria, *name));
    PG_EACH (path, &arguments->cgroups)
        PG_TRY(pg_criteria_add_cgroup(criteria, *path, pg_buffer_str(&mounts)));
    PG_EACH (unit, &arguments->units)
        PG_TRY(pg_criteria_add_unit(criteria, *unit));
    criteria->user = getuid();
    arguments->options.criteria = criteria;
    if (command->count) {
        pg_vec_push(command, NULL);
        arguments->options.command = command->items;
    }
    return NULL;
}

static struct pg_error *read_arguments(struct watch_arguments *arguments, char **argv)
{
    struct pg_watch_options *options = &arguments->options;
    *options = (struct pg_watch_options){.limits.max_size = PG_STORE_DEFAULT_MAX_SIZE, .every = 60, .overhead = 1};
    double keep = (double)PG_STORE_DEFAULT_KEEP / day;
    const char *max_size = NULL;
    const struct option all[] = {
        OPTION("store", &options->store),
        OPTION("name", &arguments->names),
        OPTION("cgroup", &arguments->cgroups),
        OPTION("unit", &arguments->units),
        OPTION("overhead", &options->overhead),
        OPTION("every", &options->every),
        OPTION("keep", &keep),
        OPTION("max-size", &max_size),
        OPTION("quiet", &arguments->quiet),
    };
    arguments->line.operand_ends_options = true;
    PG_TRY(parse_options(&arguments->line, argv, &watch_command, all, PG_LENGTH(all)));
    if (!options->store || *options->store == '-')
        return pg_error_new(PG_ERROR_USAGE, "--store must name a directory\n"
                                            "for example: profgen watch --store=DIR --name=PROGRAM");
    if (!(options->overhead >= 0.01 && options->overhead <= 100))
        return pg_error_new(PG_ERROR_USAGE, "--overhead needs a percentage from 0.01 to 100");
    if (!(options->every >= 0.1 && options->every <= day))
        return pg_error_new(PG_ERROR_USAGE, "--every needs a number of seconds from 0.1 to %g", day);
    if (!(keep >= 0 && keep <= max_keep))
        return pg_error_new(PG_ERROR_USAGE, "--keep needs a number of days up to %g, or 0 for no limit", max_keep);
    options->limits.keep = (uint64_t)ceil(keep * day);
    if (max_size)
        PG_TRY(read_size(max_size, &options->limits.max_size));
    return choose_processes(arguments);
}

static void say_note(const char *text)
{
    say("%s", text);
}

static void say_nothing(const char *text)
{
    (void)text;
}

static void say_result(const struct pg_watch_result *result, const char *store)
{
    PG_AUTO_FREE char *cost =
        result->cpu_time < PG_SECOND
            ? NULL
            : pg_format("; sampling cost about %.2f%% of the service's %.1f s of CPU time",
                        100 * (double)result->cost / (double)result->cpu_time, pg_seconds(result->cpu_time));
    say("stored %" PRIu64 " sample%s of %" PRIu64 " interval%s in %s%s", result->samples,
        result->samples == 1 ? "" : "s", result->intervals, result->intervals == 1 ? "" : "s", store, cost ? cost : "");
}

static struct pg_error *run(char **argv, int *status)
{
    PG_CLEANUP(watch_arguments_deinit) struct watch_arguments arguments = {0};
    PG_TRY(read_arguments(&arguments, argv));
    arguments.options.note = arguments.quiet ? say_nothing : say_note;
    arguments.options.warn = say_warnings;
    struct pg_watch_result result = {0};
    PG_TRY(pg_watch(&arguments.options, &result));
    if (!arguments.quiet)
        say_result(&result, arguments.options.store);
    *status = pg_end_like_command(result.status);
    return NULL;
}

const struct command watch_command = {
    "watch",
    "Usage: profgen watch --store=DIR [OPTIONS] --name=PROGRAM | --cgroup=PATH | --unit=NAME\n"
    "       profgen watch --store=DIR [OPTIONS] -- COMMAND...\n"
    "\n"
    "Samples a service through its restarts and upgrades, and adds the counts to a store by build id.\n"
    "SIGTERM ends it with status 0. profgen --store=DIR --binary=NEW -o FILE makes the profile.\n"
    "\n"
    "What to sample; each may be repeated, and a name narrows a cgroup or unit:\n"
    "  --name=PROGRAM      the processes with this name or path, and their children\n"
    "  --cgroup=PATH       the processes in this cgroup and below it\n"
    "  --unit=NAME         the processes of this systemd unit\n"
    "  --overhead=PERCENT  the share of their CPU time that sampling may cost (default: 1)\n"
    "\n"
    "The store:\n"
    "  --store=DIR         where to keep the counts; it is made if it is missing\n"
    "  --every=SECONDS     how often to add to it (default: 60)\n"
    "  --keep=DAYS         remove older counts (default: 30; 0 keeps all)\n"
    "  --max-size=SIZE     remove the oldest counts above this size (default: 1G; 0 for no limit)\n"
    "  --quiet             print only warnings and errors\n",
    run};
