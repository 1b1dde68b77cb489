#include "base/demangle.h"

#include <setjmp.h>

/* The demangler of GCC's runtime library. Unlike __cxa_demangle, this entry can be stopped: it allocates nothing and
 * hands its text over in pieces. That matters because a name of 300 bytes can stand for terabytes. */
typedef void piece_taker(const char *piece, size_t size, void *context);
int demangle_in_pieces(const char *name, piece_taker *take, void *context) __asm__("__gcclibcxx_demangle_callback");

/* The demangler refuses longer names, to bound its stack. */
enum { MAX_MANGLED_SIZE = 1024 };

struct sink {
    pg_buffer *out;
    size_t limit;
    jmp_buf full;
};

static void take_piece(const char *piece, size_t size, void *context)
{
    struct sink *sink = context;
    if (sink->out->count + size > sink->limit)
        longjmp(sink->full, 1);
    pg_vec_append(sink->out, piece, size);
}

static bool try_demangle(const char *name, pg_buffer *out)
{
    struct sink sink = {.out = out, .limit = out->count + PG_MAX_DEMANGLED_SIZE};
    if (setjmp(sink.full))
        return false;
    return demangle_in_pieces(name, take_piece, &sink) == 0;
}

void pg_demangle(struct pg_str name, pg_buffer *out)
{
    size_t start = out->count;
    if (pg_str_starts(name, "_Z") && name.size <= MAX_MANGLED_SIZE) {
        char text[MAX_MANGLED_SIZE + 1];
        struct pg_str rest = name, mangled = pg_str_cut(&rest, ".__uniq.");
        memcpy(text, mangled.data, mangled.size);
        text[mangled.size] = '\0';
        if (try_demangle(text, out))
            return;
    }
    out->count = start;
    pg_buffer_put(out, name);
}
