#include "binary/dwarf/producer.h"

#include "base/count.h"

/* The release is the first word that starts with a digit, as in "GNU C17 12.2.0" or "Debian clang version 22.1.0". */
static struct pg_producer with_release(enum pg_compiler compiler, struct pg_str text)
{
    uint64_t major = 0, minor = 0;
    while (text.size && !major) {
        struct pg_str word = pg_str_cut(&text, " ");
        if (pg_str_eat_decimal(&word, &major) && pg_str_eat(&word, "."))
            pg_str_eat_decimal(&word, &minor);
    }
    return (struct pg_producer){compiler, (uint32_t)major, (uint32_t)minor};
}

/* Reads the text of a DW_AT_producer attribute. An assembler is no compiler. */
static struct pg_producer parse_producer(struct pg_str text)
{
    /* gcc goes first, because it appends its flags. rustc says "clang LLVM (rustc version 1.95.0 ...)". */
    if (pg_str_starts(text, "GNU "))
        return pg_str_starts(text, "GNU AS ") ? (struct pg_producer){0} : with_release(PG_COMPILER_GCC, text);
    if (pg_str_find(text, "rustc version "))
        return with_release(PG_COMPILER_RUSTC, text);
    if (pg_str_find(text, "clang version "))
        return with_release(PG_COMPILER_CLANG, text);
    return (struct pg_producer){0};
}

struct weighed_producer {
    struct pg_producer producer;
    uint64_t weight;
};

typedef PG_VEC(struct weighed_producer) weighed_producers;

static struct weighed_producer *candidate_for(weighed_producers *all, struct pg_producer producer)
{
    PG_EACH (known, all)
        if (known->producer.compiler == producer.compiler && known->producer.major == producer.major)
            return known;
    pg_vec_push(all, (struct weighed_producer){producer, 0});
    return &pg_vec_last(all);
}

struct pg_producer pg_producer_by_weight(const struct pg_debug *debug, const uint64_t *weights)
{
    PG_AUTO_FREE weighed_producers all = {0};
    struct weighed_producer best = {0};
    for (size_t i = 0; i < debug->units.count; i++) {
        if (!weights[i])
            continue;
        struct pg_producer producer = parse_producer(debug->units.items[i].producer);
        if (producer.compiler == PG_COMPILER_UNKNOWN)
            continue;
        struct weighed_producer *candidate = candidate_for(&all, producer);
        pg_count_add(&candidate->weight, weights[i]);
        if (candidate->weight > best.weight)
            best = *candidate;
    }
    return best.producer;
}

uint32_t pg_producer_gcov_version(struct pg_producer producer)
{
    if (producer.compiler != PG_COMPILER_GCC || !producer.major)
        return 0;
    if (producer.major >= 16)
        return 3;
    return producer.major >= 12 ? 2 : 1;
}
