#include "optimize/reuse/layouts.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "check/check.h"
#include "optimize/bolt_tools.h"
#include "optimize/reuse/debug_files.h"
#include "optimize/reuse/products.h"
#include "optimize/reuse/tree.h"
#include "optimize/transaction/files.h"
#include "os/cleanup.h"
#include "os/input.h"

/* A layout moves the code that it does not know to the cold part, so one that fits less does harm. */
static const double least_layout_fit = 0.5;

/* optimize numbers BOLT's files by its binaries, and leaves out those without samples. */
enum { MOST_BOLT_FILES = 256 };

#define ADVICE_TO_TRAIN "run profgen optimize again to renew it"

/* NULL if there is no such file. */
static char *bolt_file(const struct pg_reuse_state *state, size_t number)
{
    PG_AUTO_FREE char *path = pg_format("%s.%zu.yaml", state->stored.path, number);
    return pg_real_path(path);
}

static struct pg_error *load_beside(const struct pg_reuse_state *state, const char *suffix, pg_buffer *ret)
{
    PG_AUTO_FREE char *path = pg_format("%s%s", state->stored.path, suffix);
    if (access(path, F_OK) != 0)
        return pg_error_new(PG_ERROR_NOT_FOUND,
                            "the recipe has a layout by %s, but %s is missing\n"
                            "commit that file with the profile, or delete the recipe's line \"post-link\"",
                            pg_post_link_names[state->post_link], path);
    return pg_input_load(path, ret);
}

struct pg_error *pg_find_layout(struct pg_reuse_state *state)
{
    if (!state->post_link)
        return NULL;
    PG_AUTO_FREE pg_buffer bytes = {0};
    if (state->post_link == PG_POST_LINK_PROPELLER) {
        PG_TRY(load_beside(state, ".clusters", &bytes));
        PG_TRY(load_beside(state, ".order", &bytes));
    } else {
        if (!pg_bolt_find())
            return pg_error_new(
                PG_ERROR_NOT_FOUND,
                "the recipe has a layout by BOLT, but neither llvm-bolt-22 nor llvm-bolt is on the PATH\n"
                "install Debian's package bolt-22, or build without the post-link stage");
        PG_TRY(load_beside(state, ".1.yaml", &bytes));
        for (size_t number = 2; number <= MOST_BOLT_FILES; number++) {
            PG_AUTO_FREE char *path = bolt_file(state, number);
            pg_buffer_u64(&bytes, path ? pg_file_hash(path) : 0);
        }
    }
    state->history.committed = pg_hash_more(state->history.committed, pg_buffer_str(&bytes));
    return NULL;
}

/* Propeller. */

static bool is_lost(const struct pg_check *check, struct pg_str function)
{
    uint32_t name = pg_names_find(&check->profile.names, function);
    PG_EACH (loss, &check->losses)
        if (loss->node->name == name)
            return true;
    return false;
}

struct pg_error *pg_fit_propeller(struct pg_reuse_state *state, const pg_words *binaries, uint64_t *ret)
{
    *ret = 0;
    PG_AUTO_FREE char *path = pg_format("%s.clusters", state->stored.path);
    struct pg_check_request request = {.profile = path,
                                       .binaries = binaries->items,
                                       .binary_count = binaries->count,
                                       .threads = state->request->threads};
    PG_CLEANUP(pg_check_deinit) struct pg_check check = {0};
    if (binaries->count)
        PG_TRY(pg_check_profile(&request, &check));
    double fit = (double)check.applied / (double)PG_MAX(check.weight, 1);
    if (fit < least_layout_fit) {
        pg_warn(state->warnings,
                "Propeller's layout is left out, since only %.0f%% of it fits this build\n" ADVICE_TO_TRAIN, 100 * fit);
        return NULL;
    }
    pg_reuse_note(state, pg_format("%.1f%% of Propeller's layout fits; building again with that", 100 * fit));

    PG_AUTO_FREE pg_buffer clusters = {0};
    PG_AUTO_FREE pg_buffer order = {0};
    PG_AUTO_FREE pg_buffer kept = {0};
    PG_TRY(load_beside(state, ".clusters", &clusters));
    PG_TRY(load_beside(state, ".order", &order));
    bool is_dropped = false;
    for (struct pg_str rest = pg_buffer_str(&clusters); rest.size;) {
        struct pg_str line = pg_str_cut_line(&rest), names = pg_str_trim(line);
        if (pg_str_eat(&names, "f "))
            is_dropped = is_lost(&check, pg_str_cut_word(&names));
        if (!is_dropped)
            pg_buffer_printf(&kept, "%.*s\n", PG_STR_ARGS(line));
    }
    *ret = pg_hash_more(state->history.committed, pg_buffer_str(&kept));
    PG_TRY(pg_history_keep(&state->history, *ret, ".clusters", pg_buffer_str(&kept)));
    return pg_history_keep(&state->history, *ret, ".order", pg_buffer_str(&order));
}

/* BOLT. */

/* The first number that follows `before` in the first line that has `mark`, or 0. */
static double number_in(struct pg_str report, const char *mark, const char *before)
{
    while (report.size) {
        struct pg_str line = pg_str_cut_line(&report);
        if (!pg_str_find(line, mark))
            continue;
        pg_str_cut(&line, before);
        uint64_t number = 0;
        pg_str_eat_decimal(&line, &number);
        return (double)number;
    }
    return 0;
}

double pg_bolt_fit(struct pg_str report)
{
    double found = number_in(report, "have non-empty execution profile", "BOLT-INFO: ");
    double ignored = number_in(report, "objects was ignored", "profile for ");
    double stale = number_in(report, "belong to functions with invalid", "binary (") / 100;
    double exact = number_in(report, "found an exact match", "responsible for ") / 100;
    double similar = (number_in(report, "found a call match", "responsible for ") +
                      number_in(report, "found a loose match", "responsible for ")) /
                     100;

    /* A loose match needs only the same kinds of instructions, which even code for another architecture has. */
    if (found == 0 || (number_in(report, "of all profiled) function", " (") >= 100 && exact == 0))
        return 0;
    return found / (found + ignored) * (1 - stale + stale * PG_MIN(exact + similar, 1));
}

static struct pg_error *read_binary_name(const char *yaml, char **ret)
{
    PG_AUTO_INPUT struct pg_input *input = NULL;
    PG_AUTO_FREE pg_buffer head = {0};
    PG_TRY(pg_input_open(yaml, &input));
    PG_TRY(pg_input_read(input, 2 * (size_t)PATH_MAX, &head));
    struct pg_str rest = pg_buffer_str(&head);
    pg_str_cut(&rest, "binary-name:");
    struct pg_str name = pg_str_trim(pg_str_cut_line(&rest));
    if ((pg_str_eat(&name, "'") && !pg_str_eat_suffix(&name, "'")) ||
        (pg_str_eat(&name, "\"") && !pg_str_eat_suffix(&name, "\"")) || !name.size)
        return pg_error_new(PG_ERROR_BAD_INPUT, "%s is not a profile of BOLT in YAML\n" ADVICE_TO_TRAIN, yaml);
    *ret = pg_lasting_name(name);
    return NULL;
}

/* BOLT writes its command line into its output, so it gets its files under names that are always the same. */
static struct pg_error *link_as(const struct pg_history *history, const char *name, const char *target)
{
    unlinkat(history->lock, name, 0);
    return symlinkat(target, history->lock, name) == 0 ? NULL : pg_error_system(errno, "write", history->directory);
}

struct finisher {
    struct pg_reuse_state *state;
    struct pg_jobs jobs; /* their output is not shown */
    const char *strip;
    char *output, *report;
};

static void finisher_deinit(struct finisher *finisher)
{
    free(finisher->output);
    free(finisher->report);
}

static struct pg_binary_contents wanted_contents(const struct pg_reuse_state *state, const char *binary)
{
    struct pg_binary_contents wanted = pg_binary_contents_of(binary);
    wanted.symbols &= !state->stored.file.strips_symbols;
    wanted.debug_info &= !state->stored.file.strips_debug_info;
    return wanted;
}

/* The binary keeps its time, so that the build stays up to date. */
static struct pg_error *install(const struct finisher *finisher, struct pg_bolt_script *script,
                                const struct pg_built_file *product)
{
    struct stat facts;
    if (stat(product->path, &facts) != 0)
        return pg_error_system(errno, "read", product->path);
    PG_TRY(pg_keep_binary(finisher->state, product, product->path));
    PG_TRY(pg_bolt_script_install(script, finisher->strip, product->path,
                                  wanted_contents(finisher->state, product->path)));
    if (utimensat(AT_FDCWD, product->path, (struct timespec[]){facts.st_atim, facts.st_mtim}, 0) != 0)
        return pg_error_system(errno, "set the time of", product->path);
    return NULL;
}

static struct pg_error *lay_out(const struct finisher *finisher, const struct pg_built_file *product, const char *yaml)
{
    struct pg_reuse_state *state = finisher->state;
    PG_TRY(link_as(&state->history, "input", product->path));
    PG_TRY(link_as(&state->history, "layout.yaml", yaml));
    PG_AUTO_FREE pg_words argv = {0};
    PG_ADD_WORDS(&argv, "/bin/sh", "-c", "cd \"$0\" && { \"$@\" >report 2>&1 || { tail report; false; }; }",
                 state->history.directory, pg_bolt_find(), "input", "--data", "layout.yaml", "-o", "output");
    bool keeps_debug_info = state->request->debug_directory ? pg_binary_contents_of(product->path).debug_info
                                                            : wanted_contents(state, product->path).debug_info;
    struct pg_bolt_options options = {product->size, true, keeps_debug_info, &state->stored.file.bolt_args};
    pg_bolt_add_options(&options, &state->history.arena, &argv);
    pg_vec_push(&argv, NULL);
    PG_CLEANUP(pg_bolt_script_deinit) struct pg_bolt_script script = {
        &finisher->jobs, finisher->output, finisher->output, {0}};
    PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = argv.items};
    PG_AUTO_FREE char *what = pg_format("BOLT, on %s,", product->path);
    struct pg_error *error = pg_job_run(&finisher->jobs, &job, what);
    if (error) {
        pg_warn(state->warnings, "the layout is left out: %s", pg_error_message(error));
        pg_error_destroy(error);
        return pg_jobs_check_interrupt(&finisher->jobs);
    }
    PG_AUTO_FREE pg_buffer report = {0};
    PG_TRY(pg_input_load(finisher->report, &report));
    double fit = pg_bolt_fit(pg_buffer_str(&report));
    if (fit < least_layout_fit) {
        pg_warn(state->warnings, "BOLT's layout is left out of %s, since only %.0f%% of it fits\n" ADVICE_TO_TRAIN,
                product->path, 100 * fit);
        return NULL;
    }
    pg_reuse_note(state, pg_format("BOLT laid out %s; %.0f%% of the layout fits", product->path, 100 * fit));
    PG_TRY(pg_keep_bolt_output(state, product, finisher->output));
    return install(finisher, &script, product);
}

static struct pg_error *strip_like_project(const struct finisher *finisher, const struct pg_built_file *product)
{
    struct pg_binary_contents wanted = wanted_contents(finisher->state, product->path);
    struct pg_binary_contents found = pg_binary_contents_of(product->path);
    if (found.symbols == wanted.symbols && found.debug_info == wanted.debug_info)
        return NULL;
    PG_CLEANUP(pg_bolt_script_deinit) struct pg_bolt_script script = {
        &finisher->jobs, finisher->output, finisher->output, {0}};
    PG_TRY(pg_bolt_script_run(&script, (const char *const[]){"cp", product->path, finisher->output, NULL}));
    return install(finisher, &script, product);
}

typedef PG_VEC(struct pg_built_file *) product_list;

static struct pg_error *use_bolt_file(const struct finisher *finisher, const product_list *unfinished, const char *yaml)
{
    PG_AUTO_FREE char *wanted = NULL;
    PG_TRY(read_binary_name(yaml, &wanted));
    PG_CLEANUP(pg_table_deinit) struct pg_table inodes = {0};
    PG_EACH (product, unfinished) {
        PG_AUTO_FREE char *name = pg_lasting_name(pg_str_of((*product)->path));
        struct stat facts;
        if (strcmp(name, wanted) != 0 || stat((*product)->path, &facts) != 0 ||
            pg_table_get(&inodes, facts.st_ino, 0) || pg_binary_contents_of((*product)->path).is_from_bolt)
            continue;
        pg_table_put_index(&inodes, facts.st_ino, 0, 0);
        PG_TRY(lay_out(finisher, *product, yaml));
    }
    PG_EACH (product, &finisher->state->history.products) {
        PG_AUTO_FREE char *name = pg_lasting_name(pg_str_of(product->path));
        if (product->key == finisher->state->key && strcmp(name, wanted) == 0)
            return NULL;
    }
    pg_warn(finisher->state->warnings, "%s is left out, since the build makes no binary named %s\n" ADVICE_TO_TRAIN,
            yaml, wanted);
    return NULL;
}

struct pg_error *pg_apply_bolt(struct pg_reuse_state *state)
{
    PG_AUTO_FREE product_list unfinished = {0};
    PG_EACH (product, &state->history.products)
        if (product->contents && !product->is_finished && pg_is_current(state, product))
            pg_vec_push(&unfinished, product);
    if (!unfinished.count)
        return NULL;
    PG_CLEANUP(finisher_deinit) struct finisher finisher = {.state = state, .jobs = state->jobs};
    finisher.jobs.shows_output = false;
    finisher.strip = pg_bolt_find_strip(&finisher.jobs);
    finisher.output = pg_format("%s/output", state->history.directory);
    finisher.report = pg_format("%s/report", state->history.directory);
    for (size_t number = 1; number <= MOST_BOLT_FILES; number++) {
        PG_AUTO_FREE char *yaml = bolt_file(state, number);
        if (yaml)
            PG_TRY(use_bolt_file(&finisher, &unfinished, yaml));
    }
    PG_EACH (product, &unfinished)
        PG_TRY(strip_like_project(&finisher, *product));
    PG_EACH (product, &unfinished) {
        pg_built_file_stamp(*product);
        (*product)->is_finished = true;
    }
    return NULL;
}
