#include "stats.h"

#include <sys/resource.h>

#include "../messages.h"
#include "base/json.h"
#include "builds.h"
#include "collect/sample_ledger.h"
#include "os/output.h"

static void put_sampled_files(const struct pg_collection *collection, struct pg_json *json)
{
    if (!collection->options.all_binaries)
        return;
    pg_json_new_line(json, 2);
    pg_json_begin_array(json, "sampled_files");
    PG_EACH (file, &collection->sampled_files) {
        pg_json_new_line(json, 4);
        pg_json_begin_object(json, NULL);
        pg_json_text(json, "path", file->path);
        pg_json_u64(json, "samples", file->samples);
        pg_json_bool(json, "debug_info", file->has_debug_info);
        pg_json_text(json, "status", pg_file_status_text(file->status).key);
        pg_json_end_object(json);
    }
    pg_json_new_line(json, 2);
    pg_json_end_array(json);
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

static void put_product(const struct pg_product *product, struct pg_json *json)
{
    pg_json_new_line(json, 4);
    pg_json_begin_object(json, NULL);
    pg_json_text(json, "binary", product->binary);
    pg_json_text(json, "output", product->path);
    pg_json_u64(json, "output_bytes", product->bytes.count);
    pg_json_new_line(json, 5);
    pg_json_u64(json, "functions", product->review.functions);
    pg_json_u64(json, "contexts", product->generated.contexts);
    pg_json_fixed(json, "density", product->review.density, 1);
    if (product->review.stability.counts)
        pg_json_fixed(json, "stability", pg_stability_share(product->review.stability), 4);
    if (product->generated.vtable_loads)
        pg_json_u64(json, "vtable_loads", product->generated.vtable_loads);
    pg_json_u64(json, "samples_used", product->samples.used);
    pg_json_new_line(json, 5);
    put_dropped("samples_dropped", &product->generated.ledgers.samples, PG_UNIT_SAMPLES, json);
    put_ledgers(&product->generated.ledgers, json);
    pg_json_end_object(json);
}

static void put_number_line(struct pg_json *json, const char *key, uint64_t value)
{
    pg_json_new_line(json, 2);
    pg_json_u64(json, key, value);
}

static void put_phases(const struct pg_phase_timer *timer, struct pg_json *json)
{
    pg_json_new_line(json, 2);
    pg_json_begin_array(json, "phases");
    PG_EACH (phase, timer) {
        pg_json_new_line(json, 4);
        pg_json_begin_object(json, NULL);
        pg_json_text(json, "name", phase->name);
        pg_json_fixed(json, "wall_seconds", phase->wall_seconds, 6);
        pg_json_fixed(json, "cpu_seconds", phase->cpu_seconds, 6);
        pg_json_end_object(json);
    }
    pg_json_new_line(json, 2);
    pg_json_end_array(json);
}

static double total_seconds(const struct pg_phase_timer *timer)
{
    double seconds = 0;
    PG_EACH (phase, timer)
        seconds += phase->wall_seconds;
    return seconds;
}

struct pg_error *write_stats(const struct pg_conversion *conversion, const struct pg_phase_timer *timer,
                             const char *path)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    PG_AUTO_FREE pg_buffer out = {0};
    struct pg_json json = {.out = &out};
    pg_json_begin_object(&json, NULL);
    pg_json_new_line(&json, 2);
    pg_json_fixed(&json, "seconds", total_seconds(timer), 3);
    put_number_line(&json, "peak_memory_bytes", (uint64_t)usage.ru_maxrss * 1024);
    put_number_line(&json, "threads", conversion->request->threads);
    put_number_line(&json, "input_bytes", conversion->collection.stats.bytes);
    uint64_t samples = pg_samples_read(conversion->collection.samples, &conversion->collection.stats);
    PG_EACH (sum, &conversion->stored.sums)
        pg_count_add(&samples, sum->samples);
    put_number_line(&json, "samples_read", samples);
    put_number_line(&json, "records_lost", conversion->collection.stats.lost);
    put_number_line(&json, "records_broken", conversion->collection.stats.broken_records);
    pg_json_new_line(&json, 2);
    pg_json_begin_array(&json, "warnings");
    PG_EACH (warning, &conversion->warnings) {
        PG_AUTO_FREE char *text = message_with_hint(*warning);
        pg_json_text(&json, NULL, text);
    }
    pg_json_end_array(&json);
    put_sampled_files(&conversion->collection, &json);
    put_builds(conversion, &json);
    pg_json_new_line(&json, 2);
    pg_json_begin_array(&json, "profiles");
    PG_EACH (product, &conversion->products)
        put_product(product, &json);
    pg_json_new_line(&json, 2);
    pg_json_end_array(&json);
    put_phases(timer, &json);
    pg_json_new_line(&json, 0);
    pg_json_end_object(&json);
    return pg_output_write(path, pg_buffer_str(&out));
}
