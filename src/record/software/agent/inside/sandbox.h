/* Watches the calls with which a program confines itself, lets itself be traced, or takes the agent's signal. The agent
 * stands down before such a call takes effect. libseccomp goes through the C library's functions too. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether the agent must know of this system call. The argument may be PG_NOT_CONSTANT. */
bool pg_sandbox_watches(int64_t number, int64_t first_argument);

/* A program can look a function up in the C library itself, as Python's ctypes and RTLD_DEEPBIND do. This makes such
 * lookups find the wrappers too. False if that fails. */
bool pg_sandbox_cover_lookups(void);
