#include "optimize/probe_sections.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "os/command.h"
#include "os/input.h"
#include "os/path.h"

/* Every object with probes has descriptors. An archive of bitcode may spell "llvm.pseudo_probe_desc" too. */
static bool names_probe_section(struct pg_str bytes)
{
    static const char name[] = "\0.pseudo_probe_desc";
    return bytes.size && memmem(bytes.data, bytes.size, name, sizeof name);
}

/* GNU's objcopy usually knows only the host's architecture, and LLVM's knows all. */
static const char *find_objcopy(void)
{
    static const char *const names[] = {"llvm-objcopy-22", "llvm-objcopy", "llvm-objcopy-21", "llvm-objcopy-20",
                                        "llvm-objcopy-19"};
    for (size_t i = 0; i < PG_LENGTH(names); i++) {
        PG_AUTO_FREE char *path = pg_find_program(names[i]);
        if (path)
            return names[i];
    }
    return "objcopy";
}

static struct pg_error *remove_probes(const struct pg_jobs *jobs, const char *path)
{
    struct stat facts;
    if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode))
        return NULL;
    PG_AUTO_FREE pg_buffer bytes = {0};
    PG_TRY(pg_input_load(path, &bytes));
    if (!names_probe_section(pg_buffer_str(&bytes)))
        return NULL;
    const char *const argv[] = {find_objcopy(), "-R", ".pseudo_probe", "-R", ".pseudo_probe_desc", path, NULL};
    PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = argv};
    PG_TRY(pg_job_run(jobs, &job, "the removal of pseudo-probes with objcopy"));
    if (utimensat(AT_FDCWD, path, (struct timespec[]){facts.st_atim, facts.st_mtim}, 0) != 0)
        return pg_error_system(errno, "set the time of", path);
    return NULL;
}

struct pg_error *pg_remove_probes_from_objects(const struct pg_jobs *jobs, struct pg_build *build)
{
    PG_EACH (file, &build->files) {
        bool is_object = file->kind == PG_HOOK_OUTPUT && pg_path_elf_type(file->path) == ET_REL;
        if ((is_object || file->kind == PG_HOOK_ARCHIVE) && pg_build_made(build, file->path))
            PG_TRY(remove_probes(jobs, file->path));
    }
    build->ended = pg_next_file_time();
    return NULL;
}
