#include "record/software/x86_64/blocks.h"

#include "record/software/x86_64/decode.h"

enum {
    MAX_STEPS = 32,
    MAX_SIZE = MAX_STEPS * PG_MAX_INSTRUCTION_SIZE,
    HEADER_WORDS = sizeof(struct pg_x86_block) / sizeof(uint64_t),
    MAX_WORDS = HEADER_WORDS + (MAX_STEPS * sizeof(struct pg_x86_step) + MAX_SIZE) / sizeof(uint64_t) + 1,
    MAX_CHAIN = 16, /* a JIT compiler can put any number of different blocks at one address */
};

static char *bytes_of(struct pg_x86_block *block)
{
    return (char *)(block->steps + block->step_count);
}

static bool is_found_at(struct pg_x86_block *block, struct pg_memory_copy *memory, uint64_t address)
{
    if (block->address == address && block->generation == memory->generation)
        return true;
    char code[MAX_SIZE];
    if (!block->size || pg_memory_copy_read_code(memory, address, code, block->size) != block->size ||
        memcmp(code, bytes_of(block), block->size) != 0)
        return false;
    block->address = address;
    block->generation = memory->generation;
    return true;
}

static uint32_t bucket_of(uint64_t key)
{
    return (uint32_t)(key * 0x9e3779b97f4a7c15 >> 40) % PG_BLOCK_BUCKETS;
}

/* Returns the block's index, or 0 if not even its first instruction can be emulated. */
static uint32_t decode_block(struct pg_x86_blocks *blocks, struct pg_memory_copy *memory, struct pg_native *native,
                             uint64_t address)
{
    uint32_t index = PG_MAX(blocks->used_words, HEADER_WORDS);
    struct pg_x86_block *block = pg_x86_block_at(blocks, index);
    *block = (struct pg_x86_block){.address = address, .generation = memory->generation};
    char code[MAX_SIZE];
    for (bool has_branched = false; !has_branched && block->step_count < MAX_STEPS;) {
        struct pg_x86_native_form form;
        size_t size =
            pg_memory_copy_read_code(memory, address + block->size, code + block->size, PG_MAX_INSTRUCTION_SIZE);
        struct pg_x86_step step = pg_x86_decode_step((struct pg_str){code + block->size, size}, &form);
        if (step.action == PG_DO_STOP)
            break;
        if (step.action == PG_DO_NATIVE)
            step.slot = pg_native_load(native, &form);
        block->steps[block->step_count++] = step;
        block->size += step.size;
        has_branched = step.action >= PG_DO_JUMP_IF;
    }
    if (!block->step_count)
        return 0;
    memcpy(bytes_of(block), code, block->size);
    blocks->used_words = (uint32_t)((size_t)(bytes_of(block) + block->size - (char *)blocks->words) / 8 + 1);
    return index;
}

static uint32_t find_by_content(struct pg_x86_blocks *blocks, struct pg_memory_copy *memory, struct pg_native *native,
                                uint64_t address)
{
    uint64_t first_bytes = 0;
    pg_memory_copy_read_code(memory, address, &first_bytes, sizeof first_bytes);
    uint32_t *chain = &blocks->by_content[bucket_of(first_bytes ^ address % PG_COPY_PAGE_SIZE)], index = *chain;
    for (int i = 0; index && i < MAX_CHAIN; i++, index = pg_x86_block_at(blocks, index)->next_in_bucket)
        if (is_found_at(pg_x86_block_at(blocks, index), memory, address))
            return index;
    index = decode_block(blocks, memory, native, address);
    if (index) {
        pg_x86_block_at(blocks, index)->next_in_bucket = *chain;
        *chain = index;
    }
    return index;
}

static bool is_good_guess(struct pg_x86_blocks *blocks, struct pg_memory_copy *memory, uint64_t address, uint32_t index)
{
    struct pg_x86_block *block = pg_x86_block_at(blocks, index);
    return block->address == address && is_found_at(block, memory, address);
}

struct pg_x86_block *pg_x86_blocks_find(struct pg_x86_blocks *blocks, struct pg_memory_copy *memory,
                                        struct pg_native *native, uint64_t address, uint32_t *link)
{
    uint32_t *hint = &blocks->by_address[bucket_of(address)];
    if (blocks->used_words > PG_BLOCK_WORDS - MAX_WORDS || !pg_native_has_room(native, MAX_STEPS)) {
        blocks->used_words = 0;
        memset(blocks->by_address, 0, sizeof blocks->by_address);
        memset(blocks->by_content, 0, sizeof blocks->by_content);
        pg_native_unload_all(native);
        link = hint; /* the caller's lies in a block that is gone */
    }
    if (!is_good_guess(blocks, memory, address, *link)) {
        if (!is_good_guess(blocks, memory, address, *hint))
            *hint = find_by_content(blocks, memory, native, address);
        *link = *hint;
    }
    return *link ? pg_x86_block_at(blocks, *link) : NULL;
}
