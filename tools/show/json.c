#include <inttypes.h>

#include "base/quote.h"
#include "label.h"
#include "view.h"

/* Starts an item of an array, on a line of its own. */
static void next_item(pg_buffer *out)
{
    pg_buffer_text(out, pg_vec_last(out) == '[' ? "\n  " : ",\n  ");
}

static void start_array(const char *name, pg_buffer *out)
{
    pg_buffer_printf(out, ",\n \"%s\": [", name);
}

static const char *boolean(bool value)
{
    return value ? "true" : "false";
}

static void print_summary(const struct view *view, pg_buffer *out)
{
    const struct pg_summary *summary = &view->summary;
    struct pg_profile_kind kind = view->profile.kind;
    pg_buffer_printf(
        out, ",\n \"kind\": {\"contexts\": %s, \"probes\": %s, \"preinlined\": %s, \"flow_sensitive\": %s}",
        boolean(kind.contexts), boolean(kind.probes), boolean(kind.preinlined), boolean(kind.flow_sensitive));
    pg_buffer_printf(out,
                     ",\n \"summary\": {\"functions\": %zu, \"contexts\": %zu, \"samples\": %" PRIu64
                     ", \"counts\": %" PRIu64 ", \"total_count\": %" PRIu64 ", \"max_count\": %" PRIu64
                     ", \"max_head\": %" PRIu64 ", \"hot_count\": %" PRIu64 ", \"cold_count\": %" PRIu64 "}",
                     view->function_count, view->context_count, view->functions.samples, summary->counts,
                     summary->total, summary->max, summary->max_head, pg_summary_threshold(summary, PG_SUMMARY_HOT),
                     pg_summary_threshold(summary, PG_SUMMARY_COLD));
    start_array("cutoffs", out);
    for (const struct pg_cutoff *at = summary->cutoffs; at < summary->cutoffs + PG_CUTOFF_COUNT; at++) {
        next_item(out);
        pg_buffer_printf(out, "{\"cutoff\": %" PRIu32 ", \"counts\": %" PRIu64 ", \"least\": %" PRIu64 "}", at->cutoff,
                         at->counts, at->least);
    }
    pg_vec_push(out, ']');
}

static void print_ranking(const struct view *view, const struct pg_ranking *ranking, unsigned flags, pg_buffer *out)
{
    start_array(flags & PG_LABEL_CONTEXT ? "contexts" : "functions", out);
    PG_EACH (row, &ranking->rows) {
        next_item(out);
        pg_buffer_printf(out, "{\"samples\": %" PRIu64 ", \"head\": %" PRIu64 ", ", row->samples, row->head);
        put_json_label(out, &view->profile, row->node, flags);
        pg_vec_push(out, '}');
    }
    pg_vec_push(out, ']');
}

static void start_located(pg_location location, uint64_t count, pg_buffer *out)
{
    next_item(out);
    pg_buffer_printf(out, "  {\"line\": %" PRIu32 ", \"discriminator\": %" PRIu32 ", \"samples\": %" PRIu64 ", ",
                     pg_location_line(location), pg_location_discriminator(location), count);
}

static void print_lines(struct view *view, const struct pg_outline_entry *entry, pg_buffer *out)
{
    const struct pg_node *node = entry->node;
    pg_vec_push(out, '{');
    put_json_label(out, &view->profile, node, PG_LABEL_CONTEXT);
    pg_buffer_printf(out, ", \"total\": %" PRIu64 ", \"head\": %" PRIu64 ", \"checksum\": %" PRIu64 ", \"lines\": [",
                     node->total, node->head, node->checksum);
    uint32_t next_call = 0;
    PG_EACH (line, &node->lines) {
        start_located(line->location, line->count, out);
        pg_buffer_text(out, "\"calls\": [");
        pg_outline_take_targets(&view->outline, node, line->location, &next_call);
        PG_EACH (call, &view->outline.targets) {
            pg_buffer_printf(out, "%s{\"samples\": %" PRIu64 ", ", call == view->outline.targets.items ? "" : ", ",
                             call->count);
            put_json_label(out, &view->profile, &(struct pg_node){.name = call->name}, 0);
            pg_vec_push(out, '}');
        }
        pg_buffer_text(out, "]}");
    }
    pg_buffer_text(out, "], \"inlinees\": [");
    for (const struct pg_outline_entry *inlinee = entry; pg_next_inlinee(&view->outline, entry, &inlinee);) {
        start_located(inlinee->node->site, inlinee->node->total, out);
        put_json_label(out, &view->profile, inlinee->node, 0);
        pg_vec_push(out, '}');
    }
    pg_buffer_text(out, "]}");
}

static void print_sections(const struct view *view, pg_buffer *out)
{
    start_array("sections", out);
    PG_EACH (section, &view->file.sections) {
        next_item(out);
        pg_buffer_printf(out, "{\"name\": \"%s\", \"offset\": %" PRIu64 ", \"size\": %" PRIu64 ", \"flags\": [",
                         pg_profile_section_name(section->type), section->offset, section->size);
        const char *flag;
        for (size_t i = 0; (flag = pg_profile_section_flag(section, i)); i++)
            pg_buffer_printf(out, "%s\"%s\"", i ? ", " : "", flag);
        pg_buffer_text(out, "]}");
    }
    pg_vec_push(out, ']');
}

void print_json(struct view *view, pg_buffer *out)
{
    pg_buffer_printf(out, "{\"format\": \"%s\"", view->file.format);
    print_summary(view, out);
    print_ranking(view, &view->functions, 0, out);
    print_ranking(view, &view->contexts, PG_LABEL_CONTEXT, out);
    print_sections(view, out);
    if (view->selected.count) {
        start_array("selected", out);
        PG_EACH (selected, &view->selected) {
            next_item(out);
            print_lines(view, &view->outline.entries.items[selected->value], out);
        }
        pg_vec_push(out, ']');
    }
    if (view->symbols) {
        start_array("symbols", out);
        PG_EACH (id, &view->profile.symbols) {
            next_item(out);
            pg_buffer_json(out, pg_names_text(&view->profile.names, *id));
        }
        pg_vec_push(out, ']');
    }
    pg_buffer_text(out, "}\n");
}
