/* profgen show: what a profile holds. */
#include "base/threads.h"
#include "options.h"
#include "os/output.h"
#include "show/store.h"
#include "show/view.h"
#include "store/catalog.h"

static const char help[] =
    "Usage: profgen show [OPTION...] PROFILE\n"
    "       profgen show [--json] [-o FILE] STORE\n"
    "\n"
    "Prints a profile's summary, its hottest functions and contexts, and its sections.\n"
    "For a store or a directory of recordings, it lists the programs, their builds, times and stability.\n"
    "\n"
    "  --topn=N              list N functions and contexts (default: 20)\n"
    "  --all-functions       list every function and context\n"
    "  --function=NAME       print the lines of this function, or of all whose names contain NAME\n"
    "  --detailed-summary    also print the distribution of the counts\n"
    "  --show-prof-sym-list  also print the symbol list\n"
    "  --show-sec-info-only  print only the sections\n"
    "  --demangle=0          leave C++ and Rust names mangled\n"
    "  --json                print JSON\n"
    "  -o, --output=FILE     where to write (default: standard output)\n"
    "\n"
    "Examples:\n"
    "  profgen show app.prof\n"
    "  profgen show --function=main app.prof\n"
    "  profgen show --json app.prof | jq .summary\n";

static void view_deinit(struct profile_view *view)
{
    free(view->selected.items);
    free(view->functions.rows.items);
    free(view->contexts.rows.items);
    free(view->file.sections.items);
    pg_outline_deinit(&view->outline);
    pg_profile_deinit(&view->profile);
}

static struct pg_error *select_function(struct profile_view *view, const char *function)
{
    PG_AUTO_FREE bool *names = pg_select_names(&view->outline, pg_str_of(function));
    for (size_t i = 0; i < view->outline.entries.count; i++) {
        const struct pg_node *node = view->outline.entries.items[i].node;
        if (node->has_samples && names[node->name])
            pg_vec_push(&view->selected, (struct pg_keyed){~node->total, i});
    }
    pg_sort_keyed(view->selected.items, view->selected.count);
    if (!view->selected.count)
        return pg_error_new(PG_ERROR_USAGE, "%s has no function whose name holds \"%s\"\n--all-functions lists them",
                            view->path, function);
    return NULL;
}

static struct pg_error *load(struct profile_view *view, uint64_t rows)
{
    PG_TRY(pg_profile_read_file(&view->profile, view->path, &view->file));
    if (view->sections_only && !view->file.sections.count)
        return pg_error_new(PG_ERROR_USAGE, "%s has no sections\nit is in the %s format, and only extbinary has them",
                            view->path, view->file.format);
    unsigned threads = pg_cpu_count();
    pg_summary_of(&view->profile, threads, &view->summary);
    PG_TRY(pg_outline_init(&view->outline, &view->profile, threads));
    pg_rank_functions(&view->outline, &view->functions);
    pg_rank_contexts(&view->outline, &view->contexts);
    view->function_count = pg_profile_function_count(&view->profile, threads);
    view->context_count = view->contexts.rows.count;
    view->functions.rows.count = PG_MIN(view->functions.rows.count, rows);
    view->contexts.rows.count = PG_MIN(view->context_count, rows);
    return NULL;
}

static struct pg_error *run(char **argv, int *status)
{
    (void)status;
    __attribute__((cleanup(view_deinit))) struct profile_view view = {.demangle = true};
    const char *output = "-", *function = NULL, *format = "text";
    uint64_t rows = 20;
    bool all = false, json = false, ignored;
    const struct option options[] = {
        OPTION("topn", &rows),
        OPTION("all-functions", &all),
        OPTION("function", &function),
        OPTION("detailed-summary", &view.cutoffs),
        OPTION("show-prof-sym-list", &view.symbols),
        OPTION("show-sec-info-only", &view.sections_only),
        OPTION("demangle", &view.demangle),
        OPTION("json", &json),
        OPTION("show-format", &format),
        OPTION("o output", &output),
        OPTION("sample hot-func-list", &ignored),
        OPTION_REFUSED("instr binary-ids counts covered debug-info ic-targets list-below-cutoff "
                       "max-debug-info-correlation-warnings memop-sizes profile-version show-vtables showcs "
                       "temporal-profile-traces text value-cutoff",
                       "it is for instrumented profiles, which llvm-profdata shows"),
        OPTION_REFUSED("detailed-summary-cutoffs",
                       "--detailed-summary prints the cutoffs that a sample profile stores"),
        OPTION_REFUSED("memory profiled-binary", "it is for heap profiles; use profgen memprof show"),
        OPTION_REFUSED("profile-isfs", "to mark a profile as flow-sensitive, use profgen merge --profile-isfs"),
        LLVM_LIBRARY_OPTIONS_REFUSED,
    };
    AUTO_COMMAND_LINE struct command_line line = {0};
    PG_TRY(parse_options(&line, argv, &show_command, options, PG_LENGTH(options)));
    if (line.operands.count != 1)
        return pg_error_new(PG_ERROR_USAGE, "show needs one profile\nprofgen show --help has examples");
    if (strcmp(format, "json") == 0)
        json = true;
    else if (strcmp(format, "text") != 0)
        return pg_error_new(PG_ERROR_USAGE, "--show-format needs text or json, not \"%s\"", format);

    view.path = line.operands.items[0];
    PG_AUTO_FREE pg_buffer out = {0};
    if (pg_is_directory_of_inputs(view.path)) {
        if (function || view.cutoffs || view.symbols || view.sections_only)
            return pg_error_new(PG_ERROR_USAGE,
                                "%s is a directory, and only a profile has functions and sections\n"
                                "make a profile of it with profgen --store",
                                view.path);
        PG_TRY(show_store(view.path, json, &out));
    } else {
        PG_TRY(load(&view, all ? UINT64_MAX : rows));
        if (function)
            PG_TRY(select_function(&view, function));
        (json ? print_json : print_text)(&view, &out);
    }
    return pg_output_write(output, pg_buffer_str(&out));
}

const struct command show_command = {"show", help, run};
