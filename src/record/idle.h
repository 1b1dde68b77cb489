/* A sampler that takes no samples, for a run in which the program counts for itself. */
#pragma once

#include "record/sampler.h"

/* The workload must outlive the sampler. */
struct pg_sampler *pg_idle_sampler_create(struct pg_workload *workload);
