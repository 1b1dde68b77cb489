#include "record/software/agent/absences.h"

#include "base/buffer.h"

enum { MAX_NAMES = 8 };

static const char *const reasons[PG_ABSENCES] = {
    [PG_ABSENCE_STATIC] = "statically linked; build with profgen build --link-agent",
    [PG_ABSENCE_OTHER_VERSION] = "linked with the agent of another release; build again",
    [PG_ABSENCE_OTHER_LIBC] = "built for another C library than profgen's, such as musl, or for another architecture",
    [PG_ABSENCE_PRIVILEGED] = "set-user-ID, set-group-ID or with file capabilities",
    [PG_ABSENCE_SANITIZER] = "built with a sanitizer",
    [PG_ABSENCE_GO] = "written in Go",
    [PG_ABSENCE_SECCOMP] = "under a seccomp filter that may forbid the agent's system calls",
    [PG_ABSENCE_OWN_CALLS] = "has code that could set up seccomp or signals without the C library",
    [PG_ABSENCE_TRACED] = "traced by a debugger or the like",
    [PG_ABSENCE_SIGNAL] = "blocks or handles signal 33, which the agent needs",
    [PG_ABSENCE_SIGNAL_STACK] = "a thread handles signals on a stack that the agent cannot share",
    [PG_ABSENCE_ISOLATED] = "runs as another user, or in a namespace that hides profgen's files or shared memory",
    [PG_ABSENCE_UNREADABLE] = "profgen may not read its memory, since it changed its user or called PR_SET_DUMPABLE",
    [PG_ABSENCE_ENVIRONMENT] = "started with an environment or a command to which the agent cannot be added",
    [PG_ABSENCE_RESOURCES] = "too many threads, or too few descriptors, timers or memory left for the agent",
};

static void put_name(pg_buffer *out, const struct pg_absence_note *note)
{
    for (size_t i = 0; i < sizeof note->name && note->name[i]; i++) {
        char letter = note->name[i];
        pg_vec_push(out, (unsigned char)letter < ' ' || letter == 0x7f ? '?' : letter);
    }
    unsigned count = note->count;
    if (count > 1)
        pg_buffer_printf(out, " (%u times)", count);
}

static void put_line(pg_buffer *out, const struct pg_channel *channel, enum pg_absence reason)
{
    size_t names = 0;
    for (size_t i = 0; i < PG_CHANNEL_NOTES; i++) {
        if (channel->notes[i].reason != reason || names++ >= MAX_NAMES)
            continue;
        pg_buffer_printf(out, "%s", names > 1 ? ", " : "");
        put_name(out, &channel->notes[i]);
    }
    if (names > MAX_NAMES)
        pg_buffer_printf(out, " and %zu more", names - MAX_NAMES);
    if (names)
        pg_buffer_printf(out, ": %s\n", reasons[reason]);
}

void pg_absences_report(const struct pg_channel *channel, const char *remedy, pg_warnings *warnings)
{
    PG_AUTO_FREE pg_buffer lines = {0};
    for (enum pg_absence reason = PG_ABSENCE_STATIC; reason < PG_ABSENCES; reason++)
        put_line(&lines, channel, reason);
    unsigned count = channel->note_count;
    if (count > PG_CHANNEL_NOTES)
        pg_buffer_printf(&lines, "and %u more\n", count - PG_CHANNEL_NOTES);
    if (lines.count)
        pg_warn(warnings,
                "these processes and their children went unsampled, in whole or in part\n%.*s"
                "the kernel's ticks reach most such processes, but need %s",
                PG_STR_ARGS(pg_buffer_str(&lines)), remedy);
}
