/* Deciding whether a mapping is of a given binary, and where it puts that binary. */
#pragma once

#include "binary/binary.h"
#include "perf/samples.h"

enum { PG_RECORDED_BUILD_ID_SIZE = 20 };

/* From the weakest to the strongest. Those that say "perhaps" hold only if the samples fit the binary's code. */
enum pg_match {
    PG_MATCH_NONE,
    PG_MATCH_OTHER_BUILD,               /* the name agrees, but the build id does not */
    PG_MATCH_PERHAPS_BY_SHAPE,          /* nothing agrees but the size and place of the code */
    PG_MATCH_PERHAPS_BY_NAME,           /* the name agrees, but the file now at the mapping's path is another build */
    PG_MATCH_PERHAPS_BY_NAME_AND_NO_ID, /* and neither that file nor the binary has a build id */
    PG_MATCH_NAME,
    PG_MATCH_PATH, /* the file at the mapping's path is the binary, or has its build id */
    PG_MATCH_BUILD_ID,
};

struct pg_file_number {
    uint64_t device, inode;
};

/* How the loader would map one of a binary's executable segments, for one page size. */
struct pg_mapping_shape {
    uint64_t start, size, offset;
};

/* What a binary is recognized by. It is gathered once, since a binary may be compared with many mappings. */
struct pg_binary_identity {
    const struct pg_binary *binary;
    bool runs_in_kernel; /* it is a module or a kernel */
    bool exists;         /* its path still leads to a file, which is `file` */
    struct pg_file_number file;
    char *real_path;
    struct pg_str names[2]; /* the last part of its path, as given and with links followed */
    PG_VEC(struct pg_mapping_shape) shapes;

    /* What is known of the mappings that count for it. A trial has these members too. */
    bool matched_by_build_id, matched_otherwise;
    bool mapped_beyond_end; /* one without a build id has code at an offset beyond the binary's last segment */
};

/* Fills a zeroed identity. With `is_kernel`, the binary is taken for a kernel even if its addresses are not a kernel's.
 */
void pg_binary_identity_init(struct pg_binary_identity *identity, const struct pg_binary *binary, bool is_kernel);
void pg_binary_identity_deinit(struct pg_binary_identity *identity);

/* Whether it is a shared library, and not a program. */
bool pg_is_library(const struct pg_binary *binary);

/* What a mapping is recognized by: what is at its path today. */
struct pg_mapping_identity {
    const struct pg_mapping *mapping;
    char *path; /* NULL if the mapping is of the kernel or of no file */
    bool exists;
    struct pg_file_number file;
    bool opened; /* see pg_mapping_file_on_disk */
    struct pg_elf *on_disk;
};

struct pg_mapping_identity pg_mapping_identify(const struct pg_mapping *mapping);
void pg_mapping_identity_deinit(struct pg_mapping_identity *mapped);

/* Opens the file at the mapping's path when first asked. NULL if it is no ELF file, or the mapped one was deleted. */
const struct pg_elf *pg_mapping_file_on_disk(struct pg_mapping_identity *mapped);

enum pg_match pg_mapping_match(struct pg_mapping_identity *mapped, const struct pg_binary_identity *identity);

/* Whether the mapping starts beyond all that the binary loads, as does the code that BOLT adds to a binary. */
bool pg_mapping_is_beyond(const struct pg_mapping *mapping, const struct pg_binary *binary);

/* Sets the image's bias, or its size to 0 if the mapping holds none of the binary's code. */
void pg_mapping_place(const struct pg_mapping *mapping, const struct pg_binary *binary, struct pg_image *image);
