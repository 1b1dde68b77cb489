#include "arguments.h"

#include "base/quote.h"

enum { MAX_FREQUENCY = 1000000, MAX_REPEATS = 1000000 };

/* Well above what a conversion asks for, since recording a little longer costs next to nothing. */
static const double until_stable_goal = 0.9;

/* Values as they were typed, where the options hold them in another form. */
struct typed {
    const char *sampler;
    pg_words pid_lists;
    bool has_frequency, has_period, has_overhead, has_duration, has_repeats, until_stable;
};

/* Ids are separated by commas or white space, so the output of pgrep and of pidof will do. */
static struct pg_error *read_pids(struct record_arguments *arguments, const char *list)
{
    static const char separators[] = ", \t\r\n";
    size_t before = arguments->pids.count;
    for (const char *at = list; *(at += strspn(at, separators));) {
        struct pg_str word = {at, strcspn(at, separators)};
        uint64_t pid;
        if (!pg_str_to_decimal(word, &pid))
            return pg_error_new(PG_ERROR_USAGE, "-p needs process ids, not \"%s\"", list);
        if (!pid || pid > INT32_MAX)
            return pg_error_new(PG_ERROR_USAGE, "there is no process %.*s", PG_STR_ARGS(word));
        pg_vec_push(&arguments->pids, (pid_t)pid);
        at += word.size;
    }
    return arguments->pids.count == before ? pg_error_new(PG_ERROR_USAGE, "-p needs process ids, not \"%s\"", list)
                                           : NULL;
}

static struct pg_error *choose_workload(struct record_arguments *arguments, const struct typed *typed)
{
    struct pg_record_options *options = &arguments->options;
    pg_words *command = &arguments->line.operands;
    PG_EACH (list, &typed->pid_lists)
        PG_TRY(read_pids(arguments, *list));
    if (!command->count && !arguments->pids.count)
        return pg_error_new(PG_ERROR_USAGE,
                            "give either a command or -p PID\nfor example: profgen record -- ./app ARGUMENTS");
    uint64_t number;
    if (command->count && arguments->pids.count && pg_str_to_decimal(pg_str_of(command->items[0]), &number))
        return pg_error_new(PG_ERROR_USAGE,
                            "%s is not a command\nseparate several process ids with commas, or quote them together",
                            command->items[0]);
    options->pids = arguments->pids.items;
    options->pid_count = arguments->pids.count;
    if (command->count) {
        pg_vec_push(command, NULL);
        options->command = command->items;
    }
    return NULL;
}

static struct pg_error *choose_sampler(struct pg_record_options *options, const char *name)
{
    static const char *const names[] = {"auto", "hardware", "software"};
    size_t kind = 0;
    while (kind < PG_LENGTH(names) && strcmp(names[kind], name) != 0)
        kind++;
    if (kind == PG_LENGTH(names))
        return pg_error_new(PG_ERROR_USAGE, "--sampler needs auto, hardware or software, not \"%s\"", name);
    options->sampler = (enum pg_sampler_kind)kind;
    if (kind == PG_SAMPLER_HARDWARE && options->overhead > 0)
        return pg_error_new(PG_ERROR_USAGE, "the hardware sampler has no --overhead\nset its rate with -c or -F");
    if (kind == PG_SAMPLER_SOFTWARE && options->event)
        return pg_error_new(PG_ERROR_USAGE, "the software sampler has no --event");
    if (kind == PG_SAMPLER_SOFTWARE && options->period)
        return pg_error_new(PG_ERROR_USAGE,
                            "the software sampler has no -c, since it counts time\nset its rate with -F");
    return NULL;
}

static struct pg_error *check_values(const struct pg_record_options *options, const struct typed *typed)
{
    if (typed->has_frequency && (!options->frequency || options->frequency > MAX_FREQUENCY))
        return pg_error_new(PG_ERROR_USAGE, "-F needs a number from 1 to %d", MAX_FREQUENCY);
    if (typed->has_period && (!options->period || options->period > INT32_MAX))
        return pg_error_new(PG_ERROR_USAGE, "-c needs a number from 1 to %d", INT32_MAX);
    if (typed->has_frequency && typed->has_period)
        return pg_error_new(PG_ERROR_USAGE, "-F and -c both set the rate of samples\ngive only one of them");
    if (typed->has_overhead && !(options->overhead >= 0.01 && options->overhead <= 100))
        return pg_error_new(PG_ERROR_USAGE, "--overhead needs a percentage from 0.01 to 100");
    if (typed->has_duration && options->duration <= 0)
        return pg_error_new(PG_ERROR_USAGE, "--duration needs a positive number of seconds");
    if (options->delay < 0)
        return pg_error_new(PG_ERROR_USAGE, "--delay needs a number of seconds that is not negative");
    if (strcmp(options->output, "-") == 0)
        return pg_error_new(PG_ERROR_USAGE, "-o needs a file, since standard output is the program's");
    return NULL;
}

static struct pg_error *check_counting(const struct record_arguments *arguments, const struct typed *typed)
{
    const struct pg_record_options *options = &arguments->options;
    if (!arguments->counts_rare_code)
        return typed->has_repeats ? pg_error_new(PG_ERROR_USAGE, "--repeats needs --count-rare") : NULL;
    if (!arguments->repeats || arguments->repeats > MAX_REPEATS)
        return pg_error_new(PG_ERROR_USAGE, "--repeats needs a number from 1 to %d", MAX_REPEATS);
    if (options->pid_count)
        return pg_error_new(PG_ERROR_USAGE,
                            "--count-rare cannot count a running process\ngive a command in place of -p");
    bool samples = options->stacks || options->delay > 0 || options->event || options->without_agent ||
                   typed->has_frequency || typed->has_period || typed->has_overhead || typed->until_stable ||
                   strcmp(typed->sampler, "auto") != 0;
    return samples ? pg_error_new(PG_ERROR_USAGE, "--count-rare takes no samples, and counts from the command's start\n"
                                                  "give the options for sampling only to the first run")
                   : NULL;
}

/* An option whose value was left out takes the next word, which is often "--" or another option. */
static struct pg_error *check_output_names(const struct record_arguments *arguments)
{
    const struct {
        const char *option, *name;
    } outputs[] = {{"-o", arguments->options.output},
                   {"--profile", arguments->profile},
                   {"--output-dir", arguments->conversion.request.output_dir},
                   {"--stats", arguments->conversion.stats}};
    for (size_t i = 0; i < PG_LENGTH(outputs); i++) {
        const char *name = outputs[i].name;
        if (name && name[0] == '-' && name[1]) {
            PG_AUTO_FREE char *quoted = pg_shell_path(name);
            return pg_error_new(PG_ERROR_USAGE, "%s needs a name, not \"%s\"\nif that is the name, write %s",
                                outputs[i].option, name, quoted);
        }
    }
    return NULL;
}

struct pg_error *record_arguments_read(struct record_arguments *arguments, char **argv, const struct command *command)
{
    struct pg_record_options *options = &arguments->options;
    struct typed typed = {.sampler = "auto"};
    options->output = "perf.data";
    arguments->repeats = 1;
    arguments->line.operand_ends_options = true;
    arguments->conversion = settings_defaults();
    const struct option own[] = {
        OPTION("o output", &options->output),
        OPTION("g", &options->stacks),
        OPTION_NOTED("F", &options->frequency, &typed.has_frequency),
        OPTION_NOTED("c", &options->period, &typed.has_period),
        OPTION_NOTED("overhead", &options->overhead, &typed.has_overhead),
        OPTION("p pid", &typed.pid_lists),
        OPTION("delay", &options->delay),
        OPTION_NOTED("duration", &options->duration, &typed.has_duration),
        OPTION("until-stable", &typed.until_stable),
        OPTION("sampler", &typed.sampler),
        OPTION("no-agent", &options->without_agent),
        OPTION("event", &options->event),
        OPTION("count-rare", &arguments->counts_rare_code),
        OPTION_NOTED("repeats", &arguments->repeats, &typed.has_repeats),
        OPTION("quiet", &arguments->conversion.quiet),
        OPTION("profile", &arguments->profile),
    };
    PG_AUTO_FREE option_list all = {0};
    pg_vec_append(&all, own, PG_LENGTH(own));
    settings_offer_options(&arguments->conversion, &all);
    struct pg_error *error = parse_options(&arguments->line, argv, command, all.items, all.count);
    error = error ? error : check_output_names(arguments);
    error = error ? error : choose_workload(arguments, &typed);
    free((void *)typed.pid_lists.items);
    PG_TRY(error);
    PG_TRY(check_values(options, &typed));
    PG_TRY(check_counting(arguments, &typed));
    if (typed.until_stable)
        options->until_stable = (struct pg_convergence_options){until_stable_goal, pg_is_system_file};
    arguments->converts = arguments->profile || arguments->conversion.request.output_dir;
    if (!arguments->converts && settings_any_given(&arguments->conversion))
        return pg_error_new(PG_ERROR_USAGE, "the options of a conversion need --profile\nname the profile to write");
    return choose_sampler(options, typed.sampler);
}

void record_arguments_deinit(struct record_arguments *arguments)
{
    settings_deinit(&arguments->conversion);
    command_line_deinit(&arguments->line);
    free(arguments->pids.items);
}
