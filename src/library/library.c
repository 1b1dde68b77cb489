/* The public interface. Its handles are the internal objects under other names. */
#pragma GCC visibility push(default)
#include "profgen.h"
#pragma GCC visibility pop

#include "base/threads.h"
#include "convert/conversion.h"
#include "profile/merge.h"
#include "reader/reader.h"
#include "writer/writer.h"

struct profgen_profile {
    struct pg_profile *profile;
};

/* The arguments of a call that runs under a guard. */
struct call {
    struct pg_profile *profile;
    const struct pg_profile *other;
    const char *path, *format;
    uint64_t weight;
    struct profgen_generate_options options;
    struct profgen_profile *handle;
    struct pg_conversion conversion;
};

static struct profgen_error *guarded(pg_task *task, struct call *call)
{
    return (struct profgen_error *)pg_guard(task, call);
}

static struct profgen_error *fill_new(pg_task *task, struct call *call, struct profgen_profile **ret)
{
    struct profgen_profile *profile = *ret = calloc(1, sizeof *profile);
    if (!profile)
        return (struct profgen_error *)pg_error_no_memory();
    call->handle = profile;
    struct profgen_error *error = guarded(task, call);
    if (error) {
        profgen_free(profile);
        *ret = NULL;
    }
    return error;
}

const char *profgen_version(void)
{
    return PG_VERSION;
}

const char *profgen_error_message(const struct profgen_error *error)
{
    return pg_error_message((const struct pg_error *)error);
}

void profgen_error_free(struct profgen_error *error)
{
    pg_error_destroy((struct pg_error *)error);
}

static struct pg_error *generate(void *context)
{
    struct call *call = context;
    const struct profgen_generate_options *given = &call->options;
    if (!given->binary || !given->recording_count)
        return pg_error_new(PG_ERROR_USAGE,
                            "profgen_generate needs a binary and a recording\nset them, and the size of the options");
    struct pg_request request = pg_request_defaults();
    request.binaries = (struct pg_paths){&given->binary, 1};
    request.recordings = (struct pg_paths){given->recordings, given->recording_count};
    request.binary.debug_binary = given->debug_binary;
    request.ignore_stacks = given->ignore_stacks;
    request.keep_profiles = true;
    if (given->threads)
        request.threads = PG_MIN(given->threads, PG_MAX_THREADS);
    PG_TRY(pg_convert(&request, &call->conversion));
    call->handle->profile = call->conversion.products.items[0].profile;
    call->conversion.products.items[0].profile = NULL;
    return NULL;
}

struct profgen_error *profgen_generate(const struct profgen_generate_options *options, struct profgen_profile **ret)
{
    struct call call = {0};
    memcpy(&call.options, options, PG_MIN(options->size, sizeof call.options));
    for (size_t i = sizeof call.options; i < options->size; i++)
        if (((const char *)options)[i])
            return (struct profgen_error *)pg_error_new(PG_ERROR_USAGE, "an option is newer than libprofgen " PG_VERSION
                                                                        "\ninstall a later release");
    struct profgen_error *error = fill_new(generate, &call, ret);
    if (call.options.warn)
        PG_EACH (warning, &call.conversion.warnings)
            call.options.warn(call.options.context, pg_error_message(*warning));
    pg_conversion_deinit(&call.conversion);
    return error;
}

static struct pg_error *read_profile(void *context)
{
    struct call *call = context;
    call->handle->profile = pg_alloc(1, sizeof *call->handle->profile);
    return pg_profile_read(call->handle->profile, call->path);
}

struct profgen_error *profgen_read(const char *path, struct profgen_profile **ret)
{
    return fill_new(read_profile, &(struct call){.path = path}, ret);
}

static struct pg_error *write_profile(void *context)
{
    struct call *call = context;
    struct pg_write_options options = {0};
    PG_TRY(pg_format_parse(call->format, &options.format));
    return pg_profile_write(call->profile, &options, call->path);
}

struct profgen_error *profgen_write(struct profgen_profile *profile, const char *path, const char *format)
{
    return guarded(write_profile, &(struct call){.profile = profile->profile, .path = path, .format = format});
}

static struct pg_error *merge(void *context)
{
    struct call *call = context;
    if (call->profile == call->other)
        return pg_error_new(PG_ERROR_USAGE, "a profile cannot be merged into itself\nread it a second time");
    PG_TRY(pg_kinds_check("merge", call->profile->kind, "the first profile", call->other->kind, "the second"));
    PG_AUTO_FREE struct pg_conflicts conflicts = {0};
    pg_profile_merge(call->profile, call->other, call->weight, &conflicts);
    if (!conflicts.count)
        return NULL;
    return pg_error_new(PG_ERROR_BAD_INPUT,
                        "%lu functions are left out, since their probe checksums disagree; the first is %.*s\nmerge "
                        "only profiles of the same source",
                        conflicts.count, PG_STR_ARGS(pg_buffer_str(&conflicts.first)));
}

struct profgen_error *profgen_merge(struct profgen_profile *into, const struct profgen_profile *from, uint64_t weight)
{
    return guarded(merge, &(struct call){.profile = into->profile, .other = from->profile, .weight = weight});
}

void profgen_free(struct profgen_profile *profile)
{
    if (profile)
        pg_product_profile_destroy(profile->profile);
    free(profile);
}

static const struct pg_node *inner(const struct profgen_node *node)
{
    return (const struct pg_node *)node;
}

static struct profgen_location outer(pg_location location)
{
    return (struct profgen_location){pg_location_line(location), pg_location_discriminator(location)};
}

const struct profgen_node *profgen_child(const struct profgen_profile *profile, const struct profgen_node *node,
                                         size_t index)
{
    const struct pg_node *parent = node ? inner(node) : &profile->profile->root;
    return index < parent->children.count ? (const struct profgen_node *)parent->children.items[index].node : NULL;
}

const char *profgen_name(const struct profgen_profile *profile, const struct profgen_node *node)
{
    return pg_names_text(&profile->profile->names, inner(node)->name).data;
}

uint64_t profgen_total_count(const struct profgen_node *node)
{
    return inner(node)->total;
}

uint64_t profgen_head_count(const struct profgen_node *node)
{
    return inner(node)->head;
}

struct profgen_location profgen_call_site(const struct profgen_node *node)
{
    return outer(inner(node)->site);
}

bool profgen_line(const struct profgen_node *node, size_t index, struct profgen_location *location, uint64_t *count)
{
    if (index >= inner(node)->lines.count)
        return false;
    *location = outer(inner(node)->lines.items[index].location);
    *count = inner(node)->lines.items[index].count;
    return true;
}

bool profgen_call(const struct profgen_profile *profile, const struct profgen_node *node, size_t index,
                  struct profgen_location *location, const char **callee, uint64_t *count)
{
    if (index >= inner(node)->calls.count)
        return false;
    const struct pg_call *call = &inner(node)->calls.items[index];
    *location = outer(call->location);
    *callee = pg_names_text(&profile->profile->names, call->name).data;
    *count = call->count;
    return true;
}
