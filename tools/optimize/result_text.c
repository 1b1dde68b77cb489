#include "result.h"

#include <inttypes.h>
#include <math.h>

#include "base/quote.h"

enum { MOST_LISTED_SOURCES = 20 };

/* Sampling alone leaves a few per cent of a test's code without samples in the training. */
static const double notable_untrained_share = 0.05;

static void put_test(pg_buffer *out, const struct pg_test_result *test, const struct timing_settings *settings)
{
    put_comparison(out, &test->comparison, settings, (const char *const[]){"baseline", "optimised"});
    if (!(test->untrained >= notable_untrained_share))
        return;
    pg_buffer_printf(out, "  %.0f%% of this test's work is in code that training never ran", 100 * test->untrained);
    PG_EACH (function, &test->untrained_functions) {
        pg_buffer_text(out, function == test->untrained_functions.items ? ", in " : ", ");
        pg_buffer_printable(out, pg_str_of(*function));
    }
    pg_buffer_text(out, ". Add a --run like it.\n");
}

static void put_measurements(pg_buffer *out, const struct pg_optimize_result *result,
                             const struct timing_settings *settings)
{
    PG_EACH (test, &result->tests) {
        if (result->tests.count > 1) {
            pg_buffer_text(out, "Test: ");
            pg_buffer_printable(out, pg_str_of(test->command));
            pg_vec_push(out, '\n');
        }
        put_test(out, test, settings);
    }
    if (!result->timed_in_turns)
        pg_buffer_text(out, "  The builds were timed one after the other, so this figure is less certain.\n");
    const uint64_t *sizes = result->code_sizes;
    if (sizes[PG_BEFORE])
        pg_buffer_printf(out, "Code size: %+.1f%% (%" PRIu64 " to %" PRIu64 " bytes)\n",
                         100 * ((double)sizes[PG_AFTER] / (double)sizes[PG_BEFORE] - 1), sizes[PG_BEFORE],
                         sizes[PG_AFTER]);
    bool has_gain = false;
    PG_EACH (test, &result->tests)
        has_gain |= pg_speedup_verdict(&test->comparison.speedup) == PG_SPEED_FASTER;
    if (!has_gain)
        pg_buffer_text(out, "The timing shows no gain on this workload.\n");
}

static void put_flags(pg_buffer *out, const struct pg_build_flags *all)
{
    pg_buffer_text(out,
                   "To use it without profgen, add these flags to the project's own, for compiling and linking:\n");
    for (enum pg_compiler compiler = PG_COMPILER_CLANG; compiler <= PG_COMPILER_RUSTC; compiler++) {
        const pg_words *flags = &all->added[compiler];
        if (!flags->count)
            continue;
        pg_buffer_printf(out, "  %s%s:", pg_compiler_name(compiler),
                         pg_recipe_needs_bootstrap(flags) ? " (with RUSTC_BOOTSTRAP=1 in the environment)" : "");
        PG_EACH (flag, flags) {
            pg_vec_push(out, ' ');
            pg_buffer_shell_word(out, *flag);
        }
        pg_vec_push(out, '\n');
    }
    if (all->excluded.count)
        pg_buffer_text(out,
                       "Leave them out when compiling these files, which only programs that were never sampled use:\n");
    for (size_t i = 0; i < PG_MIN(all->excluded.count, MOST_LISTED_SOURCES); i++) {
        pg_buffer_text(out, "  ");
        pg_buffer_shell_word(out, all->excluded.items[i]);
        pg_vec_push(out, '\n');
    }
    if (all->excluded.count > MOST_LISTED_SOURCES)
        pg_buffer_printf(out, "  and %zu more, which the command of step 6 lists\n",
                         all->excluded.count - MOST_LISTED_SOURCES);
}

static void put_recipe(pg_buffer *out, const struct pg_optimize_result *result)
{
    PG_AUTO_FREE char *name = pg_recipe_name(&result->recipe);
    pg_buffer_printf(out, "Recipe: %s", name);
    if (result->post_link.is_kept)
        pg_buffer_printf(out, " + %s", pg_post_link_names[result->post_link.tool]);
    size_t built = 0;
    PG_EACH (candidate, &result->candidates)
        built += candidate->code_size || candidate->why_dropped;
    if (built > 1)
        pg_buffer_printf(out, ", chosen from %zu candidates", built);
    pg_buffer_printf(out, ". It is stored in %s\n", result->recipe_path);
    if (result->recipe.tunings & PG_TUNING_BIT(PG_TUNING_THIN_LTO) && result->producer.compiler != PG_COMPILER_RUSTC)
        pg_buffer_text(out, "With LTO, object files and static libraries hold the compiler's intermediate code.\n");
}

/* The profile's path is relative if it is in the project, so that the command serves any checkout. */
static void put_reuse(pg_buffer *out, const struct pg_optimize_request *request, bool has_layout)
{
    PG_AUTO_FREE char *project = pg_real_path(".");
    struct pg_str relative = pg_str_of(request->profile);
    bool is_inside = project && pg_str_eat(&relative, project) && pg_str_eat(&relative, "/");
    PG_AUTO_FREE char *profile = pg_shell_path(is_inside ? relative.data : request->profile);
    PG_AUTO_FREE char *build = pg_shell_word(request->build);
    pg_buffer_printf(out,
                     "Commit the profile with its recipe%s. Later builds, in any checkout, then need only:\n"
                     "  profgen build --profile=%s -- sh -c %s\n",
                     has_layout ? " and layout" : "", profile, build);
}

void put_result_text(pg_buffer *out, const struct pg_optimize_request *request, const struct pg_optimize_result *result,
                     const struct timing_settings *settings)
{
    put_measurements(out, result, settings);
    if (result->outcome != PG_OUTCOME_KEPT) {
        pg_buffer_printf(out,
                         "The optimised build %s%s, so the baseline is back in place, and no new profile is kept.\n",
                         result->outcome == PG_OUTCOME_SLOWER ? "is slower" : "misses --min",
                         result->tests.count > 1 ? " on a test" : "");
        return;
    }
    const struct pg_post_link_result *stage = &result->post_link;
    if (stage->is_timed)
        pg_buffer_printf(out, "The post-link layout is %s. Its own speed-up is %.3fx (%s).\n",
                         stage->is_kept ? "included" : "left out", stage->comparison.speedup.ratio,
                         pg_speedup_interval(&stage->comparison.speedup).text);
    pg_buffer_printf(out, "The optimised build is in place. The profile is %s\n", request->profile);
    put_recipe(out, result);
    put_reuse(out, request, stage->is_kept);
    put_flags(out, &result->flags);
    if (result->recipe.has_unique_names)
        pg_buffer_text(out, "With these flags, the names of static functions fit only sources at the same paths.\n");
    if (stage->is_kept && stage->tool == PG_POST_LINK_PROPELLER)
        pg_buffer_text(out, "With these flags, the layout fits only unchanged sources and the same compiler.\n");
    if (result->flags.removes_probes)
        pg_buffer_text(out, "A build with these flags can have sections that strip leaves. To remove them, give strip "
                            "the options -R .pseudo_probe -R .pseudo_probe_desc -R .llvm_stats\n");
    for (size_t i = 0; stage->is_kept && i < stage->commands.count; i++)
        pg_buffer_printf(out, "%s  %s\n", i ? "" : "After that build, run:\n", stage->commands.items[i]);
    if (stage->is_kept && stage->strip_advice)
        pg_buffer_printf(out, "%s\n", stage->strip_advice);
}

/* Writes null for NULL. */
