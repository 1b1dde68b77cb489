/* profgen merge: adds profiles up, and converts between their formats and layouts. */
#include <inttypes.h>

#include "merge/inputs.h"
#include "messages.h"
#include "options.h"
#include "os/input.h"
#include "os/overwrite.h"
#include "profile/cold.h"
#include "profile/gcc_fold.h"
#include "profile/gcc_namesakes.h"
#include "profile/layout.h"
#include "profile/summary.h"
#include "reader/merge_files.h"
#include "writer/writer.h"

static const char help[] =
    "Usage: profgen merge -o OUTPUT [OPTION...] INPUT...\n"
    "\n"
    "Adds up sample profiles in any mix of formats. A folder stands for the files in it,\n"
    "except the output. To update a profile in place, name it as an input too. Of a\n"
    "function whose probe checksum has changed, the last input's version is kept.\n"
    "\n"
    "Input:\n"
    "  --weighted-input=W,FILE     count FILE W times\n"
    "  -f, --input-files=LIST      read inputs from LIST, with one FILE or W,FILE on each line\n"
    "  --profile-isfs              text and binary inputs have flow-sensitive discriminators\n"
    "  --strict                    fail on a warning, such as a checksum mismatch\n"
    "  -j, --threads=N             the number of threads (default: one for each processor)\n"
    "\n"
    "Output:\n"
    "  -o, --output=FILE           where to write; - is standard output, which is the default for --text\n"
    "  --extbinary, --binary, --text, --gcc\n"
    "                              the format (default: --extbinary)\n"
    "  --use-md5                   ext-binary: store the MD5 of each name\n"
    "  --compress-all-sections     ext-binary: compress with zlib\n"
    "  --drop-profile-symbol-list  ext-binary: leave out the inputs' symbol lists\n"
    "  --prof-sym-list=FILE        ext-binary: add the names in FILE to the symbol list\n"
    "  --gcov-version=N            gcc: the version of the format (default: the inputs', or 2)\n"
    "  --convert-sample-profile-layout=nest|flat\n"
    "                              turn full contexts into inlinees, or leave only functions\n"
    "\n"
    "Cold contexts:\n"
    "  --sample-merge-cold-context shorten each cold context to its innermost frames, and add up equal ones\n"
    "  --sample-frame-depth-for-cold-context=N\n"
    "                              the number of frames that it then keeps (default: 1)\n"
    "  --sample-trim-cold-context  drop the cold contexts; if they are also merged, those that are still cold\n"
    "  --profile-summary-cutoff-cold=N\n"
    "                              the largest counts that make up N millionths of all are not cold (default: 999999)\n"
    "  --profile-summary-cold-count=N\n"
    "                              instead, a context is cold if its total is below N\n"
    "\n"
    "Examples:\n"
    "  profgen merge -o fleet.prof hosts/\n"
    "  profgen merge -o next.prof old.prof --weighted-input=3,new.prof\n"
    "  profgen merge --text app.prof | less\n";

struct merge_request {
    const char *output, *layout, *symbol_list;
    struct merge_inputs inputs;
    bool formats[PG_FORMAT_GCC + 1];
    bool drop_symbols, duplicate_into_base, strict, cold_count_given;
    uint64_t threads, cold_cutoff;
    struct pg_cold_options cold;
    struct pg_write_options write;
    struct command_line line;
};

static void request_deinit(struct merge_request *request)
{
    merge_inputs_deinit(&request->inputs);
    command_line_deinit(&request->line);
}

static struct pg_error *choose_output(struct merge_request *request)
{
    int chosen = 0;
    for (size_t format = 0; format < PG_LENGTH(request->formats); format++) {
        chosen += request->formats[format];
        if (request->formats[format])
            request->write.format = (enum pg_format)format;
    }
    if (chosen > 1)
        return pg_error_new(PG_ERROR_USAGE, "choose one of --extbinary, --binary, --text and --gcc");
    if (!request->output && request->write.format != PG_FORMAT_TEXT)
        return pg_error_new(PG_ERROR_USAGE, "no output file\nname one with -o, or print the profile with --text");
    request->output = request->output ? request->output : "-";
    if (request->layout && strcmp(request->layout, "nest") != 0 && strcmp(request->layout, "flat") != 0)
        return pg_error_new(PG_ERROR_USAGE, "--convert-sample-profile-layout needs nest or flat, not \"%s\"",
                            request->layout);
    return pg_write_options_check(&request->write);
}

static struct pg_error *check_cold_options(const struct merge_request *request)
{
    if (!request->cold.kept_frames)
        return pg_error_new(PG_ERROR_USAGE, "--sample-frame-depth-for-cold-context must be 1 or more");
    if (request->cold_cutoff >= PG_CUTOFF_SCALE)
        return pg_error_new(PG_ERROR_USAGE,
                            "--profile-summary-cutoff-cold counts millionths, and may be at most 999999");
    return NULL;
}

static struct pg_error *parse(struct merge_request *request, char **words)
{
    bool ignored;
    const struct option options[] = {
        OPTION("o output", &request->output),
        OPTION("weighted-input", &request->inputs.weighted),
        OPTION("f input-files", &request->inputs.lists),
        OPTION("text", &request->formats[PG_FORMAT_TEXT]),
        OPTION("binary", &request->formats[PG_FORMAT_BINARY]),
        OPTION("extbinary", &request->formats[PG_FORMAT_EXTBINARY]),
        OPTION("gcc", &request->formats[PG_FORMAT_GCC]),
        OPTION("gcov-version", &request->write.gcov_version),
        OPTION("use-md5", &request->write.md5),
        OPTION("compress-all-sections", &request->write.compress),
        OPTION("drop-profile-symbol-list", &request->drop_symbols),
        OPTION("convert-sample-profile-layout", &request->layout),
        OPTION("generate-merged-base-profiles", &request->duplicate_into_base),
        OPTION("prof-sym-list", &request->symbol_list),
        OPTION("profile-isfs", &request->inputs.flow_sensitive),
        OPTION("sample-merge-cold-context", &request->cold.merge),
        OPTION("sample-trim-cold-context", &request->cold.trim),
        OPTION("sample-frame-depth-for-cold-context", &request->cold.kept_frames),
        OPTION("profile-summary-cutoff-cold", &request->cold_cutoff),
        OPTION_NOTED("profile-summary-cold-count", &request->cold.threshold, &request->cold_count_given),
        OPTION("j threads num-threads", &request->threads),
        OPTION("strict", &request->strict),
        OPTION("sample extbinary-write-vtable-type-prof", &ignored),
        OPTION_REFUSED(
            "instr binary-file debug-info debuginfod debug-file-directory correlate instr-prof-cold-threshold "
            "keep-vtable-symbols max-debug-info-correlation-warnings sparse suppl-min-size-threshold "
            "supplement-instr-with-sample temporal-profile-max-trace-length "
            "temporal-profile-trace-reservoir-size zero-counter-threshold",
            "profgen merges sample profiles; llvm-profdata merges instrumented ones"),
        OPTION_REFUSED("profiled-binary memprof-version memprof-full-schema memprof-random-hotness "
                       "memprof-random-hotness-seed",
                       "it is for heap profiles; see profgen memprof --help"),
        OPTION_REFUSED("remapping-file r function no-function output-size-limit split-layout gen-partial-profile",
                       "merge without it, then pass the result through llvm-profdata merge --sample with it"),
        OPTION_REFUSED("failure-mode", "an input that cannot be read always fails the merge; leave that input out"),
        OPTION_REFUSED("dump-input-file-list", "the inputs are taken in the order in which they are named"),
        OPTION_REFUSED("profile-summary-cutoff-hot profile-summary-hot-count",
                       "merging depends only on what is cold; see --profile-summary-cutoff-cold"),
        LLVM_LIBRARY_OPTIONS_REFUSED,
    };
    PG_TRY(parse_options(&request->line, words, &merge_command, options, PG_LENGTH(options)));
    PG_TRY(choose_output(request));
    PG_TRY(check_cold_options(request));
    return merge_inputs_find(&request->inputs, words, &request->line.operands, request->output);
}

/* The file has a name on each line. */
static struct pg_error *add_symbols(struct pg_profile *profile, const char *path)
{
    PG_AUTO_FREE pg_buffer bytes = {0};
    PG_TRY(pg_input_load(path, &bytes));
    struct pg_str text = pg_buffer_str(&bytes);
    if (pg_str_find_last(text, '\0'))
        return pg_error_new(PG_ERROR_USAGE,
                            "%s: not a list of symbols\n--prof-sym-list needs text with one name on each line", path);
    pg_str_eat_byte_order_mark(&text);
    while (text.size) {
        struct pg_str name = pg_str_trim(pg_str_cut_line(&text));
        if (name.size)
            pg_vec_push(&profile->symbols, pg_names_intern(&profile->names, name));
    }
    return NULL;
}

static void reduce_cold_contexts(const struct merge_request *request, struct pg_profile *profile, pg_warnings *warnings)
{
    struct pg_cold_options cold = request->cold;
    if (!cold.merge && !cold.trim)
        return;
    if (!request->cold_count_given) {
        struct pg_summary summary;
        pg_summary_of(profile, request->write.threads, &summary);
        cold.threshold = pg_summary_threshold(&summary, (uint32_t)request->cold_cutoff);
    }
    uint64_t conflicts = pg_profile_reduce_cold_contexts(profile, &cold).conflicts;
    if (!pg_profile_function_count(profile, request->write.threads))
        pg_warn(warnings, "nothing is left of the profile, because all of it is cold\n"
                          "leave out --sample-trim-cold-context, or set a lower --profile-summary-cold-count");
    if (conflicts)
        pg_warn(warnings,
                "checksum mismatch in %" PRIu64 " of the cold contexts that were to be merged\n"
                "their counts were left out; merge only profiles of the same source code",
                conflicts);
}

static void remove_gcc_namesakes(const struct merge_request *request, struct pg_profile *profile, pg_warnings *warnings)
{
    PG_AUTO_FREE struct pg_conflicts removed = {0};
    pg_gcc_remove_namesakes(profile, pg_gcc_version(profile, request->write.gcov_version), &removed);
    if (removed.count)
        pg_warn(warnings,
                "the functions of %" PRIu64 " name%s, such as %.*s, are left out\n"
                "only their source files tell them apart, and only version 3 of GCC's format has those",
                removed.count, removed.count == 1 ? "" : "s", PG_STR_ARGS(pg_buffer_str(&removed.first)));
}

static struct pg_error *reshape(const struct merge_request *request, struct pg_profile *profile, pg_warnings *warnings)
{
    reduce_cold_contexts(request, profile, warnings);
    if (request->layout && strcmp(request->layout, "flat") == 0)
        pg_profile_flatten(profile);
    else if (request->layout && profile->kind.contexts)
        pg_profile_nest(profile, request->duplicate_into_base, request->write.threads);
    if (request->write.format == PG_FORMAT_GCC)
        remove_gcc_namesakes(request, profile, warnings);
    if (profile->had_hashed_symbols && !request->drop_symbols && !request->symbol_list &&
        request->write.format == PG_FORMAT_EXTBINARY)
        pg_warn(warnings, "a symbol list of MD5 hashes is left out, since clang 22 and older cannot read one\n"
                          "give the names with --prof-sym-list, or confirm this with --drop-profile-symbol-list");
    if (request->drop_symbols)
        profile->symbols.count = 0;
    return request->symbol_list ? add_symbols(profile, request->symbol_list) : NULL;
}

static struct pg_error *report_warnings(const struct merge_request *request, const pg_warnings *warnings)
{
    say_warnings(warnings);
    bool ignored = (request->write.md5 || request->write.compress || request->symbol_list) &&
                   request->write.format != PG_FORMAT_EXTBINARY;
    if (ignored)
        say_warning("--use-md5, --compress-all-sections and --prof-sym-list apply only to --extbinary");
    if (request->strict && (warnings->count || ignored))
        return pg_error_new(PG_ERROR_USAGE, "nothing was written, because of --strict and the warnings above");
    return NULL;
}

static struct pg_error *run(char **words, int *status)
{
    (void)status;
    __attribute__((cleanup(request_deinit))) struct merge_request request = {
        .write.format = PG_FORMAT_EXTBINARY, .cold.kept_frames = 1, .cold_cutoff = PG_SUMMARY_COLD};
    unsigned threads;
    PG_TRY(parse(&request, words));
    PG_TRY(thread_count(request.threads, &threads));
    request.write.threads = threads;

    PG_AUTO_PROFILE struct pg_profile profile = {0};
    __attribute__((cleanup(pg_warnings_deinit))) pg_warnings warnings = {0};
    PG_TRY(pg_merge_files(&profile, request.inputs.files.items, request.inputs.files.count, threads, &warnings));
    PG_EACH (input, &request.inputs.files)
        if (pg_overwrite_would_change(request.output, input->path))
            pg_overwrite_allow_update(input->path);
    PG_TRY(reshape(&request, &profile, &warnings));
    PG_TRY(report_warnings(&request, &warnings));
    return pg_profile_write(&profile, &request.write, request.output);
}

const struct command merge_command = {"merge", help, run};
