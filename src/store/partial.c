#include "store/partial.h"

#include "store/encoding.h"
#include "store/tree.h"

enum { PARTIAL_VERSION = 1 };

static void put_wide(pg_buffer *out, pg_wide number)
{
    pg_buffer_uleb(out, (uint64_t)number);
    pg_buffer_uleb(out, (uint64_t)(number >> 64));
}

static pg_wide take_wide(struct pg_cursor *in)
{
    uint64_t low = pg_cursor_uleb(in);
    return (pg_wide)pg_cursor_uleb(in) << 64 | low;
}

static void put_sum(pg_buffer *out, const struct pg_build_sum *sum)
{
    pg_store_put_string(out, sum->name);
    pg_buffer_uleb(out, sum->reference);
    pg_store_put_strings(out, &sum->paths);
    pg_store_put_strings(out, &sum->hosts);
    uint64_t numbers[] = {sum->first,           sum->last,      sum->intervals, sum->recordings, sum->samples,
                          sum->from_the_future, sum->top_weight};
    for (size_t i = 0; i < PG_LENGTH(numbers); i++)
        pg_buffer_uleb(out, numbers[i]);
    put_wide(out, sum->weighted_samples);
    put_wide(out, sum->weighted_events);
    for (size_t list = 0; list < PG_STORED_LISTS; list++) {
        pg_buffer_uleb(out, sum->lists[list].all.count);
        uint32_t from = 0;
        PG_EACH (entry, &sum->lists[list].all) {
            pg_store_put_key(out, entry->key, &from);
            put_wide(out, entry->count);
        }
    }
}

void pg_partial_sums_encode(const struct pg_store_query *query, const pg_build_sums *sums, pg_buffer *out)
{
    PG_AUTO_FREE pg_buffer body = {0};
    pg_vec_append(&body, &query->half_life, sizeof query->half_life);
    uint64_t numbers[] = {query->since, query->part, query->part_count, sums->count};
    for (size_t i = 0; i < PG_LENGTH(numbers); i++)
        pg_buffer_uleb(&body, numbers[i]);
    PG_EACH (sum, sums)
        put_sum(&body, sum);
    uint32_t prefix[] = {PARTIAL_VERSION, pg_store_checksum(pg_buffer_str(&body))};
    pg_buffer_text(out, PG_PARTIAL_SUMS_MAGIC);
    pg_vec_append(out, prefix, sizeof prefix);
    pg_buffer_put(out, pg_buffer_str(&body));
}

static void take_sum(struct pg_cursor *in, struct pg_build_sum *ret)
{
    struct pg_str name = pg_store_take_string(in);
    ret->name = pg_format("%.*s", PG_STR_ARGS(name));
    ret->reference = pg_cursor_uleb(in);
    pg_store_take_strings(in, &ret->paths);
    pg_store_take_strings(in, &ret->hosts);
    uint64_t *numbers[] = {&ret->first,           &ret->last,      &ret->intervals, &ret->recordings, &ret->samples,
                           &ret->from_the_future, &ret->top_weight};
    for (size_t i = 0; i < PG_LENGTH(numbers); i++)
        *numbers[i] = pg_cursor_uleb(in);
    ret->weighted_samples = take_wide(in);
    ret->weighted_events = take_wide(in);
    for (size_t list = 0; list < PG_STORED_LISTS; list++) {
        uint32_t from = 0;
        for (uint64_t left = pg_cursor_uleb(in); left && !in->failed; left--) {
            struct pg_tally_key key = pg_store_take_key(in, &from);
            pg_wide count = take_wide(in);
            pg_vec_push(&ret->lists[list].all, (struct pg_wide_entry){key, count});
        }
    }
    if (!pg_is_build_name(ret->name) || !ret->paths.count || !ret->samples || !ret->top_weight ||
        ret->top_weight > PG_FULL_WEIGHT || ret->weighted_samples < ret->top_weight ||
        ret->weighted_events < ret->weighted_samples || ret->first > ret->last ||
        PG_MAX(ret->last, ret->reference) > PG_STORE_LAST_TIME)
        pg_cursor_fail(in);
}

struct pg_error *pg_partial_sums_decode(struct pg_str bytes, const char *path, struct pg_store_query *ret_query,
                                        pg_build_sums *ret)
{
    struct pg_cursor in = pg_cursor_at(bytes, strlen(PG_PARTIAL_SUMS_MAGIC));
    uint32_t version = pg_cursor_u32(&in), checksum = pg_cursor_u32(&in);
    if (!in.failed && version != PARTIAL_VERSION)
        return pg_error_new(PG_ERROR_UNSUPPORTED,
                            "%s has version %u of the partial sums, and this profgen reads version %d\nuse the same "
                            "profgen on every machine",
                            path, version, PARTIAL_VERSION);
    if (checksum != pg_store_checksum((struct pg_str){in.at, pg_cursor_left(&in)}))
        pg_cursor_fail(&in);
    uint64_t half_life = pg_cursor_u64(&in);
    memcpy(&ret_query->half_life, &half_life, sizeof half_life);
    ret_query->since = pg_cursor_uleb(&in);
    ret_query->part = pg_cursor_uleb(&in);
    ret_query->part_count = pg_cursor_uleb(&in);
    for (uint64_t left = pg_cursor_uleb(&in); left && !in.failed; left--) {
        pg_vec_push(ret, (struct pg_build_sum){0});
        take_sum(&in, &pg_vec_last(ret));
    }
    if (in.failed || pg_cursor_left(&in) || ret_query->part >= ret_query->part_count)
        return pg_error_new(PG_ERROR_BAD_INPUT, "%s: the partial sums are damaged or cut short\nmake them again", path);
    return NULL;
}
