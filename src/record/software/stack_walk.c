#include "record/software/stack_walk.h"

#include <elfutils/libdwfl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/procfs.h"

struct pg_stack_walker {
    Dwfl *session; /* NULL if it could not be set up */

    /* The walk in progress. */
    struct pg_emulator *emulator;
    uint64_t *frames;
    size_t count, limit;
};

/* .eh_frame is in the file itself, and the usual search would ask debuginfod servers while the thread waits. */
static int find_no_debug_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base, const char *path,
                              const char *link, GElf_Word checksum, char **ret)
{
    (void)module, (void)user, (void)name, (void)base, (void)path, (void)link, (void)checksum, (void)ret;
    return -1;
}

static pid_t next_thread(Dwfl *session, void *walker, void **thread)
{
    (void)session;
    if (*thread)
        return 0;
    *thread = walker;
    return 1;
}

static bool read_word(Dwfl *session, Dwarf_Addr address, Dwarf_Word *ret, void *context)
{
    (void)session;
    const struct pg_stack_walker *walker = context;
    if (pg_memory_copy_read(pg_emulator_memory(walker->emulator), address, ret, sizeof *ret) != sizeof *ret)
        return false;
    *ret = pg_emulator_plain_address(*ret); /* libdw 0.188 knows no signatures */
    return true;
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
    uint64_t values[PG_MAX_HOST_REGISTERS], target;
    size_t count = pg_emulator_frame_registers(((const struct pg_stack_walker *)context)->emulator, values, &target);
    dwfl_thread_state_register_pc(thread, target);
    return dwfl_thread_state_registers(thread, 0, (unsigned)count, values);
}

/* libdwfl would keep a descriptor for each file of each process, and a pre-fork server would use them all up. */
static int map_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base, char **path, Elf **ret)
{
    int fd = dwfl_linux_proc_find_elf(module, user, name, base, path, ret);
    if (fd < 0)
        return -1;
    *ret = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    elf_cntl(*ret, ELF_C_FDREAD);
    close(fd);
    free(*path); /* or libdwfl would open it again */
    *path = NULL;
    return -1;
}

/* libdwfl's own reading of /proc would take a copy of a file's text for another file, and find no .eh_frame in it. */
static bool report_modules(Dwfl *session, struct pg_str maps, pid_t tid)
{
    PG_AUTO_FREE pg_buffer files = {0};
    pg_maps_without_copies(maps, &files);
    FILE *stream = files.count ? fmemopen(files.items, files.count, "r") : NULL;
    if (!stream)
        return false;
    bool reported = dwfl_linux_proc_maps_report(session, stream) == 0;
    fclose(stream);

    /* libdwfl reads a module of this name from the process's memory. */
    PG_AUTO_FREE char *vdso = pg_format("[vdso: %d]", tid);
    for (struct pg_code_mapping mapping; pg_code_mapping_next(&maps, &mapping);)
        if (pg_str_is(mapping.path, "[vdso]"))
            dwfl_report_module(session, vdso, mapping.start, mapping.end);
    return reported;
}

struct pg_stack_walker *pg_stack_walker_create(struct pg_str maps, pid_t tid)
{
    static const Dwfl_Callbacks files = {.find_elf = map_file, .find_debuginfo = find_no_debug_file};
    static const Dwfl_Thread_Callbacks threads = {
        .next_thread = next_thread, .memory_read = read_word, .set_initial_registers = set_registers};
    struct pg_stack_walker *walker = pg_alloc(1, sizeof *walker);
    Dwfl *session = dwfl_begin(&files);
    if (session && report_modules(session, maps, tid) && dwfl_report_end(session, NULL, NULL) == 0 &&
        dwfl_attach_state(session, NULL, tid, &threads, walker))
        walker->session = session;
    else
        dwfl_end(session);
    return walker;
}

void pg_stack_walker_destroy(struct pg_stack_walker *walker)
{
    if (walker)
        dwfl_end(walker->session);
    free(walker);
}

static int add_frame(Dwfl_Frame *frame, void *context)
{
    struct pg_stack_walker *walker = context;
    Dwarf_Addr address;
    if (!dwfl_frame_pc(frame, &address, NULL))
        return DWARF_CB_ABORT;
    walker->frames[walker->count++] = address;
    return walker->count < walker->limit ? DWARF_CB_OK : DWARF_CB_ABORT;
}

size_t pg_stack_walker_walk(struct pg_stack_walker *walker, struct pg_emulator *emulator, uint64_t *frames,
                            size_t limit)
{
    walker->emulator = emulator;
    walker->frames = frames;
    walker->limit = limit;
    walker->count = 0;
    if (walker->session)
        dwfl_getthread_frames(walker->session, 1, add_frame, walker);
    return walker->count;
}
