/* Guards that close a variable's descriptor or stream at the end of its scope, also when running out of memory unwinds
 * the stack. Each accepts the value of a failed open. */
#pragma once

#include <dirent.h>
#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"

#define PG_AUTO_CLOSE PG_CLEANUP(pg_close)
#define PG_AUTO_FCLOSE PG_CLEANUP(pg_fclose)
#define PG_AUTO_CLOSEDIR PG_CLEANUP(pg_closedir)

static inline void pg_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static inline void pg_fclose(FILE **file)
{
    if (*file)
        fclose(*file);
}

static inline void pg_closedir(DIR **directory)
{
    if (*directory)
        closedir(*directory);
}
