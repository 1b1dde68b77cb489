#include "perf/data/appendix.h"

#include "base/cursor.h"
#include "os/output.h"
#include "os/overwrite.h"
#include "perf/data/header.h"

#define APPENDIX_MAGIC "profgen.appendix"

enum { FOOTER_SIZE = sizeof(uint64_t) + sizeof APPENDIX_MAGIC - 1, COPIED_AT_ONCE = 1 << 20 };

/* Sets *ret to where the appendix starts, or to the file's size if it has none. */
static struct pg_error *find_appendix(const struct pg_input *input, const char *name, uint64_t *ret)
{
    uint64_t file_size = *ret = pg_input_size(input);
    if (file_size < FOOTER_SIZE)
        return NULL;
    PG_AUTO_FREE pg_buffer footer = {0};
    PG_TRY(pg_input_read_at(input, file_size - FOOTER_SIZE, FOOTER_SIZE, &footer));
    struct pg_cursor in = pg_cursor_at(pg_buffer_str(&footer), 0);
    uint64_t size = pg_cursor_u64(&in);
    if (!pg_str_is(pg_cursor_take(&in, pg_cursor_left(&in)), APPENDIX_MAGIC))
        return NULL;
    if (size > file_size - FOOTER_SIZE)
        return pg_error_new(PG_ERROR_BAD_INPUT, "%s: its end is damaged\ncopy the file again, or record again", name);
    *ret = file_size - FOOTER_SIZE - size;
    return NULL;
}

struct pg_error *pg_data_appendix_read(const struct pg_input *input, const char *name, pg_buffer *out)
{
    uint64_t start, file_size = pg_input_size(input);
    PG_TRY(find_appendix(input, name, &start));
    return start < file_size ? pg_input_read_at(input, start, file_size - FOOTER_SIZE - start, out) : NULL;
}

static struct pg_error *open_whole_file(const char *path, struct pg_input **ret)
{
    PG_TRY(pg_input_open(path, ret));
    PG_CLEANUP(pg_catalog_deinit) struct pg_catalog catalog = {0};
    struct pg_data_header header = {0};
    bool is_data = strcmp(path, "-") != 0 && pg_input_is_seekable(*ret) && pg_data_has_magic(pg_input_head(*ret));
    pg_overwrite_allow_update(path);
    if (is_data)
        PG_TRY(pg_data_header_read(*ret, path, &catalog, &header));
    if (is_data && !header.pipe && !header.directory && !header.cut)
        return NULL;
    return pg_error_new(PG_ERROR_BAD_INPUT,
                        "%s is not a whole, uncompressed perf.data file, so nothing can be added to it\n"
                        "name a file that profgen record wrote",
                        path);
}

struct pg_error *pg_data_appendix_check(const char *path)
{
    PG_AUTO_INPUT struct pg_input *input = NULL;
    PG_TRY(open_whole_file(path, &input));
    PG_CLEANUP(pg_draft_close) struct pg_draft draft = {0};
    return pg_draft_open(&draft, path);
}

static struct pg_error *write_piece(struct pg_draft *draft, pg_buffer *piece)
{
    int failure = pg_draft_write_at(draft, draft->size, pg_buffer_str(piece));
    piece->count = 0;
    return failure ? pg_error_system(failure, "write", draft->path) : NULL;
}

struct pg_error *pg_data_appendix_replace(const char *path, struct pg_str appendix)
{
    PG_AUTO_INPUT struct pg_input *input = NULL;
    PG_TRY(open_whole_file(path, &input));
    uint64_t kept;
    PG_TRY(find_appendix(input, path, &kept));
    PG_CLEANUP(pg_draft_close) struct pg_draft draft = {0};
    PG_TRY(pg_draft_open(&draft, path));
    PG_AUTO_FREE pg_buffer piece = {0};
    for (uint64_t offset = 0; offset < kept; offset += COPIED_AT_ONCE) {
        PG_TRY(pg_input_read_at(input, offset, PG_MIN(kept - offset, COPIED_AT_ONCE), &piece));
        PG_TRY(write_piece(&draft, &piece));
    }
    if (draft.size != kept)
        return pg_error_new(PG_ERROR_SYSTEM, "%s was cut short while it was copied\nrecord again", path);
    if (appendix.size) {
        pg_buffer_put(&piece, appendix);
        pg_buffer_u64(&piece, appendix.size);
        pg_buffer_text(&piece, APPENDIX_MAGIC);
        PG_TRY(write_piece(&draft, &piece));
    }
    return pg_draft_publish(&draft, draft.size);
}
