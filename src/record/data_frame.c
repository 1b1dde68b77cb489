#include "record/data_frame.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "base/buffer.h"

enum { FEATURE_BUILD_ID = 2, FEATURE_BRANCH_STACK = 15 };
enum { ROOM_FOR_A_NAME = 8192 }; /* the folder may have to grow by a block */

struct file_section {
    uint64_t offset, size;
};

struct file_header {
    char magic[8];
    uint64_t size, attr_size;
    struct file_section attrs, data, event_types;
    uint64_t features[4];
    struct perf_event_attr attr;
    struct file_section ids;
};

size_t pg_data_frame_header_size(void)
{
    return sizeof(struct file_header);
}

/* For records that end at `end`. Returns 0 or an errno value, and sets *size to that of the whole file. */
static int write_frame(struct pg_draft *draft, const struct perf_event_attr *attr, struct pg_str build_ids,
                       uint64_t end, uint64_t *size)
{
    bool has_branches = attr->sample_type & PERF_SAMPLE_BRANCH_STACK;
    size_t attr_offset = offsetof(struct file_header, attr);
    struct file_header header = {.size = attr_offset,
                                 .attr_size = sizeof header - attr_offset,
                                 .attrs = {attr_offset, sizeof header - attr_offset},
                                 .data = {sizeof header, end - sizeof header},
                                 .features = {1U << FEATURE_BUILD_ID | (unsigned)has_branches << FEATURE_BRANCH_STACK},
                                 .attr = *attr};
    memcpy(header.magic, "PERFILE2", sizeof header.magic);
    size_t table_size = (1U + has_branches) * sizeof(struct file_section);
    *size = end + table_size + build_ids.size;
    const struct file_section table[] = {{end + table_size, build_ids.size}, {*size, 0}};
    PG_AUTO_FREE pg_buffer features = {0};
    pg_vec_append(&features, table, table_size);
    pg_buffer_put(&features, build_ids);
    int failure = pg_draft_write_at(draft, end, pg_buffer_str(&features));
    return failure ? failure : pg_draft_write_at(draft, 0, (struct pg_str){(const char *)&header, sizeof header});
}

/* Returns where the last record ends that lies wholly before `limit`, and counts the samples up to there. */
static uint64_t keep_whole_records(const struct pg_draft *draft, uint64_t limit, uint64_t *samples)
{
    uint64_t end = sizeof(struct file_header);
    const char *bytes = mmap(NULL, PG_MAX(limit, end), PROT_READ, MAP_SHARED, draft->fd, 0);
    *samples = 0;
    if (bytes == MAP_FAILED)
        return end;
    for (struct perf_event_header record; end + sizeof record <= limit; end += record.size) {
        memcpy(&record, bytes + end, sizeof record);
        if (record.size < sizeof record || end + record.size > limit)
            break;
        *samples += record.type == PERF_RECORD_SAMPLE;
    }
    munmap((void *)bytes, limit);
    return end;
}

struct pg_error *pg_data_frame_finish(struct pg_draft *draft, const struct perf_event_attr *attr,
                                      struct pg_str build_ids, int failure, uint64_t *samples)
{
    uint64_t written = draft->size, size;
    if (!failure && !(failure = write_frame(draft, attr, build_ids, written, &size)))
        return pg_draft_publish(draft, size);

    /* Writing over our own records needs no new space, whatever else fills the disk meanwhile. */
    uint64_t room = 2 * sizeof(struct file_section) + build_ids.size + ROOM_FOR_A_NAME;
    uint64_t end = keep_whole_records(draft, written > room ? written - room : 0, samples);
    if (!*samples || write_frame(draft, attr, build_ids, end, &size) != 0)
        return pg_error_system(failure, "write", draft->path);
    PG_TRY(pg_draft_publish(draft, size));
    return pg_error_new(PG_ERROR_SYSTEM,
                        "%s: cannot write more: %s\nthe recording ended there, and the file is complete with its first "
                        "%" PRIu64 " samples",
                        draft->path, strerror(failure), *samples);
}
