/* The functions of the C library that the agent stands in front of. The obsolete sigset is left out, because
 * programs have variables of that name. */
#pragma once

/* The agent passes calls on to these. */
// clang-format off
#define FOR_EACH_PASSED_ON(X) \
    X(pthread_create) X(thrd_create) X(sigaction) X(signal) X(__sysv_signal) X(sigaltstack) X(prctl) X(ptrace) \
    X(syscall) X(execve) X(execvpe) X(fexecve) X(posix_spawn) X(posix_spawnp) X(system) X(popen)
// clang-format on

/* These are other forms of the same functions. */
#define FOR_EACH_OTHER_FORM(X) X(bsd_signal) X(sysv_signal) X(execv) X(execvp) X(execl) X(execlp) X(execle) X(execveat)
