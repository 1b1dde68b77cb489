/* libiberty does the demangling. Only those of its entries are used that hand their text over in pieces and so can be
 * stopped, because a name of 300 bytes can stand for terabytes. */
#include "base/demangle.h"

#include <setjmp.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares its own */
#include <libiberty/demangle.h>
#include <libiberty/safe-ctype.h>

#include "base/names.h"

enum {
    MAX_CXX_SIZE = 1024, /* libiberty refuses longer names, to bound its stack */
    MAX_RUST_SIZE = 16 << 10,
    CXX_OPTIONS = DMGL_PARAMS | DMGL_TYPES,
};

/* The character classes that the Rust demangler asks about. libiberty's own table is in safe-ctype.c, which lacks the
 * linking exception that the demanglers have. Defining the table here keeps that file out of the program. */
__attribute__((weak)) const unsigned short _sch_istable[256] = { // NOLINT(bugprone-reserved-identifier)
    ['0' ... '9'] = _sch_isdigit,
    ['A' ... 'Z'] = _sch_isupper,
    ['a' ... 'z'] = _sch_islower};

/* Where the pieces of one name go. */
struct sink {
    pg_buffer *out;
    size_t limit; /* for out->count */
    jmp_buf full;
    struct pg_str name; /* as it was given */
    char *copy;         /* of the name, with a NUL, for libiberty to read; some bytes may be changed */
};

static void take_cxx_piece(const char *piece, size_t size, void *context)
{
    struct sink *sink = context;
    if (sink->out->count + size > sink->limit)
        longjmp(sink->full, 1);
    pg_vec_append(sink->out, piece, size);
}

/* Since version 18, clang declares some template parameters in front of their arguments: "Tn" and a type for a value
 * parameter, "Ty" for a type parameter, each after "Tp" if it is a pack. libiberty does not know this grammar, and the
 * declarations cannot be cut out, because later parts of the name refer to the types in them by number.
 *
 * So they are disguised as arguments: "T" and "p" become "z", the ellipsis, which no real argument follows. The "n" or
 * "y" after it then reads as __int128 or unsigned long long. Returns whether anything was changed. */
static bool disguise_declarations(char *name)
{
    bool changed = false;
    for (char *at = name + strlen("_Z"); *at; at++) {
        bool is_decltype = at[-1] == 'D';
        if (at[0] != 'T' || (at[1] != 'n' && at[1] != 'y') || is_decltype)
            continue;
        at[0] = 'z';
        if (at[-2] == 'T' && at[-1] == 'p')
            at[-2] = at[-1] = 'z';
        changed = true;
    }
    return changed;
}

static bool list_starts_with(const struct demangle_component *list, const char *type_name)
{
    struct demangle_component type;
    const struct demangle_component *first = list ? list->u.s_binary.left : NULL;
    return first && first->type == DEMANGLE_COMPONENT_BUILTIN_TYPE &&
           cplus_demangle_fill_builtin_type(&type, type_name) && first->u.s_builtin.type == type.u.s_builtin.type;
}

/* If a list of arguments starts with a disguised declaration, takes that out. */
static void remove_declaration(struct demangle_component *list)
{
    struct demangle_component *last = list;
    while (list_starts_with(last, "..."))
        last = last->u.s_binary.right;
    if (last == list)
        return;
    if (list_starts_with(last, "__int128"))
        last = last->u.s_binary.right;
    if (last && last->u.s_binary.right)
        *list = *last->u.s_binary.right;
}

/* Debian 12's libiberty has two ways to parse a name such as "is_ok<T>::value" in an expression. When it is asked for a
 * tree, it leaves the variable that chooses between them uninitialised on its stack. Any value but 0 chooses the way
 * that clang's names need, so this fills the part of the stack that the caller's next call will use. */
__attribute__((noinline, no_sanitize("address"))) static void fill_stack(void)
{
    char area[1024];
    memset(area, 1, sizeof area);
    __asm__ volatile("" : : "r"(area) : "memory");
}

static bool demangle_cxx_with_declarations(struct sink *sink)
{
    void *memory;
    if (!disguise_declarations(sink->copy))
        return false;
    fill_stack();
    struct demangle_component *root = cplus_demangle_v3_components(sink->copy, CXX_OPTIONS, &memory);
    if (!root)
        return false;
    /* The tree's identifiers point into the copy, so this mends those that happen to contain "Tn" or "Ty". */
    memcpy(sink->copy, sink->name.data, sink->name.size);
    /* The memory is an array of the tree's nodes, in the order of parsing, so the lists come before the root. */
    for (struct demangle_component *node = memory; node < root; node++)
        if (node->type == DEMANGLE_COMPONENT_TEMPLATE_ARGLIST || node->type == DEMANGLE_COMPONENT_ARGLIST)
            remove_declaration(node);
    volatile bool printed = false;
    if (!setjmp(sink->full))
        printed = cplus_demangle_print_callback(CXX_OPTIONS, root, take_cxx_piece, sink);
    free(memory);
    return printed;
}

static bool demangle_cxx(struct sink *sink)
{
    if (setjmp(sink->full))
        return false;
    return cplus_demangle_v3_callback(sink->copy, CXX_OPTIONS, take_cxx_piece, sink);
}

static void take_rust_piece(const char *piece, size_t size, void *context)
{
    struct sink *sink = context;
    /* An identifier is passed as a part of the copy. Take it from the name, which limit_lifetimes did not change. */
    uintptr_t offset = (uintptr_t)piece - (uintptr_t)sink->copy;
    if (sink->out->count <= sink->limit)
        pg_vec_append(sink->out, offset < sink->name.size ? sink->name.data + offset : piece, size);
    /* libiberty holds heap memory while it passes an identifier that is not ASCII, so stop at the next bracket. */
    else if (size == 1)
        longjmp(sink->full, 1);
}

/* "FG" or "DG" and a number in base 62 introduce that many lifetimes. libiberty counts through them even in the parts
 * of a name that it does not print, so a large number would hang it. This turns a number of two digits or more into a
 * syntax error. The same letters within an identifier or a hash still parse. */
static void limit_lifetimes(char *name)
{
    for (char *at = name + 1; at[0] && at[1] && at[2]; at++)
        if (at[0] == 'G' && (at[-1] == 'F' || at[-1] == 'D') && at[1] != '_' && at[2] != '_')
            at[0] = 'g';
}

static bool demangle_rust(struct sink *sink)
{
    if (pg_str_starts(sink->name, "_R"))
        limit_lifetimes(sink->copy);
    if (setjmp(sink->full))
        return false;
    return rust_demangle_callback(sink->copy, 0, take_rust_piece, sink) && sink->out->count <= sink->limit;
}

/* Leaves `out` as it was if the demangler fails. */
static bool try_demangler(bool (*demangler)(struct sink *), size_t max_size, struct pg_str name, pg_buffer *out)
{
    if (name.size > max_size || memchr(name.data, '\0', name.size))
        return false;
    char copy[MAX_RUST_SIZE + 1];
    memcpy(copy, name.data, name.size);
    copy[name.size] = '\0';
    size_t start = out->count;
    struct sink sink = {.out = out, .limit = start + PG_MAX_DEMANGLED_SIZE, .name = name, .copy = copy};
    if (demangler(&sink) && out->count > start)
        return true;
    out->count = start;
    return false;
}

/* Where the suffixes that LLVM adds to a Rust name begin, or NULL if this is no Rust name. */
static const char *end_of_rust_name(struct pg_str name)
{
    if (pg_str_starts(name, "_R"))
        return name.data + pg_str_cut(&(struct pg_str){name.data, name.size}, ".").size;
    if (!pg_str_starts(name, "_ZN"))
        return NULL;
    /* A name of the legacy scheme is also a C++ name. Its last part is "17h" and a hash, and then comes an "E". */
    const size_t ending_size = strlen("17h0123456789abcdefE");
    for (const char *hash; (hash = pg_str_find(name, "17h"));) {
        name = pg_str_from(name, (size_t)(hash - name.data));
        if (name.size >= ending_size && hash[ending_size - 1] == 'E' &&
            (name.size == ending_size || hash[ending_size] == '.'))
            return hash + ending_size;
        name = pg_str_from(name, 1);
    }
    return NULL;
}

static bool try_rust(struct pg_str name, pg_buffer *out)
{
    const char *end = end_of_rust_name(name);
    if (!end || !try_demangler(demangle_rust, MAX_RUST_SIZE, pg_str_until(name, end), out))
        return false;
    struct pg_str suffixes = pg_str_from(name, (size_t)(end - name.data));
    pg_buffer_put(out, pg_str_cut(&suffixes, ".llvm."));
    return true;
}

static bool try_cxx(struct pg_str name, pg_buffer *out)
{
    return pg_str_starts(name, "_Z") && (try_demangler(demangle_cxx, MAX_CXX_SIZE, name, out) ||
                                         try_demangler(demangle_cxx_with_declarations, MAX_CXX_SIZE, name, out));
}

void pg_demangle(struct pg_str name, pg_buffer *out)
{
    name = pg_name_without_unique_suffix(name);
    if (!try_rust(name, out) && !try_cxx(name, out))
        pg_buffer_put(out, name);
}
