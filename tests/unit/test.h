/* What every unit test shares. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/memory.h"
#include "base/str.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

/* Each argument is a cmocka_unit_test(name). */
#define TEST_MAIN(...)                                                                                                 \
    int main(void)                                                                                                     \
    {                                                                                                                  \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                                               \
        return cmocka_run_group_tests(tests, NULL, NULL);                                                              \
    }

static inline void assert_ok(struct pg_error *error)
{
    if (error)
        fail_msg("%s", pg_error_message(error));
}

/* Takes the error. */
static inline void assert_fails(struct pg_error *error, const char *part)
{
    const char *message = error ? pg_error_message(error) : "no error";
    if (!error || !strstr(message, part))
        fail_msg("expected \"%s\", got: %s", part, message);
    pg_error_destroy(error);
}

static inline void assert_text(struct pg_str got, const char *want)
{
    if (!pg_str_is(got, want))
        fail_msg("expected \"%s\", got \"%.*s\"", want, PG_STR_ARGS(got));
}

/* SplitMix64. */
static inline uint64_t random_next(uint64_t *seed)
{
    uint64_t z = *seed += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

static inline uint32_t random_below(uint64_t *seed, uint32_t bound)
{
    return (uint32_t)(random_next(seed) % bound);
}
