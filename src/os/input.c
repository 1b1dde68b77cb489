#include "os/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/assert.h"
#include "base/decompress.h"
#include "os/overwrite.h"

enum { HEAD_SIZE = 16, BLOCK_SIZE = 128 << 10 };

struct pg_input {
    char *name;
    int fd;
    uint64_t size, position;
    struct pg_decompressor *decompressor;
    enum pg_codec codec;
    bool keeps_stored;     /* `stored` holds the file from its start, as pg_input_read_whole needs */
    pg_buffer stored;      /* read from the descriptor */
    struct pg_str pending; /* the part of it not yet decompressed */
    pg_buffer head;
    size_t head_used;
    bool cut;
};

/* A negative offset reads from the descriptor's position. */
static struct pg_error *read_stored(const struct pg_input *input, off_t offset, size_t size, pg_buffer *out)
{
    pg_vec_reserve(out, out->count + size);
    for (size_t done = 0; done < size;) {
        char *at = out->items + out->count;
        ssize_t got =
            offset < 0 ? read(input->fd, at, size - done) : pread(input->fd, at, size - done, offset + (off_t)done);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return pg_error_system(errno, "read", input->name);
        done += (size_t)PG_MAX(got, 0);
        out->count += (size_t)PG_MAX(got, 0);
    }
    return NULL;
}

static struct pg_error *read_next(struct pg_input *input, size_t size, pg_buffer *out)
{
    size_t before = out->count;
    PG_TRY(read_stored(input, -1, size, out));
    input->position += out->count - before;
    return NULL;
}

static struct pg_error *read_compressed(struct pg_input *input, size_t size, pg_buffer *out)
{
    size_t goal = out->count + size;
    for (;;) {
        if (!pg_decompress(input->decompressor, &input->pending, goal - out->count, out))
            return pg_error_new(PG_ERROR_BAD_INPUT,
                                "%s: the compressed data is damaged before byte %llu\ncopy or compress the file again",
                                input->name, (unsigned long long)input->position);
        if (out->count == goal)
            return NULL;
        size_t kept = input->stored.count = input->keeps_stored ? input->stored.count : 0;
        PG_TRY(read_next(input, BLOCK_SIZE, &input->stored));
        input->pending = pg_str_from(pg_buffer_str(&input->stored), kept);
        if (!input->pending.size) {
            input->cut = !pg_decompressor_at_end(input->decompressor);
            return NULL;
        }
    }
}

static struct pg_error *start(struct pg_input *input, const char *path)
{
    bool standard = strcmp(path, "-") == 0;
    input->name = pg_format("%s", standard ? "standard input" : path);
    input->fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (input->fd < 0 || fstat(input->fd, &status) != 0)
        return pg_error_system(errno, "open", input->name);
    if (S_ISREG(status.st_mode) && lseek(input->fd, 0, SEEK_CUR) == 0)
        input->size = (uint64_t)status.st_size;

    PG_TRY(read_next(input, HEAD_SIZE, &input->head));
    bool gzip = pg_str_starts(pg_buffer_str(&input->head), "\x1f\x8b");
    if (!gzip && !pg_str_starts(pg_buffer_str(&input->head), "\x28\xb5\x2f\xfd"))
        return NULL;
    input->codec = gzip ? PG_CODEC_ZLIB : PG_CODEC_ZSTD;
    input->decompressor = pg_decompressor_create(input->codec);
    input->keeps_stored = true;
    input->stored = input->head;
    input->pending = pg_buffer_str(&input->stored);
    input->head = (pg_buffer){0};
    return read_compressed(input, HEAD_SIZE, &input->head);
}

struct pg_error *pg_input_open(const char *path, struct pg_input **ret)
{
    pg_overwrite_note_input(path);
    PG_AUTO_INPUT struct pg_input *input = pg_alloc(1, sizeof *input);
    input->fd = -1;
    PG_TRY(start(input, path));
    *ret = input;
    input = NULL;
    return NULL;
}

void pg_input_close(struct pg_input *input)
{
    if (!input)
        return;
    if (input->fd >= 0)
        close(input->fd);
    pg_decompressor_destroy(input->decompressor);
    free(input->stored.items);
    free(input->head.items);
    free(input->name);
    free(input);
}

const char *pg_input_name(const struct pg_input *input)
{
    return input->name;
}

struct pg_str pg_input_head(const struct pg_input *input)
{
    return pg_buffer_str(&input->head);
}

static struct pg_error *read_more(struct pg_input *input, size_t size, pg_buffer *out)
{
    size_t from_head = PG_MIN(size, input->head.count - input->head_used);
    pg_vec_append(out, input->head.items + input->head_used, from_head);
    input->head_used += from_head;
    return (input->decompressor ? read_compressed : read_next)(input, size - from_head, out);
}

struct pg_error *pg_input_read(struct pg_input *input, size_t size, pg_buffer *out)
{
    input->keeps_stored = false;
    return read_more(input, size, out);
}

bool pg_input_was_cut(const struct pg_input *input)
{
    return input->cut;
}

uint64_t pg_input_size(const struct pg_input *input)
{
    return input->size;
}

uint64_t pg_input_position(const struct pg_input *input)
{
    return input->position;
}

bool pg_input_is_seekable(const struct pg_input *input)
{
    return input->size && !input->decompressor;
}

struct pg_error *pg_input_read_at(const struct pg_input *input, uint64_t offset, size_t size, pg_buffer *out)
{
    return offset < input->size ? read_stored(input, (off_t)offset, PG_MIN(size, input->size - offset), out) : NULL;
}

int pg_input_descriptor(const struct pg_input *input)
{
    return input->fd;
}

static struct pg_error *check_loadable(const struct pg_input *input, uint64_t size)
{
    if (size <= PG_MAX_LOADED_SIZE)
        return NULL;
    return pg_error_new(PG_ERROR_UNSUPPORTED, "%s: %slarger than the limit of 4 GiB", input->name,
                        input->decompressor ? "once expanded, " : "");
}

/* Fails if a compressed input would expand beyond the limit. It costs only the memory of the compressed bytes. */
static struct pg_error *check_expansion(struct pg_input *input)
{
    size_t used = input->stored.count - input->pending.size;
    for (size_t before = SIZE_MAX; input->stored.count != before;) {
        before = input->stored.count;
        PG_TRY(check_loadable(input, before));
        PG_TRY(read_next(input, BLOCK_SIZE, &input->stored));
    }
    input->pending = pg_str_from(pg_buffer_str(&input->stored), used);
    return check_loadable(input, pg_expanded_size(input->codec, pg_buffer_str(&input->stored), PG_MAX_LOADED_SIZE));
}

struct pg_error *pg_input_read_whole(struct pg_input *input, pg_buffer *out)
{
    PG_ASSERT(!input->head_used);
    PG_TRY(check_loadable(input, input->size));
    bool needs_check = input->decompressor;
    for (size_t start = out->count, before = SIZE_MAX; out->count != before;) {
        before = out->count;
        PG_TRY(check_loadable(input, before - start));
        if (needs_check && before - start > PG_TRUSTED_EXPANSION) {
            PG_TRY(check_expansion(input));
            needs_check = false;
        }
        PG_TRY(read_more(input, before > start ? BLOCK_SIZE : PG_MAX(input->size, HEAD_SIZE), out));
    }
    if (input->cut)
        return pg_error_new(PG_ERROR_BAD_INPUT, "%s: the compressed data is cut short\ncopy the file again",
                            input->name);
    return NULL;
}

struct pg_error *pg_input_load(const char *path, pg_buffer *out)
{
    PG_AUTO_INPUT struct pg_input *input = NULL;
    PG_TRY(pg_input_open(path, &input));
    return pg_input_read_whole(input, out);
}
