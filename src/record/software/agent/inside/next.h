/* How the agent stands in front of the C library. Preloaded, it defines functions of the same names. Linked into a
 * static program, it relies on the linker's option --wrap. */
#pragma once

#include "record/software/agent/wrapped.h"

#define PG_NEXT_INDEX(name) PG_NEXT_##name,
enum pg_next_index { FOR_EACH_PASSED_ON(PG_NEXT_INDEX) PG_NEXT_dlmopen, PG_NEXT_FUNCTIONS };

typedef void pg_any_function(void);

pg_any_function *pg_next_function(enum pg_next_index index);

/* Looks all of them up. Doing that later would not be safe in a signal handler, and would clear dlerror. */
void pg_next_find_all(void);

/* The function that the program would have called, with the type of `model`. */
#define PG_NEXT(name, model) ((__typeof__(&(model)))pg_next_function(PG_NEXT_##name))

#ifdef PG_AGENT_LINKED
#define PG_WRAPPER_PREFIX "__wrap_"
#else
#define PG_WRAPPER_PREFIX ""
#endif

/* Makes the program's calls of `name` go to a function of the same file. A program's own wrapper of that name wins. */
#define PG_WRAP(name, function)                                                                                        \
    extern __typeof__(function) pg_wrapper_##name __asm__(PG_WRAPPER_PREFIX #name)                                     \
        __attribute__((weak, alias(#function), visibility("default")))
