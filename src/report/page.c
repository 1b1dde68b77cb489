#include "base/short_name.h"
#include "report/listing.h"

/* The files in page/, which embed.sh turns into arrays. */
extern const unsigned char pg_page_markup[], pg_page_style[], pg_page_script[];

static void put_side(const struct pg_report *report, const struct pg_report_order *order, size_t index,
                     struct pg_json *json)
{
    const struct pg_report_side *side = &report->sides[index];
    pg_json_begin_object(json, NULL);
    pg_json_text(json, "path", side->path);
    pg_json_u64(json, "probes", side->kind.probes);
    pg_json_double(json, "density", side->density);
    pg_json_begin_array(json, "entries");
    PG_EACH (function, &order->functions)
        pg_json_u64(json, NULL, report->functions.items[*function].entries[index]);
    pg_json_end_array(json);
    pg_json_begin_array(json, "self");
    PG_EACH (context, &order->contexts)
        pg_json_u64(json, NULL, report->contexts.items[*context].self[index]);
    pg_json_end_array(json);
    pg_json_end_object(json);
}

/* For each function, the parts of a short form of its name. There are none if that would only repeat the name. */
static void put_short_names(const struct pg_report *report, const struct pg_report_order *order, const char *key,
                            enum pg_short_form form, struct pg_json *json)
{
    PG_AUTO_SHORT_NAME struct pg_short_name name = {0};
    pg_json_begin_array(json, key);
    PG_EACH (function, &order->functions) {
        struct pg_str whole = pg_names_text(&report->strings, report->functions.items[*function].name);
        pg_short_name_make(&name, whole, form);
        bool repeats_whole = pg_str_equal(pg_short_name_part(&name, 0), whole);
        pg_json_begin_array(json, NULL);
        for (size_t part = 0; !repeats_whole && part < name.starts.count; part++)
            pg_json_string(json, NULL, pg_short_name_part(&name, part));
        pg_json_end_array(json);
    }
    pg_json_end_array(json);
}

/* The page's URL names a function by its key, which unlike its index is the same in every report. */
static void put_functions(const struct pg_report *report, const struct pg_report_order *order, struct pg_json *json)
{
    pg_json_begin_array(json, "names");
    PG_EACH (function, &order->functions)
        pg_json_string(json, NULL, pg_names_text(&report->strings, report->functions.items[*function].name));
    pg_json_end_array(json);
    pg_json_begin_array(json, "mangledNames"); /* [function, name], only where the name differs when demangled */
    for (size_t rank = 0; rank < order->functions.count; rank++) {
        const struct pg_report_function *function = &report->functions.items[order->functions.items[rank]];
        if (!function->mangled_name || function->mangled_name == function->name)
            continue;
        pg_json_begin_array(json, NULL);
        pg_json_u64(json, NULL, rank);
        pg_json_string(json, NULL, pg_names_text(&report->strings, function->mangled_name));
        pg_json_end_array(json);
    }
    pg_json_end_array(json);
    put_short_names(report, order, "foldedNames", PG_SHORT_FOLDED, json);
    put_short_names(report, order, "bareNames", PG_SHORT_BARE, json);
    pg_json_begin_array(json, "keys");
    PG_EACH (function, &order->functions)
        pg_json_u64(json, NULL, (uint32_t)report->functions.items[*function].guid);
    pg_json_end_array(json);
}

/* `tree` holds the depth and the function of each context in turn. */
static void put_data(struct pg_report *report, pg_buffer *out, struct pg_missing_sources *missing)
{
    PG_AUTO_REPORT_ORDER struct pg_report_order order;
    pg_report_arrange(report, &order);
    struct pg_json json = {.out = out, .in_html = true};
    pg_json_begin_object(&json, NULL);
    pg_json_text(&json, "binary", report->binary_path ? report->binary_path : "");
    put_functions(report, &order, &json);
    pg_json_begin_array(&json, "tree");
    PG_EACH (index, &order.contexts) {
        const struct pg_report_context *context = &report->contexts.items[*index];
        pg_json_u64(&json, NULL, context->depth);
        pg_json_u64(&json, NULL, order.ranks.items[context->function]);
    }
    pg_json_end_array(&json);
    pg_json_begin_array(&json, "sides");
    for (size_t side = 0; side < report->side_count; side++)
        put_side(report, &order, side, &json);
    pg_json_end_array(&json);
    pg_json_begin_array(&json, "listings");
    pg_report_listings(report, &order, &json, missing);
    pg_json_end_array(&json);
    pg_json_end_object(&json);
}

void pg_report_page(struct pg_report *report, pg_buffer *out, struct pg_missing_sources *missing)
{
    struct pg_str markup = pg_str_of((const char *)pg_page_markup);
    pg_buffer_put(out, pg_str_cut(&markup, "@STYLE@"));
    pg_buffer_text(out, (const char *)pg_page_style);
    pg_buffer_put(out, pg_str_cut(&markup, "@DATA@"));
    put_data(report, out, missing);
    pg_buffer_put(out, pg_str_cut(&markup, "@SCRIPT@"));
    pg_buffer_text(out, (const char *)pg_page_script);
    pg_buffer_put(out, markup);
}
