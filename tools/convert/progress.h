/* A bar on the terminal while a long recording is read. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
    bool enabled, shown;
    double next_draw;
};

/* Enabled if standard error is a terminal. The bar waits until the run has proved long. */
struct progress progress_start(bool quiet);

/* The size is 0 if it is unknown. */
void progress_draw(struct progress *progress, uint64_t done, uint64_t size);
void progress_erase(struct progress *progress);
