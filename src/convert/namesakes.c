#include "convert/namesakes.h"

#include "convert/losses.h"
#include "profgen/definitions.h"
#include "profile/encoding.h"
#include "profile/removal.h"

/* One of the different functions that have a name. */
struct distinct_function {
    struct pg_definition definition;
    size_t part; /* the first that has it */
    bool is_in_several_parts;
};

/* All that the binaries have under one lookup name. */
struct name_owners {
    PG_VEC(struct distinct_function) functions; /* those whose source file is known */
    uint64_t checksum, checksum_weight;         /* of the version with the most counts */
    bool checksums_differ, lacks_a_definition;
};

struct namesake_index {
    uint32_t gcov_version;
    size_t part_count;
    struct pg_names names; /* lookup names */
    struct pg_source_files files;
    PG_VEC(struct name_owners) owners; /* by id of `names` */
};

static void namesake_index_deinit(struct namesake_index *index)
{
    pg_names_deinit(&index->names);
    pg_source_files_deinit(&index->files);
    PG_EACH (owners, &index->owners)
        free(owners->functions.items);
    free(index->owners.items);
}

/* What one profile has under one of its names. */
struct name_use {
    uint32_t lookup_name; /* an id of the index's names; 0 if neither a node nor a call has the name */
    uint64_t checksum, weight;
    bool is_shared; /* the compiler would find it for two different functions */
    bool is_in_two_files;
};

typedef PG_VEC(struct name_use) name_uses;

struct part_uses {
    PG_VEC(name_uses) by_part; /* each by the ids of that part's profile */
};

static void part_uses_deinit(struct part_uses *uses)
{
    PG_EACH (part, &uses->by_part)
        free(part->items);
    free(uses->by_part.items);
}

static struct name_use *use_name(struct namesake_index *index, const struct pg_profile *profile, name_uses *uses,
                                 uint32_t name)
{
    struct name_use *use = &uses->items[name];
    if (!use->lookup_name)
        use->lookup_name =
            pg_names_intern(&index->names, pg_lookup_name(pg_names_text(&profile->names, name), index->gcov_version));
    return use;
}

static void list_uses(struct namesake_index *index, const struct pg_profile *profile, const struct pg_node *node,
                      name_uses *uses)
{
    PG_EACH (call, &node->calls)
        use_name(index, profile, uses, call->name);
    PG_EACH (child, &node->children) {
        struct name_use *use = use_name(index, profile, uses, child->node->name);
        use->checksum = PG_MAX(use->checksum, child->node->checksum);
        PG_EACH (line, &child->node->lines)
            pg_count_add(&use->weight, line->count);
        list_uses(index, profile, child->node, uses);
    }
}

static void add_definition(struct namesake_index *index, struct pg_named_definition named, size_t part)
{
    struct name_owners *owners = &index->owners.items[named.name];
    PG_EACH (function, &owners->functions) {
        if (pg_same_definition(&index->files, pg_names_text(&index->names, named.name), function->definition,
                               named.definition)) {
            function->is_in_several_parts |= function->part != part;
            return;
        }
    }
    pg_vec_push(&owners->functions, (struct distinct_function){named.definition, part, false});
}

static struct pg_error *index_part(struct namesake_index *index, const struct pg_binary_profile *parts, size_t part,
                                   const name_uses *uses, unsigned threads)
{
    PG_AUTO_FREE pg_named_definitions found = {0};
    PG_AUTO_FREE bool *is_defined = pg_alloc(index->owners.count, sizeof *is_defined);
    struct pg_definition_query query = {&index->names, index->gcov_version, index->part_count == 1, threads};
    PG_TRY(pg_definitions_find(parts[part].binary, &query, &index->files, &found));
    PG_EACH (named, &found) {
        is_defined[named->name] |= named->definition.file != 0;
        if (named->definition.file)
            add_definition(index, *named, part);
    }
    PG_EACH (use, uses) {
        struct name_owners *owners = &index->owners.items[use->lookup_name];
        owners->lacks_a_definition |= use->weight && !is_defined[use->lookup_name];
        if (!use->checksum)
            continue;
        owners->checksums_differ |= owners->checksum && owners->checksum != use->checksum;
        if (!owners->checksum || use->weight > owners->checksum_weight) {
            owners->checksum = use->checksum;
            owners->checksum_weight = use->weight;
        }
    }
    return NULL;
}

/* Without debug information, different checksums are taken for different functions, and so is each program's main. */
static bool is_presumably_shared(const struct namesake_index *index, uint32_t lookup_name)
{
    const struct name_owners *owners = &index->owners.items[lookup_name];
    return owners->lacks_a_definition && index->part_count > 1 &&
           (owners->checksums_differ || pg_str_is(pg_names_text(&index->names, lookup_name), "main"));
}

/* `gcc_file` is the base name under which gcc 16 will look the function up, or else empty. */
static void judge_use(const struct namesake_index *index, struct pg_str gcc_file, struct name_use *use)
{
    uint32_t first_file = 0;
    use->is_shared = is_presumably_shared(index, use->lookup_name);
    PG_EACH (function, &index->owners.items[use->lookup_name].functions) {
        uint32_t file = function->definition.file;
        if (gcc_file.size && !pg_str_equal(gcc_file, pg_str_base_name(pg_str_set_at(&index->files.paths, file))))
            continue;
        use->is_shared |= first_file != 0;
        use->is_in_two_files |= first_file && first_file != file;
        first_file = first_file ? first_file : file;
    }
}

struct part_filter {
    struct namesake_index *index;
    const struct name_use *uses;
    const struct pg_profile *profile;
    uint32_t heaviest_dropped; /* a name of the profile, for the warning */
};

static bool caller_tells_which(const struct part_filter *filter, const struct pg_node *caller, uint32_t name)
{
    const struct name_owners *owners = filter->index->owners.items;
    const struct name_owners *callees = &owners[filter->uses[name].lookup_name];
    while (filter->uses[caller->name].is_shared && caller->parent && caller->parent->name)
        caller = caller->parent;
    PG_EACH (function, &owners[filter->uses[caller->name].lookup_name].functions) {
        bool tells = !function->is_in_several_parts;
        PG_EACH (callee, &callees->functions)
            tells =
                tells || pg_same_source_file(&filter->index->files, callee->definition.file, function->definition.file);
        if (tells)
            return true;
    }
    return false;
}

static bool removes_call_target(void *context, const struct pg_node *caller, uint32_t name)
{
    const struct part_filter *filter = context;
    return filter->uses[name].is_shared && !caller_tells_which(filter, caller, name);
}

static bool would_reach_namesake(const struct part_filter *filter, const struct pg_node *caller, uint32_t name)
{
    const struct name_use *use = &filter->uses[name];
    if (!use->is_shared)
        return false;

    /* clang adds all full contexts of a name up for a function that it does not inline. gcc 16 does the same with the
     * inlinees of callers in other units. */
    bool callers_are_ignored =
        filter->profile->kind.contexts || (filter->index->gcov_version >= PG_GCOV_WITH_FILES && use->is_in_two_files);
    return !caller || callers_are_ignored || !caller_tells_which(filter, caller, name);
}

static bool removes_node(void *context, const struct pg_node *caller, const struct pg_node *node)
{
    struct part_filter *filter = context;
    const struct name_use *use = &filter->uses[node->name];
    bool is_lesser_version =
        !use->is_shared && node->checksum && node->checksum != filter->index->owners.items[use->lookup_name].checksum;
    if (!is_lesser_version && !would_reach_namesake(filter, caller, node->name))
        return false;
    if (!filter->heaviest_dropped || use->weight > filter->uses[filter->heaviest_dropped].weight)
        filter->heaviest_dropped = node->name;
    return true;
}

static bool is_dropped_symbol(const struct namesake_index *index, struct pg_str symbol)
{
    uint32_t name = pg_names_find(&index->names, pg_lookup_name(symbol, 0));
    return name && (index->owners.items[name].functions.count > 1 || is_presumably_shared(index, name));
}

/* gcc 16 gives a function the counts of a namesake in another file, unless the profile has an entry for both. */
static void add_idle_namesakes(const struct namesake_index *index, const name_uses *uses, struct pg_profile *profile,
                               struct pg_table *done)
{
    PG_EACH (use, uses) {
        const struct name_owners *owners = &index->owners.items[use->lookup_name];
        if (!use->weight || use->is_shared || owners->functions.count < 2 || pg_table_get(done, use->lookup_name, 0))
            continue;
        pg_table_put(done, use->lookup_name, 0, 1);
        PG_EACH (function, &owners->functions) {
            uint32_t name =
                pg_gcc_intern(&profile->gcc, &profile->names, pg_names_text(&index->names, use->lookup_name),
                              pg_str_set_at(&index->files.paths, function->definition.file));
            struct pg_node *node = pg_node_child(profile, &profile->root, 0, name);
            if (!node->has_samples)
                pg_node_line(profile, node, 0);
            node->has_samples = true;
        }
    }
}

static void drop_from_part(struct namesake_index *index, const struct pg_binary_profile *part, name_uses *uses,
                           pg_warnings *warnings)
{
    struct pg_profile *profile = part->profile;
    bool any = false;
    for (uint32_t name = 0; name < uses->count; name++) {
        struct name_use *use = &uses->items[name];
        if (use->lookup_name)
            judge_use(index,
                      index->gcov_version >= PG_GCOV_WITH_FILES ? pg_gcc_file(&profile->gcc, name) : pg_str_of(""),
                      use);
        any |= use->is_shared || index->owners.items[use->lookup_name].checksums_differ;
    }

    /* clang takes a listed symbol without a profile for cold. */
    PG_KEEP_IF(symbol, &profile->symbols, !is_dropped_symbol(index, pg_names_text(&profile->names, *symbol)));
    if (!any)
        return;
    struct part_filter filter = {index, uses->items, profile, 0};
    uint64_t dropped =
        pg_profile_remove(profile, &(struct pg_removal){&filter, removes_node, removes_call_target, true});

    /* The ledger does not hold the copies that nesting may have added to the top level. */
    dropped = PG_MIN(dropped, part->counts->kept);
    pg_ledger_drop(part->counts, PG_DROP_NAMESAKE, dropped);
    part->counts->kept -= dropped;
    if (!dropped)
        return;
    struct pg_str hottest = pg_names_text(&index->names, uses->items[filter.heaviest_dropped].lookup_name);
    pg_warn_of_namesakes((struct pg_namesake_loss){part->binary->elf->path, PG_DROP_NAMESAKE, part->counts, hottest,
                                                   index->part_count > 1, index->gcov_version != 0},
                         warnings);
}

struct pg_error *pg_drop_namesakes(const struct pg_binary_profile *parts, size_t count, uint32_t gcov_version,
                                   unsigned threads, pg_warnings *warnings)
{
    PG_CLEANUP(namesake_index_deinit) struct namesake_index index = {.gcov_version = gcov_version, .part_count = count};
    PG_CLEANUP(part_uses_deinit) struct part_uses all = {0};
    pg_vec_extend(&all.by_part, count);
    name_uses *uses = all.by_part.items;
    for (size_t i = 0; i < count; i++) {
        pg_vec_extend(&uses[i], parts[i].profile->names.all.count);
        list_uses(&index, parts[i].profile, &parts[i].profile->root, &uses[i]);
    }
    pg_vec_extend(&index.owners, PG_MAX(index.names.all.count, 1));
    for (size_t i = 0; i < count; i++)
        PG_TRY(index_part(&index, parts, i, &uses[i], threads));
    PG_CLEANUP(pg_table_deinit) struct pg_table completed = {0};
    for (size_t i = 0; i < count; i++) {
        drop_from_part(&index, &parts[i], &uses[i], warnings);
        if (gcov_version >= PG_GCOV_WITH_FILES)
            add_idle_namesakes(&index, &uses[i], parts[i].profile, &completed);
    }
    return NULL;
}
