#include "profgen/sources.h"

#include "binary/dwarf/bodies.h"

/* As in LLVM, a scope without a name hides what lies in it: all of that is at the place of its call. */
struct known_scope {
    struct pg_place place;
    bool hidden;
    uint32_t function_line; /* from which offsets count */
};

void pg_sources_init(struct pg_sources *sources, struct pg_binary *binary, struct pg_names *names,
                     struct pg_frames *frames)
{
    *sources = (struct pg_sources){.binary = binary, .names = names, .frames = frames};
    sources->index = pg_sparse_alloc(binary->text.size * sizeof *sources->index);
    pg_vec_extend(&sources->all, 1);
}

void pg_sources_deinit(struct pg_sources *sources)
{
    if (sources->index)
        pg_sparse_free(sources->index, sources->binary->text.size * sizeof *sources->index);
    free(sources->all.items);
    pg_table_deinit(&sources->names_by_address);
    pg_gcc_namer_deinit(&sources->gcc);
    pg_error_destroy(sources->error);
}

/* A function that is inlined often has its long name at one address. */
static uint32_t name_id(struct pg_sources *sources, struct pg_str name)
{
    uint32_t id = pg_table_get(&sources->names_by_address, (uintptr_t)name.data, 0);
    if (!id) {
        id = pg_names_intern(sources->names, name);
        pg_table_put(&sources->names_by_address, (uintptr_t)name.data, 0, id);
    }
    return id;
}

static uint32_t scope_name(struct pg_sources *sources, const struct pg_body *body, const struct pg_scope *scope)
{
    if (!sources->gcc.profile)
        return name_id(sources, scope->function.name);
    return scope->parent == PG_NO_SCOPE ? pg_gcc_name_function(&sources->gcc, body)
                                        : pg_gcc_name_inlinee(&sources->gcc, body, scope);
}

static struct pg_place place_in(const struct known_scope *known, uint32_t scope, struct pg_row row)
{
    if (scope == PG_NO_SCOPE)
        return (struct pg_place){0};
    struct pg_place place = known[scope].place;
    if (!known[scope].hidden)
        place.location = pg_location_of((row.line - known[scope].function_line) & 0xffff, row.discriminator);
    return place;
}

static void name_scopes(struct pg_sources *sources, const struct pg_body *body, struct known_scope *known)
{
    for (uint32_t i = 0; i < body->scopes.count; i++) {
        const struct pg_scope *scope = &body->scopes.items[i];
        struct pg_place call = place_in(known, scope->parent, scope->call);
        if (!scope->function.name.size || (i && known[scope->parent].hidden))
            known[i] = (struct known_scope){call, true, 0};
        else
            known[i] = (struct known_scope){
                {i ? pg_inline_stack_at(sources->frames, call) : 0, scope_name(sources, body, scope), 0},
                false,
                sources->gcc.profile ? pg_gcc_function_line(&sources->gcc, body, scope) : scope->function.line};
    }
}

static void add_source(struct pg_sources *sources, size_t first, struct pg_place place, struct pg_range range)
{
    struct pg_source *last = &pg_vec_last(&sources->all);
    if (sources->all.count > first && last->place.callers == place.callers && last->place.name == place.name &&
        last->place.location == place.location)
        last->end = range.end;
    else
        pg_vec_push(&sources->all, (struct pg_source){place, range.end, range.end});
    uint32_t *index = sources->index, number = (uint32_t)sources->all.count - 1;
    for (uint32_t pc = range.start; pc < range.end; pc++)
        index[pc] = number;
}

static void add_body(struct pg_sources *sources, const struct pg_body *body)
{
    PG_AUTO_FREE struct known_scope *known = pg_realloc(NULL, body->scopes.count, sizeof *known);
    name_scopes(sources, body, known);
    size_t first = sources->all.count;
    PG_EACH (site, &body->rows) {
        uint32_t end = site == &pg_vec_last(&body->rows) ? body->range.end : site[1].row.pc;
        add_source(sources, first, place_in(known, site->scope, site->row), (struct pg_range){site->row.pc, end});
    }
    struct pg_source *all = sources->all.items;
    for (size_t i = sources->all.count; i-- > first;) {
        bool same = i + 1 < sources->all.count && all[i].place.name && all[i + 1].place.name &&
                    all[i].place.callers == all[i + 1].place.callers;
        all[i].callers_end = same ? all[i + 1].callers_end : all[i].end;
    }
}

void pg_sources_load(struct pg_sources *sources, uint32_t pc)
{
    const struct pg_body *body = NULL;
    if (!sources->error)
        sources->error = pg_body_at(sources->binary->debug, pc, &body);
    if (body)
        add_body(sources, body);
    else
        add_source(sources, sources->all.count, (struct pg_place){0}, (struct pg_range){pc, pc + 1});
}

uint32_t pg_sources_function_at(struct pg_sources *sources, uint32_t pc)
{
    struct pg_place place = pg_source_at(sources, pc).place;
    const struct pg_trie_node *stacks = sources->frames->inline_stacks.nodes.items;
    for (; place.callers; place.callers = stacks[place.callers].parent)
        place.name = sources->frames->all.items[stacks[place.callers].label].name;
    return place.name;
}
