#include "progress.h"

#include <stdio.h>
#include <unistd.h>

#include "base/phases.h"

enum { WIDTH = 30 };

struct progress progress_start(bool quiet)
{
    return (struct progress){!quiet && isatty(STDERR_FILENO), false, pg_seconds_now() + 0.5};
}

void progress_draw(struct progress *progress, uint64_t done, uint64_t size)
{
    if (!progress->enabled || pg_seconds_now() < progress->next_draw)
        return;
    progress->next_draw = pg_seconds_now() + 0.1;
    progress->shown = true;
    fputs("\rprofgen: reading ", stderr);
    if (done <= size && size) {
        double share = (double)done / (double)size;
        for (int i = 0; i < WIDTH; i++)
            fputc(i < share * (double)WIDTH ? '#' : '.', stderr);
        fprintf(stderr, " %3.0f%% ", 100 * share);
    }
    fprintf(stderr, "%.0f MB\033[K", (double)done / 1e6);
    fflush(stderr);
}

void progress_erase(struct progress *progress)
{
    if (progress->shown)
        fputs("\r\033[K", stderr);
    fflush(stderr);
    progress->shown = false;
}
