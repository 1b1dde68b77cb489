/* One profile, or two side by side, arranged for people: calls from any site of a function count together. */
#pragma once

#include "base/buffer.h"
#include "profile/density.h"
#include "profile/profile.h"

enum { PG_REPORT_SIDES = 2 };

struct pg_report_side {
    const char *path;
    struct pg_profile_kind kind;
    double density;
};

/* What the binary told about where a function's source is. */
enum pg_report_placement {
    PG_REPORT_UNDECLARED, /* nothing: there is no binary, or its debug information lacks the function */
    PG_REPORT_NO_FILE,    /* the debug information has the function, but no file or line for it */
    PG_REPORT_PLACED,
    PG_REPORT_OTHER_CHECKSUM, /* it has a file, but its probes are not those that the profile counts */
};

struct pg_report_function {
    uint64_t guid, checksum;
    enum pg_report_placement placement;
    uint32_t name;             /* demangled; 0 while only the GUID is known */
    uint32_t file, first_line; /* 0 if unknown */
    uint64_t entries[PG_REPORT_SIDES];
};

#define PG_REPORT_NO_PARENT UINT32_MAX

struct pg_report_context {
    uint32_t parent; /* its index, or PG_REPORT_NO_PARENT at the top */
    uint32_t function, depth;
    uint64_t self[PG_REPORT_SIDES];
};

struct pg_report_line {
    uint32_t function;
    int32_t place;                   /* a line offset, or a probe's index */
    uint32_t source_line;            /* in the function's file; 0 if it is unknown, or if the code has no line there */
    uint32_t other_file, other_line; /* the base name and the line, if the code comes from another file; else 0 */
    uint64_t counts[PG_REPORT_SIDES];
};

/* Source files that the binary places under the folder `from` are read from the folder `to`. The texts are borrowed. */
struct pg_source_mapping {
    struct pg_str from, to;
};

/* A zeroed report is empty. */
struct pg_report {
    size_t side_count;
    struct pg_report_side sides[PG_REPORT_SIDES];
    const char *binary_path; /* borrowed; NULL until pg_report_locate */
    PG_VEC(struct pg_source_mapping) source_map;
    struct pg_names texts; /* names and paths */
    PG_VEC(struct pg_report_function) functions;
    PG_VEC(struct pg_report_context) contexts; /* a parent comes before its children */
    PG_VEC(struct pg_report_line) lines;
    struct pg_table function_ids, context_ids, line_ids; /* to indexes in those three */
};

void pg_report_deinit(struct pg_report *report);

/* Adds the next side. `path` is borrowed. */
struct pg_error *pg_report_add(struct pg_report *report, struct pg_profile *profile, const char *path);

/* The function with this GUID, or with this name from a binary. NULL if the report has none. */
struct pg_report_function *pg_report_function_with(const struct pg_report *report, uint64_t guid);
struct pg_report_function *pg_report_function_named(const struct pg_report *report, struct pg_str mangled);

/* Gives the function its name, unless it has one. */
void pg_report_name(struct pg_report *report, struct pg_report_function *function, struct pg_str mangled);

/* Finds the functions' names, files and lines in the binary of the last side. `ret` is how many functions it placed. */
struct pg_error *pg_report_locate(struct pg_report *report, const char *binary_path, const char *debug_path,
                                  size_t *ret);

struct pg_report_order {
    pg_u32s functions, ranks; /* by name; and each function's place in that order */
    pg_u32s contexts;         /* depth first, with siblings by name */
};

/* Functions that still have no name get their GUID as one. */
void pg_report_arrange(struct pg_report *report, struct pg_report_order *ret);
void pg_report_order_deinit(struct pg_report_order *order);

#define PG_AUTO_REPORT_ORDER __attribute__((cleanup(pg_report_order_deinit)))

/* A line for each context that has samples of its own: its names joined by ";", then each side's count. */
void pg_report_folded(struct pg_report *report, pg_buffer *out);

/* The source files that a page lacks because they could not be read. */
struct pg_missing_sources {
    size_t count;
    pg_buffer first_problem; /* the path of one of them and the reason, which the caller frees */
};

/* Appends the self-contained page, and fills a zeroed `missing`. */
void pg_report_page(struct pg_report *report, pg_buffer *out, struct pg_missing_sources *missing);
