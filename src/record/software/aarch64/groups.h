/* The groups of instructions, as the top level of the architecture's encoding divides them. machine.h has the contract
 * of these functions. An instruction that a group does not know ends in PG_RUN_BLOCKED. */
#pragma once

#include "record/software/aarch64/machine.h"

enum pg_run_end pg_a64_run_control(struct pg_a64_machine *machine, uint32_t word);
enum pg_run_end pg_a64_run_with_immediate(struct pg_a64_machine *machine, uint32_t word);
enum pg_run_end pg_a64_run_with_registers(struct pg_a64_machine *machine, uint32_t word);
enum pg_run_end pg_a64_run_transfer(struct pg_a64_machine *machine, uint32_t word);
enum pg_run_end pg_a64_run_structure_transfer(struct pg_a64_machine *machine, uint32_t word);
enum pg_run_end pg_a64_run_vector(struct pg_a64_machine *machine, uint32_t word);
enum pg_run_end pg_a64_run_scalable(struct pg_a64_machine *machine, uint32_t word);
