#include "store/file.h"

#include "store/encoding.h"

#define STORE_MAGIC "PGSTORE\n"

/* No writer gets this far, and the limit keeps sums of numbers and counts from overflowing. */
#define MAX_INTERVAL_NUMBER (UINT64_C(1) << 32)

uint64_t pg_interval_set_size(const pg_interval_set *set)
{
    uint64_t size = 0;
    PG_EACH (run, set)
        size += run->count;
    return size;
}

static bool ends_before(const struct pg_interval_run *a, const struct pg_interval_run *b)
{
    return a->writer != b->writer ? a->writer < b->writer : a->first + a->count <= b->first;
}

uint64_t pg_interval_sets_overlap(const pg_interval_set *a, const pg_interval_set *b)
{
    uint64_t shared = 0;
    PG_EACH (run, b) {
        size_t at;
        PG_PARTITION(at, a->count, ends_before(&a->items[at], run));
        for (; at < a->count && !ends_before(run, &a->items[at]); at++) {
            const struct pg_interval_run *other = &a->items[at];
            shared += PG_MIN(run->first + run->count, other->first + other->count) - PG_MAX(run->first, other->first);
        }
    }
    return shared;
}

static bool continues(const struct pg_interval_run *a, const struct pg_interval_run *b)
{
    return a->writer == b->writer && a->first + a->count == b->first;
}

void pg_interval_set_add(pg_interval_set *to, const pg_interval_set *from)
{
    PG_EACH (run, from) {
        pg_vec_reserve(to, to->count + 1);
        size_t at;
        PG_PARTITION(at, to->count, ends_before(&to->items[at], run));
        struct pg_interval_run *place = to->items + at;
        if (at && continues(place - 1, run))
            (--place)->count += run->count;
        else
            pg_vec_insert(to, at, *run);
        if (place + 1 < to->items + to->count && continues(place, place + 1)) {
            place->count += place[1].count;
            memmove(place + 1, place + 2, (--to->count - (size_t)(place + 1 - to->items)) * sizeof *place);
        }
    }
}

void pg_store_header_deinit(struct pg_store_header *header)
{
    free(header->build);
    free(header->host);
    pg_sorted_strings_deinit(&header->paths);
    free(header->intervals.items);
    *header = (struct pg_store_header){0};
}

void pg_store_counts_deinit(struct pg_store_counts *counts)
{
    for (size_t list = 0; list < PG_STORED_LISTS; list++)
        pg_tally_deinit(&counts->lists[list]);
}

void pg_store_body_deinit(struct pg_store_body *body)
{
    for (size_t list = 0; list < PG_STORED_LISTS; list++)
        free(body->lists[list].items);
}

static void put_list(pg_buffer *out, struct pg_tally *list, uint64_t unit)
{
    pg_tally_sort(list);
    pg_buffer_uleb(out, list->all.count);
    uint32_t from = 0;
    PG_EACH (entry, &list->all) {
        pg_store_put_key(out, entry->key, &from);
        pg_buffer_uleb(out, entry->count / unit);
    }
}

static void put_header(pg_buffer *out, const struct pg_store_header *header)
{
    pg_store_put_string(out, header->build);
    pg_store_put_string(out, header->host);
    uint64_t numbers[] = {header->origin,          header->start,          header->end,
                          header->periods.samples, header->periods.events, header->periods.unit};
    for (size_t i = 0; i < PG_LENGTH(numbers); i++)
        pg_buffer_uleb(out, numbers[i]);
    pg_store_put_strings(out, &header->paths);
    pg_buffer_uleb(out, header->intervals.count);
    PG_EACH (run, &header->intervals) {
        pg_buffer_uleb(out, run->writer);
        pg_buffer_uleb(out, run->first);
        pg_buffer_uleb(out, run->count);
    }
    pg_buffer_uleb(out, header->body_size);
    pg_buffer_uleb(out, header->body_checksum);
}

void pg_store_file_encode(struct pg_store_header *header, struct pg_store_counts *counts, pg_buffer *out)
{
    PG_AUTO_FREE pg_buffer body = {0};
    for (size_t list = 0; list < PG_STORED_LISTS; list++)
        put_list(&body, &counts->lists[list], header->periods.unit);
    header->body_size = body.count;
    header->body_checksum = pg_store_checksum(pg_buffer_str(&body));
    PG_AUTO_FREE pg_buffer head = {0};
    put_header(&head, header);

    uint32_t prefix[] = {PG_STORE_VERSION, (uint32_t)head.count, pg_store_checksum(pg_buffer_str(&head))};
    pg_buffer_text(out, STORE_MAGIC);
    pg_vec_append(out, prefix, sizeof prefix);
    pg_buffer_put(out, pg_buffer_str(&head));
    pg_buffer_put(out, pg_buffer_str(&body));
}

static struct pg_error *damaged(const char *path, const char *cause)
{
    return pg_error_new(PG_ERROR_BAD_INPUT,
                        "%s is damaged and was left out: %s\ncopy it again from the host that wrote it, or delete it",
                        path, cause);
}

size_t pg_store_header_size(struct pg_str start)
{
    struct pg_cursor in = pg_cursor_at(start, strlen(STORE_MAGIC) + sizeof(uint32_t));
    return PG_STORE_PREFIX_SIZE + (size_t)pg_cursor_u32(&in);
}

static void take_intervals(struct pg_cursor *in, pg_interval_set *ret)
{
    for (uint64_t left = pg_cursor_uleb(in); left && !in->failed; left--) {
        struct pg_interval_run run;
        run.writer = pg_cursor_uleb(in);
        run.first = pg_cursor_uleb(in);
        run.count = pg_cursor_uleb(in);
        if (!run.count || PG_MAX(run.first, run.count) > MAX_INTERVAL_NUMBER ||
            (ret->count && !ends_before(&pg_vec_last(ret), &run)))
            pg_cursor_fail(in);
        else
            pg_vec_push(ret, run);
    }
}

static bool take_header(struct pg_str bytes, struct pg_store_header *ret)
{
    struct pg_cursor in = pg_cursor_at(bytes, 0);
    struct pg_str build = pg_store_take_string(&in), host = pg_store_take_string(&in);
    ret->build = pg_format("%.*s", PG_STR_ARGS(build));
    ret->host = pg_format("%.*s", PG_STR_ARGS(host));
    struct pg_periods *periods = &ret->periods;
    uint64_t *numbers[] = {&ret->origin, &ret->start, &ret->end, &periods->samples, &periods->events, &periods->unit};
    for (size_t i = 0; i < PG_LENGTH(numbers); i++)
        *numbers[i] = pg_cursor_uleb(&in);
    pg_store_take_strings(&in, &ret->paths);
    take_intervals(&in, &ret->intervals);
    ret->body_size = pg_cursor_uleb(&in);
    ret->body_checksum = pg_cursor_uleb(&in);
    return !in.failed && !pg_cursor_left(&in) && ret->start <= ret->end && ret->end <= PG_STORE_LAST_TIME &&
           periods->samples && periods->unit && periods->events >= periods->samples && ret->paths.count &&
           ret->intervals.count;
}

struct pg_error *pg_store_header_decode(struct pg_str start, const char *path, struct pg_store_header *ret)
{
    if (start.size < PG_STORE_PREFIX_SIZE)
        return damaged(path, "it is cut short");
    if (!pg_str_starts(start, STORE_MAGIC))
        return damaged(path, "it does not start as a file of a store does");
    struct pg_cursor in = pg_cursor_at(start, strlen(STORE_MAGIC));
    uint32_t version = pg_cursor_u32(&in), size = pg_cursor_u32(&in), checksum = pg_cursor_u32(&in);
    if (version != PG_STORE_VERSION)
        return pg_error_new(PG_ERROR_UNSUPPORTED,
                            "%s was left out: it has version %u of the store's format, and this profgen reads version "
                            "%d\nuse a profgen that is as new as the one that wrote it",
                            path, version, PG_STORE_VERSION);
    struct pg_str bytes = pg_cursor_take(&in, size);
    if (in.failed)
        return damaged(path, "it is cut short");
    if (pg_store_checksum(bytes) != checksum)
        return damaged(path, "its header has the wrong checksum");
    return take_header(bytes, ret) ? NULL : damaged(path, "its header is malformed");
}

struct pg_error *pg_store_body_decode(struct pg_str file, const struct pg_store_header *header, const char *path,
                                      struct pg_store_body *ret)
{
    enum { LEAST_ENTRY_SIZE = 4 };
    struct pg_cursor in = pg_cursor_at(file, pg_store_header_size(file));
    if (pg_cursor_left(&in) != header->body_size)
        return damaged(path,
                       pg_cursor_left(&in) < header->body_size ? "it is cut short" : "it has bytes after its end");
    if (pg_store_checksum((struct pg_str){in.at, pg_cursor_left(&in)}) != header->body_checksum)
        return damaged(path, "its counts have the wrong checksum");
    for (size_t list = 0; list < PG_STORED_LISTS; list++) {
        uint64_t count = pg_cursor_uleb(&in);
        if (count > pg_cursor_left(&in) / LEAST_ENTRY_SIZE)
            return damaged(path, "its counts are malformed");
        pg_vec_reserve(&ret->lists[list], count);
        ret->lists[list].count = count;
        uint32_t from = 0;
        PG_EACH (entry, &ret->lists[list]) {
            entry->key = pg_store_take_key(&in, &from);
            entry->count = pg_count_times(pg_cursor_uleb(&in), header->periods.unit);
        }
    }
    return in.failed || pg_cursor_left(&in) ? damaged(path, "its counts are malformed") : NULL;
}
