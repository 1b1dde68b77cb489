#include <inttypes.h>

#include "base/quote.h"
#include "report/listing.h"

/* The files in page/, which embed.sh turns into arrays. */
extern const unsigned char pg_page_markup[], pg_page_style[], pg_page_script[];

static void put_side(const struct pg_report *report, const struct pg_report_order *order, size_t index, pg_buffer *out)
{
    const struct pg_report_side *side = &report->sides[index];
    pg_buffer_text(out, index ? ",{\"path\":" : "{\"path\":");
    pg_buffer_json(out, pg_str_of(side->path));
    pg_buffer_printf(out, ",\"probes\":%d,\"density\":%.17g,\"entries\":[", side->kind.probes, side->density);
    PG_EACH (function, &order->functions) {
        pg_buffer_text(out, function == order->functions.items ? "" : ",");
        pg_buffer_decimal(out, report->functions.items[*function].entries[index]);
    }
    pg_buffer_text(out, "],\"self\":[");
    PG_EACH (context, &order->contexts) {
        pg_buffer_text(out, context == order->contexts.items ? "" : ",");
        pg_buffer_decimal(out, report->contexts.items[*context].self[index]);
    }
    pg_buffer_text(out, "]}");
}

/* `tree` holds the depth and the function of each context in turn. */
static void put_json(struct pg_report *report, pg_buffer *out)
{
    PG_AUTO_REPORT_ORDER struct pg_report_order order;
    pg_report_arrange(report, &order);
    pg_buffer_printf(out, "{\"wantedDensity\":%d,\"names\":[", PG_DENSITY_THRESHOLD);
    PG_EACH (function, &order.functions) {
        pg_buffer_text(out, function == order.functions.items ? "" : ",");
        pg_buffer_json(out, pg_names_text(&report->texts, report->functions.items[*function].name));
    }
    pg_buffer_text(out, "],\"tree\":[");
    PG_EACH (index, &order.contexts) {
        const struct pg_report_context *context = &report->contexts.items[*index];
        pg_buffer_printf(out, "%s%" PRIu32 ",%" PRIu32, index == order.contexts.items ? "" : ",", context->depth,
                         order.ranks.items[context->function]);
    }
    pg_buffer_text(out, "],\"sides\":[");
    for (size_t side = 0; side < report->side_count; side++)
        put_side(report, &order, side, out);
    pg_buffer_text(out, "],\"listings\":");
    pg_report_listings(report, &order, out);
    pg_buffer_text(out, "}");
}

/* Without a "<", no text can end the script element that holds the data, or start a comment in it. */
static void put_data(struct pg_report *report, pg_buffer *out)
{
    PG_AUTO_FREE pg_buffer json = {0};
    put_json(report, &json);
    for (struct pg_str rest = pg_buffer_str(&json); rest.size;) {
        pg_buffer_put(out, pg_str_cut(&rest, "<"));
        pg_buffer_text(out, rest.size ? "\\u003c" : "");
    }
}

void pg_report_page(struct pg_report *report, pg_buffer *out)
{
    struct pg_str markup = pg_str_of((const char *)pg_page_markup);
    pg_buffer_put(out, pg_str_cut(&markup, "@STYLE@"));
    pg_buffer_text(out, (const char *)pg_page_style);
    pg_buffer_put(out, pg_str_cut(&markup, "@DATA@"));
    put_data(report, out);
    pg_buffer_put(out, pg_str_cut(&markup, "@SCRIPT@"));
    pg_buffer_text(out, (const char *)pg_page_script);
    pg_buffer_put(out, markup);
}
