/* The text format has no quoting, so some names would be read back as something else. Which ones depends on where in
 * the text a name stands. Each rule here returns what is wrong with a name, or NULL. */
#include "base/cursor.h"
#include "base/quote.h"
#include "base/threads.h"
#include "profile/encoding.h"
#include "writer/formats.h"

enum { NAMES_PER_CHECK = 512 };

static const char *anywhere(const struct pg_name *name)
{
    uint64_t guid;
    if (name->hashed && !pg_name_spells_md5(name->text, &guid))
        return "it is an MD5 with too few digits to be told from a name";
    return memchr(name->text.data, '\n', name->text.size) ? "it has a line break" : NULL;
}

/* Any function may come first in the file, whose first bytes tell its format and encoding. */
static bool starts_like_another_file(struct pg_str name)
{
    struct pg_cursor head = pg_cursor_at(name, 0);
    struct pg_str unmarked = name;
    uint64_t magic = pg_cursor_uleb(&head);
    pg_str_eat_byte_order_mark(&unmarked);
    return magic == PG_MAGIC_BINARY || magic == PG_MAGIC_EXTBINARY || unmarked.size != name.size ||
           pg_str_starts(name, "\x1f\x8b") || pg_str_starts(name, "\x28\xb5\x2f\xfd"); /* gzip and zstd */
}

static const char *as_function(struct pg_str name)
{
    if (name.size && strchr(" #[", name.data[0]))
        return "a function's name cannot start with a space, # or [";
    return starts_like_another_file(name) ? "it starts like a file of another format" : NULL;
}

static const char *as_frame(struct pg_str name)
{
    return !name.size || pg_str_find(name, " @ ") ? "a name in a context cannot be empty or hold \" @ \"" : NULL;
}

static const char *as_inlinee(struct pg_str name)
{
    struct pg_str rest = name;
    uint64_t count;
    if (pg_str_starts(name, "vtables "))
        return "an inlinee's name cannot start with the word vtables";
    pg_str_eat_decimal(&rest, &count);
    return rest.size && pg_is_blank(rest.data[0])
               ? "an inlinee's name cannot start with a blank, or a number and a blank"
               : NULL;
}

static const char *as_target(struct pg_str name)
{
    if (name.size && pg_is_blank(name.data[0]))
        return "a call target's name cannot start with a blank";
    if (!memchr(name.data, ':', name.size))
        return NULL;
    for (struct pg_str word = pg_str_cut_word(&name); name.size; word = pg_str_cut_word(&name)) {
        const char *colon = pg_str_find_last(word, ':');
        uint64_t count;
        if (colon && pg_str_to_decimal(pg_str_from(word, (size_t)(colon + 1 - word.data)), &count))
            return "a call target's name cannot hold a colon and a number before a blank";
    }
    return NULL;
}

static struct pg_error *refuse_if(const char *problem, struct pg_str name)
{
    if (!problem)
        return NULL;
    PG_AUTO_FREE pg_buffer shown = {0};
    pg_buffer_printable(&shown, name);
    return pg_error_new(PG_ERROR_UNSUPPORTED,
                        "the text format cannot hold the name \"%.*s\": %s\nwrite ext-binary instead",
                        PG_STR_ARGS(pg_buffer_str(&shown)), problem);
}

struct name_check {
    const struct pg_outline *outline;
    _Atomic bool any_awkward; /* whether a name would be misread in one of the places, though it may not stand there */
};

static struct pg_error *check_names(void *context, unsigned worker, size_t first, size_t end)
{
    (void)worker;
    struct name_check *check = context;
    for (size_t i = first; i < end; i++) {
        const struct pg_name *name = &check->outline->profile->names.all.items[check->outline->names.items[i]];
        PG_TRY(refuse_if(anywhere(name), name->text));
        if (as_function(name->text) || as_frame(name->text) || as_inlinee(name->text) || as_target(name->text))
            check->any_awkward = true;
    }
    return NULL;
}

struct pg_error *pg_check_text_names(const struct pg_outline *outline, unsigned threads)
{
    const struct pg_names *names = &outline->profile->names;
    struct name_check check = {.outline = outline};
    PG_TRY(pg_parallel_slices(threads, outline->names.count, NAMES_PER_CHECK, check_names, &check));
    if (!check.any_awkward) /* the usual case, which needs no walk over the profile */
        return NULL;

    PG_EACH (entry, &outline->entries) {
        struct pg_str name = pg_names_text(names, entry->node->name);
        if (outline->profile->kind.contexts)
            PG_TRY(refuse_if(as_frame(name), name));
        else
            PG_TRY(refuse_if(entry->depth ? as_inlinee(name) : as_function(name), name));
        PG_EACH (call, &entry->node->calls)
            PG_TRY(refuse_if(as_target(pg_names_text(names, call->name)), pg_names_text(names, call->name)));
        pg_vtable_count_list vtables = pg_vtable_counts_of(&outline->profile->vtables, entry->node);
        PG_EACH (vtable, &vtables)
            PG_TRY(refuse_if(as_target(pg_names_text(names, vtable->name)), pg_names_text(names, vtable->name)));
    }
    return NULL;
}
