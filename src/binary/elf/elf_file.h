/* A mapped ELF file of an architecture that has a table in src/arch. */
#pragma once

#include "arch/arch.h"
#include "base/arena.h"
#include "base/expander.h"
#include "base/once.h"
#include "base/str.h"
#include "base/vec.h"
#include "os/mapped_file.h"

/* The contents of a section that had to be decompressed or relocated. Only elf/contents.c fills it. */
struct pg_section_copy {
    struct pg_once reserving, filling;
    atomic_bool is_claimed; /* a thread has set out to fill it, so others can do something else */
    char *bytes;
    size_t size;
    struct pg_expander *expander; /* NULL unless it is filled bit by bit */
    struct pg_error *damage;      /* what the expander reports */
};

struct pg_section {
    struct pg_str name, bytes; /* the bytes are empty if the file does not store them */
    uint64_t address, size, flags, alignment;
    uint32_t type, link, info;
    struct pg_section_copy copy;
};

struct pg_segment {
    uint64_t address, offset, size;
    bool executable;
};

enum pg_elf_kind { PG_ELF_FIXED, PG_ELF_POSITION_INDEPENDENT, PG_ELF_RELOCATABLE };

struct pg_elf {
    char *path;
    const struct pg_arch *arch;
    enum pg_elf_kind kind;
    struct pg_str image, build_id;
    uint64_t entry; /* the address at which a program starts */
    PG_VEC(struct pg_section) sections;
    PG_VEC(struct pg_segment) segments; /* the loadable ones */
    struct pg_arena arena;
    struct pg_mapped_file *file;
    void *handle; /* libelf's */
};

/* These three unwind to the guard when memory runs out, so that no caller can mistake that for a bad file. */
struct pg_error *pg_elf_open(const char *path, struct pg_elf **ret);

/* For a path at which a file is looked for. It succeeds with NULL if nothing there can be opened, and fails if a file
 * is there but is no such ELF file or is damaged. */
struct pg_error *pg_elf_open_if_present(const char *path, struct pg_elf **ret);

/* NULL if the file is absent, unreadable or damaged. */
struct pg_elf *pg_elf_try_open(const char *path);

/* An error if the file has changed since it was opened; see os/mapped_file.h. `elf` may be NULL. */
struct pg_error *pg_elf_check_unchanged(const struct pg_elf *elf);

void pg_elf_close(struct pg_elf *elf);
PG_DEFINE_POINTER_CLEANUP(struct pg_elf, pg_elf_close)

/* The first section of that name, or NULL if it is absent or empty. elf/contents.h gives its contents. */
struct pg_section *pg_elf_section(const struct pg_elf *elf, const char *name);

/* Whether the linker kept the relocations of the code, as it does with --emit-relocs. */
static inline bool pg_elf_has_relocations(const struct pg_elf *elf)
{
    return pg_elf_section(elf, ".rela.text") != NULL;
}

bool pg_section_is_code(const struct pg_section *section);

/* Lower-case hexadecimal; the caller frees it. */
char *pg_build_id_text(struct pg_str build_id);

/* A build id without the zeros with which perf pads it to the size of a SHA-1. Zeros alone are no id. */
struct pg_str pg_build_id_unpadded(struct pg_str build_id);
