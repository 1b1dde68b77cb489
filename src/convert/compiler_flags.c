#include "convert/compiler_flags.h"

#define RUSTC(minor, lines_flag, use_flag)                                                                             \
    {.since = {PG_COMPILER_RUSTC, 1, minor},                                                                           \
     .debug_info = "-Cdebuginfo=1",                                                                                    \
     .lines = {lines_flag},                                                                                            \
     .keep_symbols = {"-Cstrip=none"},                                                                                 \
     .use_profile = (use_flag),                                                                                        \
     .for_bolt = {"-Clink-arg=-Wl,--emit-relocs", "-Cstrip=none"}}

/* The releases of one compiler are listed from the oldest to the newest. */
static const struct pg_compiler_flags table[] = {
    {.since = {PG_COMPILER_CLANG, 0, 0},
     .debug_info = "-gline-tables-only",
     .lines = {"-fdebug-info-for-profiling"},
     .probes = {"-fpseudo-probe-for-profiling"},
     .unique_names = {"-funique-internal-linkage-names"},
     .flow_sensitive = {"-mllvm", "-enable-fs-discriminator"},
     .frame_pointers = {"-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer"},
     .use_profile = "-fprofile-sample-use",
     /* clang warns of each function that has no lines to match, which would stop a build with -Werror. */
     .no_profile_warnings = {"-Wno-backend-plugin"},
     /* The linker's flags also reach the calls that only compile. */
     .no_linker_flag_warnings = {"-Wno-unused-command-line-argument"},
     .for_bolt = {"-Wl,--emit-relocs"},
     .for_propeller = {"-funique-internal-linkage-names", "-fbasic-block-address-map", "-ffunction-sections",
                       "-fuse-ld=lld", "-Wl,--lto-basic-block-address-map"}},
    {.since = {PG_COMPILER_GCC, 0, 0},
     .debug_info = "-g",
     .use_profile = "-fauto-profile",
     /* BOLT splits functions itself. */
     .for_bolt = {"-Wl,--emit-relocs", "-fno-reorder-blocks-and-partition"}},
    RUSTC(0, "-Zdebug-info-for-profiling", "-Zprofile-sample-use"),
    RUSTC(98, "-Zdebuginfo-for-profiling", "-Zprofile-sample-use"),
    RUSTC(100, "-Zdebuginfo-for-profiling", "-Cprofile-sample-use"),
};

const struct pg_compiler_flags *pg_compiler_flags(struct pg_producer producer)
{
    const struct pg_compiler_flags *found = NULL;
    for (const struct pg_compiler_flags *row = table; row < table + PG_LENGTH(table); row++) {
        struct pg_producer since = row->since;
        bool has_begun = producer.major != since.major ? producer.major > since.major : producer.minor >= since.minor;
        if (since.compiler == producer.compiler && (!found || has_begun))
            found = row;
    }
    return found;
}

const char *pg_bolt_flags(bool has_relocations)
{
    return has_relocations
               ? "-reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -split-all-cold -split-eh"
               : "-reorder-blocks=ext-tsp";
}
