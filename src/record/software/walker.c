#include "record/software/walker.h"

#include <elfutils/libdwfl.h>
#include <stdio.h>

#include "base/memory.h"
#include "record/procfs.h"

struct pg_walker {
    Dwfl *session; /* NULL if it could not be set up */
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
    const struct pg_walker *walker = context;
    return pg_shadow_read(&walker->emulator->memory, address, ret, sizeof *ret) == sizeof *ret;
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
    static const uint8_t dwarf_order[] = {PG_RAX, PG_RDX, PG_RCX, PG_RBX, PG_RSI, PG_RDI, PG_RBP, PG_RSP};
    const struct pg_registers *registers = ((const struct pg_walker *)context)->emulator->registers;
    Dwarf_Word values[PG_REGISTERS + 1] = {[PG_REGISTERS] = registers->ip};
    for (size_t i = 0; i < PG_REGISTERS; i++)
        values[i] = registers->general[i < PG_LENGTH(dwarf_order) ? dwarf_order[i] : i];
    return dwfl_thread_state_registers(thread, 0, PG_LENGTH(values), values);
}

/* libdwfl's own reading of /proc would take a copy of a file's text for another file, and find no .eh_frame in it. */
static bool report_modules(Dwfl *session, pid_t tid)
{
    PG_AUTO_FREE pg_buffer maps = {0};
    PG_AUTO_FREE pg_buffer files = {0};
    if (!pg_proc_read(&maps, "/proc/%d/maps", tid))
        return false;
    pg_maps_without_copies(pg_buffer_str(&maps), &files);
    FILE *stream = files.count ? fmemopen(files.items, files.count, "r") : NULL;
    if (!stream)
        return false;
    bool reported = dwfl_linux_proc_maps_report(session, stream) == 0;
    fclose(stream);

    /* libdwfl reads a module of this name from the process's memory. */
    PG_AUTO_FREE char *vdso = pg_format("[vdso: %d]", tid);
    struct pg_str rest = pg_buffer_str(&maps);
    for (struct pg_code_mapping mapping; pg_code_mapping_next(&rest, &mapping);)
        if (pg_str_is(mapping.path, "[vdso]"))
            dwfl_report_module(session, vdso, mapping.start, mapping.end);
    return reported;
}

struct pg_walker *pg_walker_create(struct pg_emulator *emulator)
{
    static const Dwfl_Callbacks files = {.find_elf = dwfl_linux_proc_find_elf, .find_debuginfo = find_no_debug_file};
    static const Dwfl_Thread_Callbacks threads = {
        .next_thread = next_thread, .memory_read = read_word, .set_initial_registers = set_registers};
    struct pg_walker *walker = pg_alloc(1, sizeof *walker);
    walker->emulator = emulator;
    Dwfl *session = dwfl_begin(&files);
    pid_t tid = emulator->memory.pid;
    if (session && report_modules(session, tid) && dwfl_report_end(session, NULL, NULL) == 0 &&
        dwfl_attach_state(session, NULL, tid, &threads, walker))
        walker->session = session;
    else
        dwfl_end(session);
    return walker;
}

void pg_walker_destroy(struct pg_walker *walker)
{
    if (walker)
        dwfl_end(walker->session);
    free(walker);
}

static int add_frame(Dwfl_Frame *frame, void *context)
{
    struct pg_walker *walker = context;
    Dwarf_Addr address;
    if (!dwfl_frame_pc(frame, &address, NULL))
        return DWARF_CB_ABORT;
    walker->frames[walker->count++] = address;
    return walker->count < walker->limit ? DWARF_CB_OK : DWARF_CB_ABORT;
}

size_t pg_walker_walk(struct pg_walker *walker, uint64_t *frames, size_t limit)
{
    walker->frames = frames;
    walker->limit = limit;
    walker->count = 0;
    if (walker->session)
        dwfl_getthread_frames(walker->session, 1, add_frame, walker);
    return walker->count;
}
