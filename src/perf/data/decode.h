/* Decoding the kernel's records. Both functions return false if the record is too short. */
#pragma once

#include "perf/data/catalog.h"

/* Adds the sample to the chunk, or counts in the chunk's stats why it is left out. */
bool pg_data_sample(const struct pg_catalog *catalog, const struct pg_data_record *record, struct pg_chunk *chunk);

/* Appends the record's event, if it has one. Its path is borrowed from the record. */
bool pg_data_event(const struct pg_catalog *catalog, const struct pg_data_record *record, pg_process_events *events);
