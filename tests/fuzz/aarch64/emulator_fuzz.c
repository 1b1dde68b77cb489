/* Runs the input as the code of this process, with registers that point into it. */
#include <unistd.h>

#include "../target.h"
#include "record/software/aarch64/emulator.h"

enum { LONGEST_RUN = 100 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_emulator *emulator;
    struct pg_emulator_thread *thread = pg_emulator_thread_begin();
    if (pg_emulator_create(&emulator))
        abort();
    uint64_t registers[PG_A64_REGISTERS + 1];
    for (size_t at = 0; at < size; at += PG_A64_SIZE) {
        for (size_t i = 0; i < PG_LENGTH(registers); i++)
            registers[i] = (uintptr_t)data + at;
        pg_emulator_start_at_tick(emulator, getpid(), registers);
        pg_emulator_a64_machine(emulator)->unknown = 0;
        pg_emulator_run(emulator, LONGEST_RUN);
    }
    pg_emulator_destroy(emulator);
    pg_emulator_thread_end(thread);
    return 0;
}
