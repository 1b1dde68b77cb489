#include "convert/own_code.h"

#include "base/phases.h"
#include "binary/dwarf/producer.h"
#include "collect/diagnosis.h"

enum { NOTABLE_PERCENT = 5, MAX_NAMED = 8 };

bool pg_is_system_file(struct pg_str path)
{
    static const char *const folders[] = {"/bin/",         "/sbin/",      "/lib/",       "/lib32/",     "/lib64/",
                                          "/usr/bin/",     "/usr/sbin/",  "/usr/lib/",   "/usr/lib32/", "/usr/lib64/",
                                          "/usr/libexec/", "/nix/store/", "/gnu/store/", "/snap/"};

    /* A toolchain in /opt or in a home folder brings these along, often with debug information. */
    static const char *const runtimes[] = {
        "ld-linux", "ld-musl", "libc.so",      "libm.so",  "libstdc++.", "libc++.",   "libc++abi.",   "libgcc_s.",
        "libgomp.", "libomp.", "libgfortran.", "libasan.", "libtsan.",   "libubsan.", "libclang_rt.", "libstd-"};
    for (size_t i = 0; i < PG_LENGTH(folders); i++)
        if (pg_str_starts(path, folders[i]))
            return true;
    for (size_t i = 0; i < PG_LENGTH(runtimes); i++)
        if (pg_str_starts(pg_str_base_name(path), runtimes[i]))
            return true;
    return false;
}

/* A program without debug information, or a script, is passed over: what it runs may still be the user's. */
static struct pg_error *add_program(struct pg_collection *collection, const char *path)
{
    PG_CLEANUP(pg_close_untracked) struct pg_binary *binary = NULL;
    struct pg_error *error = pg_binary_open(path, &collection->options.binary, &binary);
    if (pg_error_is(error, PG_ERROR_NO_MEMORY))
        return error;
    pg_error_destroy(error);
    return binary && pg_is_convertible(binary, &collection->options) ? pg_collection_add_binary(collection, path)
                                                                     : NULL;
}

static struct pg_error *count_samples(struct pg_collection *collection, const struct pg_request *request)
{
    struct pg_collection_options options = pg_request_collection_options(request);
    options.all_binaries |= request->find_own_binaries;
    options.ignore_stacks = true;
    options.for_gcc = !options.layout; /* so that no sample is dropped because of its stack */
    options.progress = NULL;
    options.mapped = NULL;
    pg_collection_init(collection, &options);
    PG_EACH (path, &request->binaries)
        PG_TRY(pg_collection_add_binary(collection, *path));
    for (size_t i = 0; request->find_own_binaries && i < request->programs.count; i++)
        PG_TRY(add_program(collection, request->programs.items[i]));
    PG_CLEANUP(pg_warnings_deinit) pg_warnings repeated_later = {0};
    PG_EACH (path, &request->recordings)
        PG_TRY(pg_collection_read(collection, *path, &repeated_later));
    return pg_collection_finish(collection);
}

typedef PG_VEC(struct pg_tracked *) tracked_list;

static int compare_samples(const void *first, const void *second)
{
    const struct pg_tracked *a = *(struct pg_tracked *const *)first, *b = *(struct pg_tracked *const *)second;
    return a->stats.used != b->stats.used ? PG_COMPARE(b->stats.used, a->stats.used)
                                          : strcmp(a->binary->elf->path, b->binary->elf->path);
}

static void select_own(const struct pg_collection *collection, const struct pg_request *request, tracked_list *ret)
{
    PG_AUTO_FREE tracked_list system_programs = {0};
    for (size_t i = 0; i < collection->tracked.count; i++) {
        struct pg_tracked *tracked = collection->tracked.items[i];
        if (tracked->trial_of || !tracked->stats.used)
            continue;
        const struct pg_binary *binary = tracked->binary;
        const char *recorded = tracked->file ? pg_mapped_file_path(&collection->files, tracked->file) : "";
        bool is_program = !tracked->found;
        if (!request->find_own_binaries || !pg_is_system_file(pg_str_of(recorded)) ||
            (is_program && binary->debug_elf == binary->elf))
            pg_vec_push(ret, tracked);
        else if (is_program)
            pg_vec_push(&system_programs, tracked);
    }
    if (!ret->count)
        pg_vec_append(ret, system_programs.items, system_programs.count);
    if (ret->count)
        qsort((void *)ret->items, ret->count, sizeof *ret->items, compare_samples);
}

static void warn_of_unusable(const struct pg_collection *collection, pg_warnings *warnings)
{
    PG_EACH (file, &collection->sampled_files) {
        double percent = 100 * (double)file->samples / (double)collection->samples;
        bool is_file = *file->path == '/' && !strstr(file->path, "//anon") && !strstr(file->path, "/memfd:");
        if (is_file && !file->has_debug_info && percent >= (double)NOTABLE_PERCENT &&
            !pg_is_system_file(pg_str_of(file->path)))
            pg_warn(warnings,
                    "%s has %.0f%% of the samples, but is left out\nit has no debug information, or was removed or "
                    "rebuilt since; if it is yours, build it with -g",
                    file->path, percent);
    }
}

static struct pg_error *explain_none(const struct pg_collection *collection, pg_warnings *warnings)
{
    if (!collection->samples)
        return pg_collection_diagnose(collection, NULL, warnings);
    PG_AUTO_FREE pg_buffer list = {0};
    for (size_t i = 0; i < PG_MIN(collection->sampled_files.count, MAX_NAMED); i++)
        pg_buffer_printf(&list, "\n  %s", collection->sampled_files.items[i].path);
    return pg_error_hinted(PG_ERROR_BAD_INPUT, PG_HINT_NAME_BINARY,
                           "no sample in %s falls in a binary of your own that has debug information\n"
                           "the most sampled files are:%.*s\nbuild with -g; files in the system's folders count only "
                           "if they are named",
                           collection->inputs, PG_STR_ARGS(pg_buffer_str(&list)));
}

/* Each compilation unit weighs as much as the sampled ranges that start in it. */
static struct pg_error *find_producer(struct pg_tracked *tracked, unsigned threads, struct pg_producer *ret)
{
    struct pg_debug *debug = tracked->binary->debug;
    PG_TRY(pg_debug_open(debug, threads));
    pg_counters_sum(&tracked->counters, threads);
    PG_AUTO_FREE uint64_t *weights = pg_alloc(debug->units.count, sizeof *weights);
    PG_EACH (range, &tracked->counters.ranges.summed) {
        struct pg_compile_unit *unit = pg_debug_unit_at(debug, range->from);
        if (!unit)
            continue;
        PG_TRY(pg_compile_unit_index(unit));
        pg_count_add(&weights[unit - debug->units.items], range->count);
    }
    *ret = pg_producer_by_weight(debug, weights);
    return NULL;
}

struct pg_error *pg_own_code_find(struct pg_own_code *ret, const struct pg_request *request, pg_warnings *warnings)
{
    pg_phase("find_own_code");
    PG_CLEANUP(pg_collection_deinit) struct pg_collection collection = {0};
    PG_AUTO_FREE tracked_list own = {0};
    PG_TRY(count_samples(&collection, request));
    select_own(&collection, request, &own);
    if (request->find_own_binaries && !own.count)
        return explain_none(&collection, warnings);
    if (request->find_own_binaries)
        warn_of_unusable(&collection, warnings);
    PG_EACH (tracked, &own)
        pg_vec_push(&ret->binaries, pg_format("%s", (*tracked)->binary->elf->path));

    /* The conversion reports damaged debug information, and may still get a profile from the other binaries. */
    struct pg_producer producer = {0};
    bool has_debug = own.count && own.items[0]->binary->debug_elf;
    struct pg_error *error = has_debug ? find_producer(own.items[0], request->threads, &producer) : NULL;
    if (pg_error_is(error, PG_ERROR_NO_MEMORY))
        return error;
    pg_error_destroy(error);
    ret->is_from_gcc = producer.compiler == PG_COMPILER_GCC;
    return NULL;
}

void pg_own_code_deinit(struct pg_own_code *code)
{
    PG_EACH (path, &code->binaries)
        free(*path);
    free((void *)code->binaries.items);
}
