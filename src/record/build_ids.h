/* Finds the build id of the file that a process really mapped, which need not be the file at that path any more. */
#pragma once

#include "base/names.h"
#include "binary/elf/elf_file.h"
#include "perf/data/format.h"

struct pg_file_in_process {
    uint32_t pid;
    uint64_t start, end; /* of one of the file's mappings */
    uint64_t inode;
    uint64_t time; /* of pg_now, at which it was mapped; 0 if that was before the recording */
    const char *path;
};

/* A path that leads to the file now, for the caller to free, or NULL. The inode counts only if the id is unknown. */
char *pg_file_in_process_path(const struct pg_file_in_process *file, const struct pg_mapped_build_id *id);

/* NULL if the file is no ELF file, or can no longer be reached. */
struct pg_elf *pg_file_in_process_open(const struct pg_file_in_process *file);

/* Remembers the id of each file that was read. A zeroed cache is empty. */
struct pg_build_id_cache {
    struct pg_names files;                 /* the device, inode and time of change, as bytes */
    PG_VEC(struct pg_mapped_build_id) ids; /* by an id of `files` */
};

struct pg_mapped_build_id pg_build_id_cache_find(struct pg_build_id_cache *cache,
                                                 const struct pg_file_in_process *file);
void pg_build_id_cache_deinit(struct pg_build_id_cache *cache);

struct pg_mapped_build_id pg_mapped_build_id_of(const struct pg_elf *elf);
