#include "reader/reader.h"

#include <inttypes.h>

#include "os/input.h"
#include "reader/decoder.h"

static struct pg_error *decode_format(struct pg_decoder *decoder, const char *name, struct pg_profile_file *file)
{
    struct pg_cursor header = decoder->in;
    if (pg_cursor_u32(&header) == PG_GCOV_MAGIC && memchr(header.at, '\0', pg_cursor_left(&header))) {
        file->format = "gcc";
        return pg_decode_gcc(decoder, name);
    }
    header = decoder->in;
    uint64_t magic = pg_cursor_uleb(&header), version = pg_cursor_uleb(&header);
    if (magic != PG_MAGIC_BINARY && magic != PG_MAGIC_EXTBINARY) {
        file->format = "text";
        return pg_decode_text(decoder, name);
    }
    if ((version < PG_BINARY_VERSION || version > PG_LAST_BINARY_VERSION) && !header.failed)
        return pg_error_new(PG_ERROR_UNSUPPORTED,
                            "%s: version %" PRIu64 " of the profile format is not supported, only %d and %d\n"
                            "convert it with the llvm-profdata of its own release: merge --sample --text",
                            name, version, PG_BINARY_VERSION, PG_LAST_BINARY_VERSION);
    decoder->in = header;
    file->states_kind = magic == PG_MAGIC_EXTBINARY;
    file->format = file->states_kind ? "extbinary" : "binary";
    return file->states_kind ? pg_decode_extbinary(decoder, name, file) : pg_decode_binary(decoder, name);
}

static void decoder_deinit(struct pg_decoder *decoder)
{
    pg_builder_finish(&decoder->builder);
    free(decoder->names.items);
    free((void *)decoder->contexts.items);
}

struct pg_error *pg_profile_decode(struct pg_profile *profile, struct pg_str bytes, const char *name,
                                   struct pg_profile_file *file)
{
    PG_CLEANUP(decoder_deinit) struct pg_decoder decoder = {
        .profile = profile, .builder.profile = profile, .in = pg_cursor_at(bytes, 0)};
    PG_AUTO_FREE struct pg_profile_file unwanted = {0};
    return decode_format(&decoder, name, file ?: &unwanted);
}

struct pg_error *pg_profile_read_file(struct pg_profile *profile, const char *path, struct pg_profile_file *file)
{
    PG_AUTO_FREE pg_buffer bytes = {0};
    PG_TRY(pg_input_load(path, &bytes));
    return pg_profile_decode(profile, pg_buffer_str(&bytes), path, file);
}

struct pg_error *pg_profile_read(struct pg_profile *profile, const char *path)
{
    return pg_profile_read_file(profile, path, NULL);
}
