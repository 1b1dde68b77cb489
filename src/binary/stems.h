/* Telling from a symbol's name whether DWARF may give its function one of the wanted names.
 *
 * The two names are seldom equal for optimised C++. What they have in common is called a stem here:
 *
 *     DWARF                 symbol                       stem
 *     parse                 parse.constprop.0            parse           a clone or a cold part
 *     _ZN3FooC4Ev           _ZN3FooC2Ev                  _ZN3FooC2Ev     one of the variants of a constructor
 *     parse<int>            _ZL5parseIiEvT_              parse           internal linkage, for which GCC writes no
 *     operator()            _ZZ4mainENKUlvE_clEv         operator()      mangled name
 *
 * A symbol may match although its function has another name. That only costs time. */
#pragma once

#include "base/str_set.h"

/* A zeroed set is empty. Any number of threads may match once all is added. */
struct pg_stems {
    struct pg_str_set all;
    uint64_t plain_sizes; /* a bit for the size of each stem that is not mangled, modulo 64 */
    bool has_call_operator;
};

/* Makes the set match all symbols with the stem of this one. */
void pg_stems_add_symbol(struct pg_stems *stems, struct pg_str symbol);

/* Takes a function's name in DWARF and one of its symbols. If one of the rules above leads from the name to that
 * symbol, this makes the set match the symbols of all functions with the name, and returns true. */
bool pg_stems_add_function(struct pg_stems *stems, struct pg_str name, struct pg_str symbol);

bool pg_stems_match(const struct pg_stems *stems, struct pg_str symbol);

void pg_stems_deinit(struct pg_stems *stems);
