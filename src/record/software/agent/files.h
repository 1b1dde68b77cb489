/* The agent's code as files: a library to preload, and an object to link into a static program.
 *
 * profgen carries their bytes, and keeps a copy in a directory of the user's such as /tmp/profgen-UID. The copy stays
 * there, named after its contents. A process may be in the middle of an exec when the recorder ends or is killed, and
 * its dynamic linker would complain if the library were gone. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "record/software/agent/setting.h"

/* Keeps any such file there, and gives its path. */
struct pg_error *pg_agent_install_file(struct pg_str bytes, const char *extension, char ret[PG_AGENT_PATH_SIZE]);

struct pg_error *pg_agent_install_library(struct pg_agent_library *ret);

/* Appends the flag with which a compiler links the agent into a static program. */
struct pg_error *pg_agent_put_link_flag(pg_buffer *out);
