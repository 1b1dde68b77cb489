/* The sampler that reads the CPU's branch records, through perf_event_open. */
#pragma once

#include "record/sampler.h"

/* Fails if no CPU can sample its branches. Destroy *ret even then. The workload and the file must outlive the sampler.
 */
struct pg_error *pg_hardware_create(const struct pg_record_options *options, struct pg_workload *workload,
                                    struct pg_data_file *file, struct pg_sampler **ret);

/* The period at which sampling slows typical code by this percentage. */
uint64_t pg_hardware_period_for(double overhead);
