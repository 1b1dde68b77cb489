#include "profgen/count/pc_set.h"

static size_t word_count(uint32_t size)
{
    return size / 64 + 1;
}

void pg_pc_set_init(struct pg_pc_set *set, uint32_t size)
{
    *set = (struct pg_pc_set){pg_sparse_alloc(word_count(size) * sizeof *set->words), size};
}

void pg_pc_set_deinit(struct pg_pc_set *set)
{
    pg_sparse_free((void *)set->words, word_count(set->size) * sizeof *set->words);
    *set = (struct pg_pc_set){0};
}

void pg_pc_set_add_range(struct pg_pc_set *set, struct pg_range range)
{
    uint32_t end = PG_MIN(range.end, set->size);
    for (uint32_t pc = range.start; pc < end; pc = (pc | 63) + 1) {
        uint64_t bits = end - pc < 64 ? (UINT64_C(1) << (end - pc)) - 1 : UINT64_MAX;
        pg_pc_set_add_bits(set, pc / 64, bits << pc % 64);
    }
}

void pg_pc_set_list(const struct pg_pc_set *set, pg_u32s *ret)
{
    for (uint32_t i = 0; i < word_count(set->size); i++)
        for (uint64_t word = atomic_load_explicit(&set->words[i], memory_order_relaxed); word; word &= word - 1)
            pg_vec_push(ret, 64 * i + (uint32_t)__builtin_ctzll(word));
}

void pg_pc_set_list_ranges(const struct pg_pc_set *set, pg_ranges *ret)
{
    bool inside = false;
    for (uint32_t i = 0; i < word_count(set->size); i++) {
        uint64_t word = atomic_load_explicit(&set->words[i], memory_order_relaxed);
        for (uint64_t borders = word ^ (word << 1 | inside); borders; borders &= borders - 1, inside = !inside) {
            uint32_t pc = 64 * i + (uint32_t)__builtin_ctzll(borders);
            if (inside)
                pg_vec_last(ret).end = pc;
            else
                pg_vec_push(ret, (struct pg_range){pc, pc});
        }
    }
}
