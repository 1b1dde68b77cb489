/* The table for AArch64. */
#pragma once

#include "arch/arch.h"

extern const struct pg_arch pg_arch_aarch64;
