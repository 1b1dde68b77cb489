#include "record/software/agent/inside/process.h"

#include <fcntl.h>
#include <linux/futex.h>

#include "record/software/agent/target.h"
#include "record/software/agent/text.h"

struct pg_agent_process pg_self;

bool pg_work_begin(void)
{
    if (!pg_self.is_active)
        return false;
    pg_self.working++;
    if (pg_self.is_active)
        return true;
    pg_work_end();
    return false;
}

/* The count starts anew in the child of a fork, which a signal handler may have made in the middle of some work. */
void pg_work_end(void)
{
    unsigned count = pg_self.working;
    while (count && !atomic_compare_exchange_weak(&pg_self.working, &count, count - 1))
        continue;
}

bool pg_recorder_is_alive(void)
{
    unsigned owner = *(const atomic_uint *)&pg_self.channel->life;
    return pg_self.channel->state != PG_CHANNEL_ENDED && !(owner & FUTEX_OWNER_DIED);
}

bool pg_is_own_process(void)
{
    return PG_CALL(SYS_getpid) == pg_self.pid;
}

void pg_note_own_absence(enum pg_absence reason)
{
    if (!(atomic_fetch_or(&pg_self.noted, 1U << reason) >> reason & 1))
        pg_absence_note(pg_self.channel, reason, pg_self.name);
}

/* Timers are not inherited, so in a child the same id could be that of one of the program's timers. */
void pg_thread_stop_timer(struct pg_agent_thread *thread)
{
    int timer = thread->timer && pg_is_own_process() ? atomic_exchange(&thread->timer, 0) : 0;
    if (!timer)
        return;
    PG_CALL(SYS_timer_delete, timer - 1);
    thread->presence.tid = 0;
}

/* Before Linux 5.9 the file tells only whether there is any filter. */
static void take_line(const char *line, struct pg_task_facts *facts)
{
    const char *value;
    if ((value = pg_text_after(line, "TracerPid:\t")))
        facts->tracer = pg_text_take_number(&value, 10);
    else if ((value = pg_text_after(line, "SigPnd:\t")))
        facts->pending_signals = pg_text_take_number(&value, 16);
    else if ((value = pg_text_after(line, "SigBlk:\t")))
        facts->blocked_signals = pg_text_take_number(&value, 16);
    else if ((value = pg_text_after(line, "Seccomp:\t")))
        facts->filters = pg_text_take_number(&value, 10) != 0;
    else if ((value = pg_text_after(line, "Seccomp_filters:\t")))
        facts->filters = pg_text_take_number(&value, 10);
}

struct pg_task_facts pg_task_facts_read(pid_t tid)
{
    struct pg_task_facts facts = {0};
    char piece[512] = "", line[48] = "/proc/thread-self/status";
    if (tid)
        pg_text_put(pg_text_put_number(pg_text_put(line, "/proc/self/task/"), (uint64_t)tid), "/status");
    long fd = PG_CALL(SYS_openat, AT_FDCWD, line, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return facts;
    size_t used = 0;
    for (long offset = 0, size; (size = PG_CALL(SYS_pread64, fd, piece, sizeof piece, offset)) > 0; offset += size)
        for (long i = 0; i < size; i++)
            if (piece[i] == '\n') {
                line[used] = '\0';
                take_line(line, &facts);
                used = 0;
            } else if (used < sizeof line - 1) {
                line[used++] = piece[i];
            }
    PG_CALL(SYS_close, fd);
    return facts;
}
