/* The calls of the tracing hook with which a kernel's functions start. The kernel replaces them with NOPs when it loads
 * the code, so a range between two branches may run through one. */
#pragma once

#include "binary/binary.h"

/* Tells the binary's code where those calls are. The binary is a vmlinux or a module that no other thread uses yet. */
void pg_ftrace_find_calls(struct pg_binary *binary);
