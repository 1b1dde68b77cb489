/* profgen merge: adds profiles up, and converts between their formats and layouts. */
#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/input.h"
#include "messages.h"
#include "options.h"
#include "profile/layout.h"
#include "reader/merge_files.h"
#include "writer/writer.h"

static const char help[] = "Usage: profgen merge -o OUTPUT [OPTION...] INPUT...\n"
                           "\n"
                           "Adds up sample profiles in any mix of formats. A folder stands for the files in it.\n"
                           "\n"
                           "Input:\n"
                           "  --weighted-input=W,FILE     count FILE W times\n"
                           "  -f, --input-files=LIST      read inputs from LIST, one FILE or W,FILE a line\n"
                           "  --strict                    fail on a warning, such as a checksum mismatch\n"
                           "  -j, --threads=N             default: every processor\n"
                           "\n"
                           "Output:\n"
                           "  -o, --output=FILE           - is standard output, the default for --text\n"
                           "  --extbinary, --binary, --text, --gcc\n"
                           "                              the format (default: --extbinary)\n"
                           "  --use-md5                   ext-binary: store the MD5 of each name\n"
                           "  --compress-all-sections     ext-binary: compress with zlib\n"
                           "  --drop-profile-symbol-list  ext-binary: leave out the inputs' symbol lists\n"
                           "  --gcov-version=N            gcc: the version of the format (default: the inputs', or 2)\n"
                           "  --convert-sample-profile-layout=nest|flat\n"
                           "                              turn full contexts into inlinees, or leave only functions\n"
                           "\n"
                           "Examples:\n"
                           "  profgen merge -o fleet.prof hosts/\n"
                           "  profgen merge -o next.prof old.prof --weighted-input=3,new.prof\n"
                           "  profgen merge --text app.prof | less\n";

struct request {
    const char *output, *layout;
    texts weighted, lists;
    bool formats[PG_FORMAT_GCC + 1];
    bool drop_symbols, duplicate_into_base, strict;
    uint64_t threads;
    struct pg_write_options write;
    struct command_line line;
    PG_VEC(struct pg_merge_input) inputs;
};

static void request_deinit(struct request *request)
{
    free((void *)request->weighted.items);
    free((void *)request->lists.items);
    free(request->inputs.items);
    command_line_deinit(&request->line);
}

static struct pg_error *add_input(struct request *request, struct pg_str path, uint64_t weight);

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static struct pg_error *add_folder(struct request *request, const char *folder, uint64_t weight)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, alphasort);
    if (count < 0)
        return pg_error_system(errno, "list", folder);
    struct pg_error *error = NULL;
    for (int i = 0; i < count; i++) {
        PG_AUTO_FREE char *path = pg_format("%s/%s", folder, entries[i]->d_name);
        if (!error)
            error = add_input(request, pg_str_of(path), weight);
        free(entries[i]);
    }
    free((void *)entries);
    return error;
}

static struct pg_error *add_input(struct request *request, struct pg_str path, uint64_t weight)
{
    const char *copy = pg_arena_copy(&request->line.arena, path.data, path.size);
    struct stat status = {0};
    if (!pg_str_is(path, "-") && stat(copy, &status) != 0)
        return pg_error_system(errno, "open", copy);
    if (S_ISDIR(status.st_mode))
        return add_folder(request, copy, weight);
    pg_vec_push(&request->inputs, (struct pg_merge_input){copy, weight});
    return NULL;
}

static struct pg_error *add_weighted(struct request *request, struct pg_str text)
{
    struct pg_str path = text;
    uint64_t weight;
    if (!pg_str_to_decimal(pg_str_cut(&path, ","), &weight) || !weight || !path.size)
        return pg_error_new("expected WEIGHT,FILE with a weight of 1 or more, not \"%.*s\"", PG_STR_ARGS(text));
    return add_input(request, path, weight);
}

static struct pg_error *add_listed(struct request *request, const char *list)
{
    PG_AUTO_FREE pg_buffer bytes = {0};
    PG_TRY(pg_input_load(list, &bytes));
    struct pg_str text = pg_buffer_str(&bytes);
    pg_str_eat_byte_order_mark(&text);
    while (text.size) {
        struct pg_str line = pg_str_trim(pg_str_cut_line(&text));
        if (line.size && line.data[0] != '#')
            PG_TRY(pg_str_find(line, ",") ? add_weighted(request, line) : add_input(request, line, 1));
    }
    return NULL;
}

static struct pg_error *find_inputs(struct request *request)
{
    PG_EACH (path, &request->line.operands)
        PG_TRY(add_input(request, pg_str_of(*path), 1));
    PG_EACH (text, &request->weighted)
        PG_TRY(add_weighted(request, pg_str_of(*text)));
    PG_EACH (list, &request->lists)
        PG_TRY(add_listed(request, *list));
    return request->inputs.count ? NULL : pg_error_new("no profile to merge\nprofgen merge --help has examples");
}

static struct pg_error *choose_output(struct request *request)
{
    int chosen = 0;
    for (size_t format = 0; format < PG_LENGTH(request->formats); format++) {
        chosen += request->formats[format];
        if (request->formats[format])
            request->write.format = (enum pg_format)format;
    }
    if (chosen > 1)
        return pg_error_new("choose one of --extbinary, --binary, --text and --gcc");
    if (!request->output && request->write.format != PG_FORMAT_TEXT)
        return pg_error_new("no output file\nname one with -o, or print the profile with --text");
    if (request->layout && strcmp(request->layout, "nest") != 0 && strcmp(request->layout, "flat") != 0)
        return pg_error_new("--convert-sample-profile-layout needs nest or flat, not \"%s\"", request->layout);
    return pg_write_options_check(&request->write);
}

static struct pg_error *parse(struct request *request, char **words)
{
    bool ignored;
    const struct option options[] = {
        OPTION("o output", &request->output),
        OPTION("weighted-input", &request->weighted),
        OPTION("f input-files", &request->lists),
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
        OPTION("j threads num-threads", &request->threads),
        OPTION("strict", &request->strict),
        OPTION("sample", &ignored),
        OPTION_REFUSED("instr", "profgen merges sample profiles; llvm-profdata merges instrumented ones"),
    };
    PG_TRY(parse_options(&request->line, words, &merge_command, options, PG_LENGTH(options)));
    PG_TRY(choose_output(request));
    return find_inputs(request);
}

static struct pg_error *report_warnings(const struct request *request, const pg_warnings *warnings)
{
    PG_EACH (warning, warnings)
        say_warning("%s", *warning);
    bool ignored = (request->write.md5 || request->write.compress) && request->write.format != PG_FORMAT_EXTBINARY;
    if (ignored)
        say_warning("--use-md5 and --compress-all-sections apply only to --extbinary");
    if (request->strict && (warnings->count || ignored))
        return pg_error_new("nothing was written, because of --strict and the warnings above");
    return NULL;
}

static struct pg_error *run(char **words, int *status)
{
    (void)status;
    __attribute__((cleanup(request_deinit))) struct request request = {.write.format = PG_FORMAT_EXTBINARY};
    unsigned threads;
    PG_TRY(parse(&request, words));
    PG_TRY(thread_count(request.threads, &threads));

    PG_AUTO_PROFILE struct pg_profile profile = {0};
    __attribute__((cleanup(pg_warnings_deinit))) pg_warnings warnings = {0};
    PG_TRY(pg_merge_files(&profile, request.inputs.items, request.inputs.count, threads, &warnings));
    PG_TRY(report_warnings(&request, &warnings));
    if (request.drop_symbols)
        profile.symbols.count = 0;
    if (request.layout && strcmp(request.layout, "flat") == 0)
        pg_profile_flatten(&profile);
    else if (request.layout && profile.kind.contexts)
        pg_profile_nest(&profile, request.duplicate_into_base);
    return pg_profile_write(&profile, &request.write, request.output ? request.output : "-");
}

const struct command merge_command = {"merge", help, run};
