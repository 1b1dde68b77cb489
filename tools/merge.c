/* profgen merge: adds profiles up, and converts between their formats and layouts. */
#include "convert/reshape.h"
#include "merge/inputs.h"
#include "merge/refreshing.h"
#include "messages.h"
#include "options.h"
#include "os/overwrite.h"
#include "profile/summary.h"
#include "reader/merge_files.h"

static const char help[] =
    "Usage: profgen merge -o OUTPUT [OPTION...] INPUT...\n"
    "\n"
    "Adds up sample profiles in any mix of formats. A directory stands for the files in it,\n"
    "except the output. To update a profile in place, name it as an input too. Of a\n"
    "function whose probe checksum has changed, the last input's version is kept.\n"
    "\n"
    "Input:\n"
    "  --weighted-input=W,FILE     count FILE W times; W may be a fraction, such as 0.5\n"
    "  --binary=FILE               first refresh each input onto this build, as profgen refresh does; may repeat\n"
    "  -f, --input-files=LIST      read inputs from LIST, with one FILE or W,FILE on each line\n"
    "  --profile-isfs              text and binary inputs have flow-sensitive discriminators\n"
    "  --strict                    fail on a warning, such as a checksum mismatch\n"
    "  -j, --threads=N             the number of threads (default: one for each CPU)\n"
    "\n"
    "Output:\n"
    "  -o, --output=FILE           where to write; - is standard output, which is the default for --text\n"
    "  --extbinary, --binary, --text, --gcc\n"
    "                              the format (default: --extbinary; --binary=FILE keeps --gcc)\n"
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
    "\n" DEBUG_INFO_HELP "\n"
    "Examples:\n"
    "  profgen merge -o fleet.prof hosts/\n"
    "  profgen merge -o next.prof --binary=app --weighted-input=0.5,old.prof new.prof\n"
    "  profgen merge --text app.prof | less\n";

struct merge_request {
    const char *output, *shape;
    struct merge_inputs inputs;
    struct merge_refreshing refreshing;
    bool formats[PG_FORMAT_COUNT], has_format;
    bool strict;
    uint64_t threads;
    struct pg_reshape_options reshape;
    struct command_line line;
};

static void request_deinit(struct merge_request *request)
{
    merge_inputs_deinit(&request->inputs);
    merge_refreshing_deinit(&request->refreshing);
    command_line_deinit(&request->line);
}

static struct pg_error *choose_output(struct merge_request *request)
{
    int chosen = 0;
    for (size_t format = 0; format < PG_LENGTH(request->formats); format++) {
        chosen += request->formats[format];
        if (request->formats[format])
            request->reshape.write.format = (enum pg_format)format;
    }
    if (chosen > 1)
        return pg_error_new(PG_ERROR_USAGE, "choose one of --extbinary, --binary, --text and --gcc");
    request->has_format = chosen;
    if (!request->output && request->reshape.write.format != PG_FORMAT_TEXT)
        return pg_error_new(PG_ERROR_USAGE, "no output file\nname one with -o, or print the profile with --text");
    request->output = request->output ? request->output : "-";
    request->reshape.nest = request->shape && strcmp(request->shape, "nest") == 0;
    request->reshape.flatten = request->shape && strcmp(request->shape, "flat") == 0;
    if (request->shape && !request->reshape.nest && !request->reshape.flatten)
        return pg_error_new(PG_ERROR_USAGE, "--convert-sample-profile-layout needs nest or flat, not \"%s\"",
                            request->shape);
    return pg_write_options_check(&request->reshape.write);
}

static struct pg_error *check_cold_options(const struct merge_request *request)
{
    if (!request->reshape.cold.kept_frames)
        return pg_error_new(PG_ERROR_USAGE, "--sample-frame-depth-for-cold-context must be 1 or more");
    if (request->reshape.cold_cutoff >= PG_CUTOFF_SCALE)
        return pg_error_new(PG_ERROR_USAGE,
                            "--profile-summary-cutoff-cold counts millionths, and may be at most 999999");
    return NULL;
}

static struct pg_error *parse(struct merge_request *request, char **argv)
{
    bool ignored;
    const struct option options[] = {
        OPTION("o output", &request->output),
        OPTION("weighted-input", &request->inputs.weighted),
        OPTION("f input-files", &request->inputs.lists),
        OPTION("text", &request->formats[PG_FORMAT_TEXT]),
        OPTION_SWITCH_OR_TEXTS("binary", &request->formats[PG_FORMAT_BINARY], &request->refreshing.binaries),
        BINARY_OPTIONS(&request->refreshing.debug),
        OPTION("extbinary", &request->formats[PG_FORMAT_EXTBINARY]),
        OPTION("gcc", &request->formats[PG_FORMAT_GCC]),
        OPTION("gcov-version", &request->reshape.write.gcov_version),
        OPTION("use-md5", &request->reshape.write.md5),
        OPTION("compress-all-sections", &request->reshape.write.compress),
        OPTION("drop-profile-symbol-list", &request->reshape.drop_symbols),
        OPTION("convert-sample-profile-layout", &request->shape),
        OPTION("generate-merged-base-profiles", &request->reshape.duplicate_into_base),
        OPTION("prof-sym-list", &request->reshape.symbol_list),
        OPTION("profile-isfs", &request->inputs.flow_sensitive),
        OPTION("sample-merge-cold-context", &request->reshape.cold.merge),
        OPTION("sample-trim-cold-context", &request->reshape.cold.trim),
        OPTION("sample-frame-depth-for-cold-context", &request->reshape.cold.kept_frames),
        OPTION("profile-summary-cutoff-cold", &request->reshape.cold_cutoff),
        OPTION_NOTED("profile-summary-cold-count", &request->reshape.cold.threshold,
                     &request->reshape.cold_count_given),
        OPTION("j threads num-threads", &request->threads),
        OPTION("strict", &request->strict),
        OPTION("sample extbinary-write-vtable-type-prof", &ignored),
        OPTION_REFUSED("instr binary-file debug-info debuginfod correlate instr-prof-cold-threshold "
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
    PG_TRY(parse_options(&request->line, argv, &merge_command, options, PG_LENGTH(options)));
    PG_TRY(choose_output(request));
    PG_TRY(check_cold_options(request));
    return merge_inputs_find(&request->inputs, argv, &request->line.operands, request->output);
}

static struct pg_error *report_warnings(const struct merge_request *request, const pg_warnings *warnings)
{
    say_warnings(warnings);
    const struct pg_reshape_options *options = &request->reshape;
    const struct pg_output_format *format = pg_output_format(options->write.format);
    bool ignored = (options->write.md5 && !format->holds_hashes) ||
                   (options->symbol_list && !format->holds_symbol_list) ||
                   (options->write.compress && options->write.format != PG_FORMAT_EXTBINARY);
    if (ignored)
        say_warning("--use-md5, --compress-all-sections and --prof-sym-list apply only to --extbinary");
    if (request->strict && (warnings->count || ignored))
        return pg_error_new(PG_ERROR_USAGE, "nothing was written, because of --strict and the warnings above");
    return NULL;
}

static struct pg_error *run(char **argv, int *status)
{
    (void)status;
    __attribute__((cleanup(request_deinit))) struct merge_request request = {.reshape.write.format =
                                                                                 PG_FORMAT_EXTBINARY,
                                                                             .reshape.cold.kept_frames = 1,
                                                                             .reshape.cold_cutoff = PG_SUMMARY_COLD};
    unsigned threads;
    PG_TRY(parse(&request, argv));
    PG_TRY(thread_count(request.threads, &threads));
    request.reshape.write.threads = threads;

    PG_AUTO_PROFILE struct pg_profile profile = {0};
    __attribute__((cleanup(pg_warnings_deinit))) pg_warnings warnings = {0};
    PG_TRY(merge_refreshing_start(&request.refreshing, &request.inputs, threads, &warnings));
    PG_TRY(pg_merge_files(&profile, request.inputs.files.items, request.inputs.files.count, threads, &warnings));
    PG_EACH (input, &request.inputs.files)
        if (pg_overwrite_would_change(request.output, input->path))
            pg_overwrite_allow_update(input->path);
    if (request.refreshing.binaries.count && profile.gcc.version && !request.has_format)
        request.reshape.write.format = PG_FORMAT_GCC;
    PG_TRY(pg_reshape(&request.reshape, &profile, &warnings));
    PG_TRY(report_warnings(&request, &warnings));
    return pg_profile_write(&profile, &request.reshape.write, request.output);
}

const struct command merge_command = {"merge", help, run};
