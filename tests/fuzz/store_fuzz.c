/* A file of a store, or partial sums. The input is tried as it is, and with its checksums made right, so that the
 * fuzzer gets past them. What decodes is added up, and must encode to bytes that decode again. */
#include "store/encoding.h"
#include "store/partial.h"
#include "store/replay.h"
#include "store/tree.h"
#include "target.h"

static bool succeeds(struct pg_error *error)
{
    bool is_success = !error;
    pg_error_destroy(error);
    return is_success;
}

static void measure(struct pg_build_sum *sum)
{
    pg_build_sum_seal(sum);
    double stability = pg_stability_share(pg_build_sum_stability(sum));
    if (!(stability >= 0 && stability <= 1))
        abort();
}

static void use_file(struct pg_store_header *header, const struct pg_store_body *body)
{
    PG_CLEANUP(pg_build_sum_deinit) struct pg_build_sum sum = {0};
    PG_CLEANUP(pg_store_counts_deinit) struct pg_store_counts counts = {0};
    pg_build_sum_note(&sum, header->start, header->end, header->periods, PG_FULL_WEIGHT);
    for (size_t list = 0; list < PG_STORED_LISTS; list++) {
        PG_EACH (entry, &body->lists[list]) {
            pg_tally_add(&counts.lists[list], entry->key, entry->count);
            pg_wide_tally_add(&sum.lists[list], entry->key, (pg_wide)entry->count * PG_FULL_WEIGHT);
        }
    }
    measure(&sum);

    PG_AUTO_FREE pg_interval_set copy = {0};
    pg_interval_set_add(&copy, &header->intervals);
    PG_AUTO_FREE char *name = pg_store_file_name(header, true);
    uint64_t end;
    if (pg_interval_sets_overlap(&copy, &header->intervals) != pg_interval_set_size(&header->intervals) ||
        !pg_store_file_name_parse(name, &end) || end != header->end)
        abort();

    PG_AUTO_FREE pg_buffer bytes = {0};
    pg_store_file_encode(header, &counts, &bytes);
    PG_CLEANUP(pg_store_header_deinit) struct pg_store_header again = {0};
    PG_CLEANUP(pg_store_body_deinit) struct pg_store_body body_again = {0};
    if (!succeeds(pg_store_header_decode(pg_buffer_str(&bytes), "input", &again)) ||
        !succeeds(pg_store_body_decode(pg_buffer_str(&bytes), &again, "input", &body_again)))
        abort();
}

static void try_file(struct pg_str bytes, bool mends_body)
{
    PG_CLEANUP(pg_store_header_deinit) struct pg_store_header header = {0};
    PG_CLEANUP(pg_store_body_deinit) struct pg_store_body body = {0};
    if (!succeeds(pg_store_header_decode(bytes, "input", &header)))
        return;
    if (mends_body) {
        struct pg_str rest = pg_str_from(bytes, pg_store_header_size(bytes));
        header.body_size = rest.size;
        header.body_checksum = pg_store_checksum(rest);
    }
    if (succeeds(pg_store_body_decode(bytes, &header, "input", &body)))
        use_file(&header, &body);
}

static void try_partial_sums(struct pg_str bytes)
{
    PG_CLEANUP(pg_build_sums_deinit) pg_build_sums sums = {0};
    struct pg_store_query query = {0};
    if (!succeeds(pg_partial_sums_decode(bytes, "input", &query, &sums)))
        return;
    PG_EACH (part, &sums) {
        PG_CLEANUP(pg_build_sum_deinit) struct pg_build_sum sum = {0};
        pg_build_sum_add(&sum, part, PG_FULL_WEIGHT);
        pg_build_sum_add(&sum, part, PG_FULL_WEIGHT / 3);
        measure(&sum);
    }
}

/* Puts the checksum of the bytes from `start` up to `end` just before them. */
static void mend(pg_buffer *bytes, size_t start, size_t end)
{
    if (start > end || end > bytes->count)
        return;
    uint32_t checksum = pg_store_checksum((struct pg_str){bytes->items + start, end - start});
    memcpy(bytes->items + start - sizeof checksum, &checksum, sizeof checksum);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    PG_AUTO_FREE pg_buffer bytes = {0};
    pg_vec_append(&bytes, data, size);
    struct pg_str input = pg_buffer_str(&bytes);
    if (pg_str_starts(input, PG_PARTIAL_SUMS_MAGIC)) {
        try_partial_sums(input);
        mend(&bytes, strlen(PG_PARTIAL_SUMS_MAGIC) + 2 * sizeof(uint32_t), size);
        try_partial_sums(input);
    } else {
        try_file(input, false);
        mend(&bytes, PG_STORE_PREFIX_SIZE, pg_store_header_size(input));
        try_file(input, true);
    }
    return 0;
}
