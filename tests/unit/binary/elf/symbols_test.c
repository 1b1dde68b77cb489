/* The names under which functions are looked up. */
#include "binary/elf/symbols.h"
#include "test.h"

TEST(canonical_names)
{
    static const struct {
        const char *in, *canonical, *origin;
    } cases[] = {
        {"f.llvm.7", "f", "f"},
        {"f.part.0.llvm.7", "f", "f"},
        {"f.__uniq.3.llvm.7", "f.__uniq.3", "f.__uniq.3"},
        {"f.llvm.7.x", "f.llvm.7.x", "f.llvm.7.x"},
        {"f.isra.0.cold", "f.isra.0.cold", "f"},
        {"f.resume", "f.resume", "f"},
    };
    for (size_t i = 0; i < PG_LENGTH(cases); i++) {
        assert_text(pg_name_canonical(pg_str_of(cases[i].in)), cases[i].canonical);
        assert_text(pg_name_of_origin(pg_str_of(cases[i].in)), cases[i].origin);
    }
}

TEST_MAIN(cmocka_unit_test(canonical_names))
