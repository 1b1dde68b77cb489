#include "outcome.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "../messages.h"
#include "advice.h"
#include "base/json.h"
#include "base/output.h"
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

static void put_dropped(const char *key, const struct pg_ledger *ledger, enum pg_ledger_unit unit, struct pg_json *json)
{
    pg_json_begin_object(json, key);
    for (int reason = 0; reason < PG_DROP_REASON_COUNT; reason++)
        if (pg_drop_descriptions[reason].unit == unit)
            pg_json_u64(json, pg_drop_descriptions[reason].key, ledger->dropped[reason]);
    pg_json_end_object(json);
}

static void put_ledgers(const struct pg_ledgers *ledgers, struct pg_json *json)
{
    pg_json_new_line(json, 5);
    pg_json_u64(json, "ranges_read", ledgers->ranges.read);
    pg_json_u64(json, "ranges_kept", ledgers->ranges.kept);
    put_dropped("ranges_dropped", &ledgers->ranges, PG_UNIT_RANGES, json);
    pg_json_new_line(json, 5);
    pg_json_u64(json, "counts_read", ledgers->counts.read);
    pg_json_u64(json, "counts_kept", ledgers->counts.kept);
    put_dropped("counts_dropped", &ledgers->counts, PG_UNIT_COUNTS, json);
}

static void put_product(const struct outcome *outcome, const struct product *product, struct pg_json *json)
{
    struct pg_ledger samples = pg_sample_ledger(outcome->collection, &product->samples);
    pg_json_new_line(json, 4);
    pg_json_begin_object(json, NULL);
    pg_json_text(json, "binary", product->verdict.binary);
    pg_json_text(json, "output", product->path);
    pg_json_u64(json, "output_bytes", product->bytes.count);
    pg_json_new_line(json, 5);
    pg_json_u64(json, "functions", product->verdict.functions);
    pg_json_u64(json, "contexts", product->verdict.generated.contexts);
    pg_json_fixed(json, "density", product->verdict.density, 1);
    pg_json_u64(json, "samples_used", product->samples.used);
    pg_json_new_line(json, 5);
    put_dropped("samples_dropped", &samples, PG_UNIT_SAMPLES, json);
    put_ledgers(&product->verdict.generated.ledgers, json);
    pg_json_end_object(json);
}

static void put_number_line(struct pg_json *json, const char *key, uint64_t value)
{
    pg_json_new_line(json, 2);
    pg_json_u64(json, key, value);
}

struct pg_error *outcome_write_stats(const struct outcome *outcome)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    PG_AUTO_FREE pg_buffer out = {0};
    struct pg_json json = {.out = &out};
    pg_json_begin_object(&json, NULL);
    pg_json_new_line(&json, 2);
    pg_json_fixed(&json, "seconds", outcome->seconds, 3);
    put_number_line(&json, "peak_memory_bytes", (uint64_t)usage.ru_maxrss * 1024);
    put_number_line(&json, "threads", outcome->settings->generate.threads);
    put_number_line(&json, "input_bytes", outcome->collection->stats.bytes);
    put_number_line(&json, "samples_read", pg_sample_ledger(outcome->collection, &(struct pg_unwind_stats){0}).read);
    put_number_line(&json, "records_lost", outcome->collection->stats.lost);
    pg_json_new_line(&json, 2);
    pg_json_begin_array(&json, "warnings");
    PG_EACH (warning, &outcome->warnings) {
        PG_AUTO_FREE char *text = message_with_hint(*warning);
        pg_json_text(&json, NULL, text);
    }
    pg_json_end_array(&json);
    sampled_files_put(outcome->collection, &json);
    pg_json_new_line(&json, 2);
    pg_json_begin_array(&json, "profiles");
    PG_EACH (product, &outcome->products)
        put_product(outcome, product, &json);
    pg_json_new_line(&json, 2);
    pg_json_end_array(&json);
    pg_json_new_line(&json, 0);
    pg_json_end_object(&json);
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
