#include "record/software/agent/inside/tick.h"

#include <errno.h>
#include <linux/futex.h>

#include "record/software/agent/inside/jiffies.h"

/* A thread looks this often whether the recorder is alive, and gives up on one that has not run for so many looks. */
enum { NANOSECONDS_BETWEEN_LOOKS = 20000000, MAX_LOOKS_IN_VAIN = 25 };

/* Adds the time to the sum of all threads. Returns the time that the tick stands for, or 0 if it is not due. */
static uint64_t count_time(struct pg_channel *channel, uint64_t elapsed)
{
    uint64_t period = channel->period, before = atomic_fetch_add(&channel->user_time, elapsed);
    channel->signals++;
    if (elapsed >= period)
        return elapsed;
    return before % period + elapsed >= period ? period : 0;
}

static struct pg_channel_slot *claim_slot(struct pg_channel *channel, unsigned ticket)
{
    for (size_t i = 0; i < PG_CHANNEL_SLOTS; i++) {
        struct pg_channel_slot *slot = &channel->slots[(ticket / PG_SLOT_PHASES + i) % PG_CHANNEL_SLOTS];
        if (atomic_compare_exchange_strong(&slot->word, &(unsigned){0}, ticket + PG_SLOT_FILLING))
            return slot;
    }
    return NULL;
}

static void wait_until_served(struct pg_channel *channel, struct pg_channel_slot *slot, unsigned ticket)
{
    unsigned heartbeat = channel->heartbeat, looks = 0;
    for (unsigned word; (word = slot->word) && word - word % PG_SLOT_PHASES == ticket;) {
        if (channel->heartbeat != heartbeat) {
            heartbeat = channel->heartbeat;
            looks = 0;
        }
        if (looks >= MAX_LOOKS_IN_VAIN)
            channel->stalled_at = heartbeat;
        if (channel->stalled_at == heartbeat || channel->state != PG_CHANNEL_SAMPLING || !pg_self.is_active ||
            !pg_recorder_is_alive()) {
            if (atomic_compare_exchange_strong(&slot->word, &word, 0) && word == ticket + PG_SLOT_READY)
                channel->missed_ticks++;
            continue;
        }
        struct timespec timeout = {0, NANOSECONDS_BETWEEN_LOOKS};
        looks += PG_CALL(SYS_futex, &slot->word, FUTEX_WAIT, word, &timeout) != -EAGAIN;
    }
}

static void offer(struct pg_agent_thread *thread, const ucontext_t *context, uint64_t time)
{
    struct pg_channel *channel = pg_self.channel;
    unsigned ticket = atomic_fetch_add(&channel->next_ticket, PG_SLOT_PHASES);
    pg_host_save_state(context, &thread->request.state);
    thread->request.cookie = pg_self.setting.cookie;
    thread->request.ticket = ticket;
    struct pg_channel_slot *slot = channel->stalled_at == channel->heartbeat ? NULL : claim_slot(channel, ticket);
    if (!slot) {
        channel->missed_ticks++;
        return;
    }
    slot->pid = pg_self.pid;
    slot->tid = thread->tid;
    slot->request = (uintptr_t)&thread->request;
    slot->time = time;
    slot->dismissed = ~ticket;
    slot->word = ticket + PG_SLOT_READY;
    channel->doorbell++;
    PG_CALL(SYS_futex, &channel->doorbell, FUTEX_WAKE, 1);
    wait_until_served(channel, slot, ticket);
    if (slot->dismissed == ticket) {
        pg_note_own_absence(PG_ABSENCE_UNREADABLE);
        pg_thread_stop_timer(thread);
    }
}

void pg_tick_offer(const siginfo_t *info, const ucontext_t *context)
{
    struct pg_agent_thread *thread = info->si_value.sival_ptr;
    if (!pg_work_begin()) {
        if (pg_self.has_stray_timers)
            pg_thread_stop_timer(thread);
        return;
    }
    if (!pg_recorder_is_alive()) {
        pg_thread_stop_timer(thread);
    } else if (thread->timer && pg_self.channel->state == PG_CHANNEL_SAMPLING) {
        uint64_t elapsed = (1 + (uint64_t)info->si_overrun) * PG_TIMER_INTERVAL;
        uint64_t time = count_time(pg_self.channel, pg_jiffies_to_exact_time(&thread->scale, elapsed));
        if (time)
            offer(thread, context, time);
    }
    pg_work_end();
}
