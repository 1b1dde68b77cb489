#include "record/software/faults.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"

enum { SIGNAL_STACK_SIZE = 64 << 10 };

static const int fault_signals[] = {SIGSEGV, SIGILL, SIGFPE};

/* Signal actions belong to the process, so the first user installs them and the last one restores them. */
static pthread_mutex_t handlers_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned handler_users;
static pg_fault_recovery *recovery;
static struct sigaction old_actions[PG_LENGTH(fault_signals)];

/* A fault may find the stack pointer of the emulated thread in place, so its handler needs another stack. */
struct pg_emulator_thread {
    stack_t old_stack;
    sigset_t old_mask;
    char signal_stack[SIGNAL_STACK_SIZE];
};

struct pg_error *pg_make_executable(void *memory, size_t size)
{
    /* NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): it is rewritten between single instructions */
    if (mprotect(memory, size, PROT_READ | PROT_WRITE | PROT_EXEC) == 0)
        return NULL;
    return pg_error_new(PG_ERROR_SYSTEM,
                        "the software sampler cannot get executable memory: %s\n"
                        "allow it with SELinux's execmem permission, or systemd's MemoryDenyWriteExecute=no",
                        strerror(errno));
}

static void restore_handlers(void)
{
    for (size_t i = 0; i < PG_LENGTH(fault_signals); i++)
        sigaction(fault_signals[i], &old_actions[i], NULL);
}

static void handle_fault(int number, siginfo_t *info, void *context)
{
    (void)number;
    if (info->si_code <= 0)
        kill(getpid(), SIGTERM); /* sent by a process, so it asks us to end like any other signal */
    else if (!recovery(context))
        restore_handlers(); /* our own bug, which now faults again */
}

struct pg_emulator_thread *pg_faults_begin(pg_fault_recovery *recover)
{
    struct pg_emulator_thread *thread =
        pg_realloc(NULL, 1, sizeof *thread); /* not zeroed, so that it stays untouched */
    sigaltstack(&(stack_t){.ss_sp = thread->signal_stack, .ss_size = SIGNAL_STACK_SIZE}, &thread->old_stack);
    struct sigaction action = {.sa_sigaction = handle_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    sigset_t faults;
    sigemptyset(&faults);
    pthread_mutex_lock(&handlers_lock);
    if (!handler_users)
        recovery = recover;
    for (size_t i = 0; i < PG_LENGTH(fault_signals); i++) {
        if (!handler_users)
            sigaction(fault_signals[i], &action, &old_actions[i]);
        sigaddset(&faults, fault_signals[i]);
    }
    handler_users++;
    pthread_mutex_unlock(&handlers_lock);
    pthread_sigmask(SIG_UNBLOCK, &faults, &thread->old_mask);
    return thread;
}

void pg_emulator_thread_end(struct pg_emulator_thread *thread)
{
    if (!thread)
        return;
    pthread_sigmask(SIG_SETMASK, &thread->old_mask, NULL);
    pthread_mutex_lock(&handlers_lock);
    if (!--handler_users)
        restore_handlers();
    pthread_mutex_unlock(&handlers_lock);
    sigaltstack(&thread->old_stack, NULL);
    free(thread);
}
