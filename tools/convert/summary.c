#include "summary.h"

#include <inttypes.h>

#include "../messages.h"
#include "advice.h"

enum { MAX_LISTED = 20 };

static void say_sampled_files(const struct pg_collection *collection)
{
    const pg_sampled_files *files = &collection->sampled_files;
    if (!files->count)
        return;
    PG_AUTO_FREE pg_buffer lines = {0};
    for (const struct pg_sampled_file *file = files->items; file < files->items + PG_MIN(files->count, MAX_LISTED);
         file++) {
        pg_buffer_printf(&lines, "\n%5.1f%% %10" PRIu64 "  %s",
                         100 * (double)file->samples / (double)collection->samples, file->samples, file->path);
        const char *cause = pg_file_status_text(file->status).cause;
        if (cause)
            pg_buffer_printf(&lines, " (%s)", cause);
    }
    if (files->count > MAX_LISTED)
        pg_buffer_printf(&lines, "\nand %zu more files, which --stats lists", files->count - MAX_LISTED);
    say("the samples fell in:%.*s", PG_STR_ARGS(pg_buffer_str(&lines)));
}

/* `read` and `kept` are the words that follow those two amounts. */
static void say_ledger(const char *binary, const struct pg_ledger *ledger, const char *read, const char *kept)
{
    PG_AUTO_FREE pg_buffer dropped = {0};
    for (int reason = 0; reason < PG_DROP_REASON_COUNT; reason++)
        if (ledger->dropped[reason])
            pg_buffer_printf(&dropped, "%s %" PRIu64 " %s", dropped.count ? "," : "; dropped", ledger->dropped[reason],
                             pg_drop_descriptions[reason].words);
    say("%s: %" PRIu64 " %s, %" PRIu64 " %s%.*s", binary, ledger->read, read, ledger->kept, kept,
        PG_STR_ARGS(pg_buffer_str(&dropped)));
}

static void say_weights(const struct pg_product *product, bool are_inferred)
{
    const struct pg_ledgers *ledgers = &product->generated.ledgers;
    if (ledgers->ranges.read)
        say_ledger(product->binary, &ledgers->ranges, are_inferred ? "ranges inferred" : "ranges between branches",
                   "kept");

    /* A call that became an inlinee is still in the profile, so that alone is not worth a line. */
    if (pg_ledger_dropped(&ledgers->counts) > ledgers->counts.dropped[PG_DROP_INLINED_CALL])
        say_ledger(product->binary, &ledgers->counts, "counts made", "kept");
}

static void say_samples(const struct pg_product *product, bool with_details)
{
    say_ledger(product->binary, &product->generated.ledgers.samples, "samples read", "used");
    const struct pg_walk_stats *walk = &product->samples.walk;
    if (with_details)
        say("%" PRIu64 " branches, %" PRIu64 " of them off the binary's branch instructions\n%" PRIu64
            " ranges, %" PRIu64 " of them impossible and left out",
            walk->branches, walk->misplaced, walk->ranges, walk->bogus_ranges);
    if (with_details && product->generated.with_contexts)
        say("%" PRIu64 " calls, %" PRIu64 " of them not on the call stack", walk->calls, walk->unmatched_calls);
}

static void say_layout(const struct pg_request *request, const struct pg_product *product, const char *where,
                       const char *path)
{
    if (request->write.format == PG_FORMAT_BOLT)
        say("wrote BOLT's pre-aggregated traces to %s", where);
    else
        say("wrote Propeller's clusters to %s%s%s: %" PRIu64 " functions", where,
            request->symbol_order ? " and the order of symbols to " : "", request->symbol_order ?: "",
            product->review.functions);
    say_layout_advice(product, request, path);
}

static void say_product(const struct pg_request *request, const struct pg_product *product, bool with_details)
{
    bool piped = strcmp(product->path, "-") == 0;
    const char *where = piped ? "standard output" : product->path;
    if (request->recordings.count)
        say_samples(product, with_details);
    if (request->accesses.count)
        say("%s: %" PRIu64 " samples of data accesses read one of its vtables", product->binary,
            product->generated.vtable_loads);
    say_weights(product, request->only_addresses);
    if (product->is_combined)
        return;
    if (pg_request_format(request)->is_layout) {
        say_layout(request, product, where, piped ? "FILE" : product->path);
        return;
    }
    if (pg_request_format(request)->encode_counters) {
        say("wrote unsymbolized counters to %s", where);
        return;
    }
    PG_AUTO_FREE char *contexts = pg_format(" from %" PRIu64 " contexts", product->generated.contexts);
    say("wrote a %s profile by %s to %s: %" PRIu64 " functions%s",
        product->generated.with_contexts ? "context-sensitive" : "flat",
        product->review.kind.probes ? "probes" : "lines", where, product->review.functions,
        product->generated.with_contexts ? contexts : "");
    say_advice(product, &request->write, piped ? "FILE" : product->path);
}

void say_conversion(const struct pg_conversion *conversion, bool with_details)
{
    say_sampled_files(&conversion->collection);
    PG_EACH (product, &conversion->products)
        say_product(conversion->request, product, with_details);
    if (conversion->collection.offsets_seen && pg_collection_has_stacks(&conversion->collection))
        say("this perf prints call stacks as offsets into unnamed files; --perfdata is more exact");
}
