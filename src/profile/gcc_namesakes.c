#include "profile/gcc_namesakes.h"

#include "profile/encoding.h"
#include "profile/gcc_fold.h"
#include "profile/removal.h"

/* A name as gcc looks it up. */
struct lookup_name {
    uint32_t file;
    bool is_in_two_files, is_counted;
};

struct namesake_removal {
    const struct pg_profile *profile;
    uint32_t version;
    struct pg_names names;
    PG_VEC(struct lookup_name) by_id;
    struct pg_conflicts *removed;
};

static void namesake_removal_deinit(struct namesake_removal *removal)
{
    pg_names_deinit(&removal->names);
    free(removal->by_id.items);
}

static struct lookup_name *look_up(struct namesake_removal *removal, uint32_t name)
{
    struct pg_str text = pg_name_in_gcc(pg_names_text(&removal->profile->names, name), removal->version);
    uint32_t id = pg_names_intern(&removal->names, text);
    pg_vec_extend(&removal->by_id, id + (size_t)1);
    return &removal->by_id.items[id];
}

/* An inlinee is found through its caller. */
static bool is_namesake(void *context, const struct pg_node *caller, const struct pg_node *node)
{
    struct namesake_removal *removal = context;
    if (caller)
        return false;
    struct lookup_name *name = look_up(removal, node->name);
    if (name->is_in_two_files && !name->is_counted && !removal->removed->count++)
        pg_buffer_put(&removal->removed->first,
                      pg_name_in_gcc(pg_names_text(&removal->profile->names, node->name), removal->version));
    name->is_counted = true;
    return name->is_in_two_files;
}

void pg_gcc_remove_namesakes(struct pg_profile *profile, uint32_t version, struct pg_conflicts *ret)
{
    if (version >= PG_GCOV_WITH_FILES || !profile->gcc.files.all.count)
        return;
    PG_CLEANUP(namesake_removal_deinit) struct namesake_removal removal = {
        .profile = profile, .version = version, .removed = ret};
    for (uint32_t id = 1; id < profile->names.all.count; id++) {
        uint32_t file = pg_gcc_function(&profile->gcc, id).file;
        struct lookup_name *name = look_up(&removal, id);
        name->is_in_two_files |= file && name->file && file != name->file;
        name->file = file ? file : name->file;
    }
    pg_profile_remove(profile,
                      &(struct pg_removal){.context = &removal, .removes_node = is_namesake, .moves_callees = true});
}
