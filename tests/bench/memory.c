/* memory ROUNDS: a program that is bound by memory. Each round looks keys up in a large hash table and in a large
 * sorted array, scans a part of that array, and computes a little on what is in the cache. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { KEYS = 1 << 22, BUCKETS = KEYS / 4, LOOKUPS = 1000, SCANNED = 1 << 13 };

static struct node {
    struct node *next;
    uint64_t key;
} nodes[KEYS], *buckets[BUCKETS];

static uint64_t sorted[KEYS];

static uint64_t mix(uint64_t value)
{
    value *= 0x9e3779b97f4a7c15;
    return value ^ value >> 29;
}

__attribute__((noinline)) static void fill(void)
{
    for (uint64_t i = 0; i < KEYS; i++) {
        struct node **bucket = &buckets[mix(i) % BUCKETS];
        nodes[i] = (struct node){*bucket, i};
        *bucket = &nodes[i];
        sorted[i] = 4 * i + mix(i) % 4;
    }
}

__attribute__((noinline)) static uint64_t look_up(uint64_t key)
{
    uint64_t steps = 0;
    for (const struct node *node = buckets[mix(key) % BUCKETS]; node && node->key != key; node = node->next)
        steps++;
    return steps;
}

__attribute__((noinline)) static uint64_t search(uint64_t key)
{
    size_t low = 0, high = KEYS;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (sorted[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

__attribute__((noinline)) static uint64_t scan(size_t first)
{
    uint64_t sum = 0;
    for (size_t i = first; i < first + SCANNED; i++)
        if (sorted[i] % 4 == 0)
            sum = mix(sum + i);
    return sum;
}

__attribute__((noinline)) static uint64_t collatz(uint64_t value)
{
    uint64_t steps = 0;
    for (; value > 1; steps++)
        value = value % 2 ? 3 * value + 1 : value / 2;
    return steps;
}

int main(int argc, char **argv)
{
    uint64_t state = 1;
    fill();
    for (long round = argc > 1 ? strtol(argv[1], NULL, 10) : 1000; round--;) {
        for (int i = 0; i < LOOKUPS; i++)
            state = mix(state + look_up(state % KEYS) + 1);
        for (int i = 0; i < LOOKUPS / 2; i++)
            state = mix(state + search(state % KEYS * 4) + 1);
        state += scan(state % (KEYS - SCANNED));
        for (int i = 0; i < LOOKUPS / 10; i++)
            state = mix(state + collatz(state % 100000) + 1);
    }
    printf("%llu\n", (unsigned long long)state);
}
