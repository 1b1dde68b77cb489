/* The AutoFDO format, written so that what GCC's reader does to it loses nothing. */
#include "profile/encoding.h"
#include "writer/formats.h"

/* GCC cuts each name at its first dot, and of the namesakes keeps only the last. */
static uint32_t plain_name(struct pg_profile *plain, const struct pg_profile *profile, uint32_t id)
{
    struct pg_str name = pg_names_text(&profile->names, id);
    return pg_names_intern(&plain->names, pg_str_cut(&name, "."));
}

static pg_location narrow(pg_location location)
{
    return location & pg_location_of(UINT16_MAX, UINT16_MAX);
}

static void copy_plainly(struct pg_profile *plain, struct pg_node *parent, const struct pg_outline *outline,
                         const struct pg_outline_entry *entry)
{
    const struct pg_node *from = entry->node;
    struct pg_node *to =
        pg_node_child(plain, parent, narrow(from->site), plain_name(plain, outline->profile, from->name));
    to->has_samples = true;
    pg_count_add(&to->head, from->head);
    PG_EACH (line, &from->lines)
        pg_count_add(pg_node_line(plain, to, narrow(line->location)), line->count);
    PG_EACH (call, &from->calls)
        pg_count_add(pg_node_call(plain, to, narrow(call->location), plain_name(plain, outline->profile, call->name)),
                     call->count);
    for (const struct pg_outline_entry *inlinee = entry; pg_next_inlinee(outline, entry, &inlinee);)
        copy_plainly(plain, to, outline, inlinee);
}

static void put_word(uint64_t value, pg_buffer *out)
{
    pg_vec_append(out, &value, sizeof(uint32_t));
}

static void put_count(uint64_t count, pg_buffer *out)
{
    pg_buffer_u64(out, PG_MIN(count, INT64_MAX));
}

static void put_location(pg_location location, pg_buffer *out)
{
    put_word(pg_location_line(location) << 16 | pg_location_discriminator(location), out);
}

/* GCC aborts on a name with index 0. */
static uint32_t name_index(const struct pg_outline *outline, uint32_t id)
{
    return outline->ranks.items[id] + 1;
}

static void put_string(struct pg_str text, uint64_t version, pg_buffer *out)
{
    size_t size = version == 1 ? (text.size + 4) & ~(size_t)3 : text.size + 1;
    put_word(version == 1 ? size / 4 : size, out);
    pg_buffer_put(out, text);
    pg_vec_extend(out, out->count + size - text.size);
}

struct record {
    struct pg_line line;
    uint32_t first_call;
};

/* GCC 12 ignores discriminators and keeps a line's last record, which must therefore be its largest. */
static bool record_before(const struct record *a, const struct record *b, const void *context)
{
    (void)context;
    uint32_t first = pg_location_line(a->line.location), second = pg_location_line(b->line.location);
    return first != second ? first < second : a->line.count < b->line.count;
}

PG_DEFINE_SORT(sort_records, struct record, record_before)

static void put_lines(struct pg_outline *outline, const struct pg_node *node, pg_buffer *out)
{
    PG_AUTO_FREE PG_VEC(struct record) records = {0};
    uint32_t next_call = 0;
    PG_EACH (line, &node->lines) {
        pg_vec_push(&records, (struct record){*line, next_call});
        pg_outline_take_targets(outline, node, line->location, &next_call);
    }
    sort_records(records.items, records.count, NULL);
    PG_EACH (record, &records) {
        pg_outline_take_targets(outline, node, record->line.location, &record->first_call);
        put_location(record->line.location, out);
        put_word(outline->targets.count, out);
        put_count(record->line.count, out);
        PG_EACH (call, &outline->targets) {
            put_word(PG_GCOV_CALL_HISTOGRAM, out);
            pg_buffer_u64(out, name_index(outline, call->name));
            put_count(call->count, out);
        }
    }
}

static void put_body(struct pg_outline *outline, const struct pg_outline_entry *entry, pg_buffer *out)
{
    put_word(name_index(outline, entry->node->name), out);
    put_word(entry->node->lines.count, out);
    put_word(pg_outline_inlinee_count(outline, entry), out);
    put_lines(outline, entry->node, out);
    for (const struct pg_outline_entry *inlinee = entry; pg_next_inlinee(outline, entry, &inlinee);) {
        put_location(inlinee->node->site, out);
        put_body(outline, inlinee, out);
    }
}

/* No reader uses the length, which is left as 0. */
static void start_section(uint32_t tag, size_t items, pg_buffer *out)
{
    put_word(tag, out);
    put_word(0, out);
    put_word(items, out);
}

static void put_file(struct pg_outline *outline, uint64_t version, pg_buffer *out)
{
    put_word(PG_GCOV_MAGIC, out);
    put_word(version, out);
    put_word(0, out);
    start_section(PG_GCOV_NAMES, outline->names.count + 1, out);
    put_string(pg_str_of(""), version, out);
    PG_EACH (id, &outline->names)
        put_string(pg_names_text(&outline->profile->names, *id), version, out);
    start_section(PG_GCOV_FUNCTIONS, outline->functions.count, out);
    PG_EACH (function, &outline->functions) {
        const struct pg_outline_entry *entry = &outline->entries.items[function->value];
        put_count(entry->node->head, out);
        put_body(outline, entry, out);
    }
    start_section(PG_GCOV_MODULES, 0, out);
}

struct pg_error *pg_encode_gcc(const struct pg_outline *outline, uint64_t version, pg_buffer *out)
{
    struct pg_profile_kind kind = outline->profile->kind;
    if (kind.probes || pg_outline_has_hashes(outline))
        return pg_error_new("the gcc format cannot hold %s\nconvert a recording of a binary that gcc built with -g",
                            kind.probes ? "pseudo-probes" : "MD5 names");
    if (kind.contexts)
        return pg_error_new("the gcc format cannot hold full contexts\n"
                            "nest them with profgen merge --convert-sample-profile-layout=nest");

    PG_AUTO_PROFILE struct pg_profile plain = {0};
    PG_EACH (function, &outline->functions)
        copy_plainly(&plain, &plain.root, outline, &outline->entries.items[function->value]);
    PG_AUTO_OUTLINE struct pg_outline plain_outline = {0};
    PG_TRY(pg_outline_init(&plain_outline, &plain));
    put_file(&plain_outline, version ? version : PG_GCOV_DEFAULT_VERSION, out);
    return NULL;
}
