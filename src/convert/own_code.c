#include "convert/own_code.h"

#include "base/phases.h"
#include "binary/dwarf/producer.h"
#include "collect/diagnosis.h"

enum { NOTABLE_PERCENT = 5, MAX_NAMED = 8 };

bool pg_is_system_file(struct pg_str path)
{
    static const char *const directories[] = {
        "/bin/",     "/sbin/",      "/lib/",       "/lib32/",       "/lib64/",     "/usr/bin/",   "/usr/sbin/",
        "/usr/lib/", "/usr/lib32/", "/usr/lib64/", "/usr/libexec/", "/nix/store/", "/gnu/store/", "/snap/"};

    /* A toolchain in /opt or in a home directory brings these along, often with debug information. */
    static const char *const runtimes[] = {
        "ld-linux", "ld-musl", "libc.so",      "libm.so",  "libstdc++.", "libc++.",   "libc++abi.",   "libgcc_s.",
        "libgomp.", "libomp.", "libgfortran.", "libasan.", "libtsan.",   "libubsan.", "libclang_rt.", "libstd-"};
    for (size_t i = 0; i < PG_LENGTH(directories); i++)
        if (pg_str_starts(path, directories[i]))
            return true;
    for (size_t i = 0; i < PG_LENGTH(runtimes); i++)
        if (pg_str_starts(pg_str_base_name(path), runtimes[i]))
            return true;
    return false;
}

/* A program without debug information, or a script, is passed over: what it runs may still be the user's. */
static struct pg_error *add_program(struct pg_collection *collection, const char *path)
{
    PG_CLEANUP(pg_binary_close_variable) struct pg_binary *binary = NULL;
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
    options.is_local = request->all_binaries ? NULL : pg_is_system_file;
    options.ignore_stacks = true;
    options.joins_rare_counts = false;
    options.keep_first_times = !options.layout; /* so that no sample is dropped because of its stack */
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

/* Damaged debug information gives an unknown compiler. The conversion reports the damage. */
static enum pg_compiler compiler_of(struct pg_tracked *tracked, unsigned threads)
{
    struct pg_producer producer = {0};
    struct pg_error *error = tracked->binary->debug_elf ? find_producer(tracked, threads, &producer) : NULL;
    bool lacks_memory = pg_error_is(error, PG_ERROR_NO_MEMORY);
    pg_error_destroy(error);
    if (lacks_memory)
        pg_out_of_memory();
    return producer.compiler;
}

static void select_own(const struct pg_collection *collection, const struct pg_request *request, tracked_list *ret)
{
    PG_AUTO_FREE tracked_list system_programs = {0};
    for (size_t i = 0; i < collection->tracked.count; i++) {
        struct pg_tracked *tracked = collection->tracked.items[i];
        if (tracked->trial_of || !tracked->stats.used)
            continue;
        const struct pg_binary *binary = tracked->binary;
        const char *recorded = tracked->file ? pg_recorded_file_path(&collection->files, tracked->file) : "";
        bool is_program = !tracked->found;
        if (request->is_own) {
            if (request->is_own(request->is_own_context, binary->elf->path) &&
                compiler_of(tracked, request->threads) != PG_COMPILER_UNKNOWN)
                pg_vec_push(ret, tracked);
            continue;
        }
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

/* The diagnosis of a named binary tells of its other builds. */
static bool is_other_build_of_named(const struct pg_collection *collection, const struct pg_sampled_file *file)
{
    for (size_t i = 0; i < collection->tracked.given_count; i++) {
        const char *other = collection->tracked.items[i]->other_build_path;
        if (other && strcmp(other, file->path) == 0)
            return true;
    }
    return false;
}

static void warn_of_file(const struct pg_collection *collection, const struct pg_sampled_file *file,
                         pg_warnings *warnings)
{
    struct pg_file_status_text text = pg_file_status_text(file->status);
    PG_AUTO_FREE char *id = pg_build_id_text(file->build_id);
    bool is_elsewhere = file->status == PG_FILE_REPLACED || file->status == PG_FILE_MISSING;
    pg_warn_hinted(warnings, is_elsewhere ? PG_HINT_NAME_BINARY : PG_HINT_NONE,
                   "%s has %.0f%% of the samples, but is left out: %s\n%s%s%s", file->path,
                   100 * (double)file->samples / (double)collection->samples, text.cause, text.advice,
                   *id ? ", which has build id " : "", id);
}

void pg_warn_of_replaced_files(const struct pg_collection *collection, pg_warnings *warnings)
{
    PG_EACH (file, &collection->sampled_files)
        if (file->status == PG_FILE_REPLACED && !pg_is_system_file(pg_str_of(file->path)) &&
            !is_other_build_of_named(collection, file))
            warn_of_file(collection, file, warnings);
}

static void warn_of_unusable(const struct pg_collection *collection, pg_warnings *warnings)
{
    PG_EACH (file, &collection->sampled_files) {
        double percent = 100 * (double)file->samples / (double)collection->samples;
        if (pg_file_status_text(file->status).advice && percent >= (double)NOTABLE_PERCENT &&
            !pg_is_system_file(pg_str_of(file->path)) && !is_other_build_of_named(collection, file))
            warn_of_file(collection, file, warnings);
    }
}

static struct pg_error *explain_none(const struct pg_collection *collection, pg_warnings *warnings)
{
    if (!collection->samples)
        return pg_collection_diagnose(collection, NULL, warnings);
    PG_AUTO_FREE pg_buffer list = {0};
    const char *advice = NULL;
    PG_EACH (file, &collection->sampled_files) {
        struct pg_file_status_text text = pg_file_status_text(file->status);
        if (!advice && !pg_is_system_file(pg_str_of(file->path)))
            advice = text.advice;
        if (file - collection->sampled_files.items >= MAX_NAMED)
            continue;
        pg_buffer_printf(&list, "\n  %s", file->path);
        if (text.cause)
            pg_buffer_printf(&list, " (%s)", text.cause);
    }
    return pg_error_hinted(
        PG_ERROR_BAD_INPUT, PG_HINT_NAME_BINARY,
        "no sample in %s falls in a binary of your own that %s\n"
        "the most sampled files are:%.*s\n%s%sfiles in the system's directories count only if they are "
        "named",
        collection->inputs, collection->options.layout ? "can be laid out" : "has debug information",
        PG_STR_ARGS(pg_buffer_str(&list)), advice ? advice : "", advice ? "; " : "");
}

struct pg_error *pg_own_code_find(struct pg_own_code *ret, const struct pg_request *request, pg_warnings *warnings)
{
    pg_phase("find_own_code");
    PG_CLEANUP(pg_collection_deinit) struct pg_collection collection = {0};
    PG_AUTO_FREE tracked_list own = {0};
    PG_TRY(count_samples(&collection, request));
    pg_vec_reserve(&ret->sampled, collection.sampled_files.count);
    PG_EACH (file, &collection.sampled_files)
        pg_vec_push(&ret->sampled, (struct pg_file_samples){pg_format("%s", file->path), file->samples});
    select_own(&collection, request, &own);
    if (request->find_own_binaries && !own.count)
        return explain_none(&collection, warnings);
    if (request->find_own_binaries && !request->is_own)
        warn_of_unusable(&collection, warnings);
    PG_EACH (tracked, &own)
        pg_vec_push(&ret->binaries, pg_format("%s", (*tracked)->binary->elf->path));
    ret->is_from_gcc = own.count && compiler_of(own.items[0], request->threads) == PG_COMPILER_GCC;
    return NULL;
}

void pg_own_code_deinit(struct pg_own_code *code)
{
    PG_EACH (path, &code->binaries)
        free(*path);
    free((void *)code->binaries.items);
    PG_EACH (file, &code->sampled)
        free(file->path);
    free(code->sampled.items);
}
