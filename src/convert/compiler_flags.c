#include "convert/compiler_flags.h"

const char *const pg_tuning_names[] = {
    [PG_TUNING_REMOVE_PROBES] = "remove-probes",
    [PG_TUNING_INFER_COUNTS] = "infer-counts",
    [PG_TUNING_WIDE_HOT] = "wide-hot",
    [PG_TUNING_TAIL_DUP] = "tail-dup",
    [PG_TUNING_COPY_BLOCKS] = "copy-blocks",
    [PG_TUNING_INLINE_HOT] = "inline-hot",
    [PG_TUNING_INLINE_COLD] = "inline-cold",
    [PG_TUNING_COLD_FOR_SPEED] = "cold-for-speed",
    [PG_TUNING_INLINE_BY_PRIORITY] = "inline-by-priority",
    [PG_TUNING_ALIGN] = "align",
    [PG_TUNING_NO_PLT] = "no-plt",
    [PG_TUNING_FUNCTION_SECTIONS] = "function-sections",
    [PG_TUNING_THIN_LTO] = "thin-lto",
    [PG_TUNING_LLD] = "lld",
    [PG_TUNING_LOOPS] = "loops",
    [PG_TUNING_PARTIAL_TRAINING] = "partial-training",
};

/* clang-format off */
#define WITH(tuning) PG_TUNING_BIT(PG_TUNING_##tuning)
#define CANDIDATES(...) \
    .candidates = {__VA_ARGS__}, \
    .candidate_count = sizeof((struct pg_candidate[]){__VA_ARGS__}) / sizeof(struct pg_candidate)

/* A tuning that consists of up to four of LLVM's own options, as clang and as rustc take them. */
#define TO_LINKER(option) ("-Wl,-plugin-opt=" option)
#define TO_RUSTC(option) ("-Cllvm-args=" option)
#define CLANG_1(a) {{"-mllvm", a}, {TO_LINKER(a)}}
#define CLANG_2(a, b) {{"-mllvm", a, "-mllvm", b}, {TO_LINKER(a), TO_LINKER(b)}}
#define CLANG_4(a, b, c, d) \
    {{"-mllvm", a, "-mllvm", b, "-mllvm", c, "-mllvm", d}, {TO_LINKER(a), TO_LINKER(b), TO_LINKER(c), TO_LINKER(d)}}
#define RUSTC_1(a) {.flags = {TO_RUSTC(a)}}
#define RUSTC_2(a, b) {.flags = {TO_RUSTC(a), TO_RUSTC(b)}}
#define RUSTC_3(a, b, c) {.flags = {TO_RUSTC(a), TO_RUSTC(b), TO_RUSTC(c)}}
#define RUSTC_4(a, b, c, d) {.flags = {TO_RUSTC(a), TO_RUSTC(b), TO_RUSTC(c), TO_RUSTC(d)}}

/* The tunings that each release of LLVM added. COMPILER is CLANG or RUSTC. */
#define LLVM_14_TUNINGS(COMPILER) \
    .tunings[PG_TUNING_INFER_COUNTS] = COMPILER##_2("-sample-profile-use-profi", "-enable-ext-tsp-block-placement"), \
    .tunings[PG_TUNING_WIDE_HOT] = COMPILER##_1("-profile-summary-cutoff-hot=999900"), \
    .tunings[PG_TUNING_COPY_BLOCKS] = \
        COMPILER##_4("-tail-dup-placement-threshold=4", "-enable-nontrivial-unswitch", "-unroll-threshold=300", \
                     "-switch-peel-threshold=45")
#define LLVM_19_TUNINGS(COMPILER) \
    LLVM_14_TUNINGS(COMPILER), \
    .tunings[PG_TUNING_INLINE_HOT] = \
        COMPILER##_2("-hot-callsite-threshold=10000", "-sample-profile-hot-inline-threshold=10000"), \
    .tunings[PG_TUNING_INLINE_COLD] = \
        COMPILER##_2("-inline-cold-callsite-threshold=150", "-sample-profile-cold-inline-threshold=150"), \
    .tunings[PG_TUNING_COLD_FOR_SPEED] = COMPILER##_1("-pgso=false"), \
    .tunings[PG_TUNING_TAIL_DUP] = COMPILER##_2("-tail-dup-pred-size=1000", "-tail-dup-succ-size=1000")

#define CLANG(major) \
    .since = {PG_COMPILER_CLANG, major, 0}, \
    .debug_info = "-gline-tables-only", \
    .full_debug_info = "-g", \
    .lines = {"-fdebug-info-for-profiling"}, \
    .probes = {"-fpseudo-probe-for-profiling"}, \
    .unique_names = {"-funique-internal-linkage-names"}, \
    .plain_names = {"-fno-unique-internal-linkage-names"}, \
    .flow_sensitive = {"-mllvm", "-enable-fs-discriminator"}, \
    .frame_pointers = {"-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer"}, \
    .use_profile = "-fprofile-sample-use", \
    /* clang warns of each function that has no lines to match, which would stop a build with -Werror. */ \
    .no_profile_warnings = {"-Wno-backend-plugin"}, \
    .no_warnings = {"-w"}, \
    .tunings[PG_TUNING_FUNCTION_SECTIONS].flags = {"-ffunction-sections"}, \
    .tunings[PG_TUNING_THIN_LTO].flags = {"-flto=thin"}, \
    .tunings[PG_TUNING_LLD].flags = {"-fuse-ld=lld"}, \
    /* The linker's flags also reach the calls that only compile, and -mllvm reaches those that only link. */ \
    .no_linker_flag_warnings = {"-Wno-unused-command-line-argument"}, \
    .for_bolt = {"-Wl,--emit-relocs"}, \
    .for_propeller = {"-fbasic-block-address-map", "-ffunction-sections", "-fuse-ld=lld", \
                      "-Wl,--lto-basic-block-address-map"}

#define GCC(major) \
    .since = {PG_COMPILER_GCC, major, 0}, \
    .debug_info = "-g", \
    .full_debug_info = "-g", \
    /* gcc applies a profile right after its early inlining. These turn off the later passes that merge, copy or \
     * remove blocks, that move code between blocks, and that inline, split or clone functions. */ \
    .keep_blocks = {"-fno-tree-tail-merge", "-fno-crossjumping", "-fno-if-conversion", "-fno-if-conversion2", \
                    "-fno-ssa-phiopt", "-fno-thread-jumps", "-fno-tree-ch", "-fno-reorder-blocks", \
                    "-fno-tree-vectorize", "-fno-shrink-wrap", "-fno-tree-pre", "-fno-code-hoisting", \
                    "-fno-tree-sink", "-fno-tree-loop-im", "-fno-move-loop-invariants", "-fno-gcse", \
                    "-fno-schedule-insns2", "-fno-inline-functions", "-fno-inline-functions-called-once", \
                    "-fno-partial-inlining", "-fno-ipa-icf", "-fno-ipa-sra", "-fno-ipa-cp"}, \
    .use_profile = "-fauto-profile", \
    .hides_profile_path = {"-gno-record-gcc-switches"}, \
    .no_warnings = {"-w"}, \
    /* BOLT splits functions itself. */ \
    .for_bolt = {"-Wl,--emit-relocs", "-fno-reorder-blocks-and-partition"}

#define RUSTC(minor, lines_flag, use_flag) \
    .since = {PG_COMPILER_RUSTC, 1, minor}, \
    .debug_info = "-Cdebuginfo=1", \
    .full_debug_info = "-Cdebuginfo=2", \
    .lines = {lines_flag}, \
    .keep_symbols = {"-Cstrip=none"}, \
    .use_profile = (use_flag), \
    /* cargo leaves the bitcode out of a crate unless its own settings ask for LTO. */ \
    .tunings[PG_TUNING_THIN_LTO].flags = {"-Clto=thin", "-Cembed-bitcode=yes"}, \
    .for_bolt = {"-Clink-arg=-Wl,--emit-relocs", "-Cstrip=none"}

#define GCC_DEFAULT (WITH(WIDE_HOT) | WITH(LOOPS) | WITH(TAIL_DUP))
#define NO_TUNINGS CANDIDATES({0, PG_EFFORT_QUICK})
#define LLVM_14_CANDIDATES \
    CANDIDATES({WITH(INFER_COUNTS), PG_EFFORT_QUICK}, {WITH(INFER_COUNTS) | WITH(WIDE_HOT), PG_EFFORT_NORMAL})

/* Most tunings make the code larger, by up to a half in all. So the last candidate of the normal effort lacks those, and
 * wins where they gain nothing. */
#define RUSTC_DEFAULT \
    (WITH(INFER_COUNTS) | WITH(WIDE_HOT) | WITH(INLINE_HOT) | WITH(INLINE_COLD) | WITH(INLINE_BY_PRIORITY))
#define RUSTC_CANDIDATES \
    CANDIDATES({RUSTC_DEFAULT, PG_EFFORT_QUICK}, \
               {RUSTC_DEFAULT | WITH(ALIGN) | WITH(COLD_FOR_SPEED), PG_EFFORT_NORMAL}, \
               {RUSTC_DEFAULT | WITH(TAIL_DUP) | WITH(COPY_BLOCKS), PG_EFFORT_NORMAL}, \
               {WITH(INFER_COUNTS), PG_EFFORT_NORMAL})
#define RUSTC_19_TUNINGS \
    LLVM_19_TUNINGS(RUSTC), \
    .tunings[PG_TUNING_INLINE_BY_PRIORITY] = \
        RUSTC_3("-sample-profile-prioritized-inline", "-sample-profile-inline-size", \
                "-sample-profile-recursive-inline"), \
    .tunings[PG_TUNING_ALIGN] = RUSTC_1("-align-all-functions=6")

/* Keeping the probes has gained at most 1%, and has lost up to 4%. */
#define CLANG_BASE (WITH(REMOVE_PROBES) | WITH(INFER_COUNTS) | WITH(TAIL_DUP) | WITH(NO_PLT) | WITH(FUNCTION_SECTIONS))
#define CLANG_MODERATE (CLANG_BASE | WITH(WIDE_HOT) | WITH(ALIGN))
#define CLANG_DEFAULT (CLANG_MODERATE | WITH(COPY_BLOCKS) | WITH(INLINE_HOT) | WITH(COLD_FOR_SPEED))
#define CLANG_CANDIDATES \
    CANDIDATES({CLANG_DEFAULT, PG_EFFORT_QUICK}, \
               {CLANG_DEFAULT | WITH(INLINE_COLD), PG_EFFORT_NORMAL}, \
               {CLANG_MODERATE, PG_EFFORT_NORMAL}, \
               {CLANG_BASE, PG_EFFORT_NORMAL}, \
               {CLANG_DEFAULT & ~WITH(REMOVE_PROBES), PG_EFFORT_MAX})

/* The releases of one compiler are listed from the oldest to the newest. */
static const struct pg_compiler_flags table[] = {
    {CLANG(0), NO_TUNINGS},
    {CLANG(14), LLVM_14_TUNINGS(CLANG), LLVM_14_CANDIDATES},
    {CLANG(19), LLVM_19_TUNINGS(CLANG), .lines_with_probes = {"-fdebug-info-for-profiling"},
     /* Without probes, only clang's own statistics show whether the profile was stale. */
     .tunings[PG_TUNING_REMOVE_PROBES] = CLANG_2("-sample-profile-remove-probe", "-persist-profile-staleness"),
     .tunings[PG_TUNING_ALIGN] = {{"-falign-functions=64", "-falign-loops=64"}, {TO_LINKER("-align-loops=64")}},
     .tunings[PG_TUNING_NO_PLT].flags = {"-fno-plt"},
     CLANG_CANDIDATES, .advised = WITH(TAIL_DUP)},

    /* Before release 16, -fauto-profile itself enables the loop optimisations, and takes all sampled code for hot. */
    {GCC(0), NO_TUNINGS},
    {GCC(16),
     .tunings[PG_TUNING_TAIL_DUP].flags = {"--param=max-goto-duplication-insns=100"},
     .tunings[PG_TUNING_WIDE_HOT].flags = {"--param=hot-bb-count-ws-permille=999"},
     .tunings[PG_TUNING_PARTIAL_TRAINING].flags = {"-fprofile-partial-training"},
     .tunings[PG_TUNING_LOOPS].flags = {"-funroll-loops", "-fpeel-loops", "-fpredictive-commoning", "-fsplit-loops",
                                        "-funswitch-loops", "-fvect-cost-model=dynamic"},
     CANDIDATES({GCC_DEFAULT, PG_EFFORT_QUICK},
                {GCC_DEFAULT | WITH(PARTIAL_TRAINING), PG_EFFORT_NORMAL},
                {GCC_DEFAULT & ~WITH(LOOPS), PG_EFFORT_NORMAL})},

    /* Rust 1.60 came with LLVM 14, and 1.82 with LLVM 19. */
    {RUSTC(0, "-Zdebug-info-for-profiling", "-Zprofile-sample-use"), NO_TUNINGS},
    {RUSTC(60, "-Zdebug-info-for-profiling", "-Zprofile-sample-use"), LLVM_14_TUNINGS(RUSTC), LLVM_14_CANDIDATES},
    {RUSTC(82, "-Zdebug-info-for-profiling", "-Zprofile-sample-use"), RUSTC_19_TUNINGS, RUSTC_CANDIDATES},
    {RUSTC(98, "-Zdebuginfo-for-profiling", "-Zprofile-sample-use"), RUSTC_19_TUNINGS, RUSTC_CANDIDATES},
    {RUSTC(100, "-Zdebuginfo-for-profiling", "-Cprofile-sample-use"), RUSTC_19_TUNINGS, RUSTC_CANDIDATES},
};
/* clang-format on */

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

const struct pg_compiler_flags *pg_compiler_flags_after(const struct pg_compiler_flags *row)
{
    return row + 1 < table + PG_LENGTH(table) && row[1].since.compiler == row->since.compiler ? row + 1 : NULL;
}

const char *pg_bolt_flags(bool has_relocations)
{
    return has_relocations
               ? "-reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -split-all-cold -split-eh"
               : "-reorder-blocks=ext-tsp";
}
