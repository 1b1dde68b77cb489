/* The AutoFDO format, written so that what GCC's reader does to it loses nothing. */
#include "profile/encoding.h"
#include "profile/gcc_fold.h"
#include "writer/formats.h"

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

struct line_record {
    struct pg_line line;
    uint32_t first_call;
};

/* GCC 12 ignores discriminators and keeps a line's last record, which must therefore be its largest. */
static bool record_before(const struct line_record *a, const struct line_record *b, const void *context)
{
    (void)context;
    uint32_t first = pg_location_line(a->line.location), second = pg_location_line(b->line.location);
    return first != second ? first < second : a->line.count < b->line.count;
}

PG_DEFINE_SORT(sort_records, struct line_record, record_before)

static void put_lines(const struct pg_outline *outline, const struct pg_node *node, pg_buffer *out)
{
    PG_AUTO_FREE PG_VEC(struct line_record) records = {0};
    PG_AUTO_FREE pg_call_targets targets = {0};
    uint32_t next_call = 0;
    PG_EACH (line, &node->lines) {
        pg_vec_push(&records, (struct line_record){*line, next_call});
        pg_outline_take_targets(outline, node, line->location, &next_call, &targets);
    }
    sort_records(records.items, records.count, NULL);
    PG_EACH (record, &records) {
        pg_outline_take_targets(outline, node, record->line.location, &record->first_call, &targets);
        put_location(record->line.location, out);
        put_word(targets.count, out);
        put_count(record->line.count, out);
        PG_EACH (call, &targets) {
            put_word(PG_GCOV_CALL_HISTOGRAM, out);
            pg_buffer_u64(out, name_index(outline, call->name));
            put_count(call->count, out);
        }
    }
}

static void put_body(const struct pg_outline *outline, const struct pg_outline_entry *entry, pg_buffer *out)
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
static void start_section(uint32_t tag, pg_buffer *out)
{
    put_word(tag, out);
    put_word(0, out);
}

/* gcc takes its scale and its threshold for hot code from here. This section has no length. */
static void put_summary(struct pg_profile *profile, unsigned threads, pg_buffer *out)
{
    struct pg_summary summary;
    pg_summary_of(profile, threads, &summary);
    put_word(PG_GCOV_SUMMARY, out);
    uint64_t counts[] = {summary.total,  summary.max,       summary.max_head,
                         summary.counts, summary.functions, PG_CUTOFF_COUNT};
    for (size_t i = 0; i < PG_LENGTH(counts); i++)
        put_count(counts[i], out);
    for (size_t i = 0; i < PG_CUTOFF_COUNT; i++) {
        put_word(summary.cutoffs[i].cutoff, out);
        put_count(summary.cutoffs[i].least, out);
        put_count(summary.cutoffs[i].counts, out);
    }
}

static void put_files(const struct pg_gcc_details *details, pg_buffer *out)
{
    size_t count = details->files.all.count ? details->files.all.count - 1 : 0;
    put_word(count, out);
    for (uint32_t id = 1; id <= count; id++)
        put_string(pg_str_set_at(&details->files, id), details->version, out);
}

/* The id 0 stands for the empty name. */
static void put_name(const struct pg_profile *profile, uint32_t id, pg_buffer *out)
{
    put_string(id ? pg_names_text(&profile->names, id) : pg_str_of(""), profile->gcc.version, out);
    uint32_t file = pg_gcc_function(&profile->gcc, id).file;
    if (profile->gcc.version >= PG_GCOV_WITH_FILES)
        put_word(file ? file - 1 : PG_GCOV_NO_FILE, out);
}

static void put_names(const struct pg_outline *outline, pg_buffer *out)
{
    start_section(PG_GCOV_NAMES, out);
    if (outline->profile->gcc.version >= PG_GCOV_WITH_FILES)
        put_files(&outline->profile->gcc, out);
    put_word(outline->names.count + 1, out);
    put_name(outline->profile, 0, out);
    PG_EACH (id, &outline->names)
        put_name(outline->profile, *id, out);
}

static void put_functions_among(const void *context, size_t first, size_t end, pg_buffer *out)
{
    const struct pg_outline *outline = context;
    const struct pg_gcc_details *details = &outline->profile->gcc;
    for (const struct pg_outline_entry *entry = outline->entries.items + first; entry < outline->entries.items + end;
         entry++) {
        if (!entry->is_function)
            continue;
        put_count(entry->node->head, out);
        if (details->version >= PG_GCOV_WITH_FILES)
            put_count(pg_gcc_function(details, entry->node->name).first_time, out);
        put_body(outline, entry, out);
    }
}

/* In the order of their names, because the format keeps no totals to order them by. */
static void put_functions(const struct pg_outline *outline, unsigned threads, pg_buffer *out)
{
    enum { ENTRIES_PER_SLICE = 256 };
    start_section(PG_GCOV_FUNCTIONS, out);
    put_word(outline->functions.count, out);
    struct pg_slices slices = {outline->entries.count, ENTRIES_PER_SLICE, put_functions_among, outline};
    pg_encode_slices(slices, threads, out->count + PG_MAX_LOADED_SIZE, out);
}

static struct pg_error *put_profile(struct pg_profile *folded, unsigned threads, pg_buffer *out)
{
    PG_AUTO_OUTLINE struct pg_outline outline = {0};
    PG_TRY(pg_outline_init(&outline, folded, threads));
    put_word(PG_GCOV_MAGIC, out);
    put_word(folded->gcc.version, out);
    put_word(0, out);
    if (folded->gcc.version >= PG_GCOV_WITH_FILES)
        put_summary(folded, threads, out);
    put_names(&outline, out);
    put_functions(&outline, threads, out);
    start_section(PG_GCOV_MODULES, out);
    put_word(0, out);
    return NULL;
}

struct pg_error *pg_encode_gcc(const struct pg_outline *outline, uint64_t version, unsigned threads, pg_buffer *out)
{
    struct pg_profile_kind kind = outline->profile->kind;
    if (kind.probes || pg_outline_has_hashes(outline))
        return pg_error_new(PG_ERROR_UNSUPPORTED,
                            "the gcc format cannot hold %s\nconvert a recording of a binary that gcc built with -g",
                            kind.probes ? "pseudo-probes" : "MD5 names");
    if (kind.contexts)
        return pg_error_hinted(PG_ERROR_UNSUPPORTED, PG_HINT_NEST, "the gcc format cannot hold full contexts");

    PG_AUTO_PROFILE struct pg_profile folded = {0};
    pg_gcc_fold(&folded, outline, pg_gcc_version(outline->profile, version), false);
    return put_profile(&folded, threads, out);
}
