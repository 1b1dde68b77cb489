/* Nothing is counted on this host. The empty object says so, and the other functions are never called. */
#include "rare/host.h"

struct pg_str pg_rare_host_object(void)
{
    return (struct pg_str){0};
}

struct pg_rare_instruction pg_rare_host_decode(struct pg_str bytes)
{
    (void)bytes;
    abort();
}

void pg_rare_host_begin(struct pg_rare_copies *copies, uint32_t text_size)
{
    (void)copies, (void)text_size;
    abort();
}

void pg_rare_host_count(struct pg_rare_copies *copies, uint32_t counter)
{
    (void)copies, (void)counter;
    abort();
}

void pg_rare_host_copy(struct pg_rare_copies *copies, struct pg_str instruction, uint32_t pc, uint32_t block)
{
    (void)copies, (void)instruction, (void)pc, (void)block;
    abort();
}

void pg_rare_host_jump(struct pg_rare_copies *copies, uint32_t pc)
{
    (void)copies, (void)pc;
    abort();
}
