#include "base/short_name.h"
#include "test.h"

/* The parts of a short form, joined by "|". */
static void assert_parts(const char *name, enum pg_short_form form, const char *want)
{
    PG_AUTO_SHORT_NAME struct pg_short_name made = {0};
    PG_AUTO_FREE pg_buffer joined = {0};
    pg_short_name_make(&made, pg_str_of(name), form);
    for (size_t i = 0; i < made.starts.count; i++) {
        pg_buffer_text(&joined, i ? "|" : "");
        pg_buffer_put(&joined, pg_short_name_part(&made, i));
    }
    assert_text(pg_buffer_str(&joined), want);
}

TEST(names_are_folded_and_bared)
{
    static const char *const cases[][3] = {
        {"main", "main", "main"},
        {"f()", "f()", "f"},
        {"bool a::b<c<d>, e const*>::f(int) const &&", "a|b<…>|f(…) const &&", "a|b|f"},
        {"std::vector<int> const& a::f<int>(void (*)(int))", "a|f<…>(…)", "a|f"},
        {"decltype (({parm#1}.begin)()) std::begin<v>(v&)", "std|begin<…>(…)", "std|begin"},
        {"decltype(auto) f<>()", "f<>()", "f"},
        {"(anonymous namespace)::f[abi:cxx11](int) [clone .cold]", "(anonymous namespace)|f(…) [clone .cold]",
         "(anonymous namespace)|f [clone .cold]"},
        {"void (anonymous namespace)::f<int>()", "(anonymous namespace)|f<…>()", "(anonymous namespace)|f"},
        {"bool std::operator< <char>(s, s)", "std|operator<<…>(…)", "std|operator<"},
        {"bool std::operator><char>(s, s)", "std|operator><…>(…)", "std|operator>"},
        {"a<b>::operator->() const", "a<…>|operator->() const", "a|operator->"},
        {"a::operator()(int)", "a|operator()(…)", "a|operator()"},
        {"a::operator new[](unsigned long)", "a|operator new[](…)", "a|operator new[]"},
        {"a::operator std::ptr<b>()", "a|operator std::ptr<…>()", "a|operator std::ptr"},
        {"a::cooperator<b>::f()", "a|cooperator<…>|f()", "a|cooperator|f"},
        {"auto f(int) const::{lambda(a::b)#1}::operator()<int>(int) const",
         "f(…) const|{lambda(…)#1}|operator()<…>(…) const", "f|{lambda#1}|operator()"},
        {"a::{unnamed type#1}::f()", "a|{unnamed type#1}|f()", "a|{unnamed type#1}|f"},
        {"if<(1)<(2), ((3)>(4)), (5)>=(6), (7)>>(8)>::type f<&a::operator<, void (int)>(int)", "f<…>(…)", "f"},
        {"non-virtual thunk to a<b>::f()", "non-virtual thunk to a<…>|f()", "non-virtual thunk to a|f"},
        {"<alloc::vec::Vec<T> as core::ops::Drop>::drop", "<Vec<…> as Drop>|drop", "<Vec as Drop>|drop"},
        {"core::slice::<impl [T]>::sort::{{closure}}", "core|slice|<impl [T]>|sort|{{closure}}",
         "core|slice|<impl [T]>|sort|{{closure}}"},
        {"app::call::<fn(u8) -> u8>::{closure#0}", "app|call<…>|{closure#0}", "app|call|{closure#0}"},
    };
    for (size_t i = 0; i < PG_LENGTH(cases); i++) {
        assert_parts(cases[i][0], PG_SHORT_FOLDED, cases[i][1]);
        assert_parts(cases[i][0], PG_SHORT_BARE, cases[i][2]);
    }
}

TEST(what_does_not_read_as_a_name_stays_whole)
{
    static const char *const cases[] = {"", "a::b<c", "a::f(int", "two words", "a::", "void (*a::f<int>(int))(char)"};
    for (size_t i = 0; i < PG_LENGTH(cases); i++) {
        assert_parts(cases[i], PG_SHORT_FOLDED, cases[i]);
        assert_parts(cases[i], PG_SHORT_BARE, cases[i]);
    }
}

TEST(as_much_is_kept_as_fits)
{
    static const struct {
        size_t room;
        const char *want;
    } cases[] = {
        {53, "json::detail::lexer<unsigned long>::scan(char const*)"},
        {50, "json::detail::lexer<…>::scan(…)"},
        {30, "detail::lexer<…>::scan(…)"},
        {0, "lexer<…>::scan(…)"},
    };
    for (size_t i = 0; i < PG_LENGTH(cases); i++) {
        PG_AUTO_FREE pg_buffer out = {0};
        pg_buffer_text(&out, "before ");
        pg_demangle_to_fit(pg_str_of("_ZN4json6detail5lexerImE4scanEPKc"), cases[i].room, &out);
        assert_text(pg_str_from(pg_buffer_str(&out), strlen("before ")), cases[i].want);
    }
}

static void put_random_type(pg_buffer *out, uint64_t *seed, unsigned depth)
{
    static const char *const shapes[][2] = {
        {"a::b<", " >"}, {"void (*)(", ")"}, {"c<", ", (1)<(2)>"}, {"d<", " [3]>"}, {"f()::{lambda(", ")#1}"}};
    const char *const *shape = shapes[random_below(seed, PG_LENGTH(shapes))];
    pg_buffer_text(out, shape[0]);
    for (uint32_t count = depth ? random_below(seed, 3) : 0; count; count--) {
        put_random_type(out, seed, depth - 1);
        pg_buffer_text(out, ", ");
    }
    pg_buffer_text(out, "int");
    pg_buffer_text(out, shape[1]);
}

TEST(the_short_forms_do_not_depend_on_the_arguments)
{
    for (uint64_t seed = 0, round = 0; round < 1000; round++) {
        PG_AUTO_FREE pg_buffer name = {0};
        static const char *const between[] = {"result<", " > space::type<", " >::method("};
        for (size_t i = 0; i < PG_LENGTH(between); i++) {
            pg_buffer_text(&name, between[i]);
            put_random_type(&name, &seed, 4);
        }
        pg_vec_append(&name, ")", sizeof ")");
        assert_parts(name.items, PG_SHORT_FOLDED, "space|type<…>|method(…)");
        assert_parts(name.items, PG_SHORT_BARE, "space|type|method");
    }
}

TEST_MAIN(cmocka_unit_test(names_are_folded_and_bared), cmocka_unit_test(what_does_not_read_as_a_name_stays_whole),
          cmocka_unit_test(as_much_is_kept_as_fits), cmocka_unit_test(the_short_forms_do_not_depend_on_the_arguments))
