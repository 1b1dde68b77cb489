#include "counters/text.h"

#include <inttypes.h>

struct counters_writer {
    const struct pg_counters *counters;
    uint64_t text_base, base; /* the address of pc 0, and the one that is written as 0 */
};

struct heading {
    size_t start, size;
    uint32_t context;
};

uint64_t pg_counters_text_base(const struct pg_binary *binary, const struct pg_counters_text_options *options)
{
    if (!options->use_offset)
        return 0;
    if (!options->first_segment_as_base)
        return binary->text.base;

    /* llvm-profgen passes over a segment at address 0. */
    PG_EACH (segment, &binary->elf->segments)
        if (segment->address & ~UINT64_C(0xfff))
            return segment->address & ~UINT64_C(0xfff);
    return 0;
}

static void write_counter(const struct counters_writer *writer, const struct pg_counter *counter, const char *separator,
                          pg_buffer *out)
{
    uint64_t base = writer->base, text = writer->text_base;
    pg_buffer_spaces(out, writer->counters->kind == PG_CONTEXTS_NONE ? 0 : 2);
    pg_buffer_hex(out, (counter->from == PG_EXTERNAL ? PG_EXTERNAL_ADDRESS : text + counter->from) - base);
    pg_buffer_text(out, separator);
    pg_buffer_hex(out, text + counter->to - base);
    pg_buffer_text(out, ":");
    pg_buffer_decimal(out, counter->count / (writer->counters->periods.unit ?: 1));
    pg_buffer_text(out, "\n");
}

static void write_counters(const struct counters_writer *writer, struct pg_counter_slice counters,
                           const char *separator, pg_buffer *out)
{
    pg_buffer_spaces(out, writer->counters->kind == PG_CONTEXTS_NONE ? 0 : 2);
    pg_buffer_decimal(out, counters.count);
    pg_buffer_text(out, "\n");
    size_t external;
    PG_PARTITION(external, counters.count, counters.items[external].from != PG_EXTERNAL);
    for (size_t i = 0; i < counters.count; i++)
        write_counter(writer, &counters.items[(external + i) % counters.count], separator, out);
}

static void write_periods(const struct pg_counters *counters, pg_buffer *out)
{
    const char *indent = counters->kind == PG_CONTEXTS_NONE ? "" : "  ";
    pg_buffer_printf(out, "%s%s0\n%s3\n", *indent ? "[]\n" : "", indent, indent);
    const uint64_t values[] = {counters->periods.unit, counters->periods.samples, counters->periods.events};
    for (size_t i = 0; i < PG_LENGTH(values); i++)
        pg_buffer_printf(out, "%s%" PRIx64 "->%" PRIx64 ":0\n", indent, values[i], PG_UNIT_ADDRESS + i);
}

static void write_calls(const struct counters_writer *writer, uint32_t context, pg_u32s *scratch, pg_buffer *out)
{
    scratch->count = 0;
    pg_trie_path(&writer->counters->contexts, context, scratch);
    PG_EACH (pc, scratch) {
        pg_buffer_text(out, pc == scratch->items ? "0x" : " @ 0x");
        pg_buffer_hex(out, writer->text_base + *pc - writer->base);
    }
}

static struct pg_error *write_frames(const struct pg_counters *counters, uint32_t context, pg_buffer *out)
{
    if (!context)
        return NULL;
    const struct pg_context *node = pg_context_at(&counters->named_contexts, context);
    PG_TRY(write_frames(counters, node->parent, out));
    if (node->parent) {
        pg_buffer_text(out, ":");
        pg_buffer_location(out, node->site);
        pg_buffer_text(out, " @ ");
    }

    /* The text has no quoting, and a context that starts with 0x is taken for one of addresses. */
    struct pg_str name = pg_names_text(&counters->names, node->name);
    if (pg_str_find(name, " @ ") || pg_str_find(name, "\n") || (!node->parent && pg_str_starts(name, "0x")))
        return pg_error_hinted(PG_ERROR_UNSUPPORTED, PG_HINT_IGNORE_STACKS,
                               "counters cannot hold the name \"%s\" in a context\n"
                               "convert the recording to a profile instead",
                               name.data);
    pg_buffer_put(out, name);
    return NULL;
}

static bool heading_before(const struct heading *a, const struct heading *b, const void *texts)
{
    return pg_str_compare((struct pg_str){(const char *)texts + a->start, a->size},
                          (struct pg_str){(const char *)texts + b->start, b->size}) < 0;
}

PG_DEFINE_SORT(sort_headings, struct heading, heading_before)

struct pg_error *pg_counters_write_text(const struct pg_counters *counters, const struct pg_binary *binary,
                                        const struct pg_counters_text_options *options, pg_buffer *out)
{
    const struct counters_writer *writer =
        &(struct counters_writer){counters, binary->text.base, pg_counters_text_base(binary, options)};
    PG_AUTO_FREE PG_VEC(struct heading) headings = {0};
    PG_AUTO_FREE pg_buffer texts = {0};
    PG_AUTO_FREE pg_u32s scratch = {0};
    pg_vec_reserve(&texts, 1);
    for (uint32_t context = 0; context < pg_counters_context_count(counters); context++) {
        if (!pg_counters_used(counters, context))
            continue;
        size_t start = texts.count;
        if (counters->kind == PG_CONTEXTS_OF_FRAMES)
            PG_TRY(write_frames(counters, context, &texts));
        else
            write_calls(writer, context, &scratch, &texts);
        pg_vec_push(&headings, (struct heading){start, texts.count - start, context});
    }
    sort_headings(headings.items, headings.count, texts.items);
    if (counters->periods.samples)
        write_periods(counters, out);
    PG_EACH (heading, &headings) {
        if (counters->kind != PG_CONTEXTS_NONE) {
            pg_buffer_text(out, "[");
            pg_buffer_put(out, (struct pg_str){texts.items + heading->start, heading->size});
            pg_buffer_text(out, "]\n");
        }
        write_counters(writer, pg_counters_in(&counters->ranges, heading->context), "-", out);
        write_counters(writer, pg_counters_in(&counters->branches, heading->context), "->", out);
    }
    return NULL;
}
