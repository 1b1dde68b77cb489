/* What the tests of both architectures' call sites share. */
#pragma once

#include "record/software/agent/call_sites.h"
#include "test.h"

/* Assembles the text as data, and gives the last site in it. The address is NULL if there is none. */
#define LAST_SITE(name, text)                                                                                          \
    __extension__({                                                                                                    \
        __asm__(".pushsection .rodata\n .balign 4\n" #name "_start:\n" text "\n" #name "_end:\n .popsection");         \
        extern const uint8_t name##_start[] __attribute__((visibility("hidden"))),                                     \
            name##_end[] __attribute__((visibility("hidden")));                                                        \
        last_site(name##_start, name##_end);                                                                           \
    })

static struct pg_call_site last_site(const uint8_t *start, const uint8_t *end)
{
    struct pg_call_site last = {0};
    for (struct pg_call_site site = {0}; pg_call_site_next(start, end, &site);)
        last = site;
    return last;
}

static void assert_call(struct pg_call_site site, int64_t number, int64_t first_argument)
{
    assert_non_null(site.address);
    assert_int_equal(site.number, number);
    assert_int_equal(site.first_argument, first_argument);
}
