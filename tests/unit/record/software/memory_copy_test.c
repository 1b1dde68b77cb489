/* A copy of this process's own memory. */
#include "record/software/memory_copy.h"

#include <sys/mman.h>
#include <unistd.h>

#include "test.h"

enum { PAGES = 12, SIZE = PAGES * PG_COPY_PAGE_SIZE };

static struct pg_memory_copy copy;

static uint8_t *map_pages(void)
{
    uint8_t *pages = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(pages != MAP_FAILED);
    return pages;
}

/* -1 if it cannot be read. */
static int first_byte_of(const uint8_t *pages, size_t page)
{
    uint8_t byte;
    return pg_memory_copy_read(&copy, (uintptr_t)pages + page * PG_COPY_PAGE_SIZE, &byte, 1) ? byte : -1;
}

TEST(pages_that_were_used_together_are_fetched_together_and_anew)
{
    uint8_t *pages = map_pages();
    for (int window = 1; window <= 3; window++) {
        memset(pages, window, SIZE);
        pg_memory_copy_reset(&copy, getpid());
        assert_int_equal(first_byte_of(pages, 0), window);
        assert_int_equal(copy.page_count, window < 3 ? 1 : PAGES);
        for (size_t page = 1; page < PAGES; page++)
            assert_int_equal(first_byte_of(pages, page), window);
    }

    munmap(pages + (size_t)5 * PG_COPY_PAGE_SIZE, PG_COPY_PAGE_SIZE);
    pg_memory_copy_reset(&copy, getpid());
    for (size_t page = 0; page < PAGES; page++)
        assert_int_equal(first_byte_of(pages, page), page == 5 ? -1 : 3);

    for (int window = 0; window < 5; window++) {
        pg_memory_copy_reset(&copy, getpid());
        first_byte_of(pages, 0);
    }
    assert_int_equal(copy.page_count, 1);
    munmap(pages, SIZE);
}

TEST(random_accesses_agree_with_a_plain_array)
{
    static uint8_t wanted[SIZE], unknown[SIZE];
    uint8_t *pages = map_pages(), bytes[64];
    uint64_t seed = 1;
    pg_memory_copy_reset(&copy, getpid());
    for (int i = 0; i < 20000; i++) {
        size_t at = (1 + random_below(&seed, 2)) * PG_COPY_PAGE_SIZE - 100 + random_below(&seed, 200);
        size_t size = 1 + random_below(&seed, sizeof bytes), known = 0;
        uint64_t address = (uintptr_t)pages + at, kind = random_below(&seed, 16);
        if (kind == 0) {
            assert_true(pg_memory_copy_note_write(&copy, address, size, false));
            memset(unknown + at, 1, size);
        } else if (kind < 8) {
            assert_int_equal(pg_memory_copy_write(&copy, address, memset(wanted + at, i, size), size), size);
            memset(unknown + at, 0, size);
        }
        while (known < size && !unknown[at + known])
            known++;
        assert_int_equal(pg_memory_copy_read(&copy, address, bytes, size), known);
        assert_memory_equal(bytes, wanted + at, known);
        assert_int_equal(pg_memory_copy_has_unknown(&copy, address, size), known < size);
        const uint8_t *direct = pg_memory_copy_shortcut(&copy, address, size, false);
        assert_true(!direct || (known == size && memcmp(direct, wanted + at, size) == 0));
    }
    assert_int_equal(pages[PG_COPY_PAGE_SIZE], 0);
    munmap(pages, SIZE);
}

TEST_MAIN(cmocka_unit_test(pages_that_were_used_together_are_fetched_together_and_anew),
          cmocka_unit_test(random_accesses_agree_with_a_plain_array))
