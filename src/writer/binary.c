/* LLVM's older binary format, and the parts that ext-binary shares with it. */
#include "profile/encoding.h"
#include "writer/formats.h"

enum { NAMES_PER_SLICE = 512 };

void pg_encode_summary(const struct pg_summary *summary, pg_buffer *out)
{
    uint64_t fields[] = {summary->total,  summary->max,       summary->max_head,
                         summary->counts, summary->functions, PG_CUTOFF_COUNT};
    for (size_t i = 0; i < PG_LENGTH(fields); i++)
        pg_buffer_uleb(out, fields[i]);
    for (size_t i = 0; i < PG_CUTOFF_COUNT; i++) {
        pg_buffer_uleb(out, summary->cutoffs[i].cutoff);
        pg_buffer_uleb(out, summary->cutoffs[i].least);
        pg_buffer_uleb(out, summary->cutoffs[i].counts);
    }
}

static void put_names(const void *context, size_t first, size_t end, pg_buffer *out)
{
    const struct pg_outline *outline = context;
    for (size_t i = first; i < end; i++) {
        struct pg_str name = pg_names_text(&outline->profile->names, outline->names.items[i]);
        pg_vec_append(out, name.data, name.size + 1);
    }
}

void pg_encode_names(const struct pg_outline *outline, unsigned threads, pg_buffer *out)
{
    pg_buffer_uleb(out, outline->names.count);
    pg_encode_slices((struct pg_slices){outline->names.count, NAMES_PER_SLICE, put_names, outline}, threads, UINT64_MAX,
                     out);
}

static void put_vtables(const struct pg_outline *outline, const struct pg_node *node, pg_buffer *out)
{
    PG_AUTO_FREE pg_vtable_count_list all = {0};
    pg_outline_vtables(outline, node, &all);
    size_t locations = 0;
    for (size_t i = 0; i < all.count; i++)
        locations += !i || all.items[i].location != all.items[i - 1].location;
    pg_buffer_uleb(out, locations);
    for (size_t at = 0, end = 0; at < all.count;) {
        while (end < all.count && all.items[end].location == all.items[at].location)
            end++;
        pg_encode_location(all.items[at].location, out);
        for (pg_buffer_uleb(out, end - at); at < end; at++) {
            pg_buffer_uleb(out, outline->ranks.items[all.items[at].name]);
            pg_buffer_uleb(out, all.items[at].count);
        }
    }
}

static void put_body(const struct pg_outline *outline, const struct pg_outline_entry *entry, uint32_t key,
                     pg_call_targets *targets, pg_buffer *out)
{
    const struct pg_node *node = entry->node;
    pg_buffer_uleb(out, key);
    pg_buffer_uleb(out, node->total);
    pg_buffer_uleb(out, node->lines.count);
    uint32_t next_call = 0;
    PG_EACH (line, &node->lines) {
        pg_encode_location(line->location, out);
        pg_buffer_uleb(out, line->count);
        pg_outline_take_targets(outline, node, line->location, &next_call, targets);
        pg_buffer_uleb(out, targets->count);
        PG_EACH (call, targets) {
            pg_buffer_uleb(out, outline->ranks.items[call->name]);
            pg_buffer_uleb(out, call->count);
        }
    }
    pg_buffer_uleb(out, pg_outline_inlinee_count(outline, entry));
    for (const struct pg_outline_entry *inlinee = entry; pg_next_inlinee(outline, entry, &inlinee);) {
        pg_outline_prefetch(outline, inlinee);
        pg_encode_location(inlinee->node->site, out);
        put_body(outline, inlinee, outline->ranks.items[inlinee->node->name], targets, out);
    }
    if (outline->profile->vtables.lists.count)
        put_vtables(outline, node, out);
}

void pg_encode_function(const struct pg_outline *outline, const struct pg_outline_entry *entry, uint32_t key,
                        pg_call_targets *targets, pg_buffer *out)
{
    pg_buffer_uleb(out, entry->node->head);
    put_body(outline, entry, key, targets, out);
}

static void put_functions(const void *context, size_t first, size_t end, pg_buffer *out)
{
    const struct pg_outline *outline = context;
    PG_AUTO_FREE pg_call_targets targets = {0};
    for (size_t i = first; i < end; i++) {
        const struct pg_outline_entry *entry = pg_function_entry(outline, i);
        pg_encode_function(outline, entry, outline->ranks.items[entry->node->name], &targets, out);
    }
}

struct pg_error *pg_encode_binary(const struct pg_outline *outline, const struct pg_summary *summary, unsigned threads,
                                  pg_buffer *out)
{
    struct pg_profile_kind kind = outline->profile->kind;
    if (kind.contexts || kind.probes || pg_outline_has_hashes(outline))
        return pg_error_new(PG_ERROR_UNSUPPORTED, "the binary format cannot hold %s\nwrite ext-binary or text instead",
                            kind.contexts ? "full contexts"
                            : kind.probes ? "pseudo-probes"
                                          : "MD5 names");
    pg_buffer_uleb(out, PG_MAGIC_BINARY);
    pg_buffer_uleb(out, PG_BINARY_VERSION);
    pg_encode_summary(summary, out);
    pg_encode_names(outline, threads, out);
    pg_encode_slices(pg_function_slices(outline, put_functions, outline), threads, out->count + PG_MAX_LOADED_SIZE,
                     out);
    return NULL;
}
