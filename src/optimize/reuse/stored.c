#include "optimize/reuse/stored.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "os/input.h"
#include "reader/reader.h"
#include "refresh/refresh.h"

static bool has_unique_names(const struct pg_profile *profile)
{
    for (uint32_t id = 1; id < profile->names.all.count; id++)
        if (pg_str_find(pg_names_text(&profile->names, id), PG_UNIQUE_SUFFIX))
            return true;
    return profile->hides_unique_suffixes;
}

static struct pg_error *read_recipe(struct pg_stored_profile *stored, const struct pg_profile *profile)
{
    struct pg_recipe_file *file = &stored->file;
    struct pg_error *error = pg_recipe_file_read(stored->path, file);
    stored->has_recipe_file = !pg_error_is(error, PG_ERROR_NOT_FOUND);
    if (!stored->has_recipe_file) {
        pg_error_destroy(error);
        struct pg_profile_kind kind = profile->kind;
        file->producer.compiler = stored->gcov_version ? PG_COMPILER_GCC : PG_COMPILER_UNKNOWN;
        file->recipe = (struct pg_recipe){.kind = kind.probes ? PG_RECIPE_PROBES : PG_RECIPE_LINES,
                                          .by_probes = kind.probes,
                                          .has_unique_names = has_unique_names(profile)};

        /* A lower level would take away what the project may have asked for. */
        file->has_full_debug_info = true;
        return NULL;
    }
    PG_TRY(error);

    /* A release has no probes, so the profile that its samples give is by lines. The rest of the recipe still holds. */
    if (file->recipe.by_probes && !profile->kind.probes) {
        file->recipe.by_probes = false;
        file->recipe.kind = PG_RECIPE_LINES;
    }
    if (file->recipe.by_probes != profile->kind.probes ||
        (file->producer.compiler == PG_COMPILER_GCC) != (stored->gcov_version != 0))
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s" PG_RECIPE_SUFFIX " is the recipe of another kind of profile\n"
                            "delete the recipe if the profile was replaced, or run profgen optimize again",
                            stored->path);
    return NULL;
}

struct pg_error *pg_stored_profile_load(const char *path, struct pg_stored_profile *ret)
{
    ret->path = path;
    PG_TRY(pg_input_load(path, &ret->bytes));
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    PG_AUTO_FREE struct pg_profile_file file = {0};
    PG_TRY(pg_profile_decode(&profile, pg_buffer_str(&ret->bytes), path, &file));
    if (!profile.root.children.count)
        return pg_error_new(PG_ERROR_BAD_INPUT, "%s has no samples\nrecord the program again", path);
    PG_TRY(pg_write_options_like(&file, &ret->format));
    ret->gcov_version = ret->format.format == PG_FORMAT_GCC ? profile.gcc.version : 0;
    ret->is_flow_sensitive = profile.kind.flow_sensitive;
    return read_recipe(ret, &profile);
}

void pg_stored_profile_deinit(struct pg_stored_profile *stored)
{
    free(stored->bytes.items);
    pg_recipe_file_deinit(&stored->file);
}

bool pg_stored_profile_suits(const struct pg_stored_profile *stored, enum pg_compiler compiler)
{
    if (stored->gcov_version)
        return compiler == PG_COMPILER_GCC;
    return compiler == PG_COMPILER_CLANG || (compiler == PG_COMPILER_RUSTC && !stored->file.recipe.by_probes);
}

struct pg_error *pg_stored_profile_refuse(const struct pg_stored_profile *stored, enum pg_compiler compiler)
{
    const char *suited = stored->gcov_version ? "gcc" : stored->file.recipe.by_probes ? "clang" : "clang or rustc";
    return pg_error_new(PG_ERROR_USAGE, "%s is a profile for %s, which %s cannot read\nbuild with %s, or train again",
                        stored->path, suited, pg_compiler_name(compiler), suited);
}

struct pg_recipe pg_stored_recipe_for(const struct pg_stored_profile *stored, struct pg_producer release)
{
    struct pg_recipe recipe = stored->file.recipe;
    if (!stored->has_recipe_file || !pg_compiler_flags(stored->file.producer)->candidates[0].tunings)
        recipe.tunings |= pg_compiler_flags(release)->candidates[0].tunings;
    if (!recipe.by_probes)
        recipe.tunings &= ~PG_TUNING_BIT(PG_TUNING_REMOVE_PROBES);
    return recipe;
}

void pg_stored_profile_flags(const struct pg_stored_profile *stored, const struct pg_recipe *recipe,
                             struct pg_compiler_use use, const char *path, struct pg_arena *arena, pg_words *flags)
{
    use.is_sampled_compiler = use.release.compiler == stored->file.producer.compiler;
    pg_recipe_for_compiler(recipe, use, path, arena, flags);
    const struct pg_compiler_flags *row = pg_compiler_flags(use.release);
    if (!stored->is_flow_sensitive || !*row->flow_sensitive)
        return;
    for (const char *const *flag = row->flow_sensitive; *flag; flag++)
        pg_vec_push(flags, *flag);
    pg_vec_push(flags, row->no_linker_flag_warnings[0]);
}

static struct pg_error *ask(const struct pg_jobs *jobs, const char *compiler, const char *option, pg_buffer *ret)
{
    PG_AUTO_FREE char *command = pg_format("%s %s", compiler, option);
    PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = PG_SHELL_ARGV(command), .separates_errors = true};
    PG_TRY(pg_job_run(jobs, &job, command));
    pg_job_put_output(&job, ret);
    return NULL;
}

/* Reads the first number of the text, and the one after a dot. */
static struct pg_producer with_release(enum pg_compiler compiler, struct pg_str text)
{
    uint64_t major = 0, minor = 0;
    while (text.size && !pg_is_digit(*text.data))
        text = pg_str_from(text, 1);
    if (pg_str_eat_decimal(&text, &major) && pg_str_eat(&text, "."))
        pg_str_eat_decimal(&text, &minor);
    return (struct pg_producer){compiler, (uint32_t)major, (uint32_t)minor};
}

static struct pg_error *identify(const struct pg_jobs *jobs, const char *compiler, struct pg_producer *ret)
{
    PG_AUTO_FREE pg_buffer version = {0};
    PG_TRY(ask(jobs, compiler, "--version", &version));
    struct pg_str text = pg_buffer_str(&version);
    const char *rustc = pg_str_find(text, "rustc 1."), *clang = pg_str_find(text, "clang version ");
    if (rustc || clang) {
        *ret = with_release(rustc ? PG_COMPILER_RUSTC : PG_COMPILER_CLANG,
                            pg_str_from(text, (size_t)((rustc ?: clang) - text.data)));
        return NULL;
    }

    /* gcc's first line has the name that it was started by, and a distribution's own numbers. */
    PG_AUTO_FREE pg_buffer release = {0};
    struct pg_error *error =
        pg_str_find(text, "Free Software Foundation") ? ask(jobs, compiler, "-dumpfullversion", &release) : NULL;
    *ret = with_release(PG_COMPILER_GCC, pg_buffer_str(&release));
    bool is_gcc = !error && ret->major;
    pg_error_destroy(error);
    return is_gcc ? NULL
                  : pg_error_new(PG_ERROR_USAGE, "%s is not clang, gcc or rustc\nname the compiler that the build runs",
                                 compiler);
}

static struct pg_error *check_readable(const struct pg_stored_profile *stored, struct pg_producer release)
{
    if (!pg_stored_profile_suits(stored, release.compiler))
        return pg_stored_profile_refuse(stored, release.compiler);
    struct stat facts;
    if (stat(stored->path, &facts) != 0 || (uint64_t)facts.st_size != stored->bytes.count)
        return pg_error_new(PG_ERROR_USAGE,
                            "%s is compressed or is not a regular file, so the compiler cannot read it\n"
                            "unpack it into a file, or use profgen build",
                            stored->path);
    uint32_t wanted = pg_producer_gcov_version(release);
    if (wanted != stored->gcov_version)
        return pg_error_new(PG_ERROR_USAGE,
                            "%s has version %" PRIu32 " of GCC's format, and gcc %" PRIu32
                            " reads only version %" PRIu32
                            "\nconvert it with profgen merge --gcc --gcov-version=%" PRIu32 ", or use profgen build",
                            stored->path, stored->gcov_version, release.major, wanted, wanted);
    return NULL;
}

static void warn_of_omissions(const struct pg_recipe_file *file, pg_warnings *warnings)
{
    if (file->recipe.has_unique_names)
        pg_warn(warnings, "the names of static functions in this profile fit only sources at the same paths\n"
                          "for another directory, use profgen build or profgen refresh");
    if (file->post_link)
        pg_warn(warnings, "the flags leave out the recipe's layout by %s\nprofgen build applies it",
                pg_post_link_names[file->post_link]);
    if (file->excluded.count)
        pg_warn(warnings,
                "the recipe lists files that should get no flags, such as %s\n"
                "only programs that were never sampled use them; profgen build leaves them out",
                file->excluded.items[0]);
}

struct pg_error *pg_flags_for_compiler(const struct pg_jobs *jobs, const struct pg_stored_profile *stored,
                                       const char *compiler, struct pg_arena *arena, pg_words *flags,
                                       pg_warnings *warnings)
{
    struct pg_compiler_use use = {.has_full_debug_info = stored->file.has_full_debug_info,
                                  .has_lto = stored->file.has_lto};
    PG_TRY(identify(jobs, compiler, &use.release));
    PG_TRY(check_readable(stored, use.release));
    PG_AUTO_FREE char *path = pg_real_path(stored->path);
    if (!path)
        return pg_error_system(errno, "find", stored->path);
    struct pg_recipe recipe = pg_stored_recipe_for(stored, use.release);
    if (use.release.compiler == PG_COMPILER_RUSTC && recipe.tunings & PG_TUNING_BIT(PG_TUNING_THIN_LTO)) {
        recipe.tunings &= ~PG_TUNING_BIT(PG_TUNING_THIN_LTO);
        pg_warn(warnings, "the flags leave out the recipe's ThinLTO, which rustc refuses for some crates\n"
                          "set CARGO_PROFILE_RELEASE_LTO=thin");
    }
    pg_stored_profile_flags(stored, &recipe, use, path, arena, flags);
    warn_of_omissions(&stored->file, warnings);
    return NULL;
}
