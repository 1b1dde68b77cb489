/* LLVM's text format: a header for each function, and below it its lines and inlinees, indented by their depth. */
#include "writer/formats.h"

/* The most that a line holds besides its indentation and its names. */
enum { LINE_ROOM = 96 };

/* The helpers write at a pointer and return the new end, so that a line needs only one check for room. */
static char *reserve(pg_buffer *out, size_t size)
{
    pg_vec_reserve(out, out->count + size + LINE_ROOM);
    return out->items + out->count;
}

static void commit(pg_buffer *out, const char *end)
{
    out->count = (size_t)(end - out->items);
}

static inline char *put_decimal(char *at, uint64_t value)
{
    char *end = at + 1;
    for (uint64_t rest = value; rest >= 10; rest /= 10)
        end++;
    for (char *digit = end; digit > at; value /= 10)
        *--digit = (char)('0' + value % 10);
    return end;
}

static inline char *put_location(char *at, pg_location location)
{
    at = put_decimal(at, pg_location_line(location));
    if (!pg_location_discriminator(location))
        return at;
    *at++ = '.';
    return put_decimal(at, pg_location_discriminator(location));
}

static inline char *put_bytes(char *at, struct pg_str bytes)
{
    return mempcpy(at, bytes.data, bytes.size);
}

static inline char *put_indent(char *at, size_t indent)
{
    return (char *)memset(at, ' ', indent) + indent;
}

static inline char *start_line(char *at, size_t indent, pg_location location)
{
    return put_bytes(put_location(put_indent(at, indent), location), pg_str_of(": "));
}

static inline char *put_name_and_count(char *at, struct pg_str name, uint64_t count)
{
    at = put_bytes(at, name);
    *at++ = ':';
    return put_decimal(at, count);
}

static void end_line(pg_buffer *out, char *at)
{
    *at++ = '\n';
    commit(out, at);
}

static void put_metadata(size_t indent, const char *label, uint64_t value, pg_buffer *out)
{
    end_line(out, put_decimal(put_bytes(put_indent(reserve(out, indent), indent), pg_str_of(label)), value));
}

/* Writes the vtable counts of a location, if it has any. They follow its line, or else its inlinees. */
static void put_vtables(const struct pg_outline *outline, const pg_vtable_count_list *all, pg_location location,
                        size_t indent, pg_buffer *out)
{
    size_t at;
    PG_PARTITION(at, all->count, all->items[at].location < location);
    if (at == all->count || all->items[at].location != location)
        return;
    commit(out, put_bytes(start_line(reserve(out, indent), indent, location), pg_str_of("vtables ")));
    for (; at < all->count && all->items[at].location == location; at++) {
        struct pg_str name = pg_names_text(&outline->profile->names, all->items[at].name);
        commit(out, put_bytes(put_name_and_count(reserve(out, name.size), name, all->items[at].count), pg_str_of(" ")));
    }
    pg_vec_push(out, '\n');
}

/* Writes those from *next on whose locations have no line and come before the site of an inlinee, unless that is NULL.
 */
static void put_vtables_without_line(const struct pg_outline *outline, const struct pg_node *node,
                                     const pg_vtable_count_list *all, size_t *next, const struct pg_node *before,
                                     size_t indent, pg_buffer *out)
{
    for (; *next < all->count && (!before || all->items[*next].location < before->site); ++*next) {
        pg_location location = all->items[*next].location;
        if ((!*next || all->items[*next - 1].location != location) && !pg_node_find_line(node, location))
            put_vtables(outline, all, location, indent, out);
    }
}

static void put_lines(const struct pg_outline *outline, const struct pg_node *node, const pg_vtable_count_list *vtables,
                      size_t indent, pg_call_targets *targets, pg_buffer *out)
{
    uint32_t next_call = 0;
    PG_EACH (line, &node->lines) {
        char *at = put_decimal(start_line(reserve(out, indent), indent, line->location), line->count);
        pg_outline_take_targets(outline, node, line->location, &next_call, targets);
        PG_EACH (call, targets) {
            struct pg_str name = pg_names_text(&outline->profile->names, call->name);
            commit(out, at);
            at = reserve(out, name.size);
            *at++ = ' ';
            at = put_name_and_count(at, name, call->count);
        }
        end_line(out, at);
        if (vtables->count)
            put_vtables(outline, vtables, line->location, indent, out);
    }
}

static void put_body(const struct pg_outline *outline, const struct pg_outline_entry *entry, size_t indent,
                     pg_call_targets *targets, pg_buffer *out)
{
    const struct pg_node *node = entry->node;
    PG_AUTO_FREE pg_vtable_count_list vtables = {0};
    size_t next_vtable = 0;
    pg_outline_vtables(outline, node, &vtables);
    put_lines(outline, node, &vtables, indent, targets, out);
    for (const struct pg_outline_entry *inlinee = entry; pg_next_inlinee(outline, entry, &inlinee);) {
        pg_outline_prefetch(outline, inlinee);
        put_vtables_without_line(outline, node, &vtables, &next_vtable, inlinee->node, indent, out);
        struct pg_str name = pg_names_text(&outline->profile->names, inlinee->node->name);
        char *at = start_line(reserve(out, indent + name.size), indent, inlinee->node->site);
        end_line(out, put_name_and_count(at, name, inlinee->node->total));
        put_body(outline, inlinee, indent + 1, targets, out);
    }
    put_vtables_without_line(outline, node, &vtables, &next_vtable, NULL, indent, out);
    if (outline->profile->kind.probes)
        put_metadata(indent, "!CFGChecksum: ", node->checksum, out);
    if (node->attributes)
        put_metadata(indent, "!Attributes: ", node->attributes, out);
}

/* Appends "main:3.1 @ foo:2 @ bar". */
static void put_frames(const struct pg_profile *profile, const struct pg_node *node, pg_buffer *out)
{
    bool has_caller = node->parent != &profile->root;
    if (has_caller)
        put_frames(profile, node->parent, out);
    struct pg_str name = pg_names_text(&profile->names, node->name);
    char *at = reserve(out, name.size);
    if (has_caller) {
        *at++ = ':';
        at = put_bytes(put_location(at, node->site), pg_str_of(" @ "));
    }
    commit(out, put_bytes(at, name));
}

static void put_header(const struct pg_profile *profile, const struct pg_node *node, pg_buffer *out)
{
    if (profile->kind.contexts)
        pg_vec_push(out, '[');
    put_frames(profile, node, out);
    char *at = put_name_and_count(reserve(out, 0), pg_str_of(profile->kind.contexts ? "]" : ""), node->total);
    *at++ = ':';
    end_line(out, put_decimal(at, node->head));
}

static void put_functions(const void *context, size_t first, size_t end, pg_buffer *out)
{
    const struct pg_outline *outline = context;
    PG_AUTO_FREE pg_call_targets targets = {0};
    for (size_t i = first; i < end; i++) {
        const struct pg_outline_entry *entry = pg_function_entry(outline, i);
        put_header(outline->profile, entry->node, out);
        put_body(outline, entry, 1, &targets, out);
    }
}

struct pg_error *pg_encode_text(const struct pg_outline *outline, unsigned threads, pg_buffer *out)
{
    if (!outline->functions.count)
        return pg_error_new(PG_ERROR_UNSUPPORTED,
                            "the text format cannot hold a profile without functions\nwrite ext-binary instead");
    PG_TRY(pg_check_text_names(outline, threads));
    pg_encode_slices(pg_function_slices(outline, put_functions, outline), threads, out->count + PG_MAX_LOADED_SIZE,
                     out);
    return NULL;
}
