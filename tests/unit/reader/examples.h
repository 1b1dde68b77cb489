/* What the tests of the readers share. They assemble each file by hand, so that no writer can hide a reader's mistake.
 */
#pragma once

#include "base/buffer.h"
#include "reader/reader.h"
#include "test.h"

#define PUT_NUMBERS(put, out, ...)                                                                                     \
    put_each(put, out, (const uint64_t[]){__VA_ARGS__}, PG_LENGTH(((const uint64_t[]){__VA_ARGS__})))
#define PUT_ULEBS(out, ...) PUT_NUMBERS(pg_buffer_uleb, out, __VA_ARGS__)

/* Appends a string literal and its NUL. */
#define PUT_STRINGS(out, literal) pg_vec_append(out, literal, sizeof(literal))

static inline void put_each(void (*put)(pg_buffer *, uint64_t), pg_buffer *out, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        put(out, numbers[i]);
}

static inline void decode_into(struct pg_profile *profile, const pg_buffer *file)
{
    assert_ok(pg_profile_decode(profile, pg_buffer_str(file), "file", NULL));
}

static inline void assert_refused(struct pg_str file, const char *part)
{
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    assert_fails(pg_profile_decode(&profile, file, "file", NULL), part);
}

/* Shorter than `first`, a file is no longer recognised as one of its format. */
static inline void assert_cuts_are_refused(const pg_buffer *file, size_t first)
{
    for (size_t size = first; size < file->count; size++)
        assert_refused((struct pg_str){file->items, size}, "cut short");
}

/* Finds the node of a context such as "main:3.1 @ foo". */
static inline const struct pg_node *node_at(struct pg_profile *profile, const char *context)
{
    const struct pg_node *node = &profile->root;
    pg_location site = 0, next_site;
    for (struct pg_str rest = pg_str_of(context), name; rest.size; site = next_site) {
        assert_true(pg_context_cut_frame(&rest, &name, &next_site));
        node = pg_node_find(profile, node, site, pg_names_find(&profile->names, name));
        assert_non_null(node);
    }
    return node;
}

/* `want` is the total, the head count and then the lines, as in "9 1, 2.1: 4 foo:3, 5: 0". */
static inline void assert_node(struct pg_profile *profile, const char *context, const char *want)
{
    const struct pg_node *node = node_at(profile, context);
    assert_true(node->has_samples);
    PG_AUTO_FREE pg_buffer got = {0};
    pg_buffer_printf(&got, "%ju %ju", (uintmax_t)node->total, (uintmax_t)node->head);
    PG_EACH (line, &node->lines) {
        pg_buffer_text(&got, ", ");
        pg_buffer_location(&got, line->location);
        pg_buffer_printf(&got, ": %ju", (uintmax_t)line->count);
        PG_EACH (call, &node->calls)
            if (call->location == line->location)
                pg_buffer_printf(&got, " %s:%ju", pg_names_text(&profile->names, call->name).data,
                                 (uintmax_t)call->count);
    }
    assert_text(pg_buffer_str(&got), want);
}
