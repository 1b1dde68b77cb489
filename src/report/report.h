/* The data of a report: one profile, or two to compare, each of which is called a side. Unlike a profile, a report
 * does not tell call sites apart: all calls from one context to one function form one context. */
#pragma once

#include <time.h>

#include "base/buffer.h"
#include "binary/binary.h"
#include "binary/dwarf/file_table.h"
#include "profile/density.h"
#include "profile/profile.h"

enum { PG_REPORT_SIDES = 2 };
enum { PG_REPORT_ENTRY_PROBE = 1 }; /* the index of the probe at a function's entry */

struct pg_report_side {
    const char *path;
    struct pg_profile_kind kind;
    double density;
    bool has_attributes; /* they say whether a nested callee was inlined in the binary, or was called */
};

/* Whether a function's counts can be put on its source lines, or why not. */
enum pg_report_source_status {
    PG_REPORT_UNDECLARED,     /* there is no binary, or its debug information lacks the function */
    PG_REPORT_NO_FILE,        /* the debug information has the function, but no file or line for it */
    PG_REPORT_AMBIGUOUS,      /* several functions in the binary have this name */
    PG_REPORT_OTHER_CHECKSUM, /* the function's probes in the binary are not those that a profile counts */
    PG_REPORT_HAS_SOURCE,
};

struct pg_report_function {
    uint64_t guid;
    uint64_t checksums[PG_REPORT_SIDES]; /* of its control flow, in a profile by probes; 0 if unknown */
    uint64_t entries[PG_REPORT_SIDES];
    enum pg_report_source_status status;
    uint32_t name;          /* demangled, in `strings`; 0 while only the GUID is known */
    uint32_t mangled_name;  /* in `strings`; 0 while only the GUID is known */
    uint32_t file;          /* its path, in `strings`; 0 if unknown */
    uint32_t first_line;    /* the line of its declaration; 0 if unknown */
    struct pg_file_md5 md5; /* of the file as it was compiled */
};

#define PG_REPORT_NO_PARENT UINT32_MAX

struct pg_report_context {
    uint32_t parent; /* its index, or PG_REPORT_NO_PARENT at the top */
    uint32_t function, depth;
    uint64_t self[PG_REPORT_SIDES];
};

/* What the profiles count at one line offset or probe of a function, summed over the function's contexts. */
struct pg_report_count {
    uint32_t function;
    uint32_t location; /* the line offset, or the probe's index */
    uint64_t values[PG_REPORT_SIDES];
    bool hides_calls[PG_REPORT_SIDES]; /* a callee ran here, but the profile does not say how often */
    bool is_placed;                    /* one of the report's lines shows it */

    /* By lines, two corrections depend on the binary. */
    uint64_t possible_calls;                /* adds to the last side's value if no call was inlined here */
    uint64_t if_loop_free[PG_REPORT_SIDES]; /* replaces `values` if the calls that were inlined here have no loops */
};

/* False if the count is 0 only because the profile leaves out the calls that were made there. */
static inline bool pg_report_count_is_known(const struct pg_report_count *count)
{
    for (size_t side = 0; side < PG_REPORT_SIDES; side++)
        if (count->hides_calls[side] && !count->values[side])
            return false;
    return true;
}

/* A line of source code, relative to a function. */
struct pg_report_position {
    uint32_t other_file; /* 0 for the function's own file; otherwise the file's base name, in `strings` */
    uint32_t line;       /* 0 for code that has no line */
};

/* A source line, and how often it ran. */
struct pg_report_line {
    uint32_t function;
    struct pg_report_position position;
    uint64_t values[PG_REPORT_SIDES];
};

/* Source files that were compiled under the directory `from` are read from `to`. Both strings are borrowed. */
struct pg_source_mapping {
    struct pg_str from, to;
};

/* A zeroed report is empty. */
struct pg_report {
    size_t side_count;
    struct pg_report_side sides[PG_REPORT_SIDES];
    const char *binary_path; /* borrowed; NULL until pg_report_locate */
    time_t binary_time;      /* when the binary was last written */
    PG_VEC(struct pg_source_mapping) source_map;
    struct pg_names strings; /* names and paths */
    PG_VEC(struct pg_report_function) functions;
    PG_VEC(struct pg_report_context) contexts; /* a parent comes before its children */
    PG_VEC(struct pg_report_count) counts;
    PG_VEC(struct pg_report_line) lines; /* filled by pg_report_locate, in no particular order */
    struct pg_table function_ids;        /* from a GUID to an index in `functions` */
    struct pg_table context_ids;         /* from a parent and a function to an index in `contexts` */
    struct pg_table count_ids;           /* from a function and a location to an index in `counts` */
    struct pg_table file_ids;            /* from a unit's address and a file's number to a base name in `strings` */
};

void pg_report_deinit(struct pg_report *report);

/* Adds the next side. `path` is borrowed. */
struct pg_error *pg_report_add(struct pg_report *report, struct pg_profile *profile, const char *path);

/* The function with this GUID, or with this name from a binary. NULL if the report has none. */
struct pg_report_function *pg_report_function_with(const struct pg_report *report, uint64_t guid);
struct pg_report_function *pg_report_function_named(const struct pg_report *report, struct pg_str mangled);

/* The counts of a function, given by its index, at a line offset or probe. NULL if the profiles have none. */
struct pg_report_count *pg_report_count_at(const struct pg_report *report, uint32_t function, uint32_t location);

/* Gives the function its name, unless it has one. */
void pg_report_set_name(struct pg_report *report, struct pg_report_function *function, struct pg_str mangled);

/* Gives the file's base name as an id in `strings`, or 0 if the file is that of the function or is
 * unknown. Files are compared by base name, because units can reach one header by different paths. */
struct pg_error *pg_report_other_file(struct pg_report *report, const struct pg_report_function *function,
                                      struct pg_file_ref file, uint32_t *ret);

/* Finds the functions' names, files and lines in the binary of the last side. *ret is the number of functions whose
 * source file it found. Call it at most once for a report. */
struct pg_error *pg_report_locate(struct pg_report *report, const char *binary_path,
                                  const struct pg_binary_options *options, size_t *ret);

struct pg_report_order {
    pg_u32s functions; /* their indexes, sorted by name */
    pg_u32s ranks;     /* for each function, its position in `functions` */
    pg_u32s contexts;  /* their indexes, depth first, with siblings sorted by name */
};

/* Sorts the functions and contexts for output. A function that still has no name is named by its GUID. */
void pg_report_arrange(struct pg_report *report, struct pg_report_order *ret);
void pg_report_order_deinit(struct pg_report_order *order);

#define PG_AUTO_REPORT_ORDER __attribute__((cleanup(pg_report_order_deinit)))

/* A line for each context that has samples of its own: its names joined by ";", then each side's count. */
void pg_report_folded(struct pg_report *report, pg_buffer *out);

/* The source files that a page lacks because they could not be read, or have changed since the build. */
struct pg_missing_sources {
    size_t count;
    pg_buffer first_problem; /* the path of one of them and the reason, which the caller frees */
};

/* Appends the self-contained page, and fills a zeroed `missing`. */
void pg_report_page(struct pg_report *report, pg_buffer *out, struct pg_missing_sources *missing);
