#include <inttypes.h>

#include "base/quote.h"
#include "base/short_name.h"
#include "label.h"
#include "view.h"

enum { LOCATION_WIDTH = 14 };

static unsigned label_flags(const struct profile_view *view)
{
    return view->demangle ? PG_LABEL_SHORT : 0;
}

static void print_summary(const struct profile_view *view, pg_buffer *out)
{
    const struct pg_summary *summary = &view->summary;
    struct pg_profile_kind kind = view->profile.kind;
    pg_buffer_printable(out, pg_str_of(view->path));
    pg_buffer_printf(out, ": %s, %s%s%s%s%s\n", view->file.format, kind.probes ? "pseudo-probes" : "source lines",
                     kind.contexts ? ", full contexts" : "", kind.preinlined ? ", pre-inlined" : "",
                     kind.flow_sensitive ? ", flow-sensitive" : "",
                     view->profile.vtables.lists.count ? ", vtable counts" : "");
    const struct {
        const char *label;
        uint64_t value;
    } rows[] = {
        {"Functions", view->function_count},
        {"Contexts", view->context_count},
        {"Total samples", view->functions.samples},
        {kind.probes ? "Probes" : "Lines", summary->counts},
        {"Sum of their counts", summary->total},
        {"Largest count", summary->max},
        {"Hot from", pg_summary_threshold(summary, PG_SUMMARY_HOT)},
        {"Cold up to", pg_summary_threshold(summary, PG_SUMMARY_COLD)},
    };
    for (size_t i = 0; i < PG_LENGTH(rows); i++)
        pg_buffer_printf(out, "  %-20s %12" PRIu64 "\n", rows[i].label, rows[i].value);
}

static void print_cutoffs(const struct pg_summary *summary, pg_buffer *out)
{
    pg_buffer_printf(out, "\nLargest counts\n  %9s %10s %12s\n", "Share", "Counts", "Least");
    for (const struct pg_cutoff *at = summary->cutoffs; at < summary->cutoffs + PG_CUTOFF_COUNT; at++)
        pg_buffer_printf(out, "  %8g%% %10" PRIu64 " %12" PRIu64 "\n", 100.0 * at->cutoff / PG_CUTOFF_SCALE, at->counts,
                         at->least);
}

static void print_ranking(const struct profile_view *view, const struct pg_ranking *ranking, unsigned flags,
                          pg_buffer *out)
{
    bool contexts = flags & PG_LABEL_CONTEXT;
    pg_buffer_printf(out, "\nHottest %s\n  %7s %14s %12s  %s\n", contexts ? "contexts" : "functions", "Share",
                     "Samples", "Head", contexts ? "Context" : "Function");
    PG_EACH (row, &ranking->rows) {
        pg_buffer_printf(out, "  %6.2f%% %14" PRIu64 " %12" PRIu64 "  ",
                         100.0 * (double)row->samples / (double)PG_MAX(ranking->samples, 1), row->samples, row->head);
        put_label(out, &view->profile, row->node, flags | label_flags(view));
    }
}

static void print_name(const struct profile_view *view, uint32_t id, size_t room, pg_buffer *out)
{
    PG_AUTO_FREE pg_buffer demangled = {0};
    struct pg_str name = pg_names_text(&view->profile.names, id);
    if (view->demangle)
        pg_demangle_to_fit(name, room, &demangled);
    pg_buffer_printable(out, view->demangle ? pg_buffer_str(&demangled) : name);
}

/* Shortened names can look alike, so a function's own lines come with its whole name. */
static void print_whole_name_if_shortened(const struct profile_view *view, const struct pg_node *node, pg_buffer *out)
{
    PG_AUTO_FREE pg_buffer whole = {0}, shown = {0};
    print_name(view, node->name, SIZE_MAX, &whole);
    print_name(view, node->name, PG_LABEL_ROOM, &shown);
    if (!pg_str_equal(pg_buffer_str(&whole), pg_buffer_str(&shown)))
        pg_buffer_printf(out, "  whole name: %.*s\n", PG_STR_ARGS(pg_buffer_str(&whole)));
}

static void print_count(pg_location location, uint64_t count, pg_buffer *out)
{
    size_t start = out->count;
    pg_buffer_spaces(out, 2);
    pg_buffer_location(out, location);
    pg_buffer_spaces(out, LOCATION_WIDTH - PG_MIN(out->count - start, LOCATION_WIDTH));
    pg_buffer_printf(out, " %12" PRIu64, count);
}

static void print_lines(struct profile_view *view, const struct pg_outline_entry *entry, pg_buffer *out)
{
    const struct pg_node *node = entry->node;
    put_label(out, &view->profile, node, PG_LABEL_CONTEXT | label_flags(view));
    print_whole_name_if_shortened(view, node, out);
    pg_buffer_printf(out, "  total %" PRIu64 ", head %" PRIu64, node->total, node->head);
    if (view->profile.kind.probes)
        pg_buffer_printf(out, ", checksum %" PRIu64, node->checksum);
    pg_buffer_printf(out, "\n  %-*s %12s\n", LOCATION_WIDTH - 2, view->profile.kind.probes ? "Probe" : "Line offset",
                     "Count");
    PG_AUTO_FREE pg_call_targets targets = {0};
    uint32_t next_call = 0;
    PG_EACH (line, &node->lines) {
        print_count(line->location, line->count, out);
        pg_outline_take_targets(&view->outline, node, line->location, &next_call, &targets);
        PG_EACH (call, &targets) {
            pg_buffer_text(out, call == targets.items ? "  calls " : ", ");
            print_name(view, call->name, PG_LABEL_ROOM, out);
            pg_buffer_printf(out, " (%" PRIu64 ")", call->count);
        }
        pg_vec_push(out, '\n');
    }
    for (const struct pg_outline_entry *inlinee = entry; pg_next_inlinee(&view->outline, entry, &inlinee);) {
        print_count(inlinee->node->site, inlinee->node->total, out);
        pg_buffer_text(out, "  inlines ");
        put_label(out, &view->profile, inlinee->node, label_flags(view));
    }
    PG_AUTO_FREE pg_vtable_count_list vtables = {0};
    pg_outline_vtables(&view->outline, node, &vtables);
    PG_EACH (vtable, &vtables) {
        print_count(vtable->location, vtable->count, out);
        pg_buffer_text(out, "  reads ");
        print_name(view, vtable->name, PG_LABEL_ROOM, out);
        pg_vec_push(out, '\n');
    }
}

static void print_sections(const struct profile_view *view, pg_buffer *out)
{
    pg_buffer_printf(out, "Sections\n  %-10s %12s %12s  %s\n", "Name", "Offset", "Size", "Flags");
    PG_EACH (section, &view->file.sections) {
        pg_buffer_printf(out, "  %-10s %12" PRIu64 " %12" PRIu64, pg_profile_section_name(section->type),
                         section->offset, section->size);
        const char *flag;
        for (size_t i = 0; (flag = pg_profile_section_flag(section, i)); i++)
            pg_buffer_printf(out, "%s%s", i ? ", " : "  ", flag);
        pg_vec_push(out, '\n');
    }
}

void print_text(struct profile_view *view, pg_buffer *out)
{
    if (view->sections_only) {
        print_sections(view, out);
    } else if (view->selected.count) {
        PG_EACH (selected, &view->selected) {
            pg_buffer_text(out, selected == view->selected.items ? "" : "\n");
            print_lines(view, &view->outline.entries.items[selected->value], out);
        }
    } else {
        print_summary(view, out);
        if (view->cutoffs)
            print_cutoffs(&view->summary, out);
        print_ranking(view, &view->functions, 0, out);
        if (view->profile.kind.contexts || view->context_count > view->function_count)
            print_ranking(view, &view->contexts, PG_LABEL_CONTEXT, out);
        if (view->file.sections.count) {
            pg_vec_push(out, '\n');
            print_sections(view, out);
        }
    }
    if (view->symbols) {
        pg_buffer_text(out, "\nSymbol list\n");
        PG_EACH (id, &view->profile.symbols) {
            pg_buffer_spaces(out, 2);
            print_name(view, *id, SIZE_MAX, out);
            pg_vec_push(out, '\n');
        }
    }
}
