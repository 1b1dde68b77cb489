/* What rustc needs beyond other compilers: its options change their names between releases, and a stable release takes
 * the unstable ones only with RUSTC_BOOTSTRAP=1. One build can run several releases, so each call asks its own. */
#pragma once

#include "compiler_call.h"
#include "tool.h"

struct pg_rustc_release {
    unsigned minor; /* 0 if rustc does not tell it. A nightly that lacks its release's new names counts as one older. */
    bool is_nightly;
};

/* Whether the program is rustup under the name of rustc. It starts the real rustc, which gets the flags. */
bool pg_hook_is_rustup(const char *program);

/* Whether a build script of cargo has started this process. Such scripts run rustc to learn what it can do. */
bool pg_hook_is_in_build_script(void);

struct pg_rustc_release pg_hook_ask_rustc(const struct pg_hook_tool *tool);

/* Gives the flags the names that the release knows, and lets it accept those that are unstable. The flags need room
 * for one more. Returns false if the call must get no flags. */
bool pg_hook_fit_rustc_flags(const struct pg_hook_tool *tool, const struct pg_compiler_call *call,
                             struct pg_rustc_release release, char **flags);
