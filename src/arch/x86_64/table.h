/* The table for x86-64. */
#pragma once

#include "arch/arch.h"

extern const struct pg_arch pg_arch_x86_64;
