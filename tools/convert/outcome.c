#include "outcome.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "../messages.h"
#include "base/output.h"
#include "base/quote.h"

enum { REASON_COUNT = 6 };

struct account {
    uint64_t read;
    struct {
        const char *key, *words;
        uint64_t count;
    } dropped[REASON_COUNT];
};

static struct account account_of(const struct outcome *outcome, const struct pg_unwind_stats *own)
{
    const struct pg_recording_stats *all = &outcome->collection->stats;
    uint64_t given = outcome->collection->samples, touching = own->used + own->in_prolog + own->without_stack;
    return (struct account){given + all->without_branches + all->other_process + all->other_event,
                            {
                                {"outside_binary", "outside the binary", given - PG_MIN(touching, given)},
                                {"entry_or_exit", "at a function's entry or exit", own->in_prolog},
                                {"no_call_stack", "without a call stack", own->without_stack},
                                {"no_branches", "without branches", all->without_branches},
                                {"other_process", "of other processes", all->other_process},
                                {"other_event", "of other events", all->other_event},
                            }};
}

static void say_samples(const struct outcome *outcome, const struct product *product)
{
    struct account account = account_of(outcome, &product->samples);
    PG_AUTO_FREE pg_buffer dropped = {0};
    for (size_t i = 0; i < REASON_COUNT; i++)
        if (account.dropped[i].count)
            pg_buffer_printf(&dropped, "%s %" PRIu64 " %s", dropped.count ? "," : "; dropped", account.dropped[i].count,
                             account.dropped[i].words);
    say("%s: %" PRIu64 " samples read, %" PRIu64 " used%.*s", product->verdict.binary, account.read,
        product->samples.used, PG_STR_ARGS(pg_buffer_str(&dropped)));
    const struct pg_walk_stats *walk = &product->samples.walk;
    if (outcome->settings->show_details)
        say("%" PRIu64 " branches, %" PRIu64 " of them off the binary's branch instructions\n%" PRIu64
            " ranges, %" PRIu64 " of them impossible and left out",
            walk->branches, walk->misplaced, walk->ranges, walk->bogus_ranges);
    if (outcome->settings->show_details && product->verdict.generated.with_contexts)
        say("%" PRIu64 " calls, %" PRIu64 " of them not on the call stack", walk->calls, walk->unmatched_calls);
}

static void say_compiler_flags(const struct outcome *outcome, const struct product *product, const char *path)
{
    if (outcome->settings->write.format == PG_FORMAT_GCC) {
        say("use it with: gcc -O2 -g -fauto-profile=%s", path);
        return;
    }
    say("use it with: clang -O2 %s%s%s -fprofile-sample-use=%s",
        product->verdict.kind.probes ? "-fpseudo-probe-for-profiling" : "-gline-tables-only -fdebug-info-for-profiling",
        product->verdict.unique_names ? " -funique-internal-linkage-names" : "",
        product->verdict.kind.flow_sensitive ? " -mllvm -enable-fs-discriminator" : "", path);
}

static void say_product(const struct outcome *outcome, const struct product *product)
{
    bool piped = strcmp(product->path, "-") == 0;
    const char *where = piped ? "standard output" : product->path;
    if (outcome->settings->recordings.count)
        say_samples(outcome, product);
    if (outcome->settings->skip_symbolization) {
        say("wrote unsymbolized counters to %s", where);
        return;
    }
    PG_AUTO_FREE char *contexts = pg_format(" from %" PRIu64 " contexts", product->verdict.generated.contexts);
    say("wrote a %s profile by %s to %s: %" PRIu64 " functions%s",
        product->verdict.generated.with_contexts ? "context-sensitive" : "flat",
        product->verdict.kind.probes ? "probes" : "lines", where, product->verdict.functions,
        product->verdict.generated.with_contexts ? contexts : "");
    say_compiler_flags(outcome, product, piped ? "FILE" : product->path);
}

void outcome_say(const struct outcome *outcome)
{
    PG_EACH (product, &outcome->products)
        say_product(outcome, product);
    if (outcome->collection->offsets_seen && pg_collection_has_stacks(outcome->collection))
        say("this perf prints call stacks as offsets into unnamed files; --perfdata is more exact");
}

static void put_product(const struct outcome *outcome, const struct product *product, pg_buffer *out)
{
    struct account account = account_of(outcome, &product->samples);
    pg_buffer_text(out, "    {\"binary\": ");
    pg_buffer_json(out, pg_str_of(product->verdict.binary));
    pg_buffer_text(out, ", \"output\": ");
    pg_buffer_json(out, pg_str_of(product->path));
    pg_buffer_printf(out,
                     ", \"output_bytes\": %zu,\n     \"functions\": %" PRIu64 ", \"contexts\": %" PRIu64
                     ", \"density\": %.1f, \"samples_used\": %" PRIu64 ",\n     \"samples_dropped\": {",
                     product->bytes.count, product->verdict.functions, product->verdict.generated.contexts,
                     product->verdict.density, product->samples.used);
    for (size_t i = 0; i < REASON_COUNT; i++)
        pg_buffer_printf(out, "%s\"%s\": %" PRIu64, i ? ", " : "", account.dropped[i].key, account.dropped[i].count);
    pg_buffer_text(out, product == &pg_vec_last(&outcome->products) ? "}}\n" : "}},\n");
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
        account_of(outcome, &(struct pg_unwind_stats){0}).read, outcome->collection->stats.lost);
    PG_EACH (warning, &outcome->warnings) {
        pg_buffer_text(&out, warning == outcome->warnings.items ? "" : ", ");
        pg_buffer_json(&out, pg_str_of(*warning));
    }
    pg_buffer_text(&out, "],\n  \"profiles\": [\n");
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
