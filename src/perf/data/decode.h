/* Decoding the kernel's records. The functions that return a bool return false if the record is too short. */
#pragma once

#include "perf/data/catalog.h"

/* Adds the sample to the chunk, or counts in the chunk's stats why it is left out. */
bool pg_data_sample(const struct pg_catalog *catalog, const struct pg_data_record *record, struct pg_chunk *chunk);

/* Appends the record's event, if it has one. Its path is borrowed from the record. */
bool pg_data_event(const struct pg_catalog *catalog, const struct pg_data_record *record, pg_process_events *events);

/* What the end of a record other than a sample says about where it was made. */
struct pg_data_origin {
    uint64_t time;    /* or 0 */
    int32_t pid, cpu; /* or -1 */
};

struct pg_data_origin pg_data_origin_of(const struct pg_catalog *catalog, struct pg_str body);
