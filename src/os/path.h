/* What a path leads to. */
#pragma once

#include "base/str.h"

/* The length of the path's directory, with its last slash; 0 if it names none. */
static inline int pg_directory_length(const char *path)
{
    return (int)(strlen(path) - pg_str_base_name(pg_str_of(path)).size);
}

/* Follows the symbolic links of the path's last part. Unlike realpath, it also follows one whose target does not exist
 * yet. Returns NULL for a loop of links and for a descriptor's alias, such as /dev/stdout. The caller frees it. */
char *pg_follow_links(const char *path);

/* The e_type of an ELF file, such as ET_DYN, or ET_NONE (0) for anything else. It opens only regular files. */
unsigned pg_path_elf_type(const char *path);
