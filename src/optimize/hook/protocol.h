/* What profgen and the library that it preloads into a build tell each other. */
#pragma once

/* Variables in the build's environment. The flags for each compiler are separated by line breaks. */
#define PG_HOOK_LOG "PROFGEN_BUILD_LOG"
#define PG_HOOK_CLANG_FLAGS "PROFGEN_CLANG_FLAGS"
#define PG_HOOK_GCC_FLAGS "PROFGEN_GCC_FLAGS"
#define PG_HOOK_RUSTC_FLAGS "PROFGEN_RUSTC_FLAGS"
#define PG_HOOK_KEEP_SYMBOLS "PROFGEN_KEEP_SYMBOLS"
#define PG_HOOK_STATIC_LINK_FLAGS "PROFGEN_STATIC_LINK_FLAGS"

/* An entry of the log is one of these letters, an absolute path and a NUL. */
enum pg_hook_entry {
    PG_HOOK_CLANG_SOURCE = 'c',
    PG_HOOK_GCC_SOURCE = 'g',
    PG_HOOK_RUSTC_SOURCE = 'r',
    PG_HOOK_OTHER_INPUT = 'a',   /* assembly, or a header that is precompiled */
    PG_HOOK_UNOPTIMIZED = 'u',   /* a source that is also logged as one of the first three */
    PG_HOOK_OBJECT = 'i',        /* an object file or archive that is linked or archived */
    PG_HOOK_CRATE = 'e',         /* a compiled Rust library that is used */
    PG_HOOK_RUSTC_PROGRAM = 'p', /* rustc itself */
    PG_HOOK_OUTPUT = 'o',
};
