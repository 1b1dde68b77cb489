/* Takes the agent along into the programs that this process runs.
 *
 * The agent has removed its variables from the environment, so that the program does not see them. It adds them again
 * for each exec, whatever environment the program passes, but only if the new program can take the agent without harm.
 */
#pragma once

/* execve and execveat. */
int pg_exec(const char *path, char *const *argv, char *const *environment);
int pg_exec_at(int directory, const char *path, char *const *argv, char *const *environment, int flags);
