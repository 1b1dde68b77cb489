/* profgen show on a store: its programs, builds, times and stability. */
#pragma once

#include "base/buffer.h"

/* Says the warnings itself. */
struct pg_error *show_store(const char *path, bool as_json, pg_buffer *out);
