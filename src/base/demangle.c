/* libiberty does the demangling. A name of 300 bytes can demangle to terabytes, so this file prints only through the
 * library's callback functions, which can be stopped. */
#include "base/demangle.h"

#include <setjmp.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares its own */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include "base/names.h"

enum {
    MAX_CXX_SIZE = 1024, /* libiberty refuses longer names, to bound its stack */
    MAX_RUST_SIZE = 16 << 10,
    CXX_OPTIONS = DMGL_PARAMS | DMGL_TYPES,
};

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

/* "sr" introduces a dependent name, such as "is_ok<T>::value". Some releases of cplus_demangle_v3_components read an
 * uninitialised variable when they meet it, so it is disguised as an expression with the same operands:
 *
 *   sr TYPE NAME        dc TYPE NAME           dynamic_cast<TYPE>(NAME)
 *   sr SCOPES E NAME    ds il SCOPES E NAME    {SCOPES}.*NAME
 *
 * This function rewrites the second form, which changes the length. `ret` has room for twice the name. */
static void disguise_scope_lists(const char *name, char *ret)
{
    while (*name)
        if (name[0] == 's' && name[1] == 'r' && pg_is_digit(name[2])) {
            ret = stpcpy(ret, "dsil");
            name += strlen("sr");
        } else {
            *ret++ = *name++;
        }
    *ret = '\0';
}

static bool is_operator(const struct demangle_component *node, const char *name)
{
    struct demangle_component wanted;
    return node->type == DEMANGLE_COMPONENT_OPERATOR && cplus_demangle_fill_operator(&wanted, name, 2) &&
           node->u.s_operator.op == wanted.u.s_operator.op;
}

/* If a binary expression is a disguised dependent name, turns it into that name. */
static void restore_dependent_name(struct demangle_component *node)
{
    struct demangle_component *operation = node->u.s_binary.left, *operands = node->u.s_binary.right;
    struct demangle_component *scope = operands->u.s_binary.left, *name = operands->u.s_binary.right;
    if (is_operator(operation, ".*") && scope->type == DEMANGLE_COMPONENT_INITIALIZER_LIST) {
        struct demangle_component *last = scope->u.s_binary.right;
        for (; last->u.s_binary.right; last = last->u.s_binary.right)
            last->type = DEMANGLE_COMPONENT_QUAL_NAME;
        cplus_demangle_fill_component(last, DEMANGLE_COMPONENT_QUAL_NAME, last->u.s_binary.left, name);
        *node = *scope->u.s_binary.right;
    } else if (is_operator(operation, "dynamic_cast") && name->type != DEMANGLE_COMPONENT_FUNCTION_PARAM) {
        cplus_demangle_fill_component(node, DEMANGLE_COMPONENT_QUAL_NAME, scope, name);
    }
}

/* Whether demangle.h gives this kind of node a left and a right subtree, either of which may be NULL. */
static bool has_subtrees(const struct demangle_component *node)
{
#define KIND(name) [DEMANGLE_COMPONENT_##name] = true
    /* clang-format off */
    static const bool kinds[] = {
        KIND(QUAL_NAME), KIND(LOCAL_NAME), KIND(TYPED_NAME), KIND(TEMPLATE), KIND(TAGGED_NAME), KIND(CLONE),
        KIND(GUARD), KIND(THUNK), KIND(VIRTUAL_THUNK), KIND(COVARIANT_THUNK), KIND(VTABLE), KIND(TYPEINFO),
        KIND(TYPEINFO_NAME), KIND(CONST), KIND(VOLATILE), KIND(RESTRICT), KIND(CONST_THIS), KIND(VOLATILE_THIS),
        KIND(REFERENCE_THIS), KIND(RVALUE_REFERENCE_THIS), KIND(NOEXCEPT), KIND(POINTER), KIND(REFERENCE),
        KIND(RVALUE_REFERENCE), KIND(FUNCTION_TYPE), KIND(ARRAY_TYPE), KIND(PTRMEM_TYPE), KIND(DECLTYPE),
        KIND(PACK_EXPANSION), KIND(ARGLIST), KIND(TEMPLATE_ARGLIST), KIND(INITIALIZER_LIST), KIND(CAST),
        KIND(CONVERSION), KIND(UNARY), KIND(BINARY), KIND(BINARY_ARGS), KIND(TRINARY), KIND(TRINARY_ARG1),
        KIND(TRINARY_ARG2), KIND(LITERAL), KIND(LITERAL_NEG), KIND(VENDOR_EXPR)};
    /* clang-format on */
#undef KIND
    return node->type < PG_LENGTH(kinds) && kinds[node->type];
}

/* Undoes the disguises in a tree. Substitutions share subtrees, so `budget` bounds the number of visits. */
static void restore_tree(struct demangle_component *node, size_t *budget)
{
    if (!node || !*budget)
        return;
    --*budget;
    if (node->type == DEMANGLE_COMPONENT_TEMPLATE_ARGLIST || node->type == DEMANGLE_COMPONENT_ARGLIST)
        remove_declaration(node);
    else if (node->type == DEMANGLE_COMPONENT_BINARY)
        restore_dependent_name(node);
    if (node->type == DEMANGLE_COMPONENT_LAMBDA || node->type == DEMANGLE_COMPONENT_DEFAULT_ARG) {
        restore_tree(node->u.s_unary_num.sub, budget);
    } else if (has_subtrees(node)) {
        restore_tree(node->u.s_binary.left, budget);
        restore_tree(node->u.s_binary.right, budget);
    }
}

static bool demangle_cxx_with_declarations(struct sink *sink)
{
    char undisguised[2 * MAX_CXX_SIZE + 1];
    disguise_scope_lists(sink->copy, undisguised);
    size_t size = strlen(undisguised) + 1, budget = PG_MAX_DEMANGLED_SIZE;
    if (!disguise_declarations(memcpy(sink->copy, undisguised, size)))
        return false;
    for (char *at = sink->copy; (at = strstr(at, "sr"));)
        at[0] = 'd', at[1] = 'c';
    void *memory;
    struct demangle_component *root = cplus_demangle_v3_components(sink->copy, CXX_OPTIONS, &memory);
    if (!root)
        return false;
    /* The tree's identifiers point into the copy, so this mends those that happen to contain "Tn", "Ty" or "sr". */
    memcpy(sink->copy, undisguised, size);
    restore_tree(root, &budget);
    volatile bool printed = false;
    if (budget)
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
