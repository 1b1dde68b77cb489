/* This works on the demangled text, so that one scanner serves C++ and both of Rust's schemes. */
#include "base/short_name.h"

#include "base/demangle.h"

struct shortener {
    struct pg_str rest;
    enum pg_short_form form;
    struct pg_short_name *name;
    size_t prefix_size;   /* of words such as "virtual thunk to ", which stay in front of the name */
    bool has_parameters;  /* the first parameter list has been passed, so no return type can follow */
    bool has_return_type; /* words before a space were taken for one, and dropped */
    bool in_operator;     /* after "operator" and before its parameters, where a type such as "std::string" may stand */
    bool in_braces;       /* within "{lambda(int)#1}" or the like */
};

static bool is_word_character(char c)
{
    return c == '_' || c == '$' || pg_is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c & 0x80;
}

/* Removes the first of the NULL-terminated `choices` that the text starts with, and returns it. */
static struct pg_str eat_one_of(struct pg_str *text, const char *const *choices)
{
    for (; *choices; choices++)
        if (pg_str_eat(text, *choices))
            return pg_str_of(*choices);
    return pg_str_of("");
}

/* Removes the symbol that follows the word "operator", if it could be mistaken for a bracket. */
static struct pg_str eat_operator_symbol(struct pg_str *text)
{
    static const char *const symbols[] = {
        "<<=", "<=>", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "()", "[]", "<", ">", NULL};
    return eat_one_of(text, symbols);
}

/* Within template arguments, removes an operator that contains an angle bracket. The demangler writes expressions as
 * "(a)<(b)", and puts parentheses around one that uses ">" alone. */
static bool eat_operator(struct pg_str *text, char previous)
{
    static const char *const anywhere[] = {"->", ">=", "<=", NULL}, *const after_operand[] = {"<<", "<", NULL};
    if (!is_word_character(previous) && pg_str_eat(text, "operator")) {
        eat_operator_symbol(text);
        return true;
    }
    if (previous != ')' && previous != '}')
        return eat_one_of(text, anywhere).size;
    if (pg_str_starts(*text, ">>("))
        return pg_str_eat(text, ">>");
    return eat_one_of(text, anywhere).size || eat_one_of(text, after_operand).size;
}

/* Removes the bracketed group that the text starts with, and returns it. It is empty if the group never closes. */
static struct pg_str cut_group(struct pg_str *text)
{
    const char *start = text->data;
    size_t angles = 0, others = 0; /* angle brackets count only outside all other brackets */
    do {
        if (angles && !others && eat_operator(text, text->data[-1]))
            continue;
        char c = text->data[0];
        *text = pg_str_from(*text, 1);
        if (c == '(' || c == '[' || c == '{')
            others++;
        else if (others)
            others -= c == ')' || c == ']' || c == '}';
        else if (c == '<')
            angles++;
        else if (c == '>')
            angles--;
    } while ((angles || others) && text->size);
    return (struct pg_str){start, angles || others ? 0 : (size_t)(text->data - start)};
}

static void put_folded(struct shortener *shortener, struct pg_str group)
{
    if (shortener->form == PG_SHORT_BARE || !group.size)
        return;
    pg_buffer_printf(&shortener->name->text, "%c%s%c", group.data[0], group.size > 2 ? "…" : "",
                     group.data[group.size - 1]);
}

/* Rust names a method by its impl, as in "<alloc::vec::Vec<T> as core::ops::Drop>". That becomes "<Vec<…> as Drop>". */
static void put_impl(struct shortener *shortener, struct pg_str group)
{
    pg_buffer *text = &shortener->name->text;
    pg_vec_push(text, '<');
    for (struct pg_str rest = {group.data + 1, group.size - 2}; rest.size;) {
        if (pg_str_eat(&rest, "::")) {
            while (is_word_character(pg_vec_last(text)))
                text->count--;
        } else if (rest.data[0] == '<') {
            put_folded(shortener, cut_group(&rest));
        } else {
            pg_vec_push(text, rest.data[0]);
            rest = pg_str_from(rest, 1);
        }
    }
    pg_vec_push(text, '>');
}

static bool is_at_start_of_part(const struct shortener *shortener)
{
    return shortener->name->text.count == PG_MAX(pg_vec_last(&shortener->name->starts), shortener->prefix_size);
}

/* `previous` is the character before the group. */
static void take_parentheses(struct shortener *shortener, struct pg_str group, char previous)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &", NULL};
    struct pg_str before = pg_buffer_str(&shortener->name->text);
    bool is_type = previous == ' ' || previous == ')' || pg_str_eat_suffix(&before, "decltype");
    put_folded(shortener, group);
    if (shortener->in_braces || (is_type && !shortener->in_operator))
        return;
    shortener->has_parameters = true;
    shortener->in_operator = false;
    for (struct pg_str qualifier; (qualifier = eat_one_of(&shortener->rest, qualifiers)).size;)
        if (shortener->form == PG_SHORT_FOLDED)
            pg_buffer_put(&shortener->name->text, qualifier);
}

/* Returns false if the group never closes. */
static bool take_group(struct shortener *shortener, char previous)
{
    struct pg_str group = cut_group(&shortener->rest);
    if (!group.size)
        return false;
    if (group.data[0] == '[' || pg_str_is(group, "(anonymous namespace)"))
        pg_buffer_put(&shortener->name->text, pg_str_starts(group, "[abi:") ? pg_str_of("") : group);
    else if (group.data[0] == '(')
        take_parentheses(shortener, group, previous);
    else if (is_at_start_of_part(shortener))
        put_impl(shortener, group);
    else
        put_folded(shortener, group);
    return true;
}

static void take_word(struct shortener *shortener)
{
    struct pg_str word = {shortener->rest.data, 0};
    while (word.size < shortener->rest.size && is_word_character(word.data[word.size]))
        word.size++;
    shortener->rest = pg_str_from(shortener->rest, word.size);
    pg_buffer_put(&shortener->name->text, word);
    if (!pg_str_is(word, "operator") || pg_str_starts(shortener->rest, "::"))
        return;
    shortener->in_operator = true;
    pg_buffer_put(&shortener->name->text, eat_operator_symbol(&shortener->rest));
    if (pg_str_starts(shortener->rest, " <")) /* as in "operator< <char>" */
        pg_str_eat(&shortener->rest, " ");
}

static void take_scope_separator(struct shortener *shortener)
{
    bool is_turbofish = pg_str_starts(shortener->rest, "<") && !pg_str_starts(shortener->rest, "<impl ");
    if (is_turbofish)
        return;
    pg_buffer_text(&shortener->name->text, "::");
    if (!shortener->in_operator && !shortener->in_braces)
        pg_vec_push(&shortener->name->starts, (uint32_t)shortener->name->text.count);
}

static void take_character(struct shortener *shortener)
{
    char c = shortener->rest.data[0];
    shortener->rest = pg_str_from(shortener->rest, 1);
    if (c == ' ' && !shortener->has_parameters && !shortener->in_operator && !shortener->in_braces) {
        shortener->has_return_type = true;
        shortener->name->text.count = shortener->prefix_size;
        shortener->name->starts.count = 1;
        return;
    }
    shortener->in_braces = c == '{' || (shortener->in_braces && c != '}');
    pg_vec_push(&shortener->name->text, c);
}

/* Returns whether the text read as a name. */
static bool fold(struct shortener *shortener)
{
    static const char *const prefixes[] = {"non-virtual thunk to ",      "virtual thunk to ",
                                           "covariant return thunk to ", "TLS init function for ",
                                           "TLS wrapper function for ",  NULL};
    pg_buffer_put(&shortener->name->text, eat_one_of(&shortener->rest, prefixes));
    shortener->prefix_size = shortener->name->text.count;
    for (char previous = ' '; shortener->rest.size; previous = shortener->rest.data[-1]) {
        char c = shortener->rest.data[0];
        if (c == '<' || c == '(' || c == '[') {
            if (!take_group(shortener, previous))
                return false;
        } else if (is_word_character(c)) {
            take_word(shortener);
        } else if (pg_str_eat(&shortener->rest, "::")) {
            take_scope_separator(shortener);
        } else {
            take_character(shortener);
        }
    }
    return (shortener->has_parameters || !shortener->has_return_type) && !is_at_start_of_part(shortener);
}

static void clear(struct pg_short_name *name)
{
    name->text.count = name->starts.count = 0;
    pg_vec_push(&name->starts, 0);
}

void pg_short_name_make(struct pg_short_name *ret, struct pg_str demangled, enum pg_short_form form)
{
    clear(ret);
    if (demangled.size <= PG_MAX_DEMANGLED_SIZE &&
        fold(&(struct shortener){.rest = demangled, .form = form, .name = ret}))
        return;
    clear(ret);
    pg_buffer_put(&ret->text, demangled);
}

struct pg_str pg_short_name_part(const struct pg_short_name *name, size_t index)
{
    size_t end = index + 1 < name->starts.count ? name->starts.items[index + 1] - strlen("::") : name->text.count;
    return pg_str_from((struct pg_str){name->text.items, end}, name->starts.items[index]);
}

void pg_short_name_deinit(struct pg_short_name *name)
{
    free(name->text.items);
    free(name->starts.items);
}

void pg_demangle_to_fit(struct pg_str mangled, size_t room, pg_buffer *out)
{
    size_t start = out->count;
    pg_demangle(mangled, out);
    if (out->count - start <= room)
        return;
    PG_AUTO_SHORT_NAME struct pg_short_name name = {0};
    pg_short_name_make(&name, pg_str_from(pg_buffer_str(out), start), PG_SHORT_FOLDED);
    size_t first = 0;
    while (first + 2 < name.starts.count && name.text.count - name.starts.items[first] > room)
        first++;
    out->count = start;
    pg_buffer_put(out, pg_str_from(pg_buffer_str(&name.text), name.starts.items[first]));
}
