#include "record/software/agent/inside/next.h"

#include <dlfcn.h>

#ifdef PG_AGENT_LINKED

#define DECLARE_REAL(name) void pg_real_##name(void) __asm__("__real_" #name);
#define REAL_FUNCTION(name) pg_real_##name,
FOR_EACH_PASSED_ON(DECLARE_REAL)

pg_any_function *pg_next_function(enum pg_next_index index)
{
    static pg_any_function *const functions[PG_NEXT_FUNCTIONS] = {FOR_EACH_PASSED_ON(REAL_FUNCTION)};
    return functions[index];
}

#else

#define FUNCTION_NAME(name) #name,

pg_any_function *pg_next_function(enum pg_next_index index)
{
    static const char *const names[] = {FOR_EACH_PASSED_ON(FUNCTION_NAME) "dlmopen"};
    static pg_any_function *_Atomic functions[PG_NEXT_FUNCTIONS];
    if (!functions[index])
        functions[index] = (pg_any_function *)dlsym(RTLD_NEXT, names[index]);
    return functions[index];
}

#endif

void pg_next_find_all(void)
{
    for (int i = 0; i < PG_NEXT_FUNCTIONS; i++)
        pg_next_function((enum pg_next_index)i);
}
