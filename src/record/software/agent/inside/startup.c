/* Starts the agent in a new program, before any of the program's own code runs. */
#include <elf.h>
#include <errno.h>
#include <sys/shm.h>
#include <unistd.h>

#include "record/software/agent/inside/loaded_code.h"
#include "record/software/agent/inside/next.h"
#include "record/software/agent/inside/sandbox.h"
#include "record/software/agent/inside/threads.h"
#include "record/software/agent/target.h"

#ifdef PG_AGENT_LINKED
__attribute__((used, section(".note.profgen"), aligned(4))) static const struct {
    Elf64_Nhdr header;
    char name[sizeof PG_AGENT_NOTE];
} note = {{sizeof PG_AGENT_NOTE, 0, PG_AGENT_VERSION}, PG_AGENT_NOTE};
#endif

/* Each of these exists only in a program with that runtime. */
#define RUNTIME_SYMBOL(name, symbol) extern const char name __asm__(symbol) __attribute__((weak, visibility("default")))
RUNTIME_SYMBOL(pg_leak_sanitizer, "__lsan_do_leak_check");
RUNTIME_SYMBOL(pg_address_sanitizer, "__asan_init");
RUNTIME_SYMBOL(pg_thread_sanitizer, "__tsan_init");
RUNTIME_SYMBOL(pg_memory_sanitizer, "__msan_init");
RUNTIME_SYMBOL(pg_go_runtime, "_cgo_topofstack");

/* Removes the last entry that starts with the prefix, and returns it. */
static char *remove_variable(char **environment, const char *prefix)
{
    char **found = NULL;
    for (; *environment; environment++)
        found = pg_text_after(*environment, prefix) ? environment : found;
    char *entry = found ? *found : NULL;
    for (; found && *found; found++)
        found[0] = found[1];
    return entry;
}

/* /proc/self/environ still shows the entry, so it gets a name of the same length that means nothing. */
static void rename_entry(char *entry, const char *name)
{
    while (entry && *name)
        *entry++ = *name++;
}

/* Some runtimes find the auxiliary vector just behind the environment. The two words that have become free are made
 * into an entry of that vector, which they ignore. */
static bool take_setting(char **environment)
{
    char *setting = remove_variable(environment, PG_AGENT_VARIABLE "=");
    if (!setting)
        return false;
    pg_agent_setting_read(pg_text_after(setting, PG_AGENT_VARIABLE "="), &pg_self.setting);
    rename_entry(setting, "PROFGEN_SPENT");
    char *preload = remove_variable(environment, "LD_PRELOAD=");
    rename_entry(preload, "PROFGEN_LD");
    while (*environment)
        environment++;
    if (preload)
        environment[1] = (char *)AT_IGNORE; /* NOLINT(performance-no-int-to-ptr) */
    return true;
}

static bool attach_channel(void)
{
    struct shmid_ds segment = {0};
    long id = (long)pg_self.setting.segment;
    if (PG_CALL(SYS_shmctl, id, IPC_STAT, &segment) != 0 || segment.shm_segsz != sizeof *pg_self.channel)
        return false;
    long address = PG_CALL(SYS_shmat, id, NULL, 0);
    if (address < 0)
        return false;
    pg_self.channel = (struct pg_channel *)address; /* NOLINT(performance-no-int-to-ptr) */
    return pg_self.channel->cookie == pg_self.setting.cookie;
}

static void keep_name(const char *path)
{
    const char *name = pg_text_file_name(path ? path : "");
    for (size_t i = 0; name[i] && i < sizeof pg_self.name - 1; i++)
        pg_self.name[i] = name[i];
}

/* A leak check would miss the pointers in the registers of a thread that waits at a tick, and the other sanitizers
 * distrust memory that the agent has written. Go makes its system calls itself, so the agent would not see them. musl
 * keeps one more signal than glibc does, and uses the agent's to cancel threads. */
static enum pg_absence find_obstacle(void)
{
    if (&pg_leak_sanitizer || &pg_address_sanitizer || &pg_thread_sanitizer || &pg_memory_sanitizer)
        return PG_ABSENCE_SANITIZER;
    if (&pg_go_runtime)
        return PG_ABSENCE_GO;
    if (SIGRTMIN > PG_AGENT_SIGNAL + 1)
        return PG_ABSENCE_OTHER_LIBC;
    uint64_t blocked = 0;
    PG_CALL(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof blocked);
    if (blocked & pg_signal_bit(PG_AGENT_SIGNAL))
        return PG_ABSENCE_SIGNAL;
    if (pg_loaded_code_bypasses_agent())
        return PG_ABSENCE_OWN_CALLS;
    return pg_sandbox_cover_lookups() ? PG_ABSENCE_NONE : PG_ABSENCE_OTHER_LIBC;
}

/* glibc passes these arguments to constructors. The preloaded agent runs before glibc has set `environ`. */
__attribute__((constructor(101))) static void start_agent(int argc, char **argv, char **initial_environment)
{
    pg_next_find_all();
    char **environment = environ ? environ : initial_environment;
    if (!take_setting(environment) || !attach_channel())
        return;
    keep_name(environ ? program_invocation_name : argc > 0 ? argv[0] : NULL);
    enum pg_absence obstacle = find_obstacle();
    if (obstacle) {
        pg_note_own_absence(obstacle);
        return;
    }
    pg_host_init();
    pg_self.pid = (pid_t)PG_CALL(SYS_getpid);
    pg_self.known_filters = (unsigned)pg_self.setting.known_filters;
    pg_self.follows_execs = pg_self.is_active = true;
    pg_threads_start();
}
