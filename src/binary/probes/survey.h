/* The list of a binary's records of probes, which the first thread that needs it makes. */
#pragma once

#include "binary/probes/records.h"

/* Set `elf`, and zero the rest. */
struct pg_probe_survey {
    struct pg_elf *elf; /* has both probe sections; NULL if the binary has no probes */
    struct pg_once listing;
    struct pg_str section;
    pg_probe_records records;
};

/* Sets the section and the records. `elf` may not be NULL. */
struct pg_error *pg_probe_survey_run(struct pg_probe_survey *survey);
void pg_probe_survey_deinit(struct pg_probe_survey *survey);

__attribute__((returns_nonnull)) struct pg_error *pg_probes_damaged(const struct pg_elf *elf, const char *section);
