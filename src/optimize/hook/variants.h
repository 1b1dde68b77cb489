/* Flags that depend on the call. profgen cannot know which release of a compiler a build will run, or what the
 * project's own flags are, so it lists a variant for each case and the hook chooses. */
#pragma once

#include "compiler_call.h"
#include "tool.h"

/* Appends the flags of the last variant that has the compiler's setting and the call's facts, and whose release is no
 * newer than the compiler. A release is the major version, or for rustc the minor one. `flags` comes from
 * pg_hook_settings. */
void pg_hook_add_variant(const struct pg_hook_tool *tool, enum pg_hook_setting compiler,
                         const struct pg_compiler_call *call, unsigned rustc_minor, char **flags);
