/* Where the samples of the recordings fell, whether or not a profile can be made of that file. */
#pragma once

#include "collect/mappings.h"

struct pg_sampled_file {
    const char *path; /* as recorded, or "[unknown]" for addresses outside every mapping; owned by the collection */
    uint64_t samples; /* whose newest branch leads into it */
    bool has_debug_info;
    enum pg_file_status status;
    struct pg_str build_id; /* as recorded, if the file was replaced; owned by the collection */
};

typedef PG_VEC(struct pg_sampled_file) pg_sampled_files;

struct pg_file_status_text {
    const char *key;    /* for JSON */
    const char *cause;  /* a few words, or NULL if the file's name says it all */
    const char *advice; /* NULL if nothing is amiss */
};

struct pg_file_status_text pg_file_status_text(enum pg_file_status status);

/* One thread's numbers of samples. */
struct pg_file_tally {
    pg_u64s by_binary, by_file; /* `by_file` is for code of no tracked binary, with 0 for an unknown file */
};

void pg_file_tally_add(struct pg_file_tally *tally, const struct pg_batch *batch);
void pg_file_tally_deinit(struct pg_file_tally *tally);

/* Fills an empty list from the tallies of all threads, with the most sampled file first. */
void pg_sampled_files_list(const struct pg_recorded_files *mapped, const struct pg_file_tally *tallies,
                           pg_sampled_files *files);
