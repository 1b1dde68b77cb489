/* The variable of the environment that tells the agent in a new program where the recorder is. What decides which code
 * a process loads is passed here and not in the channel, to which less privileged processes can write. */
#pragma once

#include "record/software/agent/text.h"

#define PG_AGENT_VARIABLE "PROFGEN_AGENT"

enum { PG_AGENT_PATH_SIZE = 128, PG_AGENT_SETTING_SIZE = PG_AGENT_PATH_SIZE + 192 };

struct pg_file_identity {
    uint64_t device, inode;
};

/* The agent's file, and the dynamic linker that it was built for. The path needs no quoting in a shell. */
struct pg_agent_library {
    struct pg_file_identity file, loader;
    char path[PG_AGENT_PATH_SIZE];
};

struct pg_agent_setting {
    uint64_t segment, cookie; /* of the channel */
    uint64_t known_filters;   /* the number of seccomp filters that are known to allow the agent's system calls */
    struct pg_agent_library library;
};

/* Writes NAME=VALUE in at most PG_AGENT_SETTING_SIZE bytes, and returns its end. */
static inline char *pg_agent_setting_put(char *out, const struct pg_agent_setting *setting)
{
    const struct pg_agent_library *library = &setting->library;
    const uint64_t numbers[] = {setting->segment,     setting->cookie,     setting->known_filters,
                                library->file.device, library->file.inode, library->loader.device,
                                library->loader.inode};
    out = pg_text_put(out, PG_AGENT_VARIABLE "=");
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        out = pg_text_put(pg_text_put_number(out, numbers[i]), ",");
    return pg_text_put(out, library->path);
}

static inline void pg_agent_setting_read(const char *value, struct pg_agent_setting *ret)
{
    struct pg_agent_library *library = &ret->library;
    uint64_t *const numbers[] = {&ret->segment,         &ret->cookie,         &ret->known_filters,
                                 &library->file.device, &library->file.inode, &library->loader.device,
                                 &library->loader.inode};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        *numbers[i] = pg_text_take_number(&value, 10);
    pg_text_put(library->path, pg_text_size(value) < sizeof library->path ? value : "");
}
