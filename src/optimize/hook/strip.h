/* Changes how the build strips. The sampled build keeps its symbols. The optimised build also loses the sections of
 * pseudo-probes, which neither GNU strip nor the linkers take for debug information, and a copy of each binary is kept
 * from before, by which profgen checks the build. */
#pragma once

#include "tool.h"

/* For a process of strip or objcopy. Returns if the tool is to run as it is. */
void pg_hook_strip(struct pg_hook_tool *tool, bool is_objcopy);

/* For a linker that the build starts itself, and not through a compiler. Returns if it is to run as it is. */
void pg_hook_linker(struct pg_hook_tool *tool);

/* For a linker that a compiler starts. If it is to strip, it first links without stripping, for a copy. */
void pg_hook_save_unstripped_link(struct pg_hook_tool *tool);

/* Runs a link, removes the probes from its output, and ends the process. */
_Noreturn void pg_hook_link_without_probes(const struct pg_hook_tool *tool, char **argv, const char *output);
