#include "refresh/built_program.h"

#include "profile/gcc_fold.h"

struct pg_str pg_name_in_compiler(const struct pg_profile *profile, struct pg_str name)
{
    return profile->gcc.version ? pg_name_in_gcc(name, profile->gcc.version) : pg_name_canonical(name);
}

void pg_built_program_deinit(struct pg_built_program *program)
{
    pg_shapes_deinit(&program->shapes);
    pg_names_deinit(&program->names);
    pg_gcc_details_deinit(&program->gcc);
    free(program->traits.items);
    pg_table_deinit(&program->by_guid);
}

uint32_t pg_built_program_find(const struct pg_built_program *program, const struct pg_profile *profile, uint32_t name)
{
    const struct pg_name *wanted = &profile->names.all.items[name];
    if (wanted->hashed)
        return pg_table_get(&program->by_guid, wanted->guid, 0);
    uint32_t found = pg_names_find(&program->names, pg_name_in_compiler(profile, wanted->text));
    struct pg_str file = pg_gcc_file(&profile->gcc, name);
    if (!found || !file.size || !pg_gcc_function(&program->gcc, found).file)
        return found;
    return pg_table_get(&program->gcc.by_name_and_file, found, pg_str_set_find(&program->gcc.files, file));
}
