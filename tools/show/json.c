#include "label.h"
#include "view.h"

static void begin_section(struct pg_json *json, const char *key)
{
    pg_json_new_line(json, 1);
    pg_json_begin_array(json, key);
}

static void begin_row(struct pg_json *json)
{
    pg_json_new_line(json, 2);
    pg_json_begin_object(json, NULL);
}

static void print_kind(struct pg_profile_kind kind, struct pg_json *json)
{
    pg_json_new_line(json, 1);
    pg_json_begin_object(json, "kind");
    pg_json_bool(json, "contexts", kind.contexts);
    pg_json_bool(json, "probes", kind.probes);
    pg_json_bool(json, "preinlined", kind.preinlined);
    pg_json_bool(json, "flow_sensitive", kind.flow_sensitive);
    pg_json_end_object(json);
}

static void print_summary(const struct profile_view *view, struct pg_json *json)
{
    const struct pg_summary *summary = &view->summary;
    pg_json_new_line(json, 1);
    pg_json_begin_object(json, "summary");
    pg_json_u64(json, "functions", view->function_count);
    pg_json_u64(json, "contexts", view->context_count);
    pg_json_u64(json, "samples", view->functions.samples);
    pg_json_u64(json, "counts", summary->counts);
    pg_json_u64(json, "total_count", summary->total);
    pg_json_u64(json, "max_count", summary->max);
    pg_json_u64(json, "max_head", summary->max_head);
    pg_json_u64(json, "hot_count", pg_summary_threshold(summary, PG_SUMMARY_HOT));
    pg_json_u64(json, "cold_count", pg_summary_threshold(summary, PG_SUMMARY_COLD));
    pg_json_end_object(json);

    begin_section(json, "cutoffs");
    for (const struct pg_cutoff *at = summary->cutoffs; at < summary->cutoffs + PG_CUTOFF_COUNT; at++) {
        begin_row(json);
        pg_json_u64(json, "cutoff", at->cutoff);
        pg_json_u64(json, "counts", at->counts);
        pg_json_u64(json, "least", at->least);
        pg_json_end_object(json);
    }
    pg_json_end_array(json);
}

static void print_ranking(const struct profile_view *view, const struct pg_ranking *ranking, unsigned flags,
                          struct pg_json *json)
{
    begin_section(json, flags & PG_LABEL_CONTEXT ? "contexts" : "functions");
    PG_EACH (row, &ranking->rows) {
        begin_row(json);
        pg_json_u64(json, "samples", row->samples);
        pg_json_u64(json, "head", row->head);
        put_json_label(json, &view->profile, row->node, flags);
        pg_json_end_object(json);
    }
    pg_json_end_array(json);
}

/* Begins the object of a line, an inlinee or a vtable. */
static void begin_located(pg_location location, uint64_t count, struct pg_json *json)
{
    pg_json_new_line(json, 4);
    pg_json_begin_object(json, NULL);
    pg_json_u64(json, "line", pg_location_line(location));
    pg_json_u64(json, "discriminator", pg_location_discriminator(location));
    pg_json_u64(json, "samples", count);
}

static void print_lines(struct profile_view *view, const struct pg_node *node, struct pg_json *json)
{
    pg_json_begin_array(json, "lines");
    PG_AUTO_FREE pg_call_targets targets = {0};
    uint32_t next_call = 0;
    PG_EACH (line, &node->lines) {
        begin_located(line->location, line->count, json);
        pg_json_begin_array(json, "calls");
        pg_outline_take_targets(&view->outline, node, line->location, &next_call, &targets);
        PG_EACH (call, &targets) {
            pg_json_begin_object(json, NULL);
            pg_json_u64(json, "samples", call->count);
            put_json_label(json, &view->profile, &(struct pg_node){.name = call->name}, 0);
            pg_json_end_object(json);
        }
        pg_json_end_array(json);
        pg_json_end_object(json);
    }
    pg_json_end_array(json);
}

static void print_vtables(struct profile_view *view, const struct pg_node *node, struct pg_json *json)
{
    PG_AUTO_FREE pg_vtable_count_list vtables = {0};
    pg_outline_vtables(&view->outline, node, &vtables);
    pg_json_begin_array(json, "vtables");
    PG_EACH (vtable, &vtables) {
        begin_located(vtable->location, vtable->count, json);
        put_json_label(json, &view->profile, &(struct pg_node){.name = vtable->name}, 0);
        pg_json_end_object(json);
    }
    pg_json_end_array(json);
}

static void print_selected(struct profile_view *view, const struct pg_outline_entry *entry, struct pg_json *json)
{
    const struct pg_node *node = entry->node;
    begin_row(json);
    put_json_label(json, &view->profile, node, PG_LABEL_CONTEXT);
    pg_json_u64(json, "total", node->total);
    pg_json_u64(json, "head", node->head);
    pg_json_u64(json, "checksum", node->checksum);
    print_lines(view, node, json);
    pg_json_begin_array(json, "inlinees");
    for (const struct pg_outline_entry *inlinee = entry; pg_next_inlinee(&view->outline, entry, &inlinee);) {
        begin_located(inlinee->node->site, inlinee->node->total, json);
        put_json_label(json, &view->profile, inlinee->node, 0);
        pg_json_end_object(json);
    }
    pg_json_end_array(json);
    print_vtables(view, node, json);
    pg_json_end_object(json);
}

static void print_sections(const struct profile_view *view, struct pg_json *json)
{
    begin_section(json, "sections");
    PG_EACH (section, &view->file.sections) {
        begin_row(json);
        pg_json_text(json, "name", pg_profile_section_name(section->type));
        pg_json_u64(json, "offset", section->offset);
        pg_json_u64(json, "size", section->size);
        pg_json_begin_array(json, "flags");
        const char *flag;
        for (size_t i = 0; (flag = pg_profile_section_flag(section, i)); i++)
            pg_json_text(json, NULL, flag);
        pg_json_end_array(json);
        pg_json_end_object(json);
    }
    pg_json_end_array(json);
}

void print_json(struct profile_view *view, pg_buffer *out)
{
    struct pg_json json = {.out = out};
    pg_json_begin_object(&json, NULL);
    pg_json_text(&json, "format", view->file.format);
    print_kind(view->profile.kind, &json);
    print_summary(view, &json);
    print_ranking(view, &view->functions, 0, &json);
    print_ranking(view, &view->contexts, PG_LABEL_CONTEXT, &json);
    print_sections(view, &json);
    if (view->selected.count) {
        begin_section(&json, "selected");
        PG_EACH (selected, &view->selected)
            print_selected(view, &view->outline.entries.items[selected->value], &json);
        pg_json_end_array(&json);
    }
    if (view->symbols) {
        begin_section(&json, "symbols");
        PG_EACH (id, &view->profile.symbols) {
            pg_json_new_line(&json, 2);
            pg_json_string(&json, NULL, pg_names_text(&view->profile.names, *id));
        }
        pg_json_end_array(&json);
    }
    pg_json_end_object(&json);
}
