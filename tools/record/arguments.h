/* The command line of `profgen record`. */
#pragma once

#include "../convert/settings.h"
#include "record/options.h"

/* Start from a zeroed one. It may not move once it is filled. */
struct record_arguments {
    struct pg_record_options options;
    const char *profile;   /* may be NULL */
    bool counts_rare_code; /* in place of sampling; `options.output` is then read too */
    uint64_t repeats;
    bool converts;              /* the recording is to be converted, to `profile` or to a profile for each binary */
    struct settings conversion; /* not completed yet */

    /* What the members above point to. */
    struct command_line line;
    PG_VEC(pid_t) pids;
};

/* Parses argv and checks that the options fit together. */
struct pg_error *record_arguments_read(struct record_arguments *arguments, char **argv, const struct command *command);
void record_arguments_deinit(struct record_arguments *arguments);
