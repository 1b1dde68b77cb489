/* The hardware event that counts taken branches. */
#pragma once

#include <linux/perf_event.h>

#include "record/record.h"

enum pg_vendor { PG_VENDOR_OTHER, PG_VENDOR_INTEL, PG_VENDOR_AMD };

/* The raw code for a processor that libpfm does not know, or 0. */
uint64_t pg_event_of_processor(enum pg_vendor vendor, unsigned family);

/* Everything but the precision, which only the system call can tell. */
struct pg_error *pg_event_attr(const struct pg_record_options *options, struct perf_event_attr *ret);
