/* The constants of LLVM's and GCC's binary profile formats. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/str.h"

/* "SPROF42" and a byte for the format. */
#define PG_MAGIC_BINARY UINT64_C(0x5350524f463432ff)
#define PG_MAGIC_EXTBINARY UINT64_C(0x5350524f46343204)

/* The first is written. The last has the same layout; the tables that came with it are chosen by section flags. */
enum { PG_BINARY_VERSION = 103, PG_LAST_BINARY_VERSION = 104 };

/* Whether a stored name is a long decimal number. That stands for an MD5, as in the text of a --use-md5 profile. */
bool pg_name_spells_md5(struct pg_str name, uint64_t *ret);

enum pg_section_type {
    PG_SECTION_SUMMARY = 1,
    PG_SECTION_NAMES = 2,
    PG_SECTION_SYMBOLS = 3,
    PG_SECTION_OFFSETS = 4,
    PG_SECTION_METADATA = 5,
    PG_SECTION_CONTEXTS = 6,
    PG_SECTION_PROFILES = 32,
};

/* An entry of the section table, as stored. */
struct pg_profile_section {
    uint64_t type;
    uint32_t common_flags, flags;
    uint64_t offset, size;
};

enum { PG_SECTION_COMPRESSED = 1, PG_SECTION_WITHOUT_INLINEES = 2 };
enum {
    PG_SUMMARY_PARTIAL = 1,
    PG_SUMMARY_CONTEXTS = 2,
    PG_SUMMARY_FLOW_SENSITIVE = 4,
    PG_SUMMARY_PREINLINED = 16,
    PG_SUMMARY_VTABLES = 32
};
enum { PG_NAMES_MD5 = 1, PG_NAMES_FIXED_LENGTH = 2, PG_NAMES_UNIQUE_SUFFIX = 4, PG_NAMES_EYTZINGER = 8 };
enum { PG_SYMBOLS_MD5 = 1 };
enum { PG_METADATA_CHECKSUMS = 1, PG_METADATA_ATTRIBUTES = 2 };
enum { PG_OFFSETS_ORDERED = 1, PG_OFFSETS_EYTZINGER = 2 };

const char *pg_profile_section_name(uint64_t type);

/* The names of the flags that are set, from index 0 until NULL. */
const char *pg_profile_section_flag(const struct pg_profile_section *section, size_t index);

/* Version 1 counts the length of a string in padded words, and version 2 in bytes. */
#define PG_GCOV_MAGIC UINT32_C(0x67636461)
#define PG_GCOV_OLD_STAMP UINT32_C(0x3430372a) /* "407*", in place of version 1 */
#define PG_GCOV_NO_FILE UINT32_MAX
#define PG_GCOV_SUMMARY UINT32_C(0xa8000000)
#define PG_GCOV_NAMES UINT32_C(0xaa000000)
#define PG_GCOV_FUNCTIONS UINT32_C(0xac000000)
#define PG_GCOV_MODULES UINT32_C(0xae000000)
enum { PG_GCOV_CALL_HISTOGRAM = 7 };
enum {
    PG_GCOV_DEFAULT_VERSION = 2,
    PG_GCOV_WITH_FILES = 3, /* the first version with source files, a summary and timestamps */
    PG_GCOV_LAST_VERSION = 3,
};
