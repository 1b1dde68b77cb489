#include "writer/writer.h"

#include "counters/bolt_traces.h"
#include "os/input.h"
#include "os/output.h"
#include "profile/encoding.h"
#include "writer/formats.h"
#include "writer/propeller/propeller.h"

/* The readers take a long decimal number for an MD5, so a function cannot be stored under such a name. */
static struct pg_error *check_numeric_names(const struct pg_outline *outline)
{
    /* The names are sorted, so only the first few can start with a digit. */
    PG_EACH (id, &outline->names) {
        const struct pg_name *name = &outline->profile->names.all.items[*id];
        if ((uint8_t)name->text.data[0] > '9')
            break;
        uint64_t guid;
        if (!name->hashed && pg_name_spells_md5(name->text, &guid))
            return pg_error_hinted(
                PG_ERROR_UNSUPPORTED, PG_HINT_MD5,
                "the name %s would be read back as an MD5\nwrite ext-binary with hashed names instead",
                name->text.data);
    }
    return NULL;
}

static struct pg_error *encode_text(const struct pg_outlined_profile *in, pg_buffer *out)
{
    PG_TRY(check_numeric_names(in->outline));
    return pg_encode_text(in->outline, in->options->threads, out);
}

static struct pg_error *encode_binary(const struct pg_outlined_profile *in, pg_buffer *out)
{
    PG_TRY(check_numeric_names(in->outline));
    struct pg_summary summary;
    pg_summary_of(in->profile, in->options->threads, &summary);
    return pg_encode_binary(in->outline, &summary, in->options->threads, out);
}

static struct pg_error *encode_extbinary(const struct pg_outlined_profile *in, pg_buffer *out)
{
    if (!in->options->md5 && !pg_outline_has_hashes(in->outline))
        PG_TRY(check_numeric_names(in->outline));
    struct pg_summary summary;
    pg_summary_of(in->profile, in->options->threads, &summary);
    return pg_encode_extbinary(in->outline, &summary, in->options, out);
}

static struct pg_error *encode_gcc(const struct pg_outlined_profile *in, pg_buffer *out)
{
    return pg_encode_gcc(in->outline, in->options->gcov_version, in->options->threads, out);
}

static struct pg_error *encode_counters(const struct pg_counted_binary *counted, pg_buffer *out)
{
    return pg_counters_write_text(counted->counters, counted->binary, counted->addresses, out);
}

static struct pg_error *encode_bolt(const struct pg_counted_binary *counted, pg_buffer *out)
{
    pg_pair_into_traces(counted->counters);
    PG_EACH (trace, &counted->counters->traces.all)
        pg_count_add(&counted->ranges->kept, trace->key.end == PG_UNKNOWN_PC ? 0 : trace->count);
    if (!counted->counters->traces.all.count)
        return pg_error_new(PG_ERROR_BAD_INPUT, "the traces of %s would be empty\nrecord a longer run that uses it",
                            counted->binary->elf->path);
    pg_traces_write_text(counted->counters, counted->binary, out);
    return NULL;
}

static struct pg_error *encode_propeller(const struct pg_counted_binary *counted, pg_buffer *out)
{
    (void)out;
    return pg_propeller_count(counted->blocks, counted->binary, counted->counters, counted->ranges, counted->warnings);
}

static const struct pg_output_format formats[PG_FORMAT_COUNT] = {
    [PG_FORMAT_TEXT] = {"text", .encode_profile = encode_text, .holds_vtables = true},
    [PG_FORMAT_BINARY] = {"binary", .encode_profile = encode_binary},
    [PG_FORMAT_EXTBINARY] = {"extbinary", .encode_profile = encode_extbinary, .holds_hashes = true,
                             .holds_symbol_list = true, .holds_vtables = true},
    [PG_FORMAT_GCC] = {"gcc", .encode_profile = encode_gcc, .for_gcc = true},
    [PG_FORMAT_COUNTERS] = {NULL, .encode_counters = encode_counters},
    [PG_FORMAT_BOLT] = {"bolt", "traces", .encode_counters = encode_bolt, .is_layout = true},
    [PG_FORMAT_PROPELLER] = {"propeller", "clusters", .encode_counters = encode_propeller, .is_layout = true},
};

const struct pg_output_format *pg_output_format(enum pg_format format)
{
    return &formats[format];
}

struct pg_error *pg_format_parse(const char *name, enum pg_format *ret)
{
    PG_AUTO_FREE pg_buffer known = {0};
    for (enum pg_format format = 0; format < PG_FORMAT_COUNT; format++) {
        if (!formats[format].name)
            continue;
        if (strcmp(name, formats[format].name) == 0) {
            *ret = format;
            return NULL;
        }
        pg_buffer_printf(&known, "%s%s", known.count ? ", " : "", formats[format].name);
    }
    return pg_error_new(PG_ERROR_USAGE, "unknown format \"%s\"\nchoose one of %.*s", name,
                        PG_STR_ARGS(pg_buffer_str(&known)));
}

struct pg_error *pg_write_options_check(const struct pg_write_options *options)
{
    if (options->gcov_version > PG_GCOV_LAST_VERSION)
        return pg_error_hinted(
            PG_ERROR_USAGE, PG_HINT_GCOV_VERSION,
            "unknown version of the gcc format\nchoose 3 for gcc 16, 2 for gcc 12 to 15, or 1 for gcc 11");
    return NULL;
}

static struct pg_error *encode(struct pg_profile *profile, const struct pg_write_options *options, pg_buffer *out)
{
    const struct pg_output_format *format = &formats[options->format];
    if (!format->encode_profile)
        return pg_error_new(PG_ERROR_USAGE, "this format is made from a recording, and not from a profile");
    if (profile->vtables.lists.count && !format->holds_vtables)
        return pg_error_new(PG_ERROR_UNSUPPORTED,
                            "the %s format cannot hold vtable counts\nwrite ext-binary or text instead", format->name);
    PG_TRY(pg_write_options_check(options));
    PG_AUTO_OUTLINE struct pg_outline outline = {0};
    PG_TRY(pg_outline_init(&outline, profile, options->threads));
    return format->encode_profile(&(struct pg_outlined_profile){profile, &outline, options}, out);
}

struct pg_error *pg_check_loadable_size(uint64_t size)
{
    if (size <= PG_MAX_LOADED_SIZE)
        return NULL;
    return pg_error_new(PG_ERROR_UNSUPPORTED,
                        "the output would be larger than 4 GiB, so it could not be read back\n"
                        "use fewer inputs, or make the profile smaller by trimming or merging its cold contexts");
}

struct pg_error *pg_profile_encode(struct pg_profile *profile, const struct pg_write_options *options, pg_buffer *out)
{
    size_t start = out->count;
    PG_TRY(encode(profile, options, out));
    return pg_check_loadable_size(out->count - start);
}

struct pg_error *pg_profile_write(struct pg_profile *profile, const struct pg_write_options *options, const char *path)
{
    PG_AUTO_FREE pg_buffer bytes = {0};
    PG_TRY(pg_profile_encode(profile, options, &bytes));
    return pg_output_write(path, pg_buffer_str(&bytes));
}
