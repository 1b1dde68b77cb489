/* lockstep [+]LIMIT COMMAND...: single-steps a command beside the emulator, and compares their registers at each
 * step. It starts at the first breakpoint of the command, or with "+" at its first instruction.
 *
 * lockstep COUNT: does the same for random instructions, and compares memory too.
 *
 * A second emulator starts every few steps from only the registers that a tick carries. It must agree as well, until it
 * says that it needs the others. */
#include <inttypes.h>
#include <stdio.h>

#include "lockstep_host.h"

enum { RESTART_EVERY = 5000, TICK_EVERY = 97, NEW_DATA_EVERY = 64 };

static void describe(const struct run *run, const char *what, uint64_t ip)
{
    uint8_t code[8] = {0};
    pg_remote_read(run->pid, ip, code, sizeof code);
    printf("%s:", what);
    for (size_t i = 0; i < sizeof code; i++)
        printf(" %02x", code[i]);
    printf("\n");
}

static bool compare(struct run *run, uint64_t limit)
{
    uint64_t steps = 0, branches = 0, from_tick = 0;
    for (bool stuck = true, follows = false; steps < limit; steps++) {
        if ((stuck || steps % RESTART_EVERY == 0) && !start_from_state(run))
            break;
        follows = (follows && steps % TICK_EVERY) || start_from_tick(run);
        follows = follows && pg_emulator_run(run->from_tick, 1).end <= PG_RUN_AT_LIMIT;
        from_tick += follows;
        uint64_t ip = instruction_pointer(run);
        enum pg_run_end end = pg_emulator_run(run->emulator, 1).end;
        branches += end <= PG_RUN_CALLED;
        if ((stuck = end > PG_RUN_AT_LIMIT))
            describe(run, "stuck", ip);
        if (!step_whole(run))
            break;
        const char *wrong = stuck ? NULL : difference(run);
        if (!wrong && follows && general_difference(run, run->from_tick))
            wrong = "the run from a tick";
        if (wrong) {
            describe(run, wrong, ip);
            return false;
        }
    }
    printf("agreed on %" PRIu64 " steps and %" PRIu64 " branches; %" PRIu64 " steps needed only a tick\n", steps,
           branches, from_tick);
    return true;
}

static const char *try_instruction(struct run *run, struct arena *arena, uint64_t *compared)
{
    uint8_t predicted[sizeof arena->data];
    invent_instruction(arena->code);
    invent_registers(&run->real, arena);
    if (!set_registers(run) || !start_from_state(run))
        return "no start";
    pg_memory_copy_read(pg_emulator_memory(run->emulator), (uintptr_t)arena->data, predicted, sizeof predicted);
    if (pg_emulator_run(run->emulator, 1).end > PG_RUN_AT_LIMIT)
        return NULL;
    if (!step_whole(run))
        return PREDICTS_FAULTS ? "a fault" : NULL;
    ++*compared;
    pg_memory_copy_read(pg_emulator_memory(run->emulator), (uintptr_t)arena->data, predicted, sizeof predicted);
    return memcmp(predicted, arena->data, sizeof predicted) != 0 ? "memory" : difference(run);
}

static bool compare_random(struct run *run, struct arena *arena, uint64_t count)
{
    uint64_t compared = 0;
    get_registers(run);
    for (uint64_t i = 0; i < count; i++) {
        if (i % NEW_DATA_EVERY == 0) {
            randomize(arena->data, sizeof arena->data);
            invent_vectors(run);
        }
        const char *wrong = try_instruction(run, arena, &compared);
        if (wrong) {
            describe(run, wrong, (uintptr_t)arena->code);
            return false;
        }
    }
    printf("agreed on %" PRIu64 " steps\n", compared);
    return true;
}

static bool compare_command(struct run *run, const char *limit)
{
    return (*limit == '+' ? resume(run, PTRACE_SINGLESTEP) : run_past_breakpoint(run)) &&
           compare(run, strtoull(limit, NULL, 10));
}

int main(int argc, char **argv)
{
    struct run run = {0};
    struct arena *arena = /* NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec) */
        mmap(NULL, sizeof *arena, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_SHARED | MAP_ANONYMOUS | ARENA_PLACE, -1, 0);
    if (argc < 2 || arena == MAP_FAILED || (run.pid = fork()) < 0)
        return 2;
    if (!run.pid) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        if (argc > 2)
            execv(argv[2], argv + 2);
        else
            raise(SIGTRAP);
        _exit(127);
    }
    waitpid(run.pid, NULL, 0);
    struct pg_emulator_thread *thread = pg_emulator_thread_begin();
    bool agreed =
        !pg_emulator_create(&run.emulator) && !pg_emulator_create(&run.from_tick) &&
        (argc > 2 ? compare_command(&run, argv[1]) : compare_random(&run, arena, strtoull(argv[1], NULL, 10)));
    pg_emulator_destroy(run.from_tick);
    pg_emulator_destroy(run.emulator);
    pg_emulator_thread_end(thread);
    if (waitpid(run.pid, NULL, WNOHANG) == 0 && kill(run.pid, SIGKILL) == 0)
        waitpid(run.pid, NULL, 0);
    return !agreed;
}
