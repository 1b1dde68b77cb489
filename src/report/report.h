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

struct pg_report_function {
    uint64_t guid, checksum;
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
    int32_t place;        /* a line offset, or a probe's index */
    uint32_t source_line; /* 0 if unknown */
    uint64_t counts[PG_REPORT_SIDES];
};

/* A zeroed report is empty. */
struct pg_report {
    size_t side_count;
    struct pg_report_side sides[PG_REPORT_SIDES];
    struct pg_names texts; /* names and paths */
    PG_VEC(struct pg_report_function) functions;
    PG_VEC(struct pg_report_context) contexts; /* a parent comes before its children */
    PG_VEC(struct pg_report_line) lines;
    struct pg_table function_ids, context_ids, line_ids; /* to indexes in those three */
};

void pg_report_deinit(struct pg_report *report);

/* Adds the next side. `path` is borrowed. */
struct pg_error *pg_report_add(struct pg_report *report, struct pg_profile *profile, const char *path);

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

/* The self-contained page. */
void pg_report_page(struct pg_report *report, pg_buffer *out);
