/* The public functions that make, write and free a profile, and those for errors. */
#include "base/threads.h"
#include "convert/conversion.h"
#include "convert/default_threads.h"
#include "library/handles.h"
#include "os/mapped_file.h"
#include "reader/reader.h"

const char *profgen_version(void)
{
    return PG_VERSION;
}

void profgen_handle_sigbus(bool enabled)
{
    pg_mapped_file_handle_sigbus(enabled);
}

/* Runs a task that sets *ret to a new handle and fills it. After a failure, *ret is NULL. */
static struct profgen_error *create(pg_task *task, void *context, struct profgen_profile **ret)
{
    *ret = NULL;
    struct profgen_error *error = pg_public_call(task, context);
    if (error) {
        profgen_free(*ret);
        *ret = NULL;
    }
    return error;
}

struct generate_call {
    const struct profgen_generate_options *given; /* as large as the caller's header says */
    struct profgen_generate_options options;      /* as large as ours does */
    struct profgen_profile **ret;
    struct pg_request request;
    struct pg_conversion conversion;
};

static struct pg_error *make_request(struct generate_call *call)
{
    const struct profgen_generate_options *options = &call->options;
    for (size_t i = sizeof *options; i < call->given->size; i++)
        if (((const char *)call->given)[i])
            return pg_error_new(PG_ERROR_USAGE,
                                "an option is newer than libprofgen " PG_VERSION "\ninstall a later release");
    if (!options->binary || !options->recording_count)
        return pg_error_new(PG_ERROR_USAGE,
                            "profgen_generate needs a binary and a recording\nset them, and the size of the options");
    struct pg_request *request = &call->request;
    *request = pg_request_defaults();
    request->binaries = (struct pg_paths){&options->binary, 1};
    request->recordings = (struct pg_paths){options->recordings, options->recording_count};
    request->binary = (struct pg_binary_options){
        .debug_binary = options->debug_binary, .dwp = options->dwp, .debug_root = options->debug_file_directory};
    request->ignore_stacks = options->ignore_stacks;
    request->keep_profiles = true;
    request->keep_gcc_profiles = !options->skip_gcc_profile;
    request->threads = options->threads ? PG_MIN(options->threads, PG_MAX_THREADS) : pg_default_threads(request);
    return NULL;
}

static struct pg_error *generate(void *context)
{
    struct generate_call *call = context;
    PG_TRY(make_request(call));
    PG_TRY(pg_convert(&call->request, &call->conversion));
    struct pg_product *product = &call->conversion.products.items[0];
    *call->ret = pg_alloc(1, sizeof **call->ret);
    **call->ret = (struct profgen_profile){product->profile, .states_kind = true, .gcc_profile = product->gcc_profile,
                                           .gcc_error = product->gcc_error};
    product->profile = product->gcc_profile = NULL;
    product->gcc_error = NULL;
    if (call->options.skip_gcc_profile)
        (*call->ret)->gcc_error =
            pg_error_new(PG_ERROR_USAGE, "no profile for GCC was generated\ngenerate it without skip_gcc_profile");
    return pg_error_is((*call->ret)->gcc_error, PG_ERROR_NO_MEMORY) ? pg_error_no_memory() : NULL;
}

struct profgen_error *profgen_generate(const struct profgen_generate_options *options, struct profgen_profile **ret)
{
    struct generate_call call = {options, .ret = ret};
    memcpy(&call.options, options, PG_MIN(options->size, sizeof call.options));
    struct profgen_error *error = create(generate, &call, ret);
    if (call.options.warn)
        PG_EACH (warning, &call.conversion.warnings)
            call.options.warn(call.options.context, pg_error_message(*warning));
    pg_conversion_deinit(&call.conversion);
    return error;
}

struct read_call {
    const char *path;
    struct profgen_profile **ret;
};

static struct pg_error *read_profile(void *context)
{
    const struct read_call *call = context;
    struct profgen_profile *handle = *call->ret = pg_alloc(1, sizeof *handle);
    handle->profile = pg_alloc(1, sizeof *handle->profile);
    PG_AUTO_FREE struct pg_profile_file file = {0};
    PG_TRY(pg_profile_read_file(handle->profile, call->path, &file));
    handle->states_kind = file.states_kind;
    handle->from_gcc_file = strcmp(file.format, pg_output_format(PG_FORMAT_GCC)->name) == 0;
    return NULL;
}

struct profgen_error *profgen_read(const char *path, struct profgen_profile **ret)
{
    return create(read_profile, &(struct read_call){path, ret}, ret);
}

struct write_call {
    const struct profgen_profile *handle;
    const char *path, *format;
};

static struct pg_error *write_profile(void *context)
{
    const struct write_call *call = context;
    const struct profgen_profile *handle = call->handle;
    struct pg_write_options options = {0};
    PG_TRY(pg_format_parse(call->format, &options.format));
    bool for_gcc = pg_output_format(options.format)->for_gcc;
    if (for_gcc && handle->gcc_error)
        return pg_error_copy(handle->gcc_error);
    return pg_profile_write(for_gcc && handle->gcc_profile ? handle->gcc_profile : handle->profile, &options,
                            call->path);
}

struct profgen_error *profgen_write(struct profgen_profile *profile, const char *path, const char *format)
{
    return pg_public_call(write_profile, &(struct write_call){profile, path, format});
}

void profgen_free(struct profgen_profile *profile)
{
    if (!profile)
        return;
    pg_product_profile_destroy(profile->profile);
    pg_product_profile_destroy(profile->gcc_profile);
    pg_error_destroy(profile->gcc_error);
    free(profile);
}

const char *profgen_error_message(const struct profgen_error *error)
{
    return pg_error_message((const struct pg_error *)error);
}

/* The public numbers are promised, and the internal ones are not. */
enum profgen_error_kind profgen_error_kind(const struct profgen_error *error)
{
    switch (pg_error_kind((const struct pg_error *)error)) {
    case PG_ERROR_NO_MEMORY: return PROFGEN_ERROR_NO_MEMORY;
    case PG_ERROR_NOT_FOUND: return PROFGEN_ERROR_NOT_FOUND;
    case PG_ERROR_BAD_INPUT: return PROFGEN_ERROR_BAD_INPUT;
    case PG_ERROR_UNSUPPORTED: return PROFGEN_ERROR_UNSUPPORTED;
    case PG_ERROR_USAGE: return PROFGEN_ERROR_USAGE;
    case PG_ERROR_SYSTEM: break;
    }
    return PROFGEN_ERROR_SYSTEM;
}

void profgen_error_free(struct profgen_error *error)
{
    pg_error_destroy((struct pg_error *)error);
}
