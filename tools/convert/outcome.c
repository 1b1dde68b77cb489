#include "outcome.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "../messages.h"
#include "advice.h"
#include "base/output.h"
#include "base/quote.h"
#include "collect/sample_ledger.h"
#include "sampled_files.h"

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

static void say_weights(const struct product *product)
{
    const struct pg_ledgers *ledgers = &product->verdict.generated.ledgers;
    if (ledgers->ranges.read)
        say_ledger(product->verdict.binary, &ledgers->ranges, "ranges between branches", "kept");

    /* A call that became an inlinee is still in the profile, so that alone is not worth a line. */
    if (pg_ledger_dropped(&ledgers->counts) > ledgers->counts.dropped[PG_DROP_INLINED_CALL])
        say_ledger(product->verdict.binary, &ledgers->counts, "counts made", "kept");
}

static void say_samples(const struct outcome *outcome, const struct product *product)
{
    struct pg_ledger samples = pg_sample_ledger(outcome->collection, &product->samples);
    say_ledger(product->verdict.binary, &samples, "samples read", "used");
    const struct pg_walk_stats *walk = &product->samples.walk;
    if (outcome->settings->show_details)
        say("%" PRIu64 " branches, %" PRIu64 " of them off the binary's branch instructions\n%" PRIu64
            " ranges, %" PRIu64 " of them impossible and left out",
            walk->branches, walk->misplaced, walk->ranges, walk->bogus_ranges);
    if (outcome->settings->show_details && product->verdict.generated.with_contexts)
        say("%" PRIu64 " calls, %" PRIu64 " of them not on the call stack", walk->calls, walk->unmatched_calls);
}

static void say_product(const struct outcome *outcome, const struct product *product)
{
    bool piped = strcmp(product->path, "-") == 0;
    const char *where = piped ? "standard output" : product->path;
    if (outcome->settings->recordings.count)
        say_samples(outcome, product);
    say_weights(product);
    if (outcome->settings->skip_symbolization) {
        say("wrote unsymbolized counters to %s", where);
        return;
    }
    PG_AUTO_FREE char *contexts = pg_format(" from %" PRIu64 " contexts", product->verdict.generated.contexts);
    say("wrote a %s profile by %s to %s: %" PRIu64 " functions%s",
        product->verdict.generated.with_contexts ? "context-sensitive" : "flat",
        product->verdict.kind.probes ? "probes" : "lines", where, product->verdict.functions,
        product->verdict.generated.with_contexts ? contexts : "");
    say_advice(&product->verdict, &outcome->settings->write, piped ? "FILE" : product->path);
}

void outcome_say(const struct outcome *outcome)
{
    sampled_files_say(outcome->collection);
    PG_EACH (product, &outcome->products)
        say_product(outcome, product);
    if (outcome->collection->offsets_seen && pg_collection_has_stacks(outcome->collection))
        say("this perf prints call stacks as offsets into unnamed files; --perfdata is more exact");
}

static void put_dropped(const struct pg_ledger *ledger, enum pg_ledger_unit unit, pg_buffer *out)
{
    const char *separator = "{";
    for (int reason = 0; reason < PG_DROP_REASON_COUNT; reason++) {
        if (pg_drop_descriptions[reason].unit != unit)
            continue;
        pg_buffer_printf(out, "%s\"%s\": %" PRIu64, separator, pg_drop_descriptions[reason].key,
                         ledger->dropped[reason]);
        separator = ", ";
    }
    pg_buffer_text(out, "}");
}

static void put_ledger(const char *name, const struct pg_ledger *ledger, enum pg_ledger_unit unit, pg_buffer *out)
{
    pg_buffer_printf(out, ",\n     \"%s_read\": %" PRIu64 ", \"%s_kept\": %" PRIu64 ", \"%s_dropped\": ", name,
                     ledger->read, name, ledger->kept, name);
    put_dropped(ledger, unit, out);
}

static void put_product(const struct outcome *outcome, const struct product *product, pg_buffer *out)
{
    struct pg_ledger samples = pg_sample_ledger(outcome->collection, &product->samples);
    pg_buffer_text(out, "    {\"binary\": ");
    pg_buffer_json(out, pg_str_of(product->verdict.binary));
    pg_buffer_text(out, ", \"output\": ");
    pg_buffer_json(out, pg_str_of(product->path));
    pg_buffer_printf(out,
                     ", \"output_bytes\": %zu,\n     \"functions\": %" PRIu64 ", \"contexts\": %" PRIu64
                     ", \"density\": %.1f, \"samples_used\": %" PRIu64 ",\n     \"samples_dropped\": ",
                     product->bytes.count, product->verdict.functions, product->verdict.generated.contexts,
                     product->verdict.density, product->samples.used);
    put_dropped(&samples, PG_UNIT_SAMPLES, out);
    put_ledger("ranges", &product->verdict.generated.ledgers.ranges, PG_UNIT_RANGES, out);
    put_ledger("counts", &product->verdict.generated.ledgers.counts, PG_UNIT_COUNTS, out);
    pg_buffer_text(out, product == &pg_vec_last(&outcome->products) ? "}\n" : "},\n");
}

struct pg_error *outcome_write_stats(const struct outcome *outcome)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    PG_AUTO_FREE pg_buffer out = {0};
    pg_buffer_printf(
        &out,
        "{\n  \"seconds\": %.3f,\n  \"peak_memory_bytes\": %ld,\n  \"threads\": %u,\n  \"input_bytes\": %" PRIu64
        ",\n  \"samples_read\": %" PRIu64 ",\n  \"records_lost\": %" PRIu64 ",\n  \"warnings\": [",
        outcome->seconds, usage.ru_maxrss * 1024, outcome->settings->generate.threads, outcome->collection->stats.bytes,
        pg_sample_ledger(outcome->collection, &(struct pg_unwind_stats){0}).read, outcome->collection->stats.lost);
    PG_EACH (warning, &outcome->warnings) {
        pg_buffer_text(&out, warning == outcome->warnings.items ? "" : ", ");
        PG_AUTO_FREE char *text = message_with_hint(*warning);
        pg_buffer_json(&out, pg_str_of(text));
    }
    pg_buffer_text(&out, "],\n");
    sampled_files_put(outcome->collection, &out);
    pg_buffer_text(&out, "  \"profiles\": [\n");
    PG_EACH (product, &outcome->products)
        put_product(outcome, product, &out);
    pg_buffer_text(&out, "  ]\n}\n");
    return pg_output_write(outcome->settings->stats, pg_buffer_str(&out));
}

void outcome_deinit(struct outcome *outcome)
{
    PG_EACH (product, &outcome->products) {
        free(product->path);
        free(product->bytes.items);
    }
    free(outcome->products.items);
    pg_warnings_deinit(&outcome->warnings);
}
