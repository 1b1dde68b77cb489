/* A trace must give the same records whether it comes whole or in pieces. */
#include "perf/trace/decoder.h"
#include "target.h"

static struct pg_trace_contents decode_in_pieces(struct pg_str trace, size_t piece_size)
{
    struct pg_trace_decoder decoder = {0};
    struct pg_trace_contents contents = {0};
    for (size_t size; (size = PG_MIN(trace.size, piece_size)); trace = pg_str_from(trace, size))
        pg_trace_decode(&decoder, (struct pg_str){trace.data, size}, size == trace.size, &contents);
    if (decoder.pending.count)
        abort();
    pg_trace_decoder_deinit(&decoder);
    return contents;
}

static bool are_equal(const struct pg_trace_branch *a, const struct pg_trace_branch *b)
{
    return a->branch.from == b->branch.from && a->branch.to == b->branch.to &&
           a->previous_target == b->previous_target && a->ticks == b->ticks && a->thread == b->thread &&
           a->prediction == b->prediction;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_str trace = {(const char *)data, size};
    struct pg_trace_contents whole = decode_in_pieces(trace, SIZE_MAX), cut = decode_in_pieces(trace, 1 + size % 97);
    if (whole.others != cut.others || whole.broken != cut.broken || whole.branches.count != cut.branches.count)
        abort();
    for (size_t i = 0; i < whole.branches.count; i++)
        if (!are_equal(&whole.branches.items[i], &cut.branches.items[i]))
            abort();
    free(whole.branches.items);
    free(cut.branches.items);
    return 0;
}
