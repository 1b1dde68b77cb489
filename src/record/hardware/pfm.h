/* Event names, as libpfm4 encodes them. It is loaded on first use, because linking it would slow every command. */
#pragma once

#include <stdint.h>

struct pg_event_code {
    uint32_t type;
    uint64_t config, config1, config2;
};

/* NULL, or why there is no code. */
const char *pg_pfm_encode(const char *name, struct pg_event_code *ret);
