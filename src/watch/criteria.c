#include "watch/criteria.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "os/procfs.h"

enum { MAX_COMM = 15 };

struct pg_error *pg_criteria_add_name(struct pg_criteria *criteria, const char *name)
{
    if (!pg_str_base_name(pg_str_of(name)).size)
        return pg_error_new(PG_ERROR_USAGE, "\"%s\" is not the name of a program", name);
    pg_vec_push(&criteria->names, name);
    return NULL;
}

/* Removes `directory` from the start of a path that is that directory or lies below it. */
static bool eat_directory(struct pg_str *path, struct pg_str directory)
{
    struct pg_str rest = pg_str_from(*path, PG_MIN(directory.size, path->size));
    if (!pg_str_equal(pg_str_until(*path, rest.data), directory) || (rest.size && *rest.data != '/'))
        return false;
    *path = rest;
    return true;
}

static char *join_parts(struct pg_str first, struct pg_str second)
{
    PG_AUTO_FREE pg_buffer path = {0};
    struct pg_str both[] = {first, second};
    for (size_t i = 0; i < PG_LENGTH(both); i++)
        while (both[i].size) {
            struct pg_str part = pg_str_cut(&both[i], "/");
            if (part.size && !pg_str_is(part, "."))
                pg_buffer_printf(&path, "/%.*s", PG_STR_ARGS(part));
        }
    return pg_format("%.*s", (int)path.count, path.count ? path.items : "");
}

struct pg_error *pg_criteria_add_cgroup(struct pg_criteria *criteria, const char *path, struct pg_str mounts)
{
    if (!*path)
        return pg_error_new(PG_ERROR_USAGE, "the path of a cgroup is empty");
    PG_AUTO_FREE char *real = *path == '/' ? pg_real_path(path) : NULL;
    PG_AUTO_FREE char *plain = join_parts((struct pg_str){0}, pg_str_of(real ? real : path));
    pg_vec_push(&criteria->cgroups, (struct pg_cgroup){0});
    struct pg_cgroup *cgroup = &pg_vec_last(&criteria->cgroups);
    while (mounts.size) {
        /* ID PARENT DEVICE ROOT MOUNT_POINT OPTIONS... - TYPE SOURCE OPTIONS */
        struct pg_str line = pg_str_cut_line(&mounts), fields = pg_str_cut(&line, " - "), rest = pg_str_of(plain);
        for (int i = 0; i < 3; i++)
            pg_str_cut_word(&fields);
        struct pg_str root = pg_str_cut_word(&fields), point = pg_str_cut_word(&fields), type = pg_str_cut_word(&line);
        if (!pg_str_starts(type, "cgroup") || !eat_directory(&rest, point))
            continue;
        pg_str_cut_word(&line);
        struct pg_str options = pg_str_is(type, "cgroup2") ? pg_str_of("") : pg_str_cut_word(&line);
        cgroup->hierarchy = pg_format("%.*s", PG_STR_ARGS(options));
        cgroup->path = join_parts(root, rest);
        return NULL;
    }
    cgroup->path = join_parts((struct pg_str){0}, pg_str_of(path));
    return NULL;
}

static bool has_suffix(struct pg_str name, const char *suffix)
{
    return pg_str_eat_suffix(&name, suffix);
}

struct pg_error *pg_criteria_add_unit(struct pg_criteria *criteria, const char *name)
{
    static const char *const suffixes[] = {".service", ".scope", ".slice", ".socket", ".mount", ".swap"};
    if (!*name || strchr(name, '/'))
        return pg_error_new(PG_ERROR_USAGE, "\"%s\" is not the name of a unit", name);
    bool is_complete = false;
    for (size_t i = 0; i < PG_LENGTH(suffixes); i++)
        is_complete |= has_suffix(pg_str_of(name), suffixes[i]);
    pg_vec_reserve(&criteria->units, criteria->units.count + 1);
    pg_vec_push(&criteria->units, pg_format("%s%s", name, is_complete ? "" : ".service"));
    return NULL;
}

void pg_criteria_deinit(struct pg_criteria *criteria)
{
    PG_EACH (cgroup, &criteria->cgroups) {
        free(cgroup->path);
        free(cgroup->hierarchy);
    }
    PG_EACH (unit, &criteria->units)
        free(*unit);
    free((void *)criteria->names.items);
    free(criteria->cgroups.items);
    free((void *)criteria->units.items);
}

static bool has_as_first_argument(pid_t pid, const char *name)
{
    PG_AUTO_FREE pg_buffer arguments = {0};
    pg_proc_read(&arguments, "/proc/%d/cmdline", pid);
    pg_vec_push(&arguments, '\0');
    return pg_str_is(pg_str_base_name(pg_str_of(arguments.items)), name);
}

/* The path may lead through a symbolic link that each deploy changes. */
static bool is_at_path(struct pg_str executable, const char *path)
{
    PG_AUTO_FREE char *real = pg_real_path(path);
    return pg_str_is(executable, path) || (real && pg_str_is(executable, real));
}

/* The kernel's name is that of the link or script that was run, cut to 15 bytes, unless the program has changed it. */
bool pg_criteria_match_name(const struct pg_criteria *criteria, pid_t pid, const char *comm)
{
    char link[32], target[PATH_MAX];
    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    ssize_t size = readlink(link, target, sizeof target);
    struct pg_str executable = {target, (size_t)PG_MAX(size, 0)};
    pg_str_eat_suffix(&executable, " (deleted)");
    PG_EACH (name, &criteria->names) {
        if (strchr(*name, '/') ? is_at_path(executable, *name) : pg_str_is(pg_str_base_name(executable), *name))
            return true;
        if (strncmp(comm, *name, MAX_COMM) == 0 && !strchr(*name, '/') &&
            (strlen(*name) < MAX_COMM || has_as_first_argument(pid, *name)))
            return true;
    }
    return false;
}

static bool is_of_hierarchy(struct pg_str controllers, const char *hierarchy)
{
    if (!hierarchy || !*hierarchy)
        return !hierarchy || !controllers.size;
    struct pg_str first = pg_str_cut(&controllers, ",");
    for (struct pg_str options = pg_str_of(hierarchy); options.size;)
        if (pg_str_equal(pg_str_cut(&options, ","), first))
            return true;
    return false;
}

/* Only slices lie above a unit. Anything else there is a container or another user's systemd, whose units may have the
 * same names. systemd puts an underscore before a name that could be taken for one of the kernel's files. */
static bool is_in_unit(const struct pg_criteria *criteria, struct pg_str path)
{
    char own_manager[32];
    snprintf(own_manager, sizeof own_manager, "user@%u.service", (unsigned)criteria->user);
    for (pg_str_eat(&path, "/"); path.size;) {
        struct pg_str part = pg_str_cut(&path, "/");
        pg_str_eat(&part, "_");
        PG_EACH (unit, &criteria->units)
            if (pg_str_is(part, *unit))
                return true;
        if (!has_suffix(part, ".slice") && !pg_str_is(part, own_manager))
            break;
    }
    return false;
}

bool pg_criteria_match_cgroup(const struct pg_criteria *criteria, struct pg_str lines)
{
    while (lines.size) {
        struct pg_str path = pg_str_cut_line(&lines);
        pg_str_cut(&path, ":");
        struct pg_str controllers = pg_str_cut(&path, ":");
        if ((!controllers.size || pg_str_is(controllers, "name=systemd")) && is_in_unit(criteria, path))
            return true;
        PG_EACH (cgroup, &criteria->cgroups)
            if (is_of_hierarchy(controllers, cgroup->hierarchy) && eat_directory(&path, pg_str_of(cgroup->path)))
                return true;
    }
    return false;
}
