/* The commands of the profgen program. Each has a file, and only reads options and prints. */
#pragma once

#include "base/error.h"

struct command {
    const char *name, *help;

    /* `argv` starts after the command's name, and ends in NULL. An error is printed and gives status 1. Otherwise the
     * status is *status, which starts as 0. */
    struct pg_error *(*run)(char **argv, int *status);
};

extern const struct command convert_command, record_command, check_command, merge_command, show_command,
    overlap_command, report_command, memprof_command, compare_command, optimize_command, build_command, refresh_command,
    flags_command, watch_command;
