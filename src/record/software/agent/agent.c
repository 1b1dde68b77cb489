#include "record/software/agent/agent.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/path.h"
#include "record/software/agent/absences.h"
#include "record/software/agent/files.h"
#include "record/software/agent/filter.h"
#include "record/software/agent/host.h"
#include "record/software/agent/servers.h"
#include "record/software/agent/target.h"

/* What the signal at each jiffy costs a thread, in nanoseconds. */
enum { SIGNAL_COST = 3000 };

struct pg_agent {
    struct pg_mechanism_setting setting;
    struct pg_channel *channel;
    struct pg_servers *servers;
    bool reaches_command;
};

/* Each call gets an invalid first argument, so it does nothing. */
static bool are_calls_allowed(void)
{
    for (size_t i = 0; i < pg_agent_call_count; i++) {
        const struct pg_agent_call *call = &pg_agent_calls[i];
        long result = call->number == SYS_rt_sigreturn
                          ? 0
                          : PG_CALL(call->number, -1, call->arguments[1], call->arguments[2], call->arguments[3]);
        if (result == -EPERM || result == -ENOSYS || result == -EACCES)
            return false;
    }
    return true;
}

/* An inherited filter cannot be read without privileges, so a child finds out what it does. */
static struct pg_error *check_inherited_filters(uint64_t *ret_count)
{
    if (!pg_proc_number(getpid(), "Seccomp"))
        return NULL;
    *ret_count = PG_MAX(pg_proc_number(getpid(), "Seccomp_filters"), 1);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0); /* it leaves no core if the filter kills it */
        _exit(!are_calls_allowed());
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child)
        return pg_error_system(errno, "start", "a process");
    return status == 0 ? NULL
                       : pg_error_new(PG_ERROR_SYSTEM, "a seccomp filter forbids system calls that the agent needs\n"
                                                       "allow POSIX timers, signals and System V shared memory");
}

/* Linux lets processes attach a segment that is marked for removal, and removes it when the last one has let go. */
static struct pg_error *open_channel(struct pg_agent *agent, struct pg_agent_setting *setting)
{
    int id = shmget(IPC_PRIVATE, sizeof *agent->channel, 0600);
    void *address = id < 0 ? NULL : shmat(id, NULL, 0);
    int number = errno;
    if (id >= 0)
        shmctl(id, IPC_RMID, NULL);
    if (id < 0 || (intptr_t)address == -1)
        return pg_error_new(PG_ERROR_SYSTEM,
                            "cannot make System V shared memory for the agent: %s\n"
                            "raise kernel.shmmni and kernel.shmall",
                            strerror(number));
    struct pg_channel *channel = agent->channel = address;
    setting->segment = (uint64_t)id;
    setting->cookie = channel->cookie = pg_now() ^ (uint64_t)getpid() << 40;
    channel->period = agent->setting.pace->period;
    channel->heartbeat = 1;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&channel->life, &attributes);
    pthread_mutexattr_destroy(&attributes);
    pthread_mutex_lock(&channel->life);
    return NULL;
}

/* The user's own LD_PRELOAD stays, so that the agent leaves the environment as it was by removing these two. */
static void add_variables(struct pg_command *command, const struct pg_agent_setting *setting)
{
    const char *preloads = getenv("LD_PRELOAD");
    char text[PG_AGENT_SETTING_SIZE];
    pg_agent_setting_put(text, setting);
    pg_buffer_printf(&command->appended_variables, "LD_PRELOAD=%s:%s%c%s%c", preloads ? preloads : "",
                     setting->library.path, '\0', text, '\0');
}

struct pg_error *pg_agent_create(const struct pg_mechanism_setting *setting, struct pg_agent **ret)
{
    struct pg_agent *agent = *ret = pg_alloc(1, sizeof *agent);
    agent->setting = *setting;
    struct pg_command *command = &setting->workload->command;
    struct pg_agent_setting passed = {0};
    PG_TRY(check_inherited_filters(&passed.known_filters));
    PG_TRY(pg_agent_install_library(&passed.library));
    enum pg_absence absence = pg_target_inspect(&passed.library, AT_FDCWD, command->path);
    if (absence == PG_ABSENCE_NO_PROGRAM && !pg_path_elf_type(command->path))
        absence = pg_target_inspect(&passed.library, AT_FDCWD, "/bin/sh"); /* as execvp does with a text file */
    if (absence == PG_ABSENCE_STATIC || absence == PG_ABSENCE_OTHER_VERSION)
        return pg_error_new(PG_ERROR_SYSTEM,
                            "%s is a static program without this release's agent\n"
                            "build it with profgen build --link-agent",
                            command->path);
    if (!absence && pg_proc_number(command->pid, "TracerPid"))
        absence = PG_ABSENCE_TRACED;
    PG_TRY(open_channel(agent, &passed));
    pg_absence_note(agent->channel, absence, command->path);
    agent->reaches_command = !absence;
    if (agent->reaches_command)
        add_variables(command, &passed);
    return NULL;
}

void pg_agent_destroy(struct pg_agent *agent)
{
    if (agent && agent->channel) {
        agent->channel->state = PG_CHANNEL_ENDED;
        pg_servers_stop(agent->servers, NULL);
        pthread_mutex_unlock(&agent->channel->life);
        shmdt(agent->channel);
    }
    free(agent);
}

bool pg_agent_reaches_command(const struct pg_agent *agent)
{
    return agent->reaches_command;
}

bool pg_agent_covers(const struct pg_agent *agent, pid_t tid)
{
    return pg_channel_covers(agent->channel, tid);
}

static void change_state(struct pg_agent *agent, enum pg_channel_state from, enum pg_channel_state to)
{
    atomic_compare_exchange_strong(&agent->channel->state, &(unsigned){from}, to);
}

void pg_agent_start(struct pg_agent *agent, struct pg_mechanism *ticks)
{
    if (agent->reaches_command)
        agent->servers = pg_servers_start(agent->channel, &agent->setting, ticks);
    pg_agent_maintain(agent);
}

void pg_agent_maintain(struct pg_agent *agent)
{
    agent->channel->heartbeat++;
    agent->channel->period = pg_pace_best_period(agent->setting.pace);
    change_state(agent, PG_CHANNEL_PAUSED, PG_CHANNEL_SAMPLING);
}

void pg_agent_pause(struct pg_agent *agent)
{
    change_state(agent, PG_CHANNEL_SAMPLING, PG_CHANNEL_PAUSED);
}

void pg_agent_warn_of_absences(struct pg_agent *agent, const char *remedy, pg_warnings *warnings)
{
    pg_absences_report(agent->channel, remedy, warnings);
}

struct pg_agent_account pg_agent_finish(struct pg_agent *agent, const char *remedy, pg_warnings *warnings)
{
    struct pg_channel *channel = agent->channel;
    channel->state = PG_CHANNEL_ENDED;
    uint64_t served = pg_servers_stop(agent->servers, warnings), missed = channel->missed_ticks;
    agent->servers = NULL;
    agent->setting.pace->cost += channel->signals * SIGNAL_COST;
    if (remedy)
        pg_absences_report(channel, remedy, warnings);
    double served_share = missed ? (double)served / (double)(served + missed) : 1;
    return (struct pg_agent_account){(uint64_t)((double)channel->user_time * served_share), served, remedy};
}
