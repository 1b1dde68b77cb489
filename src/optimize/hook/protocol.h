/* What profgen and the library that it preloads into a build tell each other. They share three files, which have no
 * names and are opened through /proc: the settings, the log, and the copies of binaries. */
#pragma once

#include <limits.h>
#include <stdint.h>

/* The value is "PATH DEVICE:INODE" for the settings. A daemon can keep the variable after the build has ended, and by
 * then the path may lead to another file. The hook does nothing unless the device and inode agree. */
#define PG_HOOK_VARIABLE "PROFGEN_BUILD"

/* If this is set too, each program that starts is logged. Other programs than build tools read no settings otherwise.
 */
#define PG_HOOK_LOG_PROGRAMS "PROFGEN_BUILD_PROGRAMS"

/* The hook sets this in a compiler that links. Below that compiler it acts only in the linker, to save a copy. */
#define PG_HOOK_IN_COMPILER "PROFGEN_BUILD_IN_COMPILER"

/* An entry of the settings is one of these letters, a string and a NUL. */
enum pg_hook_setting {
    PG_HOOK_LOG_PATH = 'l',
    PG_HOOK_COPIES_PATH = 'b', /* if it is there, each binary is copied to that file before it is stripped */
    PG_HOOK_CLANG_FLAG = 'c',
    PG_HOOK_GCC_FLAG = 'g',
    PG_HOOK_RUSTC_FLAG = 'r',
    PG_HOOK_STATIC_LINK_FLAG = 's',    /* for gcc and clang, in the calls that link a static program */
    PG_HOOK_COUNTING_FLAG = 'd',       /* for gcc and clang, in the calls that link dynamically for the host */
    PG_HOOK_RUSTC_COUNTING_FLAG = 'e', /* the same for rustc */
    PG_HOOK_RENAMED_FLAG = 'n',        /* "MINOR OLD NEW": rustc 1.MINOR gave an option a new name */
    PG_HOOK_VARIANT = 'v',             /* "SETTING RELEASE FACTS" starts the flags for some calls; see variants.h */
    PG_HOOK_VARIANT_FLAG = 'V',        /* one of those flags */
    PG_HOOK_EXCLUDED = 'x',            /* the absolute path of a source or an output that gets no flags */
    PG_HOOK_KEEP_SYMBOLS = 'k',        /* the build's stripping is left out */
    PG_HOOK_STRIP_PROBES = 'p',        /* the build's stripping also removes the sections of pseudo-probes */
    PG_HOOK_REMOVE_PROBES = 'P',       /* each link removes those sections, whether it strips or not */
};

/* The bits of a variant's FACTS, which are about the project's own flags for a call. */
enum pg_hook_variant_fact { PG_HOOK_VARIANT_LTO = 1, PG_HOOK_VARIANT_DEBUG_INFO = 2, PG_HOOK_VARIANT_FACTS = 3 };

/* In a flag of a variant, this stands for the directory in which the compiler runs. */
#define PG_HOOK_DIRECTORY_MARK "\001"

/* An entry of the log is one of these letters, a string and a NUL. Each call of a compiler or of ar logs PG_HOOK_CALL,
 * and then the absolute paths of its files. */
enum pg_hook_entry {
    PG_HOOK_CALL = '(', /* "LETTERTIME FACTS RUSTC_MINOR": a source's letter or '-' for ar, and the start in ns */
    PG_HOOK_CLANG_SOURCE = 'c',
    PG_HOOK_GCC_SOURCE = 'g',
    PG_HOOK_RUSTC_SOURCE = 'r',
    PG_HOOK_OTHER_INPUT = 'a', /* assembly, or a header that is precompiled */
    PG_HOOK_UNOPTIMIZED = 'u', /* a source that is also logged as one of the three compilers' */
    PG_HOOK_OBJECT = 'i',      /* an object file or archive that is linked or archived */
    PG_HOOK_CRATE = 'e',       /* a compiled Rust library that is used */
    PG_HOOK_OUTPUT = 'o',
    PG_HOOK_ARCHIVE = 'A',       /* what ar works on */
    PG_HOOK_FORCED_HEADER = 'h', /* of -include or -imacros; only the last part of its path is sure to be right */
    PG_HOOK_DESTINATION = 'd',   /* a file or directory that a copying or packing tool may write to, logged like ar's */
    PG_HOOK_PROGRAM = 's',       /* a program that has started, logged like a call of ar */
};

/* The bits of a call's FACTS. */
enum pg_hook_fact {
    PG_HOOK_GOT_FLAGS = 1,
    PG_HOOK_LINKS = 2,
    PG_HOOK_FULL_DEBUG_INFO = 4, /* by the project's own flags */
    PG_HOOK_WARNINGS_ARE_ERRORS = 8,
    PG_HOOK_LTO = 16, /* by the project's own flags */
    PG_HOOK_FOR_SHARED_LIBRARY = 32,
};

/* In the file of copies, this precedes the bytes of each binary. */
struct pg_hook_copy {
    uint64_t size;
    char path[PATH_MAX]; /* of the stripped binary */
};
