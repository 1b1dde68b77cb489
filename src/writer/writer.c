#include "base/input.h"
#include "base/output.h"
#include "profile/encoding.h"
#include "writer/formats.h"

struct pg_error *pg_format_parse(const char *name, enum pg_format *ret)
{
    static const char *const names[] = {"text", "binary", "extbinary", "gcc"};
    for (size_t i = 0; i < PG_LENGTH(names); i++) {
        if (strcmp(name, names[i]) == 0) {
            *ret = (enum pg_format)i;
            return NULL;
        }
    }
    return pg_error_new(PG_ERROR_USAGE, "unknown format \"%s\"\nchoose extbinary, text, binary or gcc", name);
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
    PG_TRY(pg_write_options_check(options));
    PG_AUTO_OUTLINE struct pg_outline outline = {0};
    PG_TRY(pg_outline_init(&outline, profile));
    bool hashes_names = options->format == PG_FORMAT_EXTBINARY && (options->md5 || pg_outline_has_hashes(&outline));
    if (options->format != PG_FORMAT_GCC && !hashes_names)
        PG_TRY(pg_check_numeric_names(&outline));
    if (options->format == PG_FORMAT_TEXT)
        return pg_encode_text(&outline, out);
    if (options->format == PG_FORMAT_GCC)
        return pg_encode_gcc(&outline, options->gcov_version, out);

    struct pg_summary summary;
    pg_summary_of(profile, &summary);
    if (options->format == PG_FORMAT_BINARY)
        return pg_encode_binary(&outline, &summary, out);
    pg_encode_extbinary(&outline, &summary, options, out);
    return NULL;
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
