/* The map of basic blocks that clang's -fbasic-block-address-map leaves in the section .llvm_bb_addr_map. It gives each
 * block the id by which a later build can be told where to put it. */
#pragma once

#include "binary/binary.h"

struct pg_mapped_block {
    struct pg_range range; /* may be empty */
    uint32_t id;
    bool can_fall_through, is_landing_pad;
};

/* Its blocks are in the order of the map. The entry comes first, and the blocks of each part of its code rise. */
struct pg_mapped_function {
    uint32_t first_block, block_count; /* it has at least one */
};

/* A zeroed map is empty. */
struct pg_block_map {
    PG_VEC(struct pg_mapped_block) blocks;
    PG_VEC(struct pg_mapped_function) functions;
};

/* Whether the binary or its debug file has a map. */
bool pg_has_block_map(const struct pg_binary *binary);

/* An error that says what to do, unless the binary has a map and symbols. */
struct pg_error *pg_block_map_check(const struct pg_binary *binary);

/* Fills a zeroed map; release it after a failure too. Functions that the linker dropped are left out. */
struct pg_error *pg_block_map_load(struct pg_block_map *map, const struct pg_binary *binary);

/* Adds the contents of one section. `path` names the binary in errors. */
struct pg_error *pg_block_map_decode(struct pg_block_map *map, struct pg_str bytes, struct pg_text text,
                                     const char *path);

void pg_block_map_deinit(struct pg_block_map *map);
