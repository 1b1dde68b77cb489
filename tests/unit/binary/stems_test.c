#include "binary/stems.h"

#include "test.h"

TEST(a_function_leads_to_its_namesakes_and_not_to_others)
{
    static const struct {
        const char *name, *symbol, *namesake, *other;
    } examples[] = {
        {"parse", "parse.constprop.0", "parse.cold", "parser"},
        {"parse", "parse", "_ZL5parsePKc", "_ZL6parserPKc"},
        {"parse", "_ZN12_GLOBAL__N_15parseEv", "parse", "_ZN12_GLOBAL__N_15printEv"},
        {"parse<int>", "_ZL5parseIiEvT_.isra.0", "_ZN2v25parseIiEEvT_", "_ZL5printIiEvT_"},
        {"~Tree", "_ZN12_GLOBAL__N_14TreeD2Ev", "_ZN12_GLOBAL__N_14TreeD0Ev", "_ZN4LeafD2Ev"},
        {"_ZN4TreeC4Ei", "_ZN4TreeC2Ei.constprop.0", "_ZN4TreeC1Ei", "_ZN4TreeC1El"},
        {"operator()", "_ZZ4mainENKUlvE_clEv", "_ZZ1fvENKUlT_E_clIiEEDaS_", "_Z1fv"},
        {"_ZL1fv.__uniq.12", "_ZL1fv.__uniq.12.llvm.7", "_ZL1fv.__uniq.12.cold", "_ZL1fv.__uniq.13"},
    };
    for (size_t i = 0; i < PG_LENGTH(examples); i++) {
        PG_CLEANUP(pg_stems_deinit) struct pg_stems stems = {0};
        assert_true(pg_stems_add_function(&stems, pg_str_of(examples[i].name), pg_str_of(examples[i].symbol)));
        assert_true(pg_stems_match(&stems, pg_str_of(examples[i].symbol)));
        assert_true(pg_stems_match(&stems, pg_str_of(examples[i].namesake)));
        assert_false(pg_stems_match(&stems, pg_str_of(examples[i].other)));
    }
}

TEST(names_that_no_rule_relates_are_refused)
{
    static const char *const pairs[][2] = {{"parse", "alias"},
                                           {"operator<", "_ZNK12_GLOBAL__N_14TreeltEi"},
                                           {"_ZN4TreeC4Ei", "_ZN4TreeC2El"},
                                           {"", "_Z1fv"}};
    for (size_t i = 0; i < PG_LENGTH(pairs); i++) {
        PG_CLEANUP(pg_stems_deinit) struct pg_stems stems = {0};
        assert_false(pg_stems_add_function(&stems, pg_str_of(pairs[i][0]), pg_str_of(pairs[i][1])));
    }
}

TEST_MAIN(cmocka_unit_test(a_function_leads_to_its_namesakes_and_not_to_others),
          cmocka_unit_test(names_that_no_rule_relates_are_refused))
