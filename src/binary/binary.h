/* An executable or library: its code, its symbols and, once asked for, its debug information. */
#pragma once

#include "binary/code.h"

struct pg_binary_options {
    const char *debug_binary; /* NULL to look in the binary, then by build id and debuglink */
    const char *dwp;          /* NULL for BINARY.dwp, if there is one */
    const char *debug_root;   /* NULL for /usr/lib/debug */
    bool is_local;            /* debuginfod is not asked for the debug file */
};

struct pg_binary {
    struct pg_elf *elf;
    struct pg_elf *debug_elf;           /* holds the DWARF; may be elf itself, or NULL */
    struct pg_error *debug_file_damage; /* why a debug file that was found could not be used, or NULL */
    struct pg_text text;
    struct pg_symbols symbols;
    struct pg_code code;
    struct pg_debug *debug;
    struct pg_probe_survey *probe_survey;
    struct pg_read_ahead *read_ahead;
};

/* Succeeds without debug information too. Without `options`, debuginfod is not asked. */
struct pg_error *pg_binary_open(const char *path, const struct pg_binary_options *options, struct pg_binary **ret);
void pg_binary_close(struct pg_binary *binary);
PG_DEFINE_POINTER_CLEANUP(struct pg_binary, pg_binary_close)

/* Call this before you use a result that was computed from the binary, and pass the error of that work, or NULL. If one
 * of the binary's files has changed since it was opened, or fails a checksum, neither the result nor the error can be
 * trusted, and this returns an error that says so. Otherwise it returns `error`. No other thread may be using the
 * binary. */
struct pg_error *pg_binary_check_intact(const struct pg_binary *binary, struct pg_error *error);

/* Starts the thread of read_ahead.h, for a caller that has other work to do first. No other thread may be using the
 * binary yet. */
void pg_binary_read_ahead(struct pg_binary *binary);

/* An error that says how to get debug information, unless the binary has it. */
struct pg_error *pg_binary_need_debug(const struct pg_binary *binary);

/* The debug file if only that has a whole symbol table, and otherwise the binary's own. */
static inline const struct pg_elf *pg_binary_symbol_file(const struct pg_binary *binary)
{
    bool is_in_debug_file =
        !pg_elf_has_symbol_table(binary->elf) && binary->debug_elf && pg_elf_has_symbol_table(binary->debug_elf);
    return is_in_debug_file ? binary->debug_elf : binary->elf;
}

/* The pc of an offset into the file, or PG_EXTERNAL. */
uint32_t pg_binary_pc_of_offset(const struct pg_binary *binary, uint64_t offset);

struct pg_source_frame {
    struct pg_str name;     /* the linkage name, or else the plain one; lives as long as the binary */
    uint32_t function_line; /* of the function's declaration */
    uint32_t line, column, discriminator;
};

typedef PG_VEC(struct pg_source_frame) pg_source_frames;

/* Replaces the contents of `ret` with the inline stack at pc, leaf first. It is empty outside every function. */
struct pg_error *pg_binary_symbolize(struct pg_binary *binary, uint32_t pc, pg_source_frames *ret);

/* A kernel's functions start with a call of the ftrace hook. The kernel replaces these calls with NOPs, so a range may
 * run through one. This notes them in the code of a vmlinux or a module that no other thread uses yet. */
void pg_ftrace_find_calls(struct pg_binary *binary);
