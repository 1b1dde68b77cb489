#include "record/software/agent/inside/loaded_code.h"

#include <link.h>

#include "record/software/agent/call_sites.h"
#include "record/software/agent/inside/next.h"
#include "record/software/agent/inside/sandbox.h"
#include "record/software/agent/inside/threads.h"
#include "record/software/agent/text.h"

static const uint8_t *segment_start(const struct dl_phdr_info *object, const Elf64_Phdr *segment)
{
    return (const uint8_t *)(object->dlpi_addr + segment->p_vaddr); /* NOLINT(performance-no-int-to-ptr) */
}

#ifdef PG_AGENT_LINKED

/* A static program holds the C library, whose own calls cannot be told from the program's by the file that they are in.
 * But the linker puts the library after the agent, and there it only handles signals, changes user ids, and makes the
 * calls of the functions that the agent wraps. */
static bool is_harmless(const struct pg_call_site *site)
{
    enum { MAX_FUNCTION_SIZE = 128 };
    static const enum pg_next_index wrapped[] = {PG_NEXT_prctl, PG_NEXT_ptrace, PG_NEXT_syscall, PG_NEXT_sigaltstack};
    uintptr_t address = (uintptr_t)site->address;
    for (size_t i = 0; i < sizeof wrapped / sizeof *wrapped; i++)
        if (address - (uintptr_t)pg_next_function(wrapped[i]) < MAX_FUNCTION_SIZE)
            return true;
    if (site->number == PG_NOT_CONSTANT)
        return address > (uintptr_t)pg_threads_start || address - (uintptr_t)pg_host_call < MAX_FUNCTION_SIZE;
    return site->number == SYS_rt_sigprocmask || site->number == SYS_rt_sigaction ||
           address - (uintptr_t)pg_host_replace_signal_stack < MAX_FUNCTION_SIZE ||
           !pg_sandbox_watches(site->number, site->first_argument);
}

#else

static bool is_harmless(const struct pg_call_site *site)
{
    return site->number != PG_NOT_CONSTANT && !pg_sandbox_watches(site->number, site->first_argument);
}

#endif

/* These make the calls that the wrappers have seen. Before glibc 2.34, the C library came in several files. */
static bool is_trusted(const struct dl_phdr_info *object)
{
    static const char *const names[] = {"libc.so.", "libpthread.so.", "librt.so.", "ld-linux-", "linux-vdso."};
    const char *name = pg_text_file_name(object->dlpi_name);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (pg_text_after(name, names[i]))
            return true;
    const char *rest = pg_text_after(object->dlpi_name, pg_self.setting.library.path);
    return rest && !*rest;
}

/* The first bytes of the build id, or 0. */
static uint64_t identity_of(const struct dl_phdr_info *object)
{
    for (const Elf64_Phdr *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        size_t padding = segment->p_align == 8 ? 7 : 3;
        for (size_t at = 0; segment->p_type == PT_NOTE && at + sizeof(Elf64_Nhdr) <= segment->p_filesz;) {
            const Elf64_Nhdr *note = (const Elf64_Nhdr *)(segment_start(object, segment) + at);
            size_t content = (at + sizeof *note + note->n_namesz + padding) & ~padding;
            at = (content + note->n_descsz + padding) & ~padding;
            if (note->n_type == NT_GNU_BUILD_ID && note->n_descsz >= sizeof(uint64_t) && at <= segment->p_filesz) {
                const uint32_t *words = (const uint32_t *)(segment_start(object, segment) + content);
                return words[0] | (uint64_t)words[1] << 32;
            }
        }
    }
    return 0;
}

static bool is_harmless_segment(const struct dl_phdr_info *object, const Elf64_Phdr *segment)
{
    if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
        return true;
    if (!(segment->p_flags & PF_R))
        return false;
    const uint8_t *start = segment_start(object, segment);
    for (struct pg_call_site site = {0}; pg_call_site_next(start, start + segment->p_filesz, &site);)
        if (!is_harmless(&site))
            return false;
    return true;
}

/* A large library takes some milliseconds to read, so the recorded processes share what they find. */
static bool is_harmless_object(const struct dl_phdr_info *object)
{
    uint64_t identity = identity_of(object);
    atomic_uint_least64_t *known = &pg_self.channel->harmless_builds[identity % PG_CHANNEL_BUILDS];
    if ((identity && *known == identity) || is_trusted(object))
        return true;
    for (size_t i = 0; i < object->dlpi_phnum; i++)
        if (!is_harmless_segment(object, &object->dlpi_phdr[i]))
            return false;
    if (identity)
        *known = identity;
    return true;
}

/* The dynamic linker lists objects in the order of their loading, and counts how many it has loaded and unloaded. */
struct object_walk {
    size_t index;
    unsigned long long loaded;
};

static atomic_ullong judged_count;

static int visit_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct object_walk *walk = context;
    walk->loaded = object->dlpi_adds;
    bool may_be_new = object->dlpi_subs + walk->index++ >= judged_count;
    return may_be_new && !is_harmless_object(object);
}

bool pg_loaded_code_bypasses_agent(void)
{
    struct object_walk walk = {0};
    bool bypasses = dl_iterate_phdr(visit_object, &walk);
    judged_count = walk.loaded;
    return bypasses;
}

#ifndef PG_AGENT_LINKED

/* The C library's start files make every library call this hook of gprof's before its constructors. A wrapper of dlopen
 * would come after the constructors, and would change the directories that dlopen searches. */
static void on_library_start(void)
{
    if (pg_self.is_active && pg_loaded_code_bypasses_agent())
        pg_stand_down(PG_ABSENCE_OWN_CALLS, true);
}
PG_WRAP(__gmon_start__, on_library_start);

/* Another namespace has a C library of its own, and no agent. This ends in a tail call, so dlmopen sees its caller. */
static void *wrap_dlmopen(Lmid_t namespace, const char *path, int flags)
{
    pg_stand_down(PG_ABSENCE_OWN_CALLS, true);
    return PG_NEXT(dlmopen, wrap_dlmopen)(namespace, path, flags);
}
PG_WRAP(dlmopen, wrap_dlmopen);

#endif
