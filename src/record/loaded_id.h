/* Reads a binary's build id from the memory of a process, for a file that is deleted or that this user cannot open. */
#pragma once

#include "base/str.h"
#include "perf/data/format.h"

/* `head` is the start of a 64-bit ELF file. Linkers put the program headers and the notes there. The id's size is 0 if
 * `head` holds none. */
struct pg_mapped_build_id pg_build_id_in_head(struct pg_str head);

/* For the file with this inode that the process has mapped at `address`. */
struct pg_mapped_build_id pg_loaded_build_id(uint32_t pid, uint64_t address, uint64_t inode);
